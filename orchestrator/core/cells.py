"""A table's cells as a reader is shown them. The message, the terminal, the page and the report all use this."""

import math
import re
from collections.abc import Sequence
from typing import Any

from orchestrator.core.answer import LONGEST_CELL, cell_text
from orchestrator.core.events import ResultTable

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d[\d:.+Z-]*)")
_DECIMALS = 2
_MOST_DECIMALS = 6  # of values that are shown as they were stored
_DIGITS_OF_SMALL = 4
_SMALLEST, _LARGEST = 1e-6, 1e18  # beyond these, an exponent is easier to read


def shown_rows(table: ResultTable, most: int, gap: str = "", limit: int = LONGEST_CELL) -> list[list[str]]:
    """The first `most` rows. The numbers of a column have the same decimals."""
    columns = []
    for index, decimals in enumerate(decimals_of(table)):
        columns.append([_shown(row[index], decimals, gap, limit) for row in table.rows[:most]])
    return [list(row) for row in zip(*columns, strict=True)]


def decimals_of(table: ResultTable) -> list[int | None]:
    """For each column. None where its numbers name things, and are written as they are."""
    codes = table.code_columns
    decimals: list[int | None] = []
    for index in range(len(table.columns)):
        cells = [row[index] for row in table.rows]
        decimals.append(None if index in codes else _decimals(cells, is_exact=table.form_of(index) == "exact"))
    return decimals


def _decimals(cells: Sequence[Any], *, is_exact: bool) -> int:
    fractions = [cell for cell in cells if isinstance(cell, float) and math.isfinite(cell) and not cell.is_integer()]
    if not fractions:
        return 0
    is_small = all(abs(cell) < 1 for cell in fractions)
    for decimals in range(_DECIMALS, _MOST_DECIMALS + 1):
        if all(math.isclose(cell, round(cell, decimals), rel_tol=1e-12) for cell in fractions):
            if is_exact or (is_small and decimals <= _DIGITS_OF_SMALL):
                return decimals
            break
    return _DIGITS_OF_SMALL if is_small else _DECIMALS


def _shown(cell: Any, decimals: int | None, gap: str, limit: int) -> str:
    if cell is None:
        return gap
    if isinstance(cell, str):
        moment = _TIMESTAMP.fullmatch(cell)
        if moment:
            return f"{moment[1]} {moment[2]}"
    if decimals is None or type(cell) not in (int, float):
        return cell_text(cell, limit)
    if isinstance(cell, int):
        return _shown_whole(cell, decimals)
    return _shown_float(cell, decimals)


def _shown_whole(cell: int, decimals: int) -> str:
    """As a float, a long one would lose digits."""
    if not decimals:
        return f"{cell:,}"
    return f"{cell:,}.{'0' * decimals}"


def _shown_float(cell: float, decimals: int) -> str:
    if 0 < abs(cell) < _SMALLEST:
        return f"{cell:.{_DIGITS_OF_SMALL}g}"
    if not math.isfinite(cell) or abs(cell) >= _LARGEST:
        return repr(cell)
    if cell and abs(cell) < 10 ** (1 - decimals) and abs(cell) < 0.1 and round(cell, decimals) != cell:
        digits = _DIGITS_OF_SMALL - 2 - math.floor(math.log10(abs(cell)))
        return f"{cell:.{digits}f}".rstrip("0")
    return f"{cell:z,.{decimals}f}"
