"""Dates and times as people and programs write them."""

import datetime
from collections.abc import Callable
from typing import Any

import pandas as pd

from .reading import Doubt, OtherReading
from .text import Note, all_match, cast, first_with, in_doubt, joined, start_matches

YEARS_AHEAD = 10  # a two-digit year is at most this far in the future
PLAIN_YEARS = range(-49, 6)  # from this year. Nobody means another century by these

_OFFSET = r"(?:Z| UTC| GMT| ?[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:[ T,]+\d{{1,2}}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?{_OFFSET}?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_UNMISTAKABLE = (
    rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{4}}年\d{{1,2}}月\d{{1,2}}日"
    rf"|(?:[A-Z][a-z]+, )?(?:{_DAY}\.?[ -]{_MONTH}[ ,-]+(?:\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}})"
)
_DAY_AND_MONTH = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d\d|\d\d[-.]\d\d[-.]\d\d"
ANY_SPELLING = f"(?:{_UNMISTAKABLE}|{_DAY_AND_MONTH}){_TIME}"
_IN_EITHER_ORDER = rf"\d\d?[-/]\d\d?(?:[-/]\d{{4}}|/\d\d){_TIME}"
_THREE_PAIRS = r"\d\d[-./]\d\d[-./]\d\d"
_ORDERS = (
    OtherReading("with the day first", {"dayfirst": True}),
    OtherReading("with the month first", {"dayfirst": False}),
)
_SAMPLE = 5000


class _Ambiguous(Exception):
    """The column stays text. The arguments are those of `in_doubt`."""


def read(text: Any, dayfirst: Callable[[], bool | None], latest_year: int | None) -> tuple[Any, Note | None]:
    """The dates, or None. With None and no note, they are not all dates."""
    notes: list[Note] = []
    try:
        if all_match(text, _ISO):
            return cast(text, "datetime64[us]"), None
        if not all_match(text, ANY_SPELLING):
            return None, None
        # Days and times of day each repeat far more than their combinations, so they are parsed apart.
        days = text.str.replace(r"[ T,]+\d{1,2}:\d\d.*", "", regex=True)
        converted = _by_value(days, lambda distinct: _days(distinct, dayfirst, latest_year, notes))
        if first_with(text, ":"):
            converted = _with_times(converted, text, notes)
    except _Ambiguous as why:
        return None, in_doubt(*why.args)
    except (ValueError, OverflowError):
        if all_match(text, r"\d\d[-.]\d\d[-.]\d\d"):  # such as a bank's sort codes
            return None, None
        return None, in_doubt("looks like dates, but not all are valid, so they are compared as text")
    return converted, joined(*notes)


