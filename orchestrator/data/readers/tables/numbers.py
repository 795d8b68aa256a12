"""Numbers as people and programs write them, and the codes that only look like numbers."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .reading import OtherReading
from .text import TRIAL, Note, all_match, cast, first_with, in_doubt, joined, start_matches

_SPACES = " \u00a0\u202f'’"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_LAKHS = r"[1-9][0-9]?(?:,[0-9][0-9])+,[0-9]{3}"
_SPELLINGS = {
    ".": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:[,{_SPACES}][0-9]{{3}})+|{_LAKHS}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    ",": rf"[-+]?(?:[1-9][0-9]{{0,2}}(?:[.{_SPACES}][0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?{_EXPONENT}|[-+]?,[0-9]+",
}
ANY_SPELLING = f"(?:{'|'.join(_SPELLINGS.values())})"
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"  # as many digits as a float holds exactly
_SIGNS = "-+(\u2212\u2013"
_AFFIXES = re.compile(rf"[{_SIGNS}]?([^{_SIGNS}\d.,]*)(?:[{_SIGNS}] ?)?[\d.,](?:.*\d)?[-+)]?(\D*?)[-+)]?")
_CURRENCY_WORDS = ("円", "元", "원", "Rp", "Rp.", "Rs", "Rs.", "руб.", "грн.", "Fr.")
_SAMPLE = 5000
_SIDE = r"(?i) ?(?:CR|DR|DB)\.?$"  # of an account
_NO_CENTS = "([0-9])[.,][-\u2013\u2014]{1,2}"  # as in 95.-, which is not negative
_WITH_POINT = OtherReading("with a decimal point", {"decimal": "."})
_WITH_COMMA = OtherReading("with a decimal comma", {"decimal": ","})


def read(text: Any, decimal: Callable[[], str | None], separator: str, has_gaps: bool) -> tuple[Any, Note | None]:
    """The numbers, or None. With None and no note, it does not look like numbers at all."""
    if all_match(text, _WHOLE):
        return cast(text, "int64"), None
    if all_match(text, "[0-9]+") and first_with(text, "^0[0-9]"):
        return None, Note("is kept as text, because of its leading zeros")
    if all_match(text, "[-+]?[0-9]+"):
        return _long_integers(text, has_gaps)

    unit, bare = "", text
    if not (marks := _marks_of(text)):
        if not start_matches(
            text, r"(?i:[-+]?inf(?:inity)?)|[^0-9]{0,8}[-–0-9][^A-Za-z]*(?:[eE][-+]?[0-9]+)?[^0-9]{0,8}"
        ):
            return None, None
        if all_match(text, rf"(?i:[-+]?inf(?:inity)?)|[-+]?[0-9]*\.?[0-9]+{_EXPONENT}"):
            return cast(text, "float64"), None
        signed = _with_sides_as_signs(text.str.replace(_NO_CENTS, r"\1", regex=True))
        unit = _unit_of(signed.head(_SAMPLE))
        if not _marks_of(_bare(signed.head(TRIAL), unit)) or not (marks := _marks_of(bare := _bare(signed, unit))):
            return None, None
        if unit == "%" and first_with(text, "^[^%]*[1-9][^%]*$"):  # 0.2 beside 15% may be either
            return None, None
    if code := _code_in(bare):
        return None, in_doubt(f"{code}, so its values are compared as text")

    example = first_with(bare, "[.,]") if len(marks) == 2 else None
    if not example:
        return _convert(text, bare, marks[0], unit)
    if settled := decimal():
        return _convert(text, bare, settled, unit)
    why = f"holds {example}, in which the mark could set off thousands or decimals"
    is_money = unit in ("$", "£", "¥", "₹", "円", "元", "원", "USD", "GBP")  # which is not written with a decimal comma
    if not is_money and (separator == ";" or ("," in example and all_match(bare, ".*,.*"))):
        return None, in_doubt(why, _WITH_POINT, _WITH_COMMA)
    converted, note = _convert(text, bare, ".", unit)
    # A program that writes 1.200 for a decimal would not write 950 beside it.
    is_uneven = first_with(bare, r"\.[0-9][0-9]0$") and first_with(bare, r"^[^.]*[1-9][^.]*$")
    # Commas between the columns speak against a decimal comma, and so for measurements. Tabs, bars and cells do not.
    may_be_thousands = is_uneven or separator in ("\t", "|", "") or first_with(bare, "^-?[0-9]{3}$")
    if "." in example and (may_be_thousands or unit == "EUR" or _is_currency(unit)):
        note = joined(note, in_doubt(why, _WITH_COMMA, changes_reading=False))
    return converted, note


def read_plain(text: Any) -> tuple[Any, Note | None] | None:
    """For plain digits, or decimals whose first values settle the mark. Raises ValueError if a later one differs."""
    if start_matches(text, "[0-9]+") and text.str.isdecimal().all():
        converted, zeros = cast(text, "int64"), text.str.startswith("0")
        has_leading_zeros = zeros.any() and text[zeros].ne("0").any()
        return None if has_leading_zeros or converted.max() >= 10**15 else (converted, None)
    for mark in ".,":
        if start_matches(text, rf"-?[0-9]+(?:[{mark}][0-9]+)?"):
            start = text.iloc[:TRIAL].tolist()
            # Neither a group of thousands nor a version looks like these.
            settling = re.compile(rf"[{mark}](?:0[0-9]|[0-9]{{4,}})$|[0-9]{{4}}[{mark}]")
            if not any(map(settling.search, start)) or (mark == "," and text.str.contains(".", regex=False).any()):
                return None
            if mark == ".":
                return cast(text, "float64"), None
            example = next(value for value in start if mark in value)
            note = Note(f"is read as numbers, so that {example} is {float(example.replace(',', '.'))}")
            return cast(text.str.replace(",", ".", regex=False), "float64"), note
    return None


def from_cells(values: Any, kind: str) -> tuple[Any, Note | None]:
    """Cells that are numbers already. A sheet holds whole numbers as floats."""
    floats = values.astype(float)
    is_long = bool((floats.abs() >= 2**53).any())
    if kind == "integer" and is_long:
        converted, note = _long_integers(values.dropna().astype(str), values.hasnans)
        return (values.dropna().astype(str) if converted is None else converted).reindex(values.index), note
    return (floats if is_long or values.hasnans or (floats % 1).any() else floats.astype("int64")), None


def decimal_mark_in(cells: Any) -> str | None:
    """A column that can be read only one way settles those that could be read both ways."""
    certain: set[str] = set()
    for _, values in cells.iloc[:: max(1, len(cells) // _SAMPLE)].items():
        text = values.dropna()
        if (
            len(text)
            and pd.api.types.infer_dtype(text) == "string"
            and first_with(text.head(_SAMPLE), "[0-9][.,][0-9]")
        ):
            marks = _marks_of(text) or _marks_of(_bare(text, _unit_of(text)))
            certain.update(marks if len(marks) == 1 else ())
    return certain.pop() if len(certain) == 1 else None


def _marks_of(text: Any) -> list[str]:
    """The decimal marks under which every value is a number."""
    return [mark for mark, spelling in _SPELLINGS.items() if all_match(text, spelling)]


def _long_integers(text: Any, has_gaps: bool) -> tuple[Any, Note | None]:
    if not (has_gaps and first_with(text, "[0-9]{16}")):
        try:
            return cast(text.str.removeprefix("+"), "int64"), None
        except (ValueError, OverflowError):
            pass
    return None, Note("is kept as text, because a number could not hold all its digits")


def _unit_of(text: Any) -> str:
    """The one currency, percent sign or short unit that stands before or after the figures."""
    found = [_AFFIXES.fullmatch(value) for value in text.drop_duplicates().head(TRIAL)]
    before, after = ({match[side] for match in found if match and match[side].strip()} for side in (1, 2))
    units = {affix.strip() for affix in before | after}
    if len(units) != 1:
        return ""
    unit = units.pop()
    if len(unit) <= 4 and (_is_currency(unit) or "%" in unit or "‰" in unit):
        return unit
    # Letters also make codes, such as "SKU 12" and "12B".
    has_decimals = first_with(text, "[0-9][.,][0-9]") is not None
    is_spaced_after = not before and all(affix[0].isspace() for affix in after)
    is_short = len(unit) <= 3 and unit.rstrip(".").isalpha() and unit not in ("am", "pm")
    if unit in ("USD", "EUR", "GBP", "CHF") or (is_short and is_spaced_after and (unit.islower() or has_decimals)):
        return unit
    return unit if is_short and has_decimals and all_match(text, ".*[.,][0-9][0-9]") and len(unit) > 1 else ""


def _is_currency(unit: str) -> bool:
    return unit in _CURRENCY_WORDS or any(unicodedata.category(sign) == "Sc" for sign in unit)


def _bare(text: Any, unit: str) -> Any:
    """Without its unit, and with a plain minus. An accountant's dash beside a unit is zero."""
    if unit:
        text = text.str.replace(unit, "", regex=False).str.strip().str.replace("^[-–]$", "0", regex=True)
    text = text.str.replace("[\u2212\u2013]", "-", regex=True).str.replace("^([-+])[ \u00a0]+", r"\1", regex=True)
    text = text.str.replace(r"^\( *(.*?) *\)$", r"-\1", regex=True)
    return text.str.replace(r"^([0-9.,][0-9., ']*?) ?([-+])$", r"\2\1", regex=True) if _has_sign_after(text) else text


