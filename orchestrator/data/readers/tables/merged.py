"""Cells merged over several rows. A label describes each of the rows, and an amount counts once."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .reading import Doubt, OtherReading, Reading

Merged = Sequence[tuple[tuple[int, int], tuple[int, int]]]  # the first and last cell of each range, as row and column
Span = tuple[int, int]  # a first and a last row

_WRITTEN_AMOUNT = re.compile(r"[-+(]?(?:\w{0,2}[$£¥€₹] ?[\d.,]+|[\d., ]+[$£¥€₹]|\d+(?:[., ]\d{3})*[.,]\d+)\)?")
_OTHERS = {
    True: OtherReading("with a merged number on each of its rows", {"fill_merged": True}),
    False: OtherReading("with a merged number counted once", {"fill_merged": False}),
}


def spread(cells: Any, merged: Merged, start: int, names: Sequence[str], reading: Reading) -> None:
    """Change the rows of `cells` from `start` on."""
    spans: dict[int, list[Span]] = {}
    for (row, column), (last_row, _) in merged:
        if start <= row < min(last_row, len(cells) - 1) and column < cells.shape[1]:
            spans.setdefault(column, []).append((row, last_row))
    named: set[Span] = set()  # the groups that a column further left has named
    for column in sorted(spans):
        for row, last_row in spans[column]:
            cells[row + 1 : last_row + 1, column] = ""
        values = [cell for cell in cells[start:, column] if cell != "" and not pd.isna(cell)]
        is_label = _is_label(values, names[column], column == 0, named.issuperset(spans[column]), reading)
        if not is_label:
            _note_counted_once(names[column], reading)
        for row, last_row in spans[column]:
            if is_label or _number(cells[row, column]) is None:
                cells[row : last_row + 1, column] = cells[row, column]
        if is_label:
            named.update(spans[column])
            reading.note(f"a merged cell in column {names[column]!r} gives its value to each of its rows")


def _note_counted_once(name: str, reading: Reading) -> None:
    reading.note(f"a merged number in column {name!r} counts once, on its first row")
    if reading.fill_merged is None and not any(name in doubt.columns for doubt in reading.doubts):
        why = f"column {name!r} has numbers merged over several rows, which may be a price or rate for each of them"
        reading.doubts.append(Doubt(why, [name], others=[_OTHERS[True]], spares_sums=True))


def _is_label(values: list[Any], name: str, is_first: bool, are_groups_named: bool, reading: Reading) -> bool:
    numbers = [number for number in map(_number, values) if number is not None]
    if 2 * len(numbers) <= len(values):
        return True
    if reading.fill_merged is not None:
        return reading.fill_merged
    if any(number % 1 or number < 0 for number in numbers):
        return False
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    are_years = all(1900 <= number <= 2100 for number in numbers) and (is_first or steps <= {-1, 0, 1})
    is_rising = all(step > 0 for step in steps)
    if are_years or (is_first and is_rising) or (steps == {1} and not are_groups_named):
        return True
    has_one_width = min(numbers) > 999 and len({len(str(int(number))) for number in numbers}) == 1
    if are_groups_named and steps != {1} and not has_one_width:
        return False
    why = f"column {name!r} has numbers merged over several rows, which may be amounts or may label each row"
    reading.doubts.append(Doubt(why, [name], others=[_OTHERS[not is_first]]))
    return is_first


def _number(cell: Any) -> float | None:
    """Text that is written like money stands for some fraction, since only its kind matters here."""
    if not isinstance(cell, str):
        return float(cell) if type(cell) in (int, float) else None
    if re.fullmatch("0|[1-9][0-9]*", cell):
        return float(cell)
    return 0.5 if _WRITTEN_AMOUNT.fullmatch(cell.strip()) else None
