"""A worker that writes Python, runs it in a sandboxed kernel, and amends it from the error."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.workers.answer_format import form_in, with_blanks_tidied
from orchestrator.workers.code_grammar import code_grammar
from orchestrator.workers.confined import ConfinedWorker
from orchestrator.workers.helpers import check_only_calls, read_helpers
from orchestrator.workers.looking import look
from orchestrator.workers.repairs import with_columns, with_imports, with_narrow_dropna, without_gaps
from orchestrator.workers.snippets import code_in
from orchestrator.workers.toolbox import MOST_TOOLS

from orchestrator.errors import OptionError, did_you_mean
from orchestrator.events import Message, Outcome
from orchestrator.kernel.kernel import Kernel
from orchestrator.relevance import most_relevant
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.python import Python, own_python, python_at
from orchestrator.templates import as_messages
from orchestrator.worker import Setting, StepContext
from orchestrator.workspace import Listing

_NO_SUCH_KEY = re.compile(r"KeyError: '(.+)'$")
_MET_A_GAP = re.compile(r"\bnan\b|contains? (?:infs or )?NaN")  # pandas prints a table's gaps as NaN


class CodeWorker(ConfinedWorker):
    description = (
        "Writes and runs Python to read, analyse, chart and create files and to calculate. It keeps its variables."
    )
    options_schema: ClassVar[dict[str, Any]] = ConfinedWorker.options_schema | {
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

    def policy(self, setting: Setting, listing: Listing) -> Policy:
        return replace(super().policy(setting, listing), python=self._python)

    async def prepare(self, setting: Setting) -> None:
        await self._kernel_in(setting).open(None)

    async def check(self) -> list[str]:
        return [*await super().check(), *(helper.signature for helper in self._helpers)]

    async def close(self) -> None:
        if self._kernel:
            await self._kernel.close()

    async def run(self, step: StepContext) -> Outcome:
        seen = json.loads((await step.act("look", "", lambda: self._look(step))).output)
        restricted = self.options.get("only_functions", False)

        is_compact = step.profile == "compact"  # a small model imitates whatever it is shown, its own mistakes included
        columns = [column for file in seen["files"] for table in file["tables"] for column in table["columns"]]
        names = [column["name"] for column in columns]
        gappy = [column["name"] for column in columns if column["has_gaps"]]

        form = form_in(step.task) if is_compact and not restricted else None

        def ready(reply: str) -> str | None:
            code = code_in(reply)
            if code and restricted:
                check_only_calls(code, [helper.name for helper in self._helpers], seen["names"])
            if code and is_compact:
                code = with_narrow_dropna(with_columns(code, names), names, step.task)
                code = with_blanks_tidied(code, step.task) if form else code
            return code and with_imports(code, seen["names"])

        async def run(code: str) -> Outcome:
            mended = without_gaps(code, gappy) if is_compact and self.is_safe_to_repeat else None
            outcome = await self._execute(step, code, fails_on_gaps=bool(mended))
            if mended and outcome.error and _MET_A_GAP.search(outcome.text):
                outcome = await self.redo(step, self.language, mended[0])
                note = f"Rows with no value in {' or '.join(mended[1])} were left out."
                outcome = replace(outcome, warnings=(*outcome.warnings, note))
            if unknown := _NO_SUCH_KEY.search(outcome.error or ""):
                return replace(outcome, error=f"{outcome.error}{did_you_mean(unknown[1], names)}")
            return outcome

        task = Message("user", step.render("code/task", restricted=restricted, **seen))
        conversation = [*(_example_for(step) if is_compact and columns and not restricted else ()), task]
        system, opening = step.render(f"code/{step.profile}", **seen), step.render("code/opening", **seen)
        grammar = code_grammar(form) if is_compact else ""
        outcome = await self.write_and_run(step, system, conversation, opening, ready, run, grammar)
        if is_compact:
            return replace(outcome, memory=() if outcome.error else (task, conversation[-1]))
        return replace(outcome, memory=tuple(conversation[: len(conversation) // 2 * 2]))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await self._execute(step, text)

    async def _execute(self, step: StepContext, code: str, *, fails_on_gaps: bool = False) -> Outcome:
        async def execute() -> Outcome:
            kernel = self._kernel_in(step.setting)
            opened = await kernel.open(step.saved_variables)
            outcome = await kernel.run(code, self.timeout)
            if fails_on_gaps and not outcome.error and _MET_A_GAP.search(outcome.output):
                outcome = replace(outcome, error="A gap in the data spoilt the result.")  # so a rerun leaves it out
            return replace(outcome, warnings=(*_lost(opened.lost), *outcome.warnings))

        return await step.act(self.language, code, execute)

    def _kernel_in(self, setting: Setting) -> Kernel:
        helpers = [asdict(helper) for helper in self._helpers]
        self._kernel = self._kernel or Kernel(setting, lambda listing: self.policy(setting, listing), helpers)
        return self._kernel

    async def _look(self, step: StepContext) -> Outcome:
        kernel = self._kernel_in(step.setting)
        opened = await kernel.open(step.saved_variables)
        texts = [f"{helper.signature} {helper.summary}" for helper in self._helpers]
        helpers = (
            self._helpers[n] for n in most_relevant(f"{step.task} {step.request}", texts, MOST_TOOLS[step.profile])
        )
        seen = await look(step, opened.files, kernel) | self.grants(step.setting)
        seen |= {
            "lost": opened.lost,
            "helpers": [{"signature": helper.signature, "summary": helper.summary} for helper in helpers],
        }
        return Outcome(json.dumps(seen, ensure_ascii=False), warnings=_lost(opened.lost))


def _example_for(step: StepContext) -> Iterator[Message]:
    _, *turns = as_messages(step.render("code/examples"), {})
    topics, _, tasks = zip(*(turn.content.partition("\n") for turn in turns[::2]), strict=True)
    for closest in most_relevant(step.task, topics, 1, least_shared=1):
        yield from (Message("user", tasks[closest]), turns[2 * closest + 1])


def _lost(names: list[str]) -> tuple[str, ...]:
    return (
        (f"The kernel was restarted, and these variables could not be restored: {', '.join(names)}.",) if names else ()
    )
