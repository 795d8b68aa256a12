"""Where the values of a column lie along an axis: as names, numbers, months or moments."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from matplotlib.dates import date2num

from .chart import is_gap

NO_NAME = "(none)"
_MONTH = re.compile(r"\d{4}-\d\d")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD = re.compile(r"\d{4}([-/ ]?[QWH]\d\d?)?")  # these sort as text
_MONTH_FORMATS = ("%b %Y", "%B %Y", "%b-%Y")
_YEARS = range(1000, 3000)  # one outside, such as 9999 for "never", would squeeze the rest into a point
_CYCLES = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)


@dataclass
class Scale:
    kind: Literal["names", "numbers", "months", "moments"]
    places: list[float | None]  # of each row; None where it has no value
    names: list[str] = field(default_factory=list)  # of the places 0, 1, 2 and so on
    has_own_order: bool = True


def scale_of(cells: Sequence[Any], *, numbers_are_names: bool = False) -> Scale:
    present = {name_of(cell): cell for cell in cells if not is_gap(cell)}
    if present and all(map(_is_number, present.values())):
        if numbers_are_names:
            return _named(cells, sorted(present, key=lambda name: present[name]))
        return Scale("numbers", [None if is_gap(cell) else float(cell) for cell in cells])
    moments = _moments(present)
    if moments:
        return _timed(cells, moments)
    order = _own_order(list(present))
    scale = _named(cells, order or list(present))
    scale.has_own_order = bool(order)
    return scale


def name_of(cell: Any) -> str:
    if is_gap(cell):
        return NO_NAME
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def _named(cells: Sequence[Any], names: list[str]) -> Scale:
    if any(map(is_gap, cells)) and NO_NAME not in names:
        names = [*names, NO_NAME]
    places = {name: place for place, name in enumerate(names)}
    return Scale("names", [places[name_of(cell)] for cell in cells], names)


def _own_order(names: list[str]) -> list[str]:
    """Months, weekdays, quarters and weeks in their order. Empty for any other names."""
    for cycle in _CYCLES:
        known = [name.lower() for name in cycle]
        if all(name.lower() in known for name in names):
            return sorted(names, key=lambda name: known.index(name.lower()))
    if all(_PERIOD.fullmatch(name) for name in names):
        return sorted(names, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
    return []


def _moments(cells: dict[str, Any]) -> dict[str, datetime.datetime]:
    """Empty unless every cell is a moment."""
    moments = {}
    for name in cells:
        moment = _moment(name)
        if moment is None:
            return {}
        moments[name] = moment.replace(tzinfo=None)
    return moments


def _moment(text: str) -> datetime.datetime | None:
    if _MONTH.fullmatch(text):
        text += "-01"
    if _DAY.match(text):
        with contextlib.suppress(ValueError):
            return datetime.datetime.fromisoformat(text)
    for spelling in _MONTH_FORMATS:
        with contextlib.suppress(ValueError):
            return datetime.datetime.strptime(text, spelling)
    return None


def _timed(cells: Sequence[Any], moments: dict[str, datetime.datetime]) -> Scale:
    if all(moment.day == 1 and moment.time() == datetime.time() for moment in moments.values()):
        months = {name: float(moment.year * 12 + moment.month - 1) for name, moment in moments.items()}
        return Scale("months", [months.get(name_of(cell)) for cell in cells])
    if any(moment.year not in _YEARS for moment in moments.values()):
        return _named(cells, sorted(moments, key=lambda name: moments[name]))
    days = dict(zip(moments, map(float, date2num(list(moments.values()))), strict=True))
    return Scale("moments", [days.get(name_of(cell)) for cell in cells])
