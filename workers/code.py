"""A worker that writes Python, runs it in a sandboxed kernel, and amends it from the error."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.workers.confined import ConfinedWorker
from orchestrator.workers.helpers import check_only_calls, read_helpers
from orchestrator.workers.snippets import (
    code_in,
    files_in_folder_named,
    files_missing,
    files_named,
    table_to_reload,
    with_imports,
)
from orchestrator.workers.toolbox import MOST_TOOLS

from orchestrator.errors import OptionError
from orchestrator.events import Message, Outcome
from orchestrator.kernel.kernel import Kernel
from orchestrator.relevance import most_relevant
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.python import Python, own_python, python_at
from orchestrator.worker import Setting, StepContext
from orchestrator.workspace import Listing

_LISTED_FILES = 30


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

        def ready(reply: str) -> str | None:
            code = code_in(reply)
            if code and restricted:
                check_only_calls(code, [helper.name for helper in self._helpers], seen["names"])
            return code and with_imports(code, seen["names"])

        conversation = [Message("user", step.render("code/task", restricted=restricted, **seen))]
        system, opening = step.render(f"code/{step.profile}", **seen), step.render("code/opening", **seen)
        outcome = await self.write_and_run(step, system, conversation, opening, ready)
        if step.profile == "compact":  # a small model imitates whatever it is shown, its own mistakes included
            return replace(outcome, memory=() if outcome.error else (conversation[0], conversation[-1]))
        return replace(outcome, memory=tuple(conversation[: len(conversation) // 2 * 2]))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        async def execute() -> Outcome:
            kernel = self._kernel_in(step.setting)
            opened = await kernel.open(step.saved_variables)
            outcome = await kernel.run(text, self.timeout)
            return replace(outcome, warnings=(*_lost(opened.lost), *outcome.warnings))

        return await step.act(kind, text, execute)

    def _kernel_in(self, setting: Setting) -> Kernel:
        helpers = [asdict(helper) for helper in self._helpers]
        self._kernel = self._kernel or Kernel(setting, lambda listing: self.policy(setting, listing), helpers)
        return self._kernel

    async def _look(self, step: StepContext) -> Outcome:
        kernel = self._kernel_in(step.setting)
        opened = await kernel.open(step.saved_variables)
        files = opened.files
        named = files_named(step.task, files) or files_named(step.request, files)
        named = named or files_named("\n".join(earlier.result[:2000] for earlier in step.inputs), files)
        in_folder = [] if named else files_in_folder_named(step.task, files)
        if not named and not in_folder and step.profile == "compact":
            named = [name for name in table_to_reload(step.memory) if name in files]
        texts = [f"{helper.signature} {helper.summary}" for helper in self._helpers]
        helpers = (
            self._helpers[n] for n in most_relevant(f"{step.task} {step.request}", texts, MOST_TOOLS[step.profile])
        )
        seen = await kernel.look(named or in_folder[:1]) | self.grants(step.setting)
        seen |= {
            "missing": files_missing(step.task, files),
            "listing": [] if named else (in_folder or files)[:_LISTED_FILES],
            "is_sample": bool(in_folder),
            "lost": opened.lost,
            "helpers": [{"signature": helper.signature, "summary": helper.summary} for helper in helpers],
        }
        return Outcome(json.dumps(seen, ensure_ascii=False), warnings=_lost(opened.lost))


def _lost(names: list[str]) -> tuple[str, ...]:
    return (
        (f"The kernel was restarted, and these variables could not be restored: {', '.join(names)}.",) if names else ()
    )