def day_order_in(cells: Any) -> bool | None:
    """Whether the day comes first. A column that can be read only one way settles the others."""
    certain: set[bool] = set()
    for _, values in cells.iloc[:: max(1, len(cells) // _SAMPLE)].items():
        text = values.dropna()
        if pd.api.types.infer_dtype(text) == "string" and all_match(text, _IN_EITHER_ORDER):
            possible = _possible_orders(*_first_two_parts(text))
            certain.update(possible if len(possible) == 1 and not _may_begin_with_year(text) else ())
    return certain.pop() if len(certain) == 1 else None


def doubts_about_zones(frame: Any) -> dict[Any, Note]:
    """A query counts days in one zone, that of the first such column that it names."""
    zones = {name: values.dt.tz for name, values in frame.select_dtypes("datetimetz").items()}
    first = next(iter(zones), None)
    why = f"has another offset from UTC than {first!r}, so beside it its days and hours are not those written"
    note = Note(changes_reading=False, doubts=(Doubt(why, is_about_days=True),))
    return {name: note for name, zone in zones.items() if zone != zones[first]}


def read_plain(text: Any) -> tuple[Any, Note | None] | None:
    """Raises ValueError if a later value is no ISO date."""
    return (cast(text, "datetime64[us]"), None) if start_matches(text, _ISO) else None


def _by_value(text: Any, convert: Any) -> Any:
    codes, distinct = pd.factorize(text)
    return pd.Series(convert(pd.Series(distinct)).to_numpy()[codes], text.index)


def _days(text: Any, dayfirst: Callable[[], bool | None], latest_year: int | None, notes: list[Note]) -> Any:
    text = text.str.replace("[年月]", "-", regex=True).str.removesuffix("日")
    if first_with(text, short_year := r"^(?:\d\d?[-/.]\d\d?[-/.]|.*[A-Za-z].*[ ,-])\d\d$"):
        is_short = text.str.contains(short_year).astype(bool)
        _refuse_codes(text[is_short], dayfirst)
        years = _full_years(text[is_short], latest_year, notes)
        text = text.mask(is_short, text[is_short].str[:-2] + years.astype(str))

    is_numeric = text.str.fullmatch(f"(?:{_DAY_AND_MONTH})").astype(bool)
    if is_numeric.any():
        is_day_first = _order_of(text[is_numeric], dayfirst)
        notes.insert(0, Note(f"is read as dates with the {'day' if is_day_first else 'month'} first"))
        iso = r"\3-\2-\1" if is_day_first else r"\3-\1-\2"
        text = text.mask(is_numeric, text.str.replace(r"^(\d+)\D(\d+)\D(\d+)$", iso, regex=True))
    is_year_first = text.str.match(r"\d{4}").astype(bool)
    parts = [
        pd.to_datetime(text[is_year_first].str.replace("[/.]", "-", regex=True), format="%Y-%m-%d"),
        pd.to_datetime(text[~is_year_first], format="mixed"),
    ]
    return pd.concat([part.astype("datetime64[us]") for part in parts if len(part)]).sort_index()


def _full_years(text: Any, latest_year: int | None, notes: list[Note]) -> Any:
    this_year = datetime.date.today().year
    short = text.str[-2:].astype(int)

    def up_to(last: int) -> Any:
        return last - (last - short) % 100

    last = latest_year or this_year + YEARS_AHEAD
    years = up_to(last)
    notes.append(Note(f"has its two-digit years read as {last - 99} to {last}"))
    is_open = ~(years - this_year).isin(PLAIN_YEARS)
    if latest_year is None and is_open.any():
        others = []
        for other in (this_year, this_year + 50):
            if not up_to(other).equals(years):
                others.append(OtherReading(f"with years from {other - 99} to {other}", {"latest_year": other}))
        example, year = text[is_open].iloc[0], years[is_open].iloc[0]
        notes.append(in_doubt(f"does not give the century of {example}, which is taken to be in {year}", *others))
    return years


def _refuse_codes(text: Any, dayfirst: Callable[[], bool | None]) -> None:
    """10.01.02 numbers an account or a chapter, unless its last part behaves like a year."""
    if not all_match(text, _THREE_PAIRS) or dayfirst() is not None:
        return
    if _may_begin_with_year(text):
        raise _Ambiguous(f"holds {text.iloc[0]}, which may begin with the year or with the day")
    first, last = text.str[:2].astype(int), text.str[-2:].astype(int)
    if "/" not in text.iloc[0] and (last.max() <= 12 or (last.nunique() > first.nunique() and last.min() <= 12)):
        raise _Ambiguous(f"holds {text.iloc[0]}, which may be a code or a date", *_ORDERS)


def _may_begin_with_year(text: Any) -> bool:
    """As 24/01/15 and 24/02/20 may, where the last part varies more than the first."""
    if not all_match(text, _THREE_PAIRS + _TIME):
        return False
    first, middle, last = (text.str[start : start + 2].astype(int) for start in (0, 3, 6))
    could_be_years = first.min() > 12 and first.max() <= datetime.date.today().year % 100
    return bool(could_be_years and middle.max() <= 12 and last.max() <= 31 and last.nunique() > first.nunique())


def _first_two_parts(text: Any) -> tuple[Any, Any]:
    parts = text.str.extract(r"(\d+)\D(\d+)").astype(int)
    return parts[0], parts[1]


def _possible_orders(first: Any, second: Any) -> list[bool]:
    return [is_day_first for is_day_first, month in ((True, second), (False, first)) if month.max() <= 12]


def _order_of(text: Any, dayfirst: Callable[[], bool | None]) -> bool:
    first, second = _first_two_parts(text)
    possible = _possible_orders(first, second)
    if len(possible) == 1:
        return possible[0]
    if (first.gt(12) & second.gt(12)).any():
        raise ValueError
    if not possible:
        raise _Ambiguous("has the day first in some dates and the month in others, so they are compared as text")
    settled = dayfirst()
    if settled is not None:
        return settled
    if first.eq(second).all() or all_match(text, r"\d+\.\d+\..*"):
        return True  # nobody writes the month first with dots
    raise _Ambiguous(f"holds {text[first != second].iloc[0]}, in which day and month cannot be told apart", *_ORDERS)


def _with_times(days: Any, text: Any, notes: list[Note]) -> Any:
    clock = text.str.replace(r"^.*?(?:[ T,]+(\d{1,2}:\d\d.*))?$", r"\1", regex=True)
    local = clock.str.replace(f"{_OFFSET}$", "", regex=True)

    def since_midnight(times: Any) -> Any:
        return pd.to_datetime("2000-01-01 " + times, format="mixed") - pd.Timestamp(2000, 1, 1)

    moments = days + _by_value(local, since_midnight)
    if not first_with(clock, f"{_OFFSET}$"):
        return moments
    written = clock.str.replace(rf"^.*?({_OFFSET})?$", r"\1", regex=True)
    if written.eq("").any():
        raise _Ambiguous("gives only some of its times an offset from UTC, so they are compared as text")
    offsets = _by_value(written, lambda distinct: distinct.map(_offset))
    if offsets.nunique() == 1:
        return moments.dt.tz_localize(datetime.timezone(offsets.iloc[0]))
    why = "has times with different offsets, so its days and hours are those of UTC, and not those written"
    notes.append(Note("has its times converted to UTC", doubts=(Doubt(why, is_about_days=True),)))
    return (moments - offsets).astype("datetime64[us]").dt.tz_localize("UTC")


def _offset(written: str) -> Any:
    digits = "".join(filter(str.isdecimal, written)).ljust(4, "0")
    size = pd.Timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return -size if "-" in written else size
