"""The marks along an axis: few enough to read, and written in full."""

import calendar
import math
from collections.abc import Sequence
from typing import Any

from matplotlib import dates, ticker

from .scales import Scale
from .style import GRID, Canvas

_MOST_TICKS = 13
_ROOM = 90  # characters across a chart
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 600, 1200, 12000)
_ROUND_STEPS = (1, 2, 5, 10)


def written(values: Sequence[float]) -> list[str]:
    """Values that stand side by side, with the same decimals. A gap is a dash."""
    decimals = _decimals(_known(values))
    return ["\u2013" if math.isnan(value) else f"{value:z,.{decimals}f}" for value in values]


def _known(values: Sequence[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)]


def _are_whole(values: Sequence[float]) -> bool:
    return all(float(value).is_integer() for value in values)


def _decimals(values: Sequence[float]) -> int:
    largest = max(map(abs, values), default=0)
    if _are_whole(values) or largest >= 1000:
        return 0
    if largest < 1:
        return 2 - math.floor(math.log10(largest))
    if all(math.isclose(value, round(value, 1)) for value in values):
        return 1
    return 2


class _InFull(ticker.Formatter):  # type: ignore[misc,unused-ignore]
    """With no offset or exponent, and as many decimals as tell the ticks apart."""

    def __init__(self, separator: str) -> None:
        self._separator = separator

    def __call__(self, value: float, position: int | None = None) -> str:
        return f"{value:{self._separator}g}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        step = abs(values[1] - values[0]) if len(values) > 1 else 1
        decimals = max(0, -math.floor(math.log10(step) + 1e-6))
        return [f"{value:z{self._separator}.{decimals}f}" for value in values]


def mark_numbers(axis: Any, values: Sequence[float], *, is_code: bool = False, most: int = 7) -> None:
    known = _known(values)
    if axis.axis_name == "x":
        widest = len(f"{max(map(abs, known), default=0):,.0f}")
        most = max(2, min(most, most * 9 // widest))
    axis.set_major_locator(ticker.MaxNLocator(most, steps=_ROUND_STEPS, integer=_are_whole(known), min_n_ticks=1))
    axis.set_major_formatter(_InFull("" if is_code else ","))


def mark_values(axis: Any, values: Sequence[float], most: int = 7) -> None:
    mark_numbers(axis, values, most=most)
    axis.grid(True, color=GRID, linewidth=0.9)


def mark_places(canvas: Canvas, axis: Any, scale: Scale, places: Sequence[float], *, is_code: bool) -> None:
    if scale.kind == "names":
        _mark_names(canvas, axis, scale.names)
    elif scale.kind == "months":
        _mark_months(axis, places)
    elif scale.kind == "moments":
        _mark_moments(axis, places)
    else:
        mark_numbers(axis, places, is_code=is_code, most=_MOST_TICKS if len(places) <= _MOST_TICKS else 9)


def names_fit(names: Sequence[str]) -> bool:
    """Whether each can stand under its own bar."""
    return len(names) <= 12 and (max(map(len, names)) + 2) * len(names) <= _ROOM


def _mark_names(canvas: Canvas, axis: Any, names: Sequence[str]) -> None:
    widest = min(max(map(len, names)), 12) + 2
    step = math.ceil(len(names) * widest / _ROOM)
    places = range(0, len(names), step)
    width = max(widest, _ROOM // len(places)) - 2
    axis.set_ticks(places, [canvas.text(names[place], width, 3) for place in places])


def _mark_months(axis: Any, places: Sequence[float]) -> None:
    first, last = int(places[0]), int(places[-1])
    steps = [step for step in _MONTH_STEPS if (last - first) / step < _MOST_TICKS]
    if len(places) > 1 and all(place % 12 == 0 for place in places):
        steps = [step for step in steps if step >= 12]
    months = [month for month in range(first, last + 1) if month % steps[0] == 0]
    labels = []
    year_shown = None
    for month in months:
        year, name = month // 12, calendar.month_abbr[month % 12 + 1]
        if steps[0] >= 12:
            labels.append(str(year))
        elif year == year_shown:
            labels.append(name)
        else:
            labels.append(f"{name}\n{year}")
        year_shown = year
    axis.set_ticks(months, labels)


def _mark_moments(axis: Any, places: Sequence[float]) -> None:
    """Days are written with their month, and each year once."""
    span = places[-1] - places[0]
    if span > 120 or (span < 4 and not _are_whole(places)):
        locator = dates.AutoDateLocator(minticks=4, maxticks=_MOST_TICKS)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
        return
    step = next(step for step in (1, 2, 7, 14) if span / step < 11)
    days = range(math.ceil(places[0]), int(places[-1]) + 1, step)
    labels = []
    year_shown = None
    for day in map(dates.num2date, days):
        name = f"{day.day} {day:%b}"
        if day.year != year_shown:
            name += f"\n{day.year}"
        labels.append(name)
        year_shown = day.year
    axis.set_ticks(days, labels)
