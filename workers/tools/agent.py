"""A worker that reasons and acts in a loop, for work that cannot be planned ahead."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import (
    BadReply,
    Checklist,
    Message,
    OptionError,
    OrchestratorError,
    Outcome,
    StepContext,
    check_json,
    load,
    object_schema,
)
from orchestrator.workers.tools.base import Source, ToolInfo, ToolWorker
from orchestrator.workers.tools.callables import FunctionTool, describe_call
from orchestrator.workers.tools.mcp import SERVER_OPTIONS, Server
from orchestrator.workers.tools.moves import read_move

_CHECKLIST_TOOLS = ("create_plan", "mark_step", "get_status", "stop_plan")
_MOST_REPEATS = 3


class AgentWorker(ToolWorker):
    description = "Works towards a goal with its tools, choosing each call from the results so far."
    options_schema: ClassVar[dict[str, Any]] = ToolWorker.options_schema | {
        "functions": {"type": "array", "items": {"type": "string"}},
        "servers": {"type": "array", "items": object_schema(**SERVER_OPTIONS) | {"required": []}},
        "tool_calling": {"enum": ["auto", "native", "text"]},
        "turns": {"type": "integer", "minimum": 1},
    }
    single_call = False

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        sources: list[Source] = [
            _Function(reference, folder, n) for n, reference in enumerate(options.get("functions", ()))
        ]
        for index, server in enumerate(options.get("servers", ())):
            sources.append(Server(server, folder, self.timeout, ["servers", index], self.secrets))
        self.sources = sources

    async def run(self, step: StepContext) -> Outcome:
        checklist = Checklist()
        own = {name: FunctionTool(getattr(checklist, name)) for name in _CHECKLIST_TOOLS}
        tools = {tool.name: tool for tool in await self.relevant_tools(step)}
        tools |= {name: ToolInfo(name, tool.description, tool.schema) for name, tool in own.items()}
        tools["create_plan"].schema["properties"]["steps"] = {"type": "array", "items": {"type": "string"}}
        mode = self.options.get("tool_calling", "auto")
        native = mode == "native" or (mode == "auto" and step.model_profile.calls_tools)
        system = step.render("agent/system", tools=tools.values(), native=native)
        form: dict[str, Any] = (
            {"tools": [asdict(tool) for tool in tools.values()]} if native else {"schema": _moves(tools)}
        )
        conversation = [Message("user", step.render("task"))]
        seen: Counter[tuple[str, str]] = Counter()
        results: list[str] = []
        made: list[tuple[str, Any]] = []

        for _ in range(turns := self.options.get("turns", 20)):
            reply = await step.ask(system, conversation, **form)
            try:
                move = read_move(reply, tools, made)
            except BadReply as error:
                conversation += [
                    Message("assistant", reply),
                    Message("user", step.render("complaint", complaint=error)),
                ]
                continue
            if isinstance(move, str):
                return Outcome(move, warnings=() if results else (f"{self.name} answered without using a tool.",))
            for name, arguments in move:
                if name in own and isinstance(arguments, dict):
                    outcome = _keep_list(step, checklist, name, arguments)
                elif complaint := _fault_in(tools, name, arguments):
                    outcome = Outcome(error=complaint)
                else:
                    outcome = await self.redo(step, "call", describe_call(name, arguments))
                    made.append((name, arguments))
                    results.append(f"{name}: {outcome.text}")
                if (status := checklist.get_status())["stopped"]:
                    marked = [
                        f"{item['description']} ({item['status']}) {item['result']}".strip() for item in status["steps"]
                    ]
                    return Outcome("\n".join([*marked, *results[-1:]]) or "Stopped with nothing done.")
                said = json.dumps({"tool": name, "arguments": arguments}, ensure_ascii=False)
                conversation += [
                    Message("assistant", said),
                    Message("user", step.render("agent/result", outcome=outcome)),
                ]
                seen[said, outcome.text] += 1
                if seen[said, outcome.text] == _MOST_REPEATS:
                    return Outcome(
                        "\n".join(results[-1:]),
                        f"It kept calling {name} with the same result. {outcome.error or ''}".strip(),
                    )
        return Outcome("\n".join(results[-3:]), f"It had no answer after {turns} turns (the worker's `turns`).")


class _Function:
    def __init__(self, reference: str, folder: Path, index: int) -> None:
        try:
            self._tool = FunctionTool(load(reference, folder))
        except (OrchestratorError, ValueError) as error:
            raise OptionError(["functions", index], str(error)) from None

    async def tools(self) -> list[ToolInfo]:
        return [ToolInfo(self._tool.name, self._tool.description, self._tool.schema)]

    async def call(self, step: StepContext, name: str, arguments: dict[str, Any]) -> Outcome:
        return await self._tool.call(arguments)

    async def close(self) -> None:
        pass


def _moves(tools: Mapping[str, ToolInfo]) -> dict[str, Any]:
    """References inside a tool's schema would dangle here, so such a tool takes any object and is checked after."""
    calls = [
        object_schema(tool={"const": name}, arguments={"type": "object"} if "$defs" in tool.schema else tool.schema)
        for name, tool in tools.items()
    ]
    return {"type": "object", "anyOf": [*calls, object_schema(answer={"type": "string"})]}


def _fault_in(tools: Mapping[str, ToolInfo], name: str, arguments: Any) -> str | None:
    if name not in tools:
        return f"There is no tool {name}. The tools: {', '.join(tools)}."
    try:
        check_json(arguments, tools[name].schema)
    except BadReply as error:
        return str(error)
    return None


def _keep_list(step: StepContext, checklist: Checklist, name: str, arguments: dict[str, Any]) -> Outcome:
    try:
        answer = getattr(checklist, name)(**arguments)
    except TypeError as error:
        answer = {"error": str(error).partition("() ")[2]}
    if "error" in answer:
        return Outcome(error=answer["error"])
    step.track([(item["description"], item["status"]) for item in answer["steps"]])
    return Outcome(json.dumps(answer, ensure_ascii=False))
