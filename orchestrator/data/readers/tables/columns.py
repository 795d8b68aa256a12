"""Give a column its type, where all of its values leave no doubt."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import dates, gaps, lookalikes, numbers
from .reading import GAP_MARKS, Doubt
from .text import LARGE, TRIAL, Note, all_match, first_with, in_doubt, joined, stripped

_REPEATS_SAMPLE = 20_000


@dataclass(frozen=True)
class Habits:
    """What is known about how a file writes things."""

    separator: str
    decimal: Callable[[], str | None]  # finding it takes time, and few columns need it
    dayfirst: Callable[[], bool | None]
    latest_year: int | None


@dataclass(frozen=True)
class Uncalculated:
    """Stands in the cell of a formula with no stored value, so that its row is known once others are left out."""

    def __str__(self) -> str:
        return ""


def typed(values: Any, habits: Habits) -> tuple[Any, Note | None]:
    is_gap = values.isna().to_numpy()
    if is_gap.all():
        return (pd.Series(np.nan, values.index) if len(values) else values), None
    if pd.api.types.infer_dtype(values) != "string":
        return _from_cells(values, habits)
    present = values[~is_gap] if is_gap.any() else values
    if present.iloc[0].startswith('="') and all_match(present, '=".*"'):  # how programs keep Excel from changing a cell
        return typed(stripped(values.str[2:-1]), habits)
    if len(values) > LARGE and (plain := _plain(present)):
        return plain[0].reindex(values.index), plain[1]
    if (trimmed := stripped(values)) is not values:
        values, present = trimmed, trimmed.dropna()
    has_gaps = len(present) < len(values)
    if len(present) <= LARGE or not _is_worth_factoring(present):
        converted, note = _from_text(present, habits, has_gaps)
        return (values if converted is None else converted.reindex(values.index)), note
    codes, distinct = pd.factorize(values)
    converted, note = _from_text(pd.Series(distinct), habits, has_gaps)
    if converted is None:
        return values, note
    by_code = converted.reindex(range(len(distinct))).array
    return pd.Series(by_code.take(codes, allow_fill=True), values.index, copy=False), note


def _plain(text: Any) -> tuple[Any, Note | None] | None:
    """A quick way to the same result. The first values show the type, and converting the rest checks them."""
    try:
        found = numbers.read_plain(text) or dates.read_plain(text)
    except (ValueError, OverflowError):
        return None
    return None if found and found[0].dtype.kind == "f" and np.isinf(found[0]).any() else found


def _is_worth_factoring(text: Any) -> bool:
    """Whether it may be figures that repeat, so that each is best worked on once."""
    sample = text.iloc[:: max(1, len(text) // _REPEATS_SAMPLE)]
    return all(re.search(r"\d", value) and not re.search(r"[^\W\d]{5}", value) for value in sample[:20]) and (
        sample.nunique() < len(sample) * 0.9
    )


def _from_text(text: Any, habits: Habits, has_gaps: bool) -> tuple[Any, Note | None]:
    """`text` has no gaps. The result is None if it stays text, and lacks the rows that mark a gap."""
    is_mark = text.isin(gaps.MARKS)
    marks, values = text[is_mark], text[~is_mark] if is_mark.any() else text
    if first_with(values.head(TRIAL), "[０-９]") and all_match(values, "[-+.,0-9０-９＋-．]+"):
        values = values.str.normalize("NFKC")
    if all_match(values, "(?i:true|false)"):
        return values.str.lower().eq("true").astype(bool), None
    if marks.isin(["X"]).any() and all_match(values, "[0-9]"):  # a check digit, or a draw
        return None, lookalikes.doubt_about(text)
    converted, note = numbers.read(values, habits.decimal, habits.separator, has_gaps or len(marks) > 0)
    if converted is None and note is None:
        converted, note = dates.read(values, habits.dayfirst, habits.latest_year)
    if converted is not None:
        return converted, joined(note, _note_of_gaps(marks))
    usual = marks[marks.isin(GAP_MARKS)]
    if len(usual) == len(text) and usual.nunique() == 1 and usual.iloc[0] not in ("NA", "None"):
        return pd.Series(dtype=float), None
    note = note or lookalikes.doubt_about(values)
    if note is None and len(usual):
        mark = usual.iloc[0]
        note = Note(f"holds {mark!r}, which is kept as a value. If it means a gap, use .replace({mark!r}, None)")
    return None, note


def _note_of_gaps(marks: Any) -> Note | None:
    unusual = sorted(set(marks.unique()) - GAP_MARKS)
    return Note(f"has gaps where the file has {', '.join(map(repr, unusual))}") if unusual else None


def _from_cells(values: Any, habits: Habits) -> tuple[Any, Note | None]:
    """For a sheet, JSON or a database, where cells have types of their own and some may be text."""
    present = values.dropna()
    kind = pd.api.types.infer_dtype(present)
    if kind in ("integer", "floating", "mixed-integer-float"):
        return numbers.from_cells(values, kind)
    if kind in ("date", "datetime"):
        try:
            return pd.to_datetime(values).astype("datetime64[us]"), None
        except (ValueError, TypeError):
            return values, None
    is_uncalculated = values.map(type).eq(Uncalculated).to_numpy()
    if is_uncalculated.any():
        converted, note = typed(values.mask(is_uncalculated), habits)
        why = "has gaps where formulas have no stored value. Open and save the file in a spreadsheet"
        return converted, joined(note, Note(doubts=(Doubt(why, rows=np.flatnonzero(is_uncalculated).tolist()),)))
    is_text = present.map(type).eq(str)
    if kind not in ("mixed", "mixed-integer") or not is_text.any() or present.map(type).isin([list, dict]).any():
        return values.infer_objects(), None

    text = present[is_text].astype(str).str.strip()
    text = text[text.ne("")]
    own, _ = _from_cells(present[~is_text], habits)
    converted, note = (own[:0], _note_of_gaps(text)) if text.isin(gaps.MARKS).all() else _from_text(text, habits, True)
    if note and note.unit == "%":
        note = in_doubt("has both numbers and percentages typed as text, which may not be on one scale")
    if converted is not None and (own.dtype.kind == "M") == (converted.dtype.kind == "M") and own.dtype.kind in "iufM":
        return pd.concat([own, converted]).reindex(values.index), note
    whole = present.map(lambda cell: str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))
    doubt = lookalikes.doubt_about(whole[~whole.isin(gaps.MARKS)])
    return whole.reindex(values.index), note if converted is None and note else doubt
