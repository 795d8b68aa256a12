"""Dates and times as people and programs write them."""

import datetime
from typing import Any

import pandas as pd

from .text import Note, all_match, cast, first_with, start_matches

YEARS_AHEAD = 10  # a two-digit year is at most this far in the future

_OFFSET = r"(?:Z| ?[-+]\d\d:?\d\d)"
_TIME = rf"(?:[ T,]+\d{{1,2}}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?{_OFFSET}?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_UNMISTAKABLE = (
    rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{4}}年\d{{1,2}}月\d{{1,2}}日"
    rf"|(?:[A-Z][a-z]+, )?(?:{_DAY}\.?[ -]{_MONTH}[ ,-]+(?:\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}})"
)
_DAY_AND_MONTH = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d\d|\d\d[-.]\d\d[-.]\d\d"
_SETTLE = "pass dayfirst=True or False to read_table"


class _Ambiguous(Exception):
    """Why the column stays text."""


def read(text: Any, dayfirst: bool | None) -> tuple[Any, Note]:
    """The dates, or None. With None and no note, it does not look like dates at all."""
    notes: list[str] = []
    try:
        if all_match(text, _ISO):
            return cast(text, "datetime64[us]"), None
        if not all_match(text, f"(?:{_UNMISTAKABLE}|{_DAY_AND_MONTH}){_TIME}"):
            return None, None
        # Days and times of day each repeat far more than their combinations, so they are parsed apart.
        days = text.str.replace(r"[ T,]+\d{1,2}:\d\d.*", "", regex=True)
        converted = _by_value(days, lambda distinct: _days(distinct, dayfirst, notes))
        if first_with(text, ":"):
            converted = _with_times(converted, text, notes)
    except _Ambiguous as why:
        return None, (f"is kept as text: {why}", True)
    except (ValueError, OverflowError):
        return None, ("looks like dates, but not all are valid, so it is kept as text", False)
    return converted, (f"is read as dates with {' and '.join(notes)}", True) if notes else None


def read_plain(text: Any) -> tuple[Any, Note] | None:
    """Raises ValueError if a later value is no ISO date."""
    return (cast(text, "datetime64[us]"), None) if start_matches(text, _ISO) else None


def _by_value(text: Any, convert: Any) -> Any:
    codes, distinct = pd.factorize(text)
    return pd.Series(convert(pd.Series(distinct)).to_numpy()[codes], text.index)


def _days(text: Any, dayfirst: bool | None, notes: list[str]) -> Any:
    text = text.str.replace("[年月]", "-", regex=True).str.removesuffix("日")
    if first_with(text, short_year := r"^(?:\d\d?[-/.]\d\d?[-/.]|.*[A-Za-z].*[ ,-])\d\d$"):
        is_short = text.str.contains(short_year).astype(bool)
        _refuse_codes(text[is_short], dayfirst)
        last = datetime.date.today().year + YEARS_AHEAD
        years = text[is_short].str[-2:].astype(int) + 2000
        years = years.where(years <= last, years - 100)
        text = text.mask(is_short, text[is_short].str[:-2] + years.astype(str))
        notes.append(f"two-digit years as {last - 99} to {last} (for others, write the years out)")

    is_numeric = text.str.fullmatch(f"(?:{_DAY_AND_MONTH})").astype(bool)
    if is_numeric.any():
        is_day_first = _order_of(text[is_numeric], dayfirst)
        notes.insert(0, f"the {'day' if is_day_first else 'month'} first")
        iso = r"\3-\2-\1" if is_day_first else r"\3-\1-\2"
        text = text.mask(is_numeric, text.str.replace(r"^(\d+)\D(\d+)\D(\d+)$", iso, regex=True))
    is_year_first = text.str.match(r"\d{4}").astype(bool)
    parts = [
        pd.to_datetime(text[is_year_first].str.replace("[/.]", "-", regex=True), format="%Y-%m-%d"),
        pd.to_datetime(text[~is_year_first], format="mixed"),
    ]
    return pd.concat([part.astype("datetime64[us]") for part in parts if len(part)]).sort_index()


def _refuse_codes(text: Any, dayfirst: bool | None) -> None:
    """10.01.02 numbers an account or a chapter, unless its last part behaves like a year."""
    if dayfirst is None and all_match(text, r"\d\d[-.]\d\d[-.]\d\d"):
        first, last = text.str[:2].astype(int), text.str[-2:].astype(int)
        if last.max() <= 12 or (last.nunique() > first.nunique() and last.min() <= 12):
            raise _Ambiguous(f"{text.iloc[0]} may be a code. If these are dates, {_SETTLE}")


def _order_of(text: Any, dayfirst: bool | None) -> bool:
    first, second = (part.astype(int) for _, part in text.str.extract(r"(\d+)\D(\d+)").items())
    possible = [order for order, month in ((True, second), (False, first)) if month.max() <= 12]
    if len(possible) == 1:
        return possible[0]
    if possible and dayfirst is not None:
        return dayfirst
    if possible and (first.eq(second).all() or all_match(text, r"\d+\.\d+\..*")):
        return True  # nobody writes the month first with dots
    if (first.gt(12) & second.gt(12)).any():
        raise ValueError
    example = text[first != second].iloc[0]
    why = f"day and month cannot be told apart in {example}" if possible else "day and month change places in it"
    raise _Ambiguous(f"{why}. Say which comes first, or {_SETTLE}")


def _with_times(days: Any, text: Any, notes: list[str]) -> Any:
    clock = text.str.replace(r"^.*?(?:[ T,]+(\d{1,2}:\d\d.*))?$", r"\1", regex=True)
    local = clock.str.replace(f"{_OFFSET}$", "", regex=True)

    def since_midnight(times: Any) -> Any:
        return pd.to_datetime("2000-01-01 " + times, format="mixed") - pd.Timestamp(2000, 1, 1)

    moments = days + _by_value(local, since_midnight)
    if not first_with(clock, f"{_OFFSET}$"):
        return moments
    offsets = clock.str.replace(rf"^.*?({_OFFSET})?$", r"\1", regex=True).unique()
    zones = {pd.Timestamp(f"2000-01-01T00:00{offset.strip()}").tz for offset in offsets}
    if len(zones) == 1:
        return moments.dt.tz_localize(zones.pop())
    notes.append("the times as written, without their offsets, which differ (pass dtype=str to keep those)")
    return moments