def _has_sign_after(text: Any) -> bool:
    """A plus that only whole numbers have, as in 65+, means "or more"."""
    return bool(first_with(text, "-$") or first_with(text, r"[.,][0-9]+ ?\+$"))


def _with_sides_as_signs(text: Any) -> Any:
    """A debit is negative. Where only credits are marked, as on a card's statement, they run against the rest."""
    if not first_with(text, _SIDE):
        return text
    is_credit = text.str.contains(r"(?i)CR\.?$").astype(bool)
    is_debit = text.str.contains(_SIDE).astype(bool) & ~is_credit
    is_negative = is_debit if is_debit.any() or is_credit.all() else is_credit
    figures = text.str.replace(_SIDE, "", regex=True)
    return figures.mask(is_negative, "-" + figures)


def _code_in(text: Any) -> str | None:
    """Why these are codes, if reading them as numbers would lose what tells them apart."""
    if all_match(text, "[0-9]+(?:[eE][0-9]+)?") and (example := first_with(text, "[eE]")):
        return f"holds {example}, which may be a code"
    if all_match(text, r"[0-9]{1,3}\.(?:0|[1-9][0-9]?)"):
        values = set(text.unique())
        if twin := next((value for value in sorted(values) if f"{value}0" in values), None):
            return f"holds both {twin} and {twin}0, which may be codes"
    return None


def _convert(text: Any, bare: Any, mark: str, unit: str) -> tuple[Any, Note | None]:
    thousands = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    plain = bare.str.replace(thousands, "", regex=True) if first_with(bare, thousands) else bare
    if mark == ",":
        plain = plain.str.replace(",", ".", regex=False)
    converted = cast(plain, "int64" if all_match(plain, _WHOLE) else "float64")
    if plain is text or not (changed := text.ne(plain).to_numpy(dtype=bool)).any():
        return converted, None
    first = int(np.argmax(changed))
    in_unit = f" in {unit}" if unit else ""
    example = f"{text.iloc[first]} is {converted.iloc[first]}"
    return converted, Note(f"is read as numbers{in_unit}, so that {example}", unit=unit)
