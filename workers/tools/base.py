"""What the workers that call tools share: listing the relevant ones, and having the model pick one and fill it in."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Protocol

from orchestrator.plugin import OptionError, Outcome, StepContext, StepError, Worker, object_schema
from orchestrator.workers.tools.callables import describe_call, read_call

STRINGS: dict[str, Any] = {"type": "object", "additionalProperties": {"type": "string"}}

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile("auth|key|token|secret|password|cookie", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ToolInfo:
    name: str
    description: str
    schema: dict[str, Any]


class Source(Protocol):
    """Somewhere that tools come from."""

    async def tools(self) -> list[ToolInfo]: ...

    async def call(self, step: StepContext, name: str, arguments: dict[str, Any]) -> Outcome: ...

    async def close(self) -> None: ...


class ToolWorker(Worker):
    """Does each step with one call to one of its sources' tools."""

    sources: Sequence[Source] = ()
    options_schema: ClassVar[dict[str, Any]] = {"repeatable": {"type": "boolean"}}
    single_call = True
    acts = True
    supports_dry_run = True
    timeout: float | None = 60

    async def run(self, step: StepContext) -> Outcome:
        tools = await self.relevant_tools(step)
        prompt, tried = step.render("task"), set[str]()
        for _ in range(step.attempts):
            tool = tools[0]
            if len(tools) > 1:
                choice = object_schema(tool={"type": "string", "enum": [tool.name for tool in tools]})
                chosen = await step.ask_json(step.render("tools/choice", tools=tools), prompt, choice)
                tool = next(tool for tool in tools if tool.name == chosen["tool"])
            arguments = {}
            if tool.schema.get("properties"):
                arguments = await step.ask_json(step.render("tools/arguments", tool=tool), prompt, tool.schema)
            if (call := describe_call(tool.name, arguments)) in tried:
                break
            tried.add(call)
            outcome = await self.redo(step, "call", call)
            if not self._may_amend(outcome):
                break
            prompt = step.render("tools/retry", call=call, error=outcome.text)
        return outcome

    def _may_amend(self, outcome: Outcome) -> bool:
        if outcome.failure == "uncertain":
            return self.is_safe_to_repeat
        return outcome.error is not None and outcome.failure is None

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        name, arguments = read_call(text)

        async def call() -> Outcome:
            for source in self.sources:
                if any(tool.name == name for tool in await source.tools()):
                    return await source.call(step, name, arguments)
            return Outcome(error=f"There is no tool {name} any more.")

        return await step.act(kind, text, lambda: step.in_time(call()))

    async def check(self) -> list[str]:
        return [f"{tool.name}: {tool.description}" for tool in await self._all_tools()]

    async def close(self) -> None:
        for source in self.sources:
            await source.close()

    async def relevant_tools(self, step: StepContext) -> list[ToolInfo]:
        async def choose() -> list[dict[str, Any]]:
            tools = await self._all_tools()
            summaries = {tool.name: f"{tool.name.replace('_', ' ')}: {tool.description}" for tool in tools}
            chosen = await step.pick("tools", summaries, most_tools(step))
            return [asdict(tool) for tool in tools if tool.name in chosen]

        return [ToolInfo(**tool) for tool in await step.look("tools", choose)]

    async def _all_tools(self) -> list[ToolInfo]:
        tools = [tool for source in self.sources for tool in await source.tools()]
        names = [tool.name for tool in tools]
        if len(set(names)) < len(names):
            raise StepError(f"Two tools are called {max(names, key=names.count)}. Leave one out.")
        if self.sources and not tools:
            raise StepError(f"{self.name} has no tools. Check its server, and its `tools` list.")
        return tools


def most_tools(step: StepContext) -> int:
    """In one prompt."""
    return step.model_profile.tools.within(step.window)


def expanded(values: Mapping[str, str], place: Sequence[str | int], secrets: list[str]) -> dict[str, str]:
    """With each ${NAME} replaced from the environment. What must stay out of prompts and records joins `secrets`."""
    result = {}
    for key, text in values.items():
        for name in _VARIABLE.findall(text):
            if name not in os.environ:
                raise OptionError(
                    [*place, key], f"The environment variable {name} is not set. Set it, or remove it here."
                )
            secrets.append(os.environ[name].strip())
        result[key] = _VARIABLE.sub(lambda found: os.environ[found[1]].strip(), text)
        if result[key] == text and _SECRET_NAME.search(key):
            secrets.append(text.rpartition(" ")[2])
    return result
