"""What the workers that write and run programs share: the sandbox, its grants, and amending from the error."""

import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.core.events import Message, Outcome
from orchestrator.engine.worker import StepContext, Worker
from orchestrator.errors import OptionError, StepError
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import Policy, choose

WORKSPACE = "{workspace}"
FENCE = "```"


class ProgramWorker(Worker):
    options_schema: ClassVar[dict[str, Any]] = {
        "sandbox": {"enum": ["auto", "bubblewrap", "landlock", "none"]},
        "memory": {"type": "integer", "minimum": 512},
        "processes": {"type": "integer", "minimum": 8},
        "network": {"type": "boolean"},
        "writable": {"type": "array", "items": {"type": "string"}},
    }
    serial = True
    runs_code = True
    acts = True
    supports_dry_run = True
    timeout: float | None = 120
    language: ClassVar[str]  # of its fenced blocks
    prompts: ClassVar[str]  # the folder of its templates

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        sandbox = choose(options.get("sandbox", "auto"))
        if sandbox is None:
            raise OptionError(["sandbox"], f"{options['sandbox']} does not work on this machine. Use `auto`.")
        self.sandbox = self._kind = sandbox
        self._folder = folder
        self._network: bool = options.get("network", False)
        self._writable: list[str] = options.get("writable", [])
        self.approve = options.get("approve", sandbox == "none" or self._network or bool(self._writable))
        if "description" not in options:
            self.description += " It can use the network." if self._network else ""
            self.description += " It can rename, change and delete the user's files." if self._writable else ""

    @property
    def is_safe_to_repeat(self) -> bool:
        return self._kind != "none" and not self._network and not self._writable  # all that it did was in the session

    async def check(self) -> list[str]:
        grants = [*["network"] * self._network, *(f"writes to {path}" for path in self._writable)]
        return [", ".join([f"sandbox: {self.sandbox}", *grants, *["asks first"] * self.approve])]

    def policy(self, folders: Folders, listing: Listing) -> Policy:
        caps = {name: self.options[name] for name in ("memory", "processes") if name in self.options}
        writable = self._writable_in(folders)
        return Policy(self._kind, listing, folders.files, network=self._network, writable=writable, **caps)

    def grants(self, folders: Folders) -> dict[str, Any]:
        """For the prompt, with folders named as the program will see them."""
        paths = self._writable_in(folders)
        names = [
            path.relative_to(folders.workspace) if path.is_relative_to(folders.workspace) else path for path in paths
        ]
        return {"network": self._network, "writable": [name.as_posix() for name in names]}

    async def write_and_run(
        self,
        step: StepContext,
        system: str,
        conversation: list[Message],
        opening: str,
        ready: Callable[[str], str | None],
        run: Callable[[str], Awaitable[Outcome]] | None = None,
        grammar: str = "",
    ) -> Outcome:
        """Extends `conversation`. `ready` gives the program in a reply, or raises StepError if it may not run."""
        failures: list[str] = []
        asked = len(conversation)
        is_compact = step.profile == "compact"
        start = opening = f"{FENCE}{self.language}\n{opening}".rstrip() + "\n"
        for _ in range(step.attempts):
            is_stuck = len(set(failures)) < len(failures) or (is_compact and len(failures) > 1)
            if is_stuck and is_compact:
                del conversation[asked:]  # a small model copies the mistake that it is shown
            reply = await step.ask(
                system,
                conversation,
                recall=True,
                opening=opening if is_stuck or not is_compact else start,
                closing=f"\n{FENCE}",
                vary=is_stuck,
                grammar=grammar,
            )
            conversation.append(Message("assistant", reply))
            program = None
            try:
                program = ready(reply)
            except StepError as refusal:
                outcome = Outcome(error=str(refusal))
            else:
                if program is None:
                    outcome = Outcome(error=f"The model wrote no code. It said: {reply}")
                    conversation.append(Message("user", step.render(f"{self.prompts}/no_code")))
                    continue
                outcome = await (run(program) if run else self.redo(step, self.language, program))
            if outcome.error is None or outcome.failure:
                break
            failures.append(outcome.error)
            start = max(opening, _before_failure(reply, program, outcome.line), key=len)
            conversation.append(Message("user", step.render("code/amend", outcome=outcome)))
        return outcome

    def _writable_in(self, folders: Folders) -> tuple[Path, ...]:
        paths = []
        for name in self._writable:
            path = (self._folder / Path(os.path.expanduser(name.replace(WORKSPACE, str(folders.workspace))))).resolve()
            if not path.is_dir():
                raise StepError(f"{self.name} may write to {path}, which is not a folder. Make it, or fix `writable`.")
            # A grant above the workspace or the sessions would expose all that is hidden in them.
            if path != folders.workspace and (
                folders.workspace.is_relative_to(path)
                or (not path.is_relative_to(folders.workspace) and folders.sessions.is_relative_to(path))
            ):
                raise StepError(f"{path} holds the workspace or the sessions. Make a narrower folder `writable`.")
            paths.append(path)
        return tuple(paths)


def _before_failure(reply: str, program: str | None, line: int | None) -> str:
    """The lines that ran. A small model would copy them anyway, and it reads them four times as fast as it writes."""
    failed = program.split("\n")[line - 1 : line] if program and line else []
    kept, found, _ = reply.partition(f"\n{failed[0].strip()}\n") if failed else ("", "", "")
    return f"{kept}\n" if found and reply.startswith(FENCE) else ""
