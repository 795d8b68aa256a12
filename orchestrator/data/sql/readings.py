"""Work out the other readings of a query: those of its question, and those of its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.core.events import FileReading, Outcome, Reading
from orchestrator.data.readers.doubts import OtherReading
from orchestrator.data.sql.answer import answered, explained
from orchestrator.data.sql.day_order import how_to_settle, is_day_order, without_parsing
from orchestrator.data.sql.differences import difference
from orchestrator.data.sql.doubts import doubts_about
from orchestrator.data.sql.peaks import doubtful_peaks
from orchestrator.data.sql.query import Query
from orchestrator.data.sql.runner import Runner
from orchestrator.data.tables import Table
from orchestrator.errors import StepError

_IF_PICKED = "If you pick this, it is remembered in ORCHESTRATOR.yaml."


async def with_other_readings(runner: Runner, outcome: Outcome, rows: int, timeout: float) -> Outcome:
    """A final query's outcome, disputed if it may have meant a total or rests on a doubt about a file."""
    peaks = await doubtful_peaks(runner)
    doubts = await doubts_about(runner)
    if not (peaks or doubts.sentences):
        return outcome
    readings = []
    for peak in peaks:
        readings.append(await _with_total(runner, peak.with_total, rows, timeout))
    fixes = []
    for table, path, other in doubts.other_readings:
        reading = await _of_file(runner, table, path, other, rows, timeout)
        readings.append(reading)
        if reading is None and is_day_order(other):
            fixes.append(how_to_settle(table))
    warnings = (*outcome.warnings, *(peak.warning for peak in peaks), *doubts.sentences, *dict.fromkeys(fixes))
    # A reading with the answer's own result comes last. Picking it still settles the file.
    offered = sorted(filter(None, readings), key=lambda reading: _repeats(reading, outcome))
    return replace(outcome, check="disputed", warnings=warnings, readings=tuple(offered))


def _repeats(reading: Reading, outcome: Outcome) -> bool:
    return outcome.table is not None and reading.table.rows == outcome.table.rows


async def rival_reading(runner: Runner, chosen: Query, rows: int, timeout: float) -> Reading | None:
    reading = await _reading(runner, rows, timeout)
    if reading is None:
        return None
    return replace(reading, difference=difference(runner.query, chosen))


async def _with_total(runner: Runner, text: str, rows: int, timeout: float) -> Reading | None:
    try:
        query = Query(text, runner.query.catalogue)
    except StepError:
        return None
    return await rival_reading(Runner(query, runner.execute, runner.read), runner.query, rows, timeout)


async def _of_file(
    runner: Runner, whole: Table, path: str, other: OtherReading, rows: int, timeout: float
) -> Reading | None:
    table = whole.holder_of(path)

    async def execute(
        statement: str, rows: int, target: Path | None = None, options: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        return await runner.execute(statement, rows, target, whole.options_for(path, other))

    file = FileReading(table.path, table.part, other.words, dict(other.options), table.name)
    query = runner.query
    if is_day_order(other):
        try:
            query = Query(without_parsing(query, whole), query.catalogue)
        except StepError:
            return None
    reading = await _reading(Runner(query, execute, (*runner.read, file)), rows, timeout)
    if reading is None:
        return None
    # The checks go by the catalogue, which describes the file as it was first read.
    return replace(reading, file=file, difference=f"It reads {table.place} {other.words}. {_IF_PICKED}", warnings=())


async def _reading(runner: Runner, rows: int, timeout: float) -> Reading | None:
    """None if the query does not run."""
    try:
        outcome = await answered(runner, rows, timeout, None)
        table = outcome.table
        if table is None:
            return None
        outcome = await explained(runner, outcome, table)
    except StepError:
        return None
    return Reading(runner.query.text, outcome.output, table, outcome.how, warnings=outcome.warnings)
