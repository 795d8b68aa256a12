"""A worker that is one of the user's Python functions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Outcome, StepContext, Worker, load
from orchestrator.workers.tools.callables import FunctionTool, describe_call, read_call


class FunctionWorker(Worker):
    options_schema: ClassVar[dict[str, Any]] = {"function": {"type": "string"}, "repeatable": {"type": "boolean"}}
    required_options = ("function",)
    single_call = True
    acts = True
    may_be_reshaped = False
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._tool = tool = FunctionTool(load(options["function"], folder))
        self.description = self.description or tool.description.partition("\n\n")[0] or f"Calls {tool.name}."
        self.uses_model = bool(tool.schema["properties"]) and not tool.takes_text

    async def run(self, step: StepContext) -> Outcome:
        tool = self._tool
        if self.uses_model:
            system = step.render("tools/arguments", tool=tool)
            arguments = await step.ask_json(system, step.render("task"), tool.schema, tool.typed)
        else:
            arguments = dict.fromkeys(tool.schema["properties"], step.task)
        return await self.redo(step, "call", describe_call(tool.name, arguments))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act(kind, text, lambda: step.in_time(self._tool.call(read_call(text)[1])))
