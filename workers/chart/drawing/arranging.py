"""From a table's rows to series with one value at each place. What is added up or left out is noted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .chart import CannotDraw, Chart, as_number, rows_counted
from .scales import Scale, name_of, scale_of

Rows = Sequence[Sequence[Any]]
Points = list[tuple[float, float]]

COUNT = "Number of rows"
MOST_SERIES = 10  # as many as there are colours
_FEW_NUMBERS = 12  # so many get a bar each, however far apart they lie


@dataclass
class Series:
    name: str
    measure: str  # the label of its values
    points: Points = field(default_factory=list)  # each a place and a value, which is NaN for a gap

    @property
    def size(self) -> float:
        return max((abs(value) for _, value in self.points if not math.isnan(value)), default=0)


@dataclass
class Arranged:
    scale: Scale
    series: list[Series]
    notes: list[str]

    @property
    def places(self) -> list[float]:
        found: set[float] = set()
        for series in self.series:
            found.update(place for place, _ in series.points)
        return sorted(found)


def arrange(chart: Chart, rows: Rows) -> Arranged:
    if chart.x is None:
        return _across_one_row(chart, rows)
    cells = [row[chart.x.index] for row in rows]
    scale = scale_of(cells, numbers_are_names=_numbers_are_names(chart, cells))
    arranged = Arranged(scale, _series_of(chart, rows, scale), [])
    if not any(_has_value(series) for series in arranged.series):
        raise CannotDraw("The columns to be drawn hold no values.")
    unplaced = scale.places.count(None)
    if unplaced:
        arranged.notes.append(f"Not drawn: {rows_counted(unplaced)} with no {chart.x.label}.")
    _keep_largest_series(arranged)
    if chart.kind == "scatter":
        return arranged
    has_repeats = False
    for series in arranged.series:
        totals = _totals(series.points)
        has_repeats = has_repeats or len(totals) < len(series.points)
        series.points = sorted(totals.items())
    if has_repeats and chart.y:
        arranged.notes.append(f"Rows with the same {chart.x.label} were added up.")
    return arranged


def keep_largest_names(arranged: Arranged, most: int, *, keeps_order: bool) -> None:
    """Sort the names by their values, unless their order means something, and keep at most `most`."""
    scale = arranged.scale
    points: Points = []
    for series in arranged.series:
        if series.measure == arranged.series[0].measure:
            points += series.points
    totals = _totals(points)
    order = arranged.places
    weights = {place: _or_zero(totals.get(place, 0)) for place in order}
    if len(order) > most:
        arranged.notes.append(f"Only the {most} largest of {len(order):,} are drawn.")
        largest = set(sorted(order, key=lambda place: -abs(weights[place]))[:most])
        order = [place for place in order if place in largest]
        keeps_order = False
    if not (keeps_order or scale.has_own_order):
        order.sort(key=lambda place: -weights[place])
    moved = {old: float(new) for new, old in enumerate(order)}
    scale.names = [scale.names[int(place)] for place in order]
    for series in arranged.series:
        series.points = sorted((moved[place], value) for place, value in series.points if place in moved)


def _numbers_are_names(chart: Chart, cells: Sequence[Any]) -> bool:
    if chart.kind != "bar":
        return False
    numbers = sorted({number for number in map(as_number, cells) if not math.isnan(number)})
    if len(numbers) <= _FEW_NUMBERS:
        return True
    is_sparse = numbers[-1] - numbers[0] > 3 * len(numbers)
    return is_sparse and chart.x is not None and chart.x.is_code


def _across_one_row(chart: Chart, rows: Rows) -> Arranged:
    if len(rows) != 1:
        raise CannotDraw(f"The table has {rows_counted(len(rows))}, so the chart needs a column for x.")
    series = Series("", "")
    for place, column in enumerate(chart.y):
        series.points.append((place, as_number(rows[0][column.index])))
    if not _has_value(series):
        raise CannotDraw("The columns to be drawn hold no values.")
    return Arranged(Scale("names", [], [column.label for column in chart.y]), [series], [])


def _series_of(chart: Chart, rows: Rows, scale: Scale) -> list[Series]:
    found: dict[tuple[int, str], Series] = {}
    for number, column in enumerate(chart.y or (None,)):
        measure = column.label if column else COUNT
        for row, place in zip(rows, scale.places, strict=True):
            if place is None:
                continue
            name = name_of(row[chart.series.index]) if chart.series else measure
            if (number, name) not in found:
                found[number, name] = Series(name, measure)
            found[number, name].points.append((place, as_number(row[column.index]) if column else 1))
    return list(found.values())


def _keep_largest_series(arranged: Arranged) -> None:
    sizes: dict[str, float] = {}
    for series in arranged.series:
        sizes[series.name] = max(sizes.get(series.name, 0), series.size)
    if len(sizes) > MOST_SERIES:
        kept = sorted(sizes, key=lambda name: -sizes[name])[:MOST_SERIES]
        arranged.series = [series for series in arranged.series if series.name in kept]
        arranged.notes.append(f"Only the {MOST_SERIES} largest of {len(sizes):,} series are drawn.")


def _totals(points: Points) -> dict[float, float]:
    """A place stays a gap only if all its values are."""
    totals: dict[float, float] = {}
    for place, value in points:
        earlier = totals.get(place, math.nan)
        totals[place] = value if math.isnan(earlier) else earlier + _or_zero(value)
    return totals


def _or_zero(value: float) -> float:
    return 0 if math.isnan(value) else value


def _has_value(series: Series) -> bool:
    return any(not math.isnan(value) for _, value in series.points)
