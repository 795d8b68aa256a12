"""Text that looks like numbers or dates. It sorts and compares by its letters, so an answer from it is in doubt."""

import re
from typing import Any

from . import dates, numbers
from .reading import Doubt
from .text import TRIAL, Note, all_match

_MONEY = r"(?:[A-Z]{0,2}[$£¥¢\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|MXN)"
_SIGN = r"[-+(<>≤≥=~≈\u2212\u2013]{0,2}"
_AFTER = rf" ?(?:{_MONEY}|[%‰°*†]+|°[CF]|[KMGT]B|[CD][Rr]|[kKM]|[kmc]?[glm]|bn|lbs?|oz|m?s|h|min)| [a-z]{{1,7}}\.?"
_QUANTITY = re.compile(
    rf"{_SIGN} ?{_MONEY}? ?{_SIGN} ?(?:{numbers.ANY_SPELLING})[-+)]?(?:{_AFTER}|(?<=\.\d)B| ?[(\[]\w{{1,3}}[)\]])?\)?"
)
_MONTH = (
    r"(?i:jan|ene|gen|f[eé][bv]|m[aäá]r|mrt|a[pbv]r|ma[yiog]|mei"
    r"|ju[nli]|giu|lug|aug|ago|aoû|se[pt]|o[ckut]t|nov|d[eéi][czs])"
)
_DATE = re.compile(
    r"(?:\w+\.?,? )?(?:\d{4}[-/.] ?\d\d?[-/.] ?\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{4}|\d\d?/\d\d?/\d\d)(?:[ T,*.].*)?"
    r"|\d\d?\.?[ -](?:de )?[^\W\d]{3,10}\.?[ ,-]+(?:de )?(?:19|20)\d\d(?:[ ,].*)?"
    rf"|(?:\w+,? )?(?:\d\d?\.?[ -]?)?{_MONTH}[^\W\d]{{0,6}}\.?[ '-]?(?:\d\d?,? )?(?:\d\d){{1,2}}(?:[ ,:]+\d.*)?"
    r"|(?:0?[1-9]|1[0-2])[-/](?:19|20)\d\d"
    r"|[QHT][1-4][ '/-]?(?:19|20)?\d\d|\d{4}[年년] ?\d\d?[月월].*|(?:0?[1-9]|[12]\d|3[01])/(?:0?[1-9]|[12]\d|3[01])"
    rf"|\d\d?\.?[ -]{_MONTH}[^\W\d]{{0,6}}\.?"
)
_TIME = re.compile(r"\d{1,3}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?")


def doubt_about(text: Any) -> Note | None:
    """For a column that stays text. `text` has no gaps."""
    sample = text.iloc[:: max(1, len(text) // TRIAL)].tolist()
    if _are_mostly(sample, _QUANTITY) and not _are_codes(text, sample):
        return _held_as_text("numbers", _first_unlike(text, numbers.ANY_SPELLING, sample))
    if _are_mostly(sample, _DATE):
        return _held_as_text("dates", _first_unlike(text, dates.ANY_SPELLING, sample))
    if _are_mostly(sample, _TIME) and not all_match(text, r"\d\d:\d\d(?::\d\d)?"):
        return _held_as_text("times", sample[0])
    return None


def _held_as_text(kind: str, example: str) -> Note:
    why = f"looks like {kind} but holds {example[:40]!r}, so its values are compared as text"
    return Note(changes_reading=False, doubts=(Doubt(why, is_about_order=True),))


def _are_mostly(sample: list[str], pattern: re.Pattern[str]) -> bool:
    """By cells, or by distinct values, as where most rows say "pending"."""
    alike = [value for value in sample if len(value) < 80 and pattern.fullmatch(value)]
    distinct = len(set(alike))
    return bool(alike) and (2 * len(alike) >= len(sample) or (distinct > 1 and 2 * distinct > len(set(sample))))


def _are_codes(text: Any, sample: list[str]) -> bool:
    """Such as 00417 and A0417, or 536365 and C536379."""
    digits = [value for value in sample if value.isdecimal()]
    if not digits or any(re.search(r"\d[.,]\d", value) for value in sample):
        return False
    if any(re.match(r"0\d", value) for value in digits):
        return True
    widths = set(map(len, digits))
    return len(widths) == 1 and min(widths) > 2 and all_match(text, r"[A-Za-z]*-?\d[-\w]*")


def _first_unlike(text: Any, spelling: str, sample: list[str]) -> str:
    """The value that best shows the user what is in the way."""
    odd = text[~text.str.fullmatch(spelling).astype(bool)].drop_duplicates().head(TRIAL).tolist() or sample
    shapes = [re.sub(r"[-\d.,]+", "0", value) for value in odd]
    return str(odd[shapes.index(min(shapes, key=shapes.count))])
