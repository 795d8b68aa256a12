"""A turn's tables by name, and one page of a table, sorted over all of its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.core.cells import shown_rows
from orchestrator.core.elements import as_text
from orchestrator.core.events import ResultTable
from orchestrator.core.privacy import has_private, turn_for_user
from orchestrator.core.result import picks_of
from orchestrator.core.step_state import StepState
from orchestrator.data.readers.cells import as_json
from orchestrator.data.spreadsheets import MOST_SHEET_ROWS
from orchestrator.server.parts import parts_in
from orchestrator.server.steps import inside, item_place
from orchestrator.session.export.documents import TurnSection
from orchestrator.transcript.checkpoints import CheckpointStore, open_regular

PAGE_ROWS = 12
_LONGEST_CELL = 2000  # characters


@dataclass(frozen=True, slots=True)
class Pages:
    """Which of a long list's entries are shown."""

    number: int  # from 0
    size: int
    total: int

    @classmethod
    def nearest(cls, number: int, size: int, total: int) -> "Pages":
        return cls(max(0, min(number, (total - 1) // size)), size, total)

    @property
    def start(self) -> int:
        return self.number * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def last(self) -> int:
        return (self.total - 1) // self.size


@dataclass(frozen=True, slots=True)
class Order:
    column: int
    is_descending: bool


@dataclass(frozen=True, slots=True)
class TablePage:
    name: str
    table: ResultTable
    rows: list[list[str]]
    numeric: list[bool]  # for each column
    pages: Pages
    order: Order | None

    @property
    def is_whole(self) -> bool:
        """Whether all of its rows were kept. Sorting or saving only some would mislead."""
        return self.pages.total == self.table.total_rows

    @property
    def fits_sheet(self) -> bool:
        return self.table.total_rows <= MOST_SHEET_ROWS


def tables_in(section: TurnSection) -> dict[str, ResultTable]:
    """The answer's by their number in it, then `reading-N`, `step-PLACE` and a fork's `items-PLACE`."""
    turn = turn_for_user(section.turn) if has_private(section.turn) else section.turn
    found = {str(place): part.table for place, part in enumerate(parts_in(section))}
    for number, pick in enumerate(picks_of(turn), 1):
        found[f"reading-{number}"] = pick.reading.table
    waiting = [("", turn)]  # and the turns of the teams and workflows that did its steps
    while waiting:
        within, turn = waiting.pop()
        for key, step in turn.graph.steps.items():
            found |= _tables_of(step, f"{within}{key}")
        for job in turn.inner:
            place = f"{within}{job.key}" if job.index is None else item_place(f"{within}{job.key}", job.index)
            if inner := turn.inner_turn(job):
                waiting.append((inside(place), inner))
    return {name: table for name, table in found.items() if table and table.columns}


def _tables_of(step: StepState, place: str) -> dict[str, ResultTable | None]:
    found = {f"step-{place}": step.outcome.table}
    rows = []
    for index, child in enumerate(step.children or ()):
        found[f"step-{item_place(place, index)}"] = child.outcome.table
        rows.append((child.item, child.status, child.outcome.error or child.outcome.value))
    if rows:
        found[f"items-{place}"] = ResultTable(("item", "status", "result"), tuple(rows), len(rows))
    return found


def page_of(name: str, table: ResultTable, session: Path, number: int = 0, order: Order | None = None) -> TablePage:
    """It blocks."""
    stored = CheckpointStore(session).path(table.stored) if table.stored else None
    if stored and not stored.is_file():
        stored = None
    pages = Pages.nearest(number, PAGE_ROWS, table.total_rows if stored else len(table.rows))
    if order and (order.column >= len(table.columns) or pages.total < table.total_rows):
        order = None

    rows: Sequence[Sequence[Any]]
    if stored and (order or pages.end > len(table.rows)):
        rows = _stored_rows(stored, pages, order)
    else:
        rows = _sorted(table.rows, order)[pages.start : pages.end]
    # With the recorded rows, so that a column has the same decimals on every page.
    sample = replace(table, rows=(*map(tuple, rows), *table.rows))
    numeric = [_is_numeric([row[index] for row in sample.rows]) for index in range(len(table.columns))]
    return TablePage(name, table, shown_rows(sample, len(rows), limit=_LONGEST_CELL), numeric, pages, order)


def file_name(section: TurnSection, ending: str) -> str:
    words = re.findall(r"\w+", section.turn.request.lower())
    return f"{'-'.join(words[:8])[:60] or 'result'}.{ending}"


def _is_numeric(cells: list[Any]) -> bool:
    kinds = {type(cell) for cell in cells if cell is not None}
    return bool(kinds) and kinds <= {int, float}


def _sorted(rows: Sequence[Sequence[Any]], order: Order | None) -> Sequence[Sequence[Any]]:
    """For a table that is only in the transcript. Gaps go last either way."""
    if order is None:
        return rows
    column = order.column
    filled = [row for row in rows if row[column] is not None]
    if _is_numeric([row[column] for row in filled]):
        filled.sort(key=lambda row: row[column], reverse=order.is_descending)
    else:
        filled.sort(key=lambda row: as_text(row[column]).lower(), reverse=order.is_descending)
    return filled + [row for row in rows if row[column] is None]


def _stored_rows(path: Path, pages: Pages, order: Order | None) -> list[list[Any]]:
    """Only the sorted column is held whole. The page's rows are picked out as the file goes by."""
    from pyarrow import parquet

    with open_regular(path) as file:
        stored = parquet.ParquetFile(file)
        wanted = list(range(pages.start, pages.end))
        if order:
            column = stored.read([stored.schema_arrow.names[order.column]]).column(0)
            wanted = _ranking(column, order.is_descending)[pages.start : pages.end].to_pylist()
        rows, start = {}, 0
        for batch in stored.iter_batches():
            for place in wanted:
                if start <= place < start + len(batch):
                    rows[place] = [values[place - start].as_py() for values in batch.columns]
            start += len(batch)
            if len(rows) == len(wanted):
                break
    return list(as_json([rows[place] for place in wanted]))


def _ranking(column: Any, is_descending: bool) -> Any:
    """The places of its values in order, by their stored type. Gaps go last either way."""
    import pyarrow as pa
    from pyarrow import compute

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = pa.array([None if value is None else as_text(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = compute.utf8_lower(column)
    return compute.array_sort_indices(column, order="descending" if is_descending else "ascending")
