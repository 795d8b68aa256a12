"""Take the totals and the headings of groups out of a table, and say what was taken out or is in doubt."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import layout, shapes, totals
from .evidence import Rows, Totals
from .labels import Label
from .reading import Doubt, OtherReading, Reading

GROUP = "group"  # the column that takes the headings


def without_summaries(
    cells: Any, frame: Any, reading: Reading, formulas: Collection[int] = (), titles: Sequence[int] = ()
) -> Any:
    """The cells of the records, or `cells` itself if every row is one. `frame` is `cells` with types.

    `titles` are rows that are known to name the group below them.
    """
    if reading.keep_totals or not len(frame):
        return cells
    rows = Rows(cells, frame)
    found = totals.find(rows, formulas) if reading.nrows is None else Totals()
    found.sure -= set(titles)
    headings, are_sure = (list(titles), True) if titles else _headings(rows, found)
    if reading.keep_totals is False:
        found.sure |= found.doubted
        found.doubted, are_sure = set(), True
    left_out = sorted(found.sure.union(headings if are_sure else ()))
    _doubt(cells, sorted(found.doubted), left_out, "may be a total of other rows", reading)
    if not are_sure:
        _doubt(cells, headings, left_out, "may be the heading of a group", reading)
        headings = []
    if not left_out:
        return cells
    _note_totals(rows, found, reading)
    _doubt_hidden_subtotals(rows, found, reading)
    return _with_groups(rows, found, headings, reading).drop(index=left_out).reset_index(drop=True)


def has_summaries(cells: Any, frame: Any) -> bool:
    reading = Reading()
    return without_summaries(cells, frame, reading) is not cells or bool(reading.doubts)


def _named(cells: Any, positions: list[int]) -> str:
    words = [cell for cell in cells.iloc[positions[0]].dropna() if isinstance(cell, str) and not shapes.is_figure(cell)]
    name = f"the row {words[0]!r}" if words and len(words[0]) <= 60 else f"row {positions[0] + 1} of the data"
    if len(positions) > 1:
        name += f" (and {len(positions) - 1} more like it)"
    return name


def _doubt(cells: Any, doubted: list[int], left_out: list[int], clause: str, reading: Reading) -> None:
    if not doubted:
        return
    name = _named(cells, doubted)
    final = np.array(doubted) - np.searchsorted(left_out, doubted)
    other = OtherReading(f"without {name}", {"keep_totals": False})
    reading.doubts.append(Doubt(f"{name} {clause}, and is counted as a record", rows=final.tolist(), others=[other]))


def _note_totals(rows: Rows, found: Totals, reading: Reading) -> None:
    advice = "Pass keep_totals=True to read_table to keep it"
    if found.groups:
        reading.note(f"{_named(rows.cells, sorted(found.groups))} adds up others and is left out. {advice}")
    others = sorted(found.sure - set(found.groups))
    if others:
        name = _named(rows.cells, others)
        reading.note(f"{name} is left out as a summary, though it is not the sum of the other rows. {advice}")


def _doubt_hidden_subtotals(rows: Rows, found: Totals, reading: Reading) -> None:
    """As in a pivot table saved without its indents, where the rows add up to twice their total."""
    last = rows.count - 1
    if last not in found.sure or last in found.groups or found.doubted:
        return
    stated = np.nan_to_num(rows.figures[last])
    worked_out = np.nansum(np.delete(rows.figures, sorted(found.sure), axis=0), axis=0)
    is_multiple = np.isclose(worked_out, 2 * stated) | np.isclose(worked_out, 3 * stated)
    if rows.labels[last] >= Label.PHRASE and (is_multiple & (stated != 0)).any():
        reading.doubts.append(Doubt("the rows add up to a multiple of their total, so some of them may be subtotals"))


def _headings(rows: Rows, found: Totals) -> tuple[list[int], bool]:
    """The rows that hold only the name of the group below them, and whether that is sure."""
    width = rows.is_filled.shape[1]
    is_lone = (rows.is_filled.sum(axis=1) == 1) & rows.is_filled[:, 0]
    is_lone[list(found.sure)] = False
    lone = [int(row) for row in np.flatnonzero(is_lone)]
    if not lone or not rows.is_measure[1:].any() or len(lone) * 2 > rows.count or is_lone[-1]:
        return [], True
    first = rows.cells.iloc[:, 0]
    names = first[is_lone]
    if not all(isinstance(name, str) and not shapes.is_figure(name) for name in names):
        return [], True
    # Each comes after a total or at the top, and a subtotal closes its group.
    closed = {group.start for row, group in found.groups.items() if group.stop == row and len(group) < rows.count - 1}
    opening = [row for row in lone if row in closed and (row == 0 or row - 1 in found.sure)]
    if len(opening) > 1 or (opening == lone and len(found.groups) > 1):
        return opening, True
    if len(lone) < 2 or lone[0] != 0 or is_lone[np.array(lone) + 1].any():
        return [], True
    is_record = ~is_lone
    is_record[list(found.sure)] = False
    if _look_unlike(names, first[is_record].dropna()):
        return lone, True
    if width > 3 and rows.is_filled[is_record].all():
        return lone, False
    return [], True


def _look_unlike(names: Any, records: Any) -> bool:
    """Whether headings are written as no record's first cell is."""
    sample = [str(cell) for cell in records.head(200)]
    if all(map(shapes.is_figure, sample)):
        return True
    for has_style in (str.isupper, lambda text: text.endswith(":")):
        if all(map(has_style, names)) and not any(map(has_style, sample)):
            return True
    return False


def _with_groups(rows: Rows, found: Totals, headings: list[int], reading: Reading) -> Any:
    """A group's name, which would go with its row, is given to each of its records."""
    cells = rows.cells
    spans: dict[int, range] = {}
    closing = {group.start: row for row, group in sorted(found.groups.items(), reverse=True) if group.stop == row}
    for row, following in zip(headings, [*headings[1:], rows.count], strict=False):
        spans[row] = range(row + 1, min(following, closing.get(row, following)))
    for row, group in found.groups.items():
        is_named = rows.labels[row] < Label.WHOLE and rows.is_filled[row, ~rows.is_measure].any()
        if is_named and len(group) < rows.count - 1:
            spans[row] = group

    columns: dict[Any, Any] = {}
    added = layout.distinct([*map(str, cells.columns), GROUP])[-1]
    for row, span in sorted(spans.items(), key=lambda item: -len(item[1])):  # an inner group's name comes last
        index = int(np.argmax(rows.is_filled[row] & ~rows.is_measure))
        name, inside = cells.iat[row, index], cells.iloc[span.start : span.stop, index]
        own = inside[~inside.index.isin(found.sure)].dropna()
        if len(own) and own.eq(name).all():
            continue
        column = added if len(own) else cells.columns[index]
        if column not in columns:
            columns[column] = cells.get(column, pd.Series(None, cells.index)).to_numpy(dtype=object, copy=True)
        columns[column][span.start : span.stop] = name
    if not columns:
        return cells
    cells = cells.copy()
    for column, values in columns.items():
        cells[column] = pd.Series(values, cells.index).infer_objects()
        reading.note(f"column {column!r} gives each record the name of its group, which stood in a row of its own")
    return cells
