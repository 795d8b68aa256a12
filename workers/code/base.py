"""What the workers that write and run programs share: a sandbox, and amending from the error."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Message, Outcome, Sandbox, StepContext, StepError, Worker
from orchestrator.workers.code.looking import Looking
from orchestrator.workers.marks import cannot_in, half_done, impossible, looks_in

FENCE = "```"
_ONLY_LOOKED = "The model used up its looks (the worker's `looks`), and wrote no code that does the task."


class ProgramWorker(Worker):
    options_schema = Sandbox.options_schema
    serial = True
    runs_code = True
    acts = True
    supports_dry_run = True
    timeout: float | None = 120
    prompts: ClassVar[str]  # the folder of its templates

    def __init__(
        self, name: str, options: Mapping[str, Any], folder: Path, functions: Sequence[Mapping[str, str]] = ()
    ) -> None:
        super().__init__(name, options, folder)
        self.sandbox = sandbox = Sandbox(options, folder, functions)
        self.approve = options.get("approve", not sandbox.is_contained)
        self.is_portable = not sandbox.writable
        if "description" not in options:
            self.description += " It can use the network." if sandbox.network else ""
            self.description += " It can rename, change and delete the user's files." if sandbox.writable else ""

    @property
    def is_safe_to_repeat(self) -> bool:
        return self.sandbox.is_contained

    async def check(self) -> list[str]:
        facts = [f"sandbox: {self.sandbox.kind}"]
        if self.sandbox.network:
            facts.append("network")
        facts += (f"writes to {path}" for path in self.sandbox.writable)
        if self.approve:
            facts.append("asks first")
        return [", ".join(facts)]

    async def close(self) -> None:
        await self.sandbox.close()

    async def write_and_run(
        self,
        step: StepContext,
        system: str,
        conversation: list[Message],
        opening: str,
        ready: Callable[[str], str | None],
        run: Callable[[str], Awaitable[Outcome]] | None = None,
        grammar: str = "",
        objection: Callable[[str], Awaitable[str]] | None = None,
        looking: Looking | None = None,
    ) -> Outcome:
        """Extends `conversation`. `ready` gives the program in a reply, or raises StepError if it may not run.

        A program that there is an `objection` to goes back to the model with it, but only once in a step.
        """
        failures: list[str] = []
        printed = ""  # the most that a failed attempt got out
        asked = len(conversation)
        imitates = step.model_profile.imitates
        opening = f"{FENCE}{self.language}\n{opening}".rstrip() + "\n"
        closing = f"\n{FENCE}"
        if not imitates:  # a reply that is made to open with a plain block can neither look nor decline
            opening = closing = ""
        lines_that_ran = opening
        attempts_left = step.attempts
        while attempts_left:
            attempts_left -= 1
            has_repeated = len(set(failures)) < len(failures)
            is_stuck = has_repeated or (imitates and len(failures) > 1)
            if imitates and is_stuck:
                del conversation[asked:]  # it would copy the mistake that it is shown
            reply = await step.ask(
                system,
                conversation,
                recall=True,
                opening=lines_that_ran if imitates and not is_stuck else opening,
                closing=closing,
                vary=is_stuck,
                grammar=grammar,
            )
            conversation.append(Message("assistant", reply))
            if looking and looks_in(reply):
                if looking.left:
                    attempts_left += 1
                conversation.append(Message("user", await looking.answer(reply)))
                outcome = looking.obstacle or Outcome(error=_ONLY_LOOKED)
                if outcome.failure:
                    break
                continue
            program = None
            cannot = cannot_in(reply)
            try:
                program = ready(reply)
            except StepError as refusal:
                outcome = Outcome(error=str(refusal))
            else:
                if program is None and cannot:
                    outcome = impossible(cannot)
                    break
                if program is None:
                    outcome = Outcome(error=f"The model wrote no code. It said: {reply}")
                    conversation.append(Message("user", step.render(f"{self.prompts}/no_code")))
                    continue
                complaint = await objection(program) if objection else ""
                if complaint:
                    conversation.append(Message("user", complaint))
                    objection = None
                    attempts_left += 1  # the model may be right to insist
                    continue
                outcome = await (run(program) if run else self.redo(step, self.language, program))
            if outcome.error is None or outcome.failure:
                outcome = half_done(outcome, cannot)
                break
            failures.append(outcome.error)
            printed = max(outcome.output, printed, key=len)
            lines_that_ran = max(opening, _before_failure(reply, program, outcome.line), key=len)
            conversation.append(Message("user", step.render("code/amend", outcome=outcome)))
        if outcome.error and printed not in outcome.output:
            outcome = replace(outcome, output=f"{printed}\n{outcome.output}".strip())
        return looking.carried_into(outcome) if looking else outcome


def _before_failure(reply: str, program: str | None, line: int | None) -> str:
    """The lines that ran. A model that imitates would copy them anyway, and reads four times as fast as it writes."""
    if not (program and line and reply.startswith(FENCE)):
        return ""
    lines = program.split("\n")
    if line > len(lines):
        return ""
    kept, found, _ = reply.partition(f"\n{lines[line - 1].strip()}\n")
    return f"{kept}\n" if found else ""
