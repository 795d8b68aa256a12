"""Charts of values along an axis: bars, lines and points."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arranging import Arranged, Rows, Series, arrange, keep_largest_names
from .chart import CannotDraw, Chart, Drawn
from .shares import histogram, pie
from .style import COLOURS, FAINT, GRID, HEIGHT, INK, SMALL, Canvas
from .ticks import mark_places, mark_values, names_fit, written

_MOST_NAMES = 60
_MOST_BARS = 400
_MOST_MARKERS = 40
_ROOM_FOR_VALUES = 100  # characters across a chart
_UNLIKE = 15  # a measure so many times another's size would flatten it


def drawn(chart: Chart, rows: Rows) -> Drawn:
    if not rows:
        raise CannotDraw("The table has no rows.")
    kinds = {"bar": _bars, "line": _lines, "scatter": _scatter, "pie": pie, "histogram": histogram}
    canvas, notes = kinds[chart.kind](chart, rows)
    png, notes = canvas.finished(chart.title, notes)
    return Drawn(png, tuple(notes))


def _bars(chart: Chart, rows: Rows) -> tuple[Canvas, list[str]]:
    arranged = arrange(chart, rows)
    scale = arranged.scale
    is_horizontal = False
    if scale.kind == "names":
        keep_largest_names(arranged, _MOST_NAMES, keeps_order=chart.keeps_order)
        is_horizontal = not names_fit(scale.names)
    groups = _by_panel(chart, arranged)
    places = arranged.places
    if is_horizontal:
        thickness = max(0.27, 0.17 * len(groups[0]) + 0.1, 0.4 if max(map(len, scale.names)) > 36 else 0)
        canvas = Canvas(min(max(2.5, 0.8 + thickness * len(places)), 26))
    else:
        canvas = _canvas_for(groups)
    panels = canvas.panels(len(groups), side_by_side=is_horizontal)
    handles: dict[str, Any] = {}
    for axes, group in zip(panels, groups, strict=True):
        _draw_bars(axes, arranged, group, handles, is_horizontal=is_horizontal)
        value_axis = axes.xaxis if is_horizontal else axes.yaxis
        mark_values(value_axis, _values(group), most=7 // len(groups) + 1 if is_horizontal else 7)
        canvas.label(value_axis, _measure(group))
    if is_horizontal:
        panels[0].set_yticks(places, [canvas.text(name, 36, 2) for name in scale.names])
        panels[0].set_ylim(len(places) - 0.4, -0.6)
    else:
        _mark_x(canvas, panels[-1], chart, arranged)
        if len(places) < 3:  # or a lone bar fills the picture
            panels[-1].set_xlim(places[0] - 1.5 * _pitch(places), places[-1] + 1.5 * _pitch(places))
    _add_legend(canvas, groups, handles)
    return canvas, arranged.notes


def _draw_bars(
    axes: Any, arranged: Arranged, group: list[Series], handles: dict[str, Any], *, is_horizontal: bool
) -> None:
    places = arranged.places
    pitch = _pitch(places)
    width = 0.74 * pitch / len(group)
    slots = ((places[-1] - places[0]) / pitch + 1) * len(group) / (0.74 if len(group) > 1 else 1)
    widest = max(map(len, written(_values(group)))) if slots <= _MOST_BARS else 0
    has_labels = slots <= 120 if is_horizontal else slots * (widest + 1) <= _ROOM_FOR_VALUES
    for number, series in enumerate(group):
        shift = (number - (len(group) - 1) / 2) * width
        centres = [place + shift for place, _ in series.points]
        values = _values([series])
        colour = _colour(arranged, series)
        if slots > _MOST_BARS:  # bars would be thinner than a pixel, and vanish
            handles[series.name] = axes.vlines(centres, 0, np.nan_to_num(values), color=colour, linewidth=0.9)
            continue
        draw = axes.barh if is_horizontal else axes.bar
        handles[series.name] = bars = draw(centres, np.nan_to_num(values), width, color=colour)
        if has_labels:
            axes.bar_label(bars, written(values), padding=3, fontsize=SMALL - 0.5, color=INK)
    if is_horizontal:
        axes.axvline(0, color=FAINT, linewidth=0.9)
        axes.margins(x=0.04 + 0.018 * widest)
    else:
        axes.axhline(0, color=FAINT, linewidth=0.9)
        axes.margins(x=0.02, y=0.1)


def _lines(chart: Chart, rows: Rows) -> tuple[Canvas, list[str]]:
    arranged = arrange(chart, rows)
    groups = _by_panel(chart, arranged)
    canvas = _canvas_for(groups)
    panels = canvas.panels(len(groups))
    handles = {}
    for axes, group in zip(panels, groups, strict=True):
        for series in group:
            handles[series.name] = _draw_line(axes, arranged, series)
        values = _values(group)
        if len(group) == 1:
            _label_points(axes, group[0])
        axes.margins(x=0.05, y=0.14)
        _include_zero_if_near(axes, values)
        mark_values(axes.yaxis, values)
        canvas.label(axes.yaxis, _measure(group))
    _mark_x(canvas, panels[-1], chart, arranged)
    _add_legend(canvas, groups, handles)
    return canvas, arranged.notes


def _draw_line(axes: Any, arranged: Arranged, series: Series) -> Any:
    """It breaks where the table has no value."""
    known = dict(series.points)
    places = arranged.places if arranged.scale.kind in ("names", "months") else list(known)
    if arranged.scale.kind == "months":
        step = math.gcd(*(int(place - places[0]) for place in places)) or 1
        places = list(range(int(places[0]), int(places[-1]) + 1, step))
    values = np.array([known.get(place, math.nan) for place in places])
    is_few = len(places) <= _MOST_MARKERS
    gaps = np.isnan([math.nan, *values, math.nan])
    is_alone = gaps[:-2] & gaps[2:]  # no line would show it
    [line] = axes.plot(
        places,
        values,
        color=_colour(arranged, series),
        linewidth=2.2 if is_few else 1.2,
        marker="o" if is_few or is_alone.any() else "",
        markersize=5 if is_few else 2.5,
        markevery=None if is_few else list(is_alone),
    )
    return line


def _label_points(axes: Any, series: Series) -> None:
    values = _values([series])
    labels = written(values)
    places = [place for place, _ in series.points]
    slots = (places[-1] - places[0]) / _pitch(places) + 1
    if slots > 16 or slots * (max(map(len, labels)) + 1) > _ROOM_FOR_VALUES:
        return
    for number, (place, value) in enumerate(series.points):
        if math.isnan(value):
            continue
        is_dip = value < np.nanmean(values[max(0, number - 1) : number + 2])
        axes.annotate(
            labels[number],
            (place, value),
            xytext=(0, -8 if is_dip else 7),
            textcoords="offset points",
            ha="center",
            va="top" if is_dip else "bottom",
            fontsize=SMALL - 0.5,
            color=INK,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.8},
        )


def _include_zero_if_near(axes: Any, values: Sequence[float]) -> None:
    low, high = axes.get_ylim()
    if 0 < low < high / 2:
        axes.set_ylim(bottom=0)
    if low < high / 2 and any(value >= 0 for value in values):
        axes.axhline(0, color=FAINT, linewidth=0.9, zorder=1)


def _scatter(chart: Chart, rows: Rows) -> tuple[Canvas, list[str]]:
    arranged = arrange(chart, rows)
    groups = _by_panel(chart, arranged)
    canvas = _canvas_for(groups)
    panels = canvas.panels(len(groups))
    size = min(46, max(5, 400 / math.sqrt(len(rows))))
    opacity = 0.7 if len(rows) < 500 else 0.35  # points that coincide are darker
    handles = {}
    for axes, group in zip(panels, groups, strict=True):
        for series in group:
            places, values = zip(*series.points, strict=True)
            colour = _colour(arranged, series)
            axes.scatter(places, values, s=size, color=colour, alpha=opacity, linewidths=0)
            handles[series.name] = axes.scatter([], [], s=40, color=colour, linewidths=0)
        mark_values(axes.yaxis, _values(group))
        axes.xaxis.grid(True, color=GRID, linewidth=0.9)
        canvas.label(axes.yaxis, _measure(group))
    gaps = sum(map(math.isnan, _values(arranged.series)))
    if gaps:
        arranged.notes.append(f"Not drawn: {gaps:,} of the points, which have no value.")
    _mark_x(canvas, panels[-1], chart, arranged)
    _add_legend(canvas, groups, handles)
    return canvas, arranged.notes


def _by_panel(chart: Chart, arranged: Arranged) -> list[list[Series]]:
    """Measures of unlike size each get a panel, and so do several that are each split into series."""
    sizes = [series.size for series in arranged.series if series.size]
    if not chart.series and max(sizes, default=0) <= _UNLIKE * min(sizes, default=0):
        return [arranged.series]
    panels: dict[str, list[Series]] = {}
    for series in arranged.series:
        panels.setdefault(series.measure, []).append(series)
    return list(panels.values())


def _canvas_for(groups: Sequence[list[Series]]) -> Canvas:
    return Canvas(max(HEIGHT - 0.5, 2.4 * len(groups)))


def _mark_x(canvas: Canvas, axes: Any, chart: Chart, arranged: Arranged) -> None:
    places = arranged.places
    if len(places) == 1:
        axes.set_xlim(places[0] - 1, places[0] + 1)
    mark_places(canvas, axes.xaxis, arranged.scale, places, is_code=bool(chart.x and chart.x.is_code))
    if chart.x:
        canvas.label(axes.xaxis, chart.x.label)


def _add_legend(canvas: Canvas, groups: Sequence[list[Series]], handles: dict[str, Any]) -> None:
    if any(len(group) > 1 for group in groups):
        canvas.legend(list(handles.values()), list(handles))


def _colour(arranged: Arranged, series: Series) -> str:
    names = list(dict.fromkeys(each.name for each in arranged.series))
    return COLOURS[names.index(series.name)]


def _pitch(places: Sequence[float]) -> float:
    """The distance between the nearest two."""
    return min((after - before for before, after in itertools.pairwise(places)), default=1)


def _values(group: Sequence[Series]) -> list[float]:
    values: list[float] = []
    for series in group:
        values += (value for _, value in series.points)
    return values


def _measure(group: Sequence[Series]) -> str:
    """What the values are, unless the legend says so."""
    measures = {series.measure for series in group}
    return measures.pop() if len(measures) == 1 else ""
