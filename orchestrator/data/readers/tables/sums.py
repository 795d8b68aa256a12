"""Whether a row adds up the rows next to it, and how unlikely that is by chance.

Evidence is counted in bits: a sum that records would give once in 1,000 tables is worth about 10.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

NEAR_ROWS = 200  # how far off a group may start, where nothing marks its start
_MOST_STARTS = 100
_WEIGHED_ROWS = 200
_WEIGHED_COLUMNS = 8


@dataclass(frozen=True)
class Sum:
    row: int
    group: range  # the rows that it spans, which may include lesser totals
    parts: int  # how many of them are records
    agreeing: int  # columns that add up
    independent: int  # those of them that do not follow from the others
    differing: int  # columns in which the row has a figure that does not add up
    bits: float
    is_bounded: bool  # the group starts at an end of the table, or at another total


@dataclass(frozen=True)
class Search:
    """Which sums to look for."""

    accepts: Callable[[Sum], bool]
    fewest_columns: int = 1  # that must add up
    may_be_rounded: bool = False
    may_start_anywhere: bool = False
    are_means: bool = False


def find(figures: Any, rows: Iterable[int], totals: Iterable[int], search: Search) -> list[Sum]:
    """Those of `rows` that add up the records above or below them. `totals` are the rows known not to be records."""
    waiting = sorted(rows)
    is_record = np.ones(len(figures), dtype=bool)
    is_record[list(totals)] = False
    found: list[Sum] = []
    # A total on top adds up only once the subtotals below it are known, and the reverse.
    for step in (1, -1, 1):
        new = list(_scan(figures, waiting, is_record, search, step))
        found += new
        waiting = sorted(set(waiting) - {each.row for each in new})
        if step == -1 and not new:
            break
    return found


def likely_rows(figures: Any) -> list[int]:
    """A quick sieve for the rows that equal a run of their neighbours, in two columns if there are two."""
    hits = np.zeros(len(figures), dtype=int)
    for column in np.nan_to_num(figures).T:
        running = np.concatenate([[0], np.cumsum(column)])
        known = np.sort(running.round(4))
        wanted = np.array([running[:-1] - column, running[1:] + column]).round(4)
        is_known = known[np.searchsorted(known, wanted) % len(known)] == wanted
        # A row that only repeats its neighbour shows nothing.
        is_known[0, 1:] &= column[1:] != column[:-1]
        is_known[1, :-1] &= column[:-1] != column[1:]
        hits += is_known.any(axis=0) & (column != 0)
    return [int(row) for row in np.flatnonzero(hits >= min(2, figures.shape[1]))]


def _scan(figures: Any, rows: list[int], is_record: Any, search: Search, step: int) -> Iterator[Sum]:
    """One pass, downwards or upwards. It strikes what it finds from `is_record`."""
    if not rows:
        return
    last = len(figures) - 1
    figures, is_record = figures[::step], is_record[::step]
    places = rows if step == 1 else [last - row for row in reversed(rows)]
    running = _Running(figures, is_record)
    for place in places:
        running.advance(place)
        for start, is_bounded, agrees in _matches(running, place, search):
            group = range(start, place) if step == 1 else range(last - place + 1, last - start + 1)
            parts = figures[start:place][is_record[start:place]]
            independent, bits = _weigh(parts[:, agrees], figures[place, agrees])
            if not is_bounded:
                bits -= math.log2(min(place, 2 * len(parts)))
            agreeing = int(agrees.sum())
            differing = int((np.nan_to_num(figures[place]) != 0).sum()) - agreeing
            row = place if step == 1 else last - place
            found = Sum(row, group, len(parts), agreeing, independent, differing, bits, is_bounded)
            if search.accepts(found):
                is_record[place] = False
                yield found
                break


class _Running:
    """The sum and count of the records before each row, worked out as far as a scan has come."""

    def __init__(self, figures: Any, is_record: Any) -> None:
        self.figures, self._is_record = figures, is_record
        self.sums = np.zeros((len(figures) + 1, figures.shape[1]))
        self.counts = np.zeros(self.sums.shape, dtype=np.int32)
        self.bounds: list[int] = []  # the row after each total
        self._done = 0

    def advance(self, row: int) -> None:
        done = self._done
        block, is_record = self.figures[done:row], self._is_record[done:row]
        is_counted = is_record[:, None] & ~np.isnan(block)
        self.sums[done + 1 : row + 1] = self.sums[done] + np.cumsum(np.where(is_counted, block, 0), axis=0)
        self.counts[done + 1 : row + 1] = self.counts[done] + np.cumsum(is_counted, axis=0)
        self.bounds += (np.flatnonzero(~is_record) + done + 1).tolist()
        self._done = row


def _matches(running: _Running, row: int, search: Search) -> Iterator[tuple[int, bool, Any]]:
    """The best few starts of a group: each with whether it is a bound, and with the columns that add up."""
    bounds = [*reversed(running.bounds[-_MOST_STARTS:]), 0]
    near = range(row - 2, max(row - NEAR_ROWS, 0), -1) if search.may_start_anywhere else range(0)
    starts = np.array([*bounds, *near])
    stated = running.figures[row]
    counts = running.counts[row] - running.counts[starts]
    worked_out = running.sums[row] - running.sums[starts]
    if search.are_means:
        worked_out = worked_out / np.maximum(counts, 1)
    slack = np.zeros(worked_out.shape) + 1e-9 + np.abs(running.sums[row]) * 1e-12
    if search.may_be_rounded:
        slack[: len(bounds)] += _rounding(stated, counts[: len(bounds)], search.are_means)
    agrees = (np.abs(worked_out - stated) <= slack) & (stated != 0) & (counts > 0)
    scores = agrees.sum(axis=1)
    for index in np.argsort(-scores, kind="stable")[:3]:
        if scores[index] >= search.fewest_columns:
            yield int(starts[index]), bool(index < len(bounds)), agrees[index]


def _rounding(stated: Any, counts: Any, is_mean: bool) -> Any:
    """How far rounding to the last digit shown can move a total from the sum of its parts."""
    units = np.array([_last_digit(np.array([value])) for value in np.nan_to_num(stated)])
    if is_mean:
        return units * 0.51
    return np.minimum(units * 1.01 * np.sqrt(counts), np.abs(stated) * 0.011)


def _last_digit(values: Any) -> float:
    """The place of the last digit that is written: 1, 0.1, 0.01 and so on."""
    for places in range(6):
        if np.abs(values - values.round(places)).max() < 1e-8:
            return float(10.0**-places)
    return 1e-6


def _weigh(parts: Any, stated: Any) -> tuple[int, float]:
    """How many columns add up in their own right, and the evidence of them all."""
    parts = np.nan_to_num(parts[:, :_WEIGHED_COLUMNS])
    counted: list[Any] = []
    bits = 0.0
    for column, total in zip(parts.T, stated, strict=False):
        addends = column[column != 0]
        sample = column[:_WEIGHED_ROWS]
        if len(addends) < 2 or _follows_from(sample, counted):
            continue
        counted.append(sample)
        unit = _last_digit(addends[:_WEIGHED_ROWS])
        step = math.gcd(*(round(value / unit) for value in addends[:_WEIGHED_ROWS].tolist())) * unit
        step = max(step, unit, 3 * abs(total - addends.sum()))
        # Small and round numbers often add up by chance, and a record seldom equals many others together.
        bits += math.log2(max(abs(total) / step, 1))
        if abs(total) > np.abs(addends).max():
            bits += min(len(addends) - 2, 8)
    return len(counted), bits


def _follows_from(column: Any, others: list[Any]) -> bool:
    """As tax follows from a price, or a gross amount from both."""
    if not others:
        return False
    known = np.column_stack(others)
    fitted = known @ np.linalg.lstsq(known, column, rcond=None)[0]
    unit = _last_digit(column)
    ratio = np.abs(column).max() / max(np.abs(known).max(), 1e-9)
    rounding = max(unit, ratio * min(map(_last_digit, others)) if unit < 1 else 0)
    return bool(np.abs(fitted - column).max() <= 0.6 * rounding)
