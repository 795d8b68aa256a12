"""Find the rows that add up other rows. Arithmetic decides, so it works in any language."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .reading import Reading

MOST_ROWS_AFTER = 3  # a total may be followed by a mean and its like
LARGEST_GROUP = 5000  # rows under one subtotal
MOST_GROUPS = 5000
_KEPT_ROWS = 3 * LARGEST_GROUP
_CENT = 0.011


@dataclass(frozen=True)
class Found:
    rows: tuple[int, ...]
    is_sure: bool  # two small numbers often add up to a third by chance


class RunningCheck:
    """For a table that is seen in parts. It keeps each column's two ends, and the sum of what lies between."""

    def __init__(self) -> None:
        self._columns: dict[str, Any] = {}

    def add(self, frame: Any) -> None:
        for name, values in frame.select_dtypes("number").items():
            column = np.concatenate([self._columns.get(name, []), _finite(values.to_numpy())])
            start, middle, end = np.split(column, [_KEPT_ROWS, max(_KEPT_ROWS, len(column) - _KEPT_ROWS)])
            self._columns[name] = np.concatenate([start, [middle.sum()] if len(middle) else [], end])

    def may_hold_totals(self) -> bool:
        columns = [values for values in self._columns.values() if len(values) > 2 and not _is_row_number(values)]
        return any(_total(values) or _starts_with_subtotals(values[:_KEPT_ROWS]) for values in columns)


def to_leave_out(frame: Any, reading: Reading) -> list[int]:
    figures = {name: values for name, values in frame.items() if values.dtype.kind in "iuf"}
    if reading.keep_totals or len(frame) < 3 or not figures or frame.shape[1] < 2:
        return []
    found = {name: _summaries_in(values.to_numpy()) for name, values in figures.items()}
    best = max(filter(None, found.values()), key=lambda each: (len(each.rows), each.is_sure), default=None)
    if best is None:
        return []
    rows, row = list(best.rows), frame.iloc[best.rows[0]]
    agreeing = sum(1 for each in found.values() if each and each.rows[0] == rows[0])
    differing = sum(1 for name, each in found.items() if not each and row.notna()[name])
    others = frame.drop(columns=list(figures))
    label = next((str(cell) for cell in row[others.columns].dropna()), "")
    # A record fills the columns that the other records fill, and a total seldom does.
    has_blanks = bool((row.isna() & frame.head(1000).drop(index=rows, errors="ignore").notna().all()).any())
    is_unlike_records = has_blanks or any(_stands_out(values, rows[0]) for _, values in others.items())
    is_labelled = any(values.dtype.kind == "O" for _, values in others.items())
    if not (is_unlike_records or is_labelled) or (differing > agreeing and not best.is_sure):
        return []

    name = f"the row {label[:40]!r}" if label else f"row {rows[0] + 1} of the data"
    if len(rows) > 1:
        name += f" (and {len(rows) - 1} more like it)"
    if reading.keep_totals is False or is_unlike_records or (agreeing >= differing and best.is_sure):
        reading.note(f"{name} adds up others and is left out. Pass keep_totals=True to read_table to keep it")
        return rows
    advice = "If it is a total, pass keep_totals=False to read_table"
    reading.note(f"{name} adds up the others, perhaps by chance, and is kept. {advice}", changes_reading=False)
    return []


def _stands_out(values: Any, row: int) -> bool:
    """As a word does in a column of dates or numbers."""
    others = values.head(200).drop(index=row, errors="ignore").dropna().astype(str)
    cell = values.iloc[row]
    return isinstance(cell, str) and not cell[:1].isdigit() and len(others) > 0 and bool(others.str.match(r"\d").all())


def _summaries_in(column: Any) -> Found | None:
    values = _finite(column)
    return None if _is_row_number(values) else _subtotals(values) or _total(values)


def _finite(column: Any) -> Any:
    column = np.asarray(column, float)  # a sum of long whole numbers would overflow
    return column if np.isfinite(column.sum()) else np.nan_to_num(column, posinf=0, neginf=0)


def _is_row_number(values: Any) -> bool:
    """There, 1 and 2 make 3."""
    return bool((np.diff(values[:1000]) == 1).all())


def _total(values: Any) -> Found | None:
    """First, last, or followed only by other statistics of the same rows."""
    count, whole = len(values), values.sum()
    for row in range(count - 1, max(count - MOST_ROWS_AFTER - 2, 1), -1):
        if _equals(values[row], whole - values[row:].sum()) and (found := _found(values[:row], range(row, count))):
            parts = values[:row]
            statistics = np.array([parts.mean(), np.median(parts), parts.min(), parts.max(), row, values[row], 0])
            if all(np.isclose(statistics, value, rtol=0.005).any() for value in values[row + 1 :]):
                return found
            if found.is_sure:
                return Found((row,), is_sure=False)
    return _found(values[1:], [0]) if _equals(values[0], whole - values[0]) else None


def _subtotals(values: Any) -> Found | None:
    """Groups that fill the table, each closed by its sum, and perhaps a grand total after them."""
    rows = _closing_rows(values)
    start = rows[-1] + 1 if rows else 0
    if len(rows) < 2 or start <= 2 * len(rows):
        return None
    if start == len(values) - 1 and _equals(values[-1], values[rows].sum()):
        return Found((*rows, start), is_sure=True)
    return Found(tuple(rows), is_sure=start >= 3 * len(rows) and len(rows) > 2) if start == len(values) else None


def _starts_with_subtotals(values: Any) -> bool:
    rows = _closing_rows(values)
    return len(rows) > 1 and rows[-1] >= 2 * len(rows) and len(values) - rows[-1] <= LARGEST_GROUP


def _closing_rows(values: Any) -> list[int]:
    """From the top, each row that is the sum of those since the last such row."""
    rows: list[int] = []
    start = 0
    while start < len(values) - 1 and len(rows) < MOST_GROUPS:
        window = values[start : start + LARGEST_GROUP]
        closing = np.flatnonzero((np.abs(np.cumsum(window)[:-1] - window[1:]) < _CENT) & (window[1:] != 0))
        if not len(closing):
            break
        start += int(closing[0]) + 2
        rows.append(start - 1)
    return rows


def _found(parts: Any, rows: Any) -> Found | None:
    addends = np.count_nonzero(parts)
    if addends < 2:
        return None
    has_many_digits = any(len(f"{abs(part):.10g}".replace(".", "").strip("0")) > 2 for part in parts[:10])
    return Found(tuple(rows), is_sure=bool(addends > 2 or has_many_digits))


def _equals(total: float, parts: float) -> bool:
    return bool(total != 0 and abs(total - parts) < max(min(_CENT, abs(total) / 1000), abs(total) * 1e-12))
