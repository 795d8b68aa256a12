"""A worker that writes Python, runs it in a sandboxed kernel, and amends it from the error."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.core.events import Message, Outcome
from orchestrator.engine.worker import StepContext
from orchestrator.errors import OptionError, did_you_mean
from orchestrator.models.templates import as_messages
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.kernel.kernel import Kernel
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.python import Python, own_python, python_at
from orchestrator.text import last_line
from orchestrator.workers.code.base import ProgramWorker
from orchestrator.workers.code.grammar import GRAMMAR
from orchestrator.workers.code.helpers import check_only_calls, read_helpers
from orchestrator.workers.code.imports import with_imports
from orchestrator.workers.code.join_keys import undecided_keys
from orchestrator.workers.code.preview import look
from orchestrator.workers.code.snippets import code_in
from orchestrator.workers.picking import picked
from orchestrator.workers.tools.base import MOST_TOOLS

_NO_SUCH_KEY = re.compile(r"KeyError: '(.+)'$")
_LEAST_SIMILARITY = 0.35  # of a worked example to the task


class CodeWorker(ProgramWorker):
    description = (
        "Writes and runs Python to read, analyse, chart and create files and to calculate. It keeps its variables."
    )
    options_schema: ClassVar[dict[str, Any]] = ProgramWorker.options_schema | {
        "functions": {"type": "array", "items": {"type": "string"}},
        "only_functions": {"type": "boolean"},
        "python": {"type": "string"},
    }
    language = "python"
    prompts = "code"

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._helpers = read_helpers(options.get("functions", ()), folder)
        if options.get("only_functions") and not self._helpers:
            raise OptionError(["only_functions"], "There are no `functions` to keep to. List some.")
        if self._helpers and "description" not in options:
            self.description += f" It can call {', '.join(helper.name for helper in self._helpers[:12])}."
        self._python: Python = (
            python_at(folder / Path(os.path.expanduser(options["python"]))) if "python" in options else own_python()
        )
        self._kernel: Kernel | None = None

    def policy(self, folders: Folders, listing: Listing) -> Policy:
        return replace(super().policy(folders, listing), python=self._python)

    async def prepare(self, folders: Folders) -> None:
        await self._kernel_in(folders).open(None)

    async def check(self) -> list[str]:
        return [*await super().check(), *(helper.signature for helper in self._helpers)]

    async def close(self) -> None:
        if self._kernel:
            await self._kernel.close()

    async def run(self, step: StepContext) -> Outcome:
        looked = await step.act("look", "", lambda: self._look(step))
        seen = {"example": "", "is_named": True} | json.loads(looked.output)  # older recordings lack these two
        restricted = self.options.get("only_functions", False)

        is_compact = step.profile == "compact"  # a small model imitates whatever it is shown, its own mistakes included
        tables = [table for file in seen["files"] for table in file["tables"]]
        columns = [column["name"] for table in tables for column in table["columns"]]
        may_ask = is_compact and not (step.is_intermediate or step.follows_question)

        def ready(reply: str) -> str | None:
            code = code_in(reply)
            if code and restricted:
                check_only_calls(code, [helper.name for helper in self._helpers], seen["names"])
            return code and with_imports(code, seen["names"])

        async def run(code: str) -> Outcome:
            if may_ask and (keys := undecided_keys(code, tables, step.request)):
                return Outcome(f"Which column should the tables be joined on: {' or '.join(keys)}?", question=True)
            outcome = await self.redo(step, self.language, code)
            absent = [name for name, nearest in seen["missing"].items() if not nearest]
            raised = last_line(outcome.error or "")
            if is_compact and raised.startswith("FileNotFoundError") and any(name in raised for name in absent):
                return replace(outcome, failure="missing_file")  # asked again, a small model hides the error
            if unknown := _NO_SUCH_KEY.search(outcome.error or ""):
                return replace(outcome, error=f"{outcome.error}{did_you_mean(unknown[1], columns)}")
            return outcome

        task = Message("user", step.render("code/task", restricted=restricted, **seen))
        example = _examples(step).get(seen["example"], ()) if seen["example"] else ()
        conversation = [*example, task]
        system, opening = step.render(f"code/{step.profile}", **seen), step.render("code/opening", **seen)
        grammar = GRAMMAR if is_compact else ""
        outcome = await self.write_and_run(step, system, conversation, opening, ready, run, grammar)
        if is_compact:
            return replace(outcome, memory=() if outcome.error or outcome.question else (task, conversation[-1]))
        return replace(outcome, memory=tuple(conversation[: len(conversation) // 2 * 2]))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        async def execute() -> Outcome:
            kernel = self._kernel_in(step.folders)
            opened = await kernel.open(step.saved_variables)
            outcome = await kernel.run(text, self.timeout)
            return replace(outcome, warnings=(*_lost(opened.lost), *outcome.warnings))

        return await step.act(kind, text, execute)

    def _kernel_in(self, folders: Folders) -> Kernel:
        helpers = [asdict(helper) for helper in self._helpers]
        self._kernel = self._kernel or Kernel(folders, lambda listing: self.policy(folders, listing), helpers)
        return self._kernel

    async def _look(self, step: StepContext) -> Outcome:
        kernel = self._kernel_in(step.folders)
        opened = await kernel.open(step.saved_variables)
        summaries = {helper.name: f"{helper.signature} {helper.summary}" for helper in self._helpers}
        offered = await picked(step, "functions", summaries, MOST_TOOLS[step.profile])
        seen = await look(step, opened.files, kernel) | self.grants(step.folders)
        has_table = any(file["tables"] for file in seen["files"])
        is_guided = step.profile == "compact" and has_table and not self.options.get("only_functions")
        examples = _examples(step) if is_guided else {}
        topics = {topic: f"{topic} {task.content}" for topic, (task, _) in examples.items()}
        seen |= {
            "lost": opened.lost,
            "helpers": [{"signature": h.signature, "summary": h.summary} for h in self._helpers if h.name in offered],
            "example": "".join(await picked(step, "examples", topics, 1, _LEAST_SIMILARITY)),
        }
        return Outcome(json.dumps(seen, ensure_ascii=False), warnings=_lost(opened.lost))


def _examples(step: StepContext) -> dict[str, tuple[Message, Message]]:
    """By topic, which is the first line of each task."""
    _, *turns = as_messages(step.render("code/examples"), {})
    tasks = (turn.content.partition("\n") for turn in turns[::2])
    return {topic: (Message("user", task), reply) for (topic, _, task), reply in zip(tasks, turns[1::2], strict=True)}


def _lost(names: list[str]) -> tuple[str, ...]:
    return (
        (f"The kernel was restarted, and these variables could not be restored: {', '.join(names)}.",) if names else ()
    )
