"""Choose the files that the coder is shown for a task, and look into them."""

from collections.abc import Sequence
from typing import Any

from orchestrator.core.mentions import MOST_FILES, files_in_folder_named, files_missing, files_named, is_table
from orchestrator.engine.worker import StepContext
from orchestrator.sandbox.kernel.kernel import Kernel
from orchestrator.workers.picking import picked

_LISTED_FILES = 30
_RECENT_TURNS = 5


async def look(step: StepContext, files: Sequence[str], kernel: Kernel) -> dict[str, Any]:
    """The kernel's variables and the start of each file that the task names; or else a list of files."""
    named = (
        files_named(step.task, files)
        or files_named(step.request, files)
        or files_named("\n".join(earlier.result[:2000] for earlier in step.inputs), files)
    )
    in_folder = [] if named else files_in_folder_named(step.task, files)
    shown = named or in_folder[:1]
    asked_for = files_named("\n".join(turn.request for turn in step.state.turns[-_RECENT_TURNS:]), named)
    is_users_choice = in_folder or step.inputs or asked_for
    if step.profile == "compact" and not is_users_choice and all(map(is_table, named)):
        shown = list(dict.fromkeys([*named, *await _likely_tables(step, files)]))[:MOST_FILES]
    return await kernel.look(shown) | {
        "missing": files_missing(step.task, files),
        "listing": [] if named else await picked(step, "files", {n: n for n in in_folder or files}, _LISTED_FILES),
        "is_sample": bool(in_folder),
        "is_named": bool(named) and shown == named,
    }


async def _likely_tables(step: StepContext, files: Sequence[str]) -> list[str]:
    """The Planner picks tables by name alone, so the coder sees the others too, unless it recalls them."""
    recalled = "\n".join(message.content for exchange in step.memory for message in exchange)
    tables = [name for name in files if is_table(name) and f"{name} has the columns" not in recalled]
    return await picked(step, "tables", {name: name for name in tables}, MOST_FILES)
