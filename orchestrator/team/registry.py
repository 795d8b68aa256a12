"""From a worker's `type` to its class. Each is imported only if a team uses it."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.engine.importing import load
from orchestrator.engine.worker import Worker
from orchestrator.errors import TeamError, did_you_mean

ENTRY_POINTS = "orchestrator.workers"
_MODULES = {
    "agent": "tools.agent",
    "arxiv": "knowledge.arxiv",
    "chart": "chart.worker",
    "code": "code.python",
    "dag": "dag",
    "function": "tools.function",
    "http": "tools.http",
    "keywords": "keywords",
    "llm": "llm",
    "mcp": "tools.mcp",
    "rag": "knowledge.rag",
    "router": "router",
    "shell": "code.shell",
    "sql": "sql.worker",
}
BUILT_IN = {kind: f"orchestrator.workers.{module}:{kind.title()}Worker" for kind, module in _MODULES.items()}
COMPOSED = {"team": "orchestrator.team.composed:TeamWorker", "workflow": "orchestrator.team.composed:WorkflowWorker"}
BUILT_IN |= COMPOSED


def worker_class(kind: str, folder: Path) -> type[Worker]:
    """`kind` is a built-in type, `file.py:Class`, `module:Class`, or the name of an entry point."""
    if kind in BUILT_IN:
        found = load(BUILT_IN[kind])
    elif ":" in kind:
        found = load(kind, folder)
    else:
        found = load(_installed(kind), folder)
    if not (isinstance(found, type) and issubclass(found, Worker)):
        raise TeamError(f"{kind} is not a subclass of orchestrator.Worker. For a function, use `type: function`.")
    if found.run is Worker.run or not inspect.iscoroutinefunction(found.run):
        raise TeamError(f"{kind} needs a method `async def run(self, step)`.")
    return found


def imports_code(options: Mapping[str, Any]) -> bool:
    """Whether merely making this worker runs or reads code that the team names."""
    if options["type"] in COMPOSED:
        return True
    return options["type"] not in BUILT_IN or bool(options.keys() & {"function", "functions", "python"})


def reaches_outside(options: Mapping[str, Any]) -> bool:
    """Whether this worker could start a program, send a credential, or call anything but a file of the user's own."""
    if options.keys() & {"command", "servers", "headers", "query", "databases"} or options["type"] in COMPOSED:
        return True
    references = [*options.get("functions", ())]
    if "function" in options:
        references.append(options["function"])
    if ":" in options["type"]:
        references.append(options["type"])
    return any(".py" not in str(reference) for reference in references)


def _installed(kind: str) -> str:
    from importlib.metadata import entry_points

    known = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if kind not in known:
        names = [*BUILT_IN, *known]
        raise TeamError(f"Unknown type {kind!r}.{did_you_mean(kind, names)} Use file.py:Class, or: {', '.join(names)}.")
    return known[kind]
