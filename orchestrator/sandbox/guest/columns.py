"""Give a column of text its type, where the text leaves no doubt."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

_CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b"
_SPACES = " \u00a0\u202f'’"
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_NUMBER = {
    ".": rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[,{_SPACES}]\d{{3}})+|{_LAKHS}|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?",
    ",": rf"[-+]?(?:[1-9]\d{{0,2}}(?:[.{_SPACES}]\d{{3}})+|\d+)(?:,\d+)?(?:[eE][-+]?\d+)?",
}
_TIME = r"(?:[ T,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?:Z| ?[-+]\d\d:?\d\d)?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_PLAIN_DATE = (
    rf"(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|(?:[A-Z][a-z]+, )?(?:{_DAY}\.?[ -]{_MONTH}[ ,-]+(?:\d\d){{1,2}}"
    rf"|{_MONTH} {_DAY},? \d{{4}})){_TIME}"
)
_DAY_AND_MONTH = rf"(?:\d{{1,2}}[-/.]\d{{1,2}}[-/.]\d{{4}}|\d{{1,2}}/\d{{1,2}}/\d\d|\d\d[-.]\d\d[-.]\d\d){_TIME}"
_TRIAL = 200  # values tried before a whole column is


@dataclass(frozen=True)
class Habits:
    """What is known about how a file writes things."""

    separator: str = ","
    decimal: str | None = None
    dayfirst: bool | None = None


def is_plain_number(text: Any, habits: Habits) -> bool:
    """Whether pandas' own reading of this column is right."""
    values = text.dropna()
    if not _all_match(values, r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?") or _has_leading_zeros(values):
        return False
    return (habits.decimal != "," and habits.separator != ";") or not values.str.contains(".", regex=False).any()


def decimal_marks(text: Any) -> list[str]:
    """The marks under which every value of the column is a number."""
    values = text.dropna()
    if not _all_match(_bare(values.head(_TRIAL)), r"[-+\d.,eE\s'’\u00a0\u202f]+"):
        return []
    return [mark for mark, pattern in _NUMBER.items() if _all_match(_bare(values), pattern)]


def typed(text: Any, habits: Habits) -> tuple[Any, str | None]:
    """The column, and a note for the user if anything was assumed or left undecided."""
    values = text.dropna()
    if _all_match(values, r"[\uff10-\uff19\uff0b-\uff0e]+"):  # full-width digits
        return typed(text.str.normalize("NFKC"), habits)
    if values.empty:
        return text.astype(float), None
    if _has_leading_zeros(values):
        return text, "is kept as text, because of its leading zeros"
    if marks := decimal_marks(values):
        return _as_number(text, marks, habits)
    if _all_match(values, "(?i:true|false)"):
        return text.str.lower().map({"true": True, "false": False}), None
    if _all_match(values, r"(?i:[-+]?(?:inf|\d*\.?\d*(?:e[-+]?\d+)?))"):
        numbers = pd.to_numeric(text, errors="coerce")
        return (numbers if numbers.count() == len(values) else text), None
    try:
        if _all_match(values, _PLAIN_DATE):
            return _dates(text, format="ISO8601" if _all_match(values, r"\d{4}-\d\d-\d\d[^APap]*") else "mixed"), None
        if _all_match(values, f"{_DAY_AND_MONTH}|{_PLAIN_DATE}"):
            return _as_date(text, habits)
    except (ValueError, OverflowError):
        return text, "looks like dates, but not all are valid, so it is kept as text"
    return text, _nearly_numbers(values)


def _all_match(values: Any, pattern: str) -> bool:
    matches = re.compile(pattern).fullmatch
    return len(values) > 0 and all(map(matches, values))


def _has_leading_zeros(values: Any) -> bool:
    return _all_match(values, r"\d+") and any(len(value) > 1 and value[0] == "0" for value in values)


def _bare(values: Any) -> Any:
    """Without a currency sign, and with a plain minus."""
    signs = set(re.findall(_CURRENCY, " ".join(values.dropna())))
    bare = values.str.replace(signs.pop(), "", regex=False).str.strip() if len(signs) == 1 else values
    return bare.str.replace("\u2212", "-").str.replace(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def _as_number(text: Any, marks: list[str], habits: Habits) -> tuple[Any, str | None]:
    bare = _bare(text)
    marked = bare.dropna()[lambda values: values.str.contains("[.,]")]
    mark = marks[0]
    if len(marks) == 2 and len(marked):
        example = marked.iloc[0]
        if habits.decimal:
            mark = habits.decimal
        elif habits.separator == ";" or ("," in example and len(marked) == bare.count()):
            return text, (
                f"is kept as text: the mark in {example} could set off thousands or decimals. "
                "Say which, or pass decimal='.' or decimal=',' to read_table"
            )
    thousands = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    numbers = pd.to_numeric(bare.str.replace(thousands, "", regex=True).str.replace(",", "."))
    if numbers.dtype.kind not in "iuf":
        return text, None  # too many digits for a number: an identifier
    changed = text.dropna()[lambda values: ~values.str.fullmatch(r"[-+]?[\d.eE+-]+" if mark == "." else r"[-+]?\d+")]
    if changed.empty:
        return numbers, None
    return numbers, f"is read as numbers, so that {changed.iloc[0]} is {numbers[changed.index[0]]}"


def _as_date(text: Any, habits: Habits) -> tuple[Any, str | None]:
    numeric = text.str.fullmatch(_DAY_AND_MONTH).fillna(False).astype(bool)
    first, second = (part.astype(int) for _, part in text[numeric].str.extract(r"(\d+)\D(\d+)").items())
    possible = [order for order, month in ((True, second), (False, first)) if month.max() <= 12]
    if len(possible) == 2 and habits.dayfirst is not None:
        possible = [habits.dayfirst]
    elif len(possible) == 2 and ((first == second).all() or _all_match(text[numeric], r"\d+\.\d+\..*")):
        possible = [True]  # nobody writes the month first with dots
    if len(possible) != 1:
        example = text[numeric][first != second].iloc[0]
        why = f"day and month cannot be told apart in {example}" if possible else "day and month change places in it"
        return text, f"is kept as text: {why}. Say which comes first, or pass dayfirst=True or False to read_table"
    month_first = text.where(
        ~numeric, text.str.replace(r"^(\d+)\D(\d+)\D", r"\2/\1/" if possible[0] else r"\1/\2/", regex=True)
    )
    return _dates(month_first, format="mixed"), f"is read as dates with the {'day' if possible[0] else 'month'} first"


def _dates(text: Any, format: str) -> Any:
    try:
        return pd.to_datetime(text, format=format)
    except ValueError:
        return pd.to_datetime(text, format=format, utc=True)  # offsets that differ, as across daylight saving


def _nearly_numbers(values: Any) -> str | None:
    sample = values.head(5000)
    odd = sample[pd.to_numeric(sample, errors="coerce").isna()]
    if 0 < len(odd) <= len(sample) / 3 and odd.nunique() <= 2:
        return f"is kept as text, because {odd.iloc[0]!r} stands among its numbers"
    return None
