"""What a fork needs from the disk: the files that it goes over, and a stored copy of its table."""

import asyncio
import datetime
import io
from collections.abc import Iterable, Sequence
from typing import Any

from orchestrator.core.events import FilesMatched, ResultTable
from orchestrator.core.fields import as_words
from orchestrator.core.graph import StepState
from orchestrator.core.state import State
from orchestrator.data.readers.parts.names import matches
from orchestrator.data.workspace import listing_of
from orchestrator.sandbox.folders import Folders
from orchestrator.transcript.checkpoints import CheckpointStore
from orchestrator.transcript.file import write_whole


async def files_matched(state: State, folders: Folders, key: int) -> FilesMatched:
    pattern = state.turn.graph.steps[key].node.pattern
    listing = await listing_of(folders)
    files = sorted(name for name in listing.files() if matches(name, pattern))
    if len(files) > state.rules.limits.forks:
        return FilesMatched(key, (), len(files))
    return FilesMatched(key, tuple(files), len(files))


async def store_tables(steps: Iterable[StepState], folders: Folders) -> None:
    """Put the tables of typed forks where code finds those of queries."""
    store = CheckpointStore(folders.session)
    for step in steps:
        table = step.outcome.table
        if table and table.is_joined and not store.path(table.stored).exists():
            data = await asyncio.to_thread(_as_parquet, table)
            await asyncio.to_thread(write_whole, store.path(table.stored), data)


def _as_parquet(table: ResultTable) -> bytes:
    import pyarrow.parquet

    columns = [_column([row[index] for row in table.rows]) for index in range(len(table.columns))]
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns, names=list(table.columns)), file)
    return file.getvalue()


def _is_date(cell: Any) -> bool:
    try:
        return bool(datetime.date.fromisoformat(cell).isoformat() == cell)
    except (TypeError, ValueError):
        return False


def _column(cells: Sequence[Any]) -> Any:
    """Text, if its cells share no type. JSON has no dates, so a column that is all ISO dates becomes one of dates."""
    import pyarrow

    if any(cells) and all(cell is None or _is_date(cell) for cell in cells):
        return pyarrow.array([cell and datetime.date.fromisoformat(cell) for cell in cells])
    try:
        return pyarrow.array(cells)
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array([None if cell is None else as_words(cell) for cell in cells])
