"""A worker that writes Python, runs it in a sandboxed kernel, and amends it from the error."""

import ast
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import (
    Folders,
    Message,
    OptionError,
    Outcome,
    StepContext,
    StepError,
    Worker,
    did_you_mean,
    parse_python,
)
from orchestrator.workers.code.base import ProgramWorker
from orchestrator.workers.code.grammar import GRAMMAR
from orchestrator.workers.code.helpers import check_only_calls, read_helpers
from orchestrator.workers.code.imports import with_imports
from orchestrator.workers.code.join_keys import undecided_keys
from orchestrator.workers.code.looking import Looking
from orchestrator.workers.code.preview import preview
from orchestrator.workers.code.snippets import code_in
from orchestrator.workers.marks import LOOKS, LOOKS_OPTION
from orchestrator.workers.tools.base import most_tools

_NO_SUCH_KEY = re.compile(r"KeyError: '(.+)'$")
_BESIDE_QUERIES = (
    "Writes and runs Python to draw charts, to print, make and change files, and for statistical tests and models. "
    "It keeps its variables."
)
_BESIDE_CHARTS = _BESIDE_QUERIES.replace("draw charts", "draw unusual charts")
_LEAST_SIMILARITY = 0.35  # of a worked example to the task


class CodeWorker(ProgramWorker):
    description = (
        "Writes and runs Python to read, analyse, chart and create files and to calculate. It keeps its variables."
    )
    options_schema: ClassVar[dict[str, Any]] = ProgramWorker.options_schema | {
        "functions": {"type": "array", "items": {"type": "string"}},
        "only_functions": {"type": "boolean"},
        "python": {"type": "string"},
        **LOOKS_OPTION,
    }
    language = "python"
    prompts = "code"

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        self._helpers = read_helpers(options.get("functions", ()), folder)
        super().__init__(name, options, folder, [asdict(helper) for helper in self._helpers])
        self.data = self.sandbox.data
        self.secrets = self.data.secrets
        self.is_portable = self.is_portable and not self.data.database_names
        if options.get("only_functions") and not self._helpers:
            raise OptionError(["only_functions"], "There are no `functions` to keep to. List some.")
        if self._helpers and "description" not in options:
            self.description += f" It can call {', '.join(helper.name for helper in self._helpers[:12])}."

    def join(self, team: Mapping[str, Worker]) -> None:
        if any(worker.reads == "tables" for worker in team.values()):  # or a Planner sends it their questions
            self.description = self.description.replace(CodeWorker.description, _BESIDE_QUERIES)
            if any(worker.presents for worker in team.values()):
                self.description = self.description.replace(_BESIDE_QUERIES, _BESIDE_CHARTS)

    async def prepare(self, folders: Folders) -> None:
        await self.sandbox.open_kernel(folders)

    async def check(self) -> list[str]:
        if self._helpers:  # they are imported only inside the sandbox
            with tempfile.TemporaryDirectory(prefix="orchestrator-") as name:
                root = Path(name).resolve()
                (session := root / "sessions/trial").mkdir(parents=True)
                try:
                    await self.sandbox.open_kernel(Folders(root, session, session.parent))
                finally:
                    await self.sandbox.close()
        return [*await super().check(), *(helper.signature for helper in self._helpers)]

    async def run(self, step: StepContext) -> Outcome:
        refusal = self.sandbox.out_of_reach(step)
        if refusal:
            return refusal
        looked = await step.act("look", "", lambda: self._look(step))
        seen = json.loads(looked.output)
        profile = step.model_profile
        looks = self.options.get("looks", LOOKS)
        defined = list(seen["names"])

        task = Message("user", step.render("code/task", restricted=self._is_restricted, **seen))
        conversation = [task]
        if seen["example"]:
            conversation = [*_examples(step).get(seen["example"], ()), task]
        outcome = await self.write_and_run(
            step,
            step.render(profile.code_template, looks=looks, **seen),
            conversation,
            opening=step.render("code/opening", **seen),
            ready=lambda reply: self._ready(reply, defined),
            run=lambda code: self._run_code(step, code, seen),
            grammar=GRAMMAR if profile.needs_grammar else "",
            objection=(lambda code: self._objection(step, code)) if any(seen.get("changed", {}).values()) else None,
            looking=Looking(step, lambda code: self._run_look(step, code, defined), looks),
        )

        if not profile.imitates:
            whole_exchanges = len(conversation) // 2
            return replace(outcome, memory=tuple(conversation[: whole_exchanges * 2]))
        if outcome.error or outcome.question:  # it is to recall only code that worked
            return replace(outcome, memory=())
        return replace(outcome, memory=(task, conversation[-1]))

    @property
    def _is_restricted(self) -> bool:
        return bool(self.options.get("only_functions"))

    def _ready(self, reply: str, defined: list[str]) -> str | None:
        code = code_in(reply)
        if not code:
            return code
        return self._completed(code, defined)

    def _completed(self, code: str, defined: list[str]) -> str:
        if self._is_restricted:
            check_only_calls(code, [helper.name for helper in self._helpers], defined)
        return with_imports(code, defined)

    async def _run_look(self, step: StepContext, code: str, defined: list[str]) -> Outcome:
        """Extends `defined`, so that no import is added for a name that the look has given a value."""
        try:
            code = self._completed(code, defined)
        except StepError as refusal:
            return Outcome(error=str(refusal))
        defined += _assigned_in(code)
        return await self.sandbox.run_python(step, code, self.timeout, is_look=True)

    async def _objection(self, step: StepContext, code: str) -> str:
        outdated = await self.sandbox.outdated_in(step, code)
        return step.render("code/outdated", outdated=outdated) if outdated else ""

    async def _run_code(self, step: StepContext, code: str, seen: Mapping[str, Any]) -> Outcome:
        tables = []
        for file in seen["files"]:
            tables += file["tables"]
        guesses = step.model_profile.guesses_silently
        if guesses and not (step.is_intermediate or step.follows_question):
            keys = undecided_keys(code, tables, step.request)
            if keys:
                return Outcome(f"Which column should the tables be joined on: {' or '.join(keys)}?", question=True)

        outcome = await self.redo(step, self.language, code)
        if not outcome.error:
            return outcome
        if guesses and _lacks_a_file(outcome.error, seen["missing"]):
            return replace(outcome, failure="missing_file")  # asked again, it would hide the error
        unknown = _NO_SUCH_KEY.search(outcome.error)
        if unknown:
            return replace(outcome, error=outcome.error + did_you_mean(unknown[1], _column_names(tables)))
        return outcome

    async def run_written(self, step: StepContext, text: str) -> Outcome:
        async def variables() -> list[str]:
            await self.sandbox.open_kernel(step.folders, step.saved_variables)
            names: list[str] = (await self.sandbox.peek(step, []))["names"]
            return names

        defined = [*await step.look("variables", variables), *(each.variable for each in step.inputs)]
        return await self.redo(step, self.language, self._completed(text, defined))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await self.sandbox.run_python(step, text, self.timeout)

    async def _look(self, step: StepContext) -> Outcome:
        opened = await self.sandbox.open_kernel(step.folders, step.saved_variables)
        summaries = {helper.name: f"{helper.signature} {helper.summary}" for helper in self._helpers}
        offered = await step.pick("functions", summaries, most_tools(step))
        seen = await preview(step, opened.files, self.sandbox) | self.sandbox.grants(step.folders)
        has_table = any(file["tables"] for file in seen["files"])
        is_guided = step.model_profile.needs_examples and has_table and not self._is_restricted
        examples = _examples(step) if is_guided else {}
        topics = {topic: f"{topic} {task.content}" for topic, (task, _) in examples.items()}
        seen |= {
            "lost": opened.lost,
            "changed": await self.sandbox.changed(step, opened),
            "helpers": [{"signature": h.signature, "summary": h.summary} for h in self._helpers if h.name in offered],
            "example": "".join(await step.pick("examples", topics, 1, _LEAST_SIMILARITY)),
        }
        return Outcome(json.dumps(seen, ensure_ascii=False), warnings=opened.warnings)


def _assigned_in(code: str) -> list[str]:
    tree = parse_python(code)
    names = []
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
    return names


def _lacks_a_file(error: str, missing: Mapping[str, str | None]) -> bool:
    """Whether the code failed on a file that the task names, and that has no near namesake."""
    raised = error.strip().rpartition("\n")[2]
    absent = [name for name, nearest in missing.items() if not nearest]
    return raised.startswith("FileNotFoundError") and any(name in raised for name in absent)


def _column_names(tables: list[dict[str, Any]]) -> list[str]:
    names = []
    for table in tables:
        names += [column["name"] for column in table["columns"]]
    return names


def _examples(step: StepContext) -> dict[str, tuple[Message, Message]]:
    """By topic, which is the first line of each task."""
    examples = {}
    for asked, reply in step.render_examples("code/examples"):
        topic, _, task = asked.content.partition("\n")
        examples[topic] = (Message("user", task), reply)
    return examples
