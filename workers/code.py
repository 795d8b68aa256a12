"""A worker that writes Python, runs it in a sandboxed kernel, and amends it from the error."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.workers.snippets import code_in, files_missing, files_named, table_to_reload, with_imports

from orchestrator.errors import TeamError
from orchestrator.events import Message, Outcome
from orchestrator.kernel.kernel import READ_ONLY, Kernel
from orchestrator.sandbox.policy import Policy, choose
from orchestrator.worker import Setting, StepContext, Worker

_FENCE = "```"
_LISTED_FILES = 30


class CodeWorker(Worker):
    description = (
        "Writes and runs Python to read, analyse, chart and create files and to calculate. "
        "It keeps its variables between steps. It has no network, and cannot change or delete the user's files."
    )
    options_schema: ClassVar[dict[str, Any]] = {
        "instructions": {"type": "string"},
        "sandbox": {"enum": ["auto", "bubblewrap", "landlock", "none"]},
        "memory": {"type": "integer", "minimum": 512},
        "processes": {"type": "integer", "minimum": 8},
    }
    serial = True
    runs_code = True
    acts = True
    rehearsable = True
    timeout: float | None = 120

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        sandbox = choose(options.get("sandbox", "auto"))
        if sandbox is None:
            raise TeamError(f"The {options['sandbox']} sandbox does not work on this machine. Use `sandbox: auto`.")
        self.sandbox = self._sandbox = sandbox
        self.approve = options.get("approve", sandbox == "none")
        self._kernel: Kernel | None = None

    async def prepare(self, setting: Setting) -> None:
        await self._kernel_in(setting).open(None)

    async def close(self) -> None:
        if self._kernel:
            await self._kernel.close()

    async def run(self, step: StepContext) -> Outcome:
        seen = json.loads((await step.act("look", "", lambda: self._look(step))).output)
        system = step.render(f"code/{step.profile}", instructions=self.options.get("instructions"))
        conversation = [Message("user", step.render("code/task", **seen))]
        opening = f"{_FENCE}python\n{step.render('code/opening', **seen)}".rstrip() + "\n"
        outcome = Outcome(error="The model wrote no code.")
        failures: list[str] = []

        for _ in range(step.attempts):
            repeating = len(set(failures)) < len(failures)
            reply = await step.ask(
                system, conversation, recall=True, opening=opening, closing=f"\n{_FENCE}", vary=repeating
            )
            conversation.append(Message("assistant", reply))
            code = code_in(reply)
            if code is None:
                outcome = Outcome(error=f"The model wrote no code. It said: {reply}")
                conversation.append(Message("user", step.render("code/no_code")))
                continue
            outcome = await self._execute(step, with_imports(code, seen["names"]))
            if outcome.error is None or outcome.error.startswith((READ_ONLY, "Timed out")):
                break
            failures.append(outcome.error)
            conversation.append(Message("user", step.render("code/amend", outcome=outcome, **seen)))

        return replace(outcome, memory=self._worth_recalling(step, conversation, outcome))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await self._execute(step, text)

    @staticmethod
    def _worth_recalling(step: StepContext, conversation: list[Message], outcome: Outcome) -> tuple[Message, ...]:
        """A small model imitates whatever it is shown, its own mistakes included."""
        if step.profile == "compact":
            return () if outcome.error else (conversation[0], conversation[-1])
        return tuple(conversation[: len(conversation) // 2 * 2])

    def _kernel_in(self, setting: Setting) -> Kernel:
        caps = {name: self.options[name] for name in ("memory", "processes") if name in self.options}
        self._kernel = self._kernel or Kernel(
            setting, lambda listing: Policy(self._sandbox, listing, setting.files, **caps)
        )
        return self._kernel

    async def _look(self, step: StepContext) -> Outcome:
        kernel = self._kernel_in(step.setting)
        opened = await kernel.open(step.saved_variables)
        files = opened.files
        named = files_named(step.task, files) or files_named(step.request, files)
        named = named or files_named("\n".join(earlier.result[:2000] for earlier in step.inputs), files)
        if not named and step.profile == "compact":
            named = [name for name in table_to_reload(step.memory) if name in files]
        missing = files_missing(step.task, files)
        seen = await kernel.look(named) | {
            "missing": missing,
            "listing": [] if named else files[:_LISTED_FILES],
            "lost": opened.lost,
        }
        return Outcome(json.dumps(seen, ensure_ascii=False), warnings=_lost(opened.lost))

    async def _execute(self, step: StepContext, code: str) -> Outcome:
        async def execute() -> Outcome:
            kernel = self._kernel_in(step.setting)
            opened = await kernel.open(step.saved_variables)
            outcome = await kernel.run(code, self.timeout)
            if outcome.error is None and not outcome.output and outcome.artifacts:
                outcome = replace(outcome, output=f"Wrote {', '.join(outcome.artifacts[:20])}.")
            return replace(outcome, warnings=(*_lost(opened.lost), *outcome.warnings))

        return await step.act("python", code, execute)


def _lost(names: list[str]) -> tuple[str, ...]:
    return (
        (f"The kernel was restarted, and these variables could not be restored: {', '.join(names)}.",) if names else ()
    )
