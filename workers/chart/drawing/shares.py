"""Charts of how a whole is spread: pies and histograms."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from .arranging import COUNT, Rows, arrange
from .chart import CannotDraw, Chart, as_number, rows_counted
from .scales import name_of
from .style import COLOURS, FAINT, Canvas
from .ticks import mark_numbers, mark_values, written

_MOST_SLICES = 8
_MOST_BINS = 50


def pie(chart: Chart, rows: Rows) -> tuple[Canvas, list[str]]:
    slices, notes = _slices(chart, rows)
    values = [value for _, value in slices]
    if min(values) < 0 or not sum(values):
        raise CannotDraw("A pie cannot show negative values, or only zeros. Draw bars.")
    canvas = Canvas(4.4)
    [axes] = canvas.panels(1)
    ring = {"width": 0.42, "edgecolor": "white", "linewidth": 1.5}
    wedges = axes.pie(values, colors=COLOURS, startangle=90, counterclock=False, wedgeprops=ring)[0]
    labels = []
    for (name, value), figure in zip(slices, written(values), strict=True):
        labels.append(f"{canvas.text(name, 30)}: {figure} ({value / sum(values):.1%})")
    axes.set_anchor((0.1, 0.5))
    axes.legend(wedges, labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, labelspacing=1)
    axes.get_legend().set_in_layout(False)
    return canvas, notes


def _slices(chart: Chart, rows: Rows) -> tuple[list[tuple[str, float]], list[str]]:
    """The largest first. Many small ones become one."""
    arranged = arrange(chart, rows)
    names: dict[float | None, str] = dict(enumerate(arranged.scale.names))
    if chart.x:
        for place, row in zip(arranged.scale.places, rows, strict=True):
            names[place] = name_of(row[chart.x.index])
    points = arranged.series[0].points
    slices = [(names[place], value) for place, value in points if not math.isnan(value)]
    if len(slices) < len(points):
        arranged.notes.append(f"Not drawn: {rows_counted(len(points) - len(slices))} with no value.")
    slices.sort(key=lambda each: -each[1])
    if len(slices) > _MOST_SLICES and slices[-1][1] >= 0:
        rest = slices[_MOST_SLICES - 1 :]
        slices[_MOST_SLICES - 1 :] = [(f"{len(rest):,} others", sum(value for _, value in rest))]
        arranged.notes.append(f"The {len(rest):,} smallest share one slice.")
    return slices, arranged.notes


def histogram(chart: Chart, rows: Rows) -> tuple[Canvas, list[str]]:
    column = chart.x or chart.y[0]
    numbers = np.array([as_number(row[column.index]) for row in rows])
    values = numbers[~np.isnan(numbers)]
    if not len(values):
        raise CannotDraw(f"{column.label} holds no numbers.")
    canvas = Canvas()
    [axes] = canvas.panels(1)
    counts, _, _ = axes.hist(values, _bin_edges(values), color=COLOURS[0], edgecolor="white", linewidth=0.8)
    axes.axhline(0, color=FAINT, linewidth=0.9)
    mark_values(axes.yaxis, counts)
    mark_numbers(axes.xaxis, values, is_code=column.is_code, most=10)
    canvas.label(axes.xaxis, column.label)
    canvas.label(axes.yaxis, COUNT)
    gaps = len(numbers) - len(values)
    return canvas, [f"Not drawn: {rows_counted(gaps)} with no {column.label}."] if gaps else []


def _bin_edges(values: Any) -> Any:
    """At round numbers. Whole numbers in a short range get a bin each."""
    low, high = values.min(), values.max()
    if low == high or (high - low <= 30 and not (values % 1).any()):
        return np.arange(low - 0.5, high + 1)
    count = min(_MOST_BINS, max(6, round(2.5 * len(values) ** (1 / 3))))
    return MaxNLocator(count, steps=(1, 2, 5, 10)).tick_values(low, high)
