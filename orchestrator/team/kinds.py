"""From a worker's `type` to its class. Each is imported only if a team uses it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.errors import TeamError, did_you_mean
from orchestrator.loading import load
from orchestrator.worker import Worker

BUILT_IN = {
    "code": "orchestrator.workers.code:CodeWorker",
    "function": "orchestrator.workers.function:FunctionWorker",
    "llm": "orchestrator.workers.llm:LlmWorker",
}


def worker_class(kind: str, folder: Path) -> type[Worker]:
    if kind not in BUILT_IN:
        raise TeamError(f"Unknown type {kind!r}.{did_you_mean(kind, BUILT_IN)} The types: {', '.join(BUILT_IN)}.")
    found: type[Worker] = load(BUILT_IN[kind])
    return found


def imports_code(options: Mapping[str, Any]) -> bool:
    """Whether merely making this worker runs code that the team names."""
    return options["type"] not in BUILT_IN or "function" in options


def reaches_outside(options: Mapping[str, Any]) -> bool:
    """Whether this worker could run something, outside the sandbox, other than a file of the user's own."""
    return imports_code(options) and ".py:" not in str(options.get("function", options["type"]))
