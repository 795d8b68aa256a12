"""The one step of a turn in which the user picks a reading."""

from dataclasses import replace

from orchestrator.core.events import Outcome, Pick, ResultTable
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.text import one_line

_CHANGED = "This is not the result that was offered. The data, or how it is read, has changed since."


async def picked(worker: Worker, step: StepContext, pick: Pick) -> Outcome:
    """Its query runs again, so that all of its rows are kept for later steps, and a rerun can repeat it."""
    reading = pick.reading
    outcome = await worker.redo(step, "sql", reading.query)
    if outcome.error or outcome.table is None:
        return outcome
    warnings = list(outcome.warnings)
    if _has_changed(reading.table.for_user, outcome.table.for_user):
        warnings.append(_CHANGED)
    if pick.left_undone:
        tasks = ", ".join(f'"{one_line(task, 60)}"' for task in pick.left_undone)
        warnings.append(
            f"The later steps were not redone, and still rest on the old result: {tasks}. Ask again for them."
        )
    # The pick settles the question, but not what a file leaves open.
    still_open = tuple(replace(other, memory=reading.memory) for other in outcome.readings if other.file)
    return replace(outcome, check="confirmed", warnings=tuple(warnings), readings=still_open, memory=reading.memory)


def _has_changed(offered: ResultTable, now: ResultTable) -> bool:
    if offered.total_rows != now.total_rows:
        return True
    is_whole = len(offered.rows) == len(now.rows) == now.total_rows  # or the first rows may come in another order
    return is_whole and _cells(offered) != _cells(now)


def _cells(table: ResultTable) -> list[list[str]]:
    """The last digits of a sum depend on the order in which it was added up."""
    rows = []
    for row in table.rows:
        rows.append([f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in row])
    return sorted(rows)
