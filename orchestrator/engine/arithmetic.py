"""Whether a figure is a sum, difference, ratio or percentage change of reported ones.

Pairs of many figures explain almost any number. So pairs are tried in groups, and a group counts only if it would
explain few of the figures around the one in question: the fewer digits a figure has, the nearer its sources must be.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.core.events import ResultTable

Pair = tuple[float, float]

_NEIGHBOURS = 50  # figures on each side, in steps of the last digit
_MOST_EXPLAINED = 4  # of those, by a group whose word is taken
_MOST_PAIRED = 30  # figures, beyond which only neighbours are paired
_MOST_GROWTH = 20  # times. Figures that are further apart measure different things
_MOST_ROWS, _MOST_COLUMNS = 100, 12


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    unit: float  # of its last digit
    is_percentage: bool


def is_worked_out(figure: Figure, groups: Iterable[Sequence[Pair]]) -> bool:
    return any(_explains(pairs, figure) for pairs in groups)


def _explains(pairs: Sequence[Pair], figure: Figure) -> bool:
    is_hit = False
    explained = set()
    for first, second in pairs:
        for outcome in _outcomes(abs(first), abs(second), figure.is_percentage):
            distance = (outcome - figure.value) / figure.unit
            if abs(distance) <= 0.5 + 1e-6:
                is_hit = True
            elif abs(distance) <= _NEIGHBOURS:
                explained.add(round(distance))
    return is_hit and len(explained) < _MOST_EXPLAINED


def _outcomes(first: float, second: float, is_percentage: bool) -> Iterator[float]:
    small, large = sorted((first, second))
    if not small:
        return
    difference, total = large - small, large + small
    yield 100 * small / large
    if large <= _MOST_GROWTH * small:
        yield from (100 * difference / large, 100 * difference / small, 100 * large / small)
    if large <= 1:  # two rates, which differ by so many points
        yield from (100 * difference, 100 * total)
    if large <= 100 or not is_percentage:
        yield from (difference, total)
    if is_percentage:
        return
    yield from (large / small, small / large)
    for scale in (1e3, 1e6, 1e9):
        yield from (amount / scale for amount in (difference, total) if amount >= scale)


def pairs_of(figures: Sequence[float]) -> list[Pair]:
    if len(figures) > _MOST_PAIRED:
        return list(itertools.pairwise(figures))
    return list(itertools.combinations(figures, 2))


def groups_in_text(before: Sequence[float], after: Sequence[float]) -> Iterator[list[Pair]]:
    """Of the backed figures that an answer gives before and after the one in question."""
    yield pairs_of(before[-2:])
    yield pairs_of(after[:2])
    yield pairs_of([*before[-2:], *after[:2]])
    yield pairs_of([*before, *after])


def groups_in_table(table: ResultTable) -> Iterator[list[Pair]]:
    """Cells that a reader would compare: down a column, with its total, and along a row."""
    columns = _amounts(table)
    latest: list[Pair] = []
    down: list[Pair] = []
    shares: list[Pair] = []
    for column in columns:
        cells = [cell for cell in column if cell]
        latest += pairs_of(cells[-2:])
        down += pairs_of(cells)
        if len(cells) > 1:
            shares += [(cell, sum(cells)) for cell in cells]
            shares += [(cell, sum(cells) - cell) for cell in cells[:1]]  # whose sum is the total
    along: list[Pair] = []
    for row in zip(*columns, strict=True):
        along += pairs_of(row)
    yield from (latest, down, shares, along)


def _amounts(table: ResultTable) -> list[list[float]]:
    """Its columns of amounts, with 0 for a gap."""
    codes = table.code_columns
    columns = []
    for index in range(len(table.columns)):
        cells = [_as_amount(row[index]) for row in table.rows[:_MOST_ROWS]]
        if index not in codes and any(cells):
            columns.append(cells)
    return columns[:_MOST_COLUMNS]


def _as_amount(cell: object) -> float:
    if isinstance(cell, bool) or not isinstance(cell, int | float) or not math.isfinite(cell):
        return 0
    return cell
