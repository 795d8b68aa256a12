"""Operations on a whole column of text. With Arrow they run in native code, so patterns keep to what RE2 reads."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..files import has
from .reading import Doubt, OtherReading

TRIAL = 200  # values tried before a whole column is
LARGE = 10_000  # rows


class Note(NamedTuple):
    """What there is to say about how a column was read."""

    text: str = ""  # it follows the column's name
    changes_reading: bool = True  # pandas alone would have read it otherwise
    doubts: tuple[Doubt, ...] = ()  # each `why` follows the column's name too
    unit: str = ""


def in_doubt(why: str, *others: OtherReading, changes_reading: bool = True) -> Note:
    return Note(changes_reading=changes_reading, doubts=(Doubt(why, others=others),))


def joined(*notes: Note | None) -> Note | None:
    present = [note for note in notes if note]
    if not present:
        return None
    return Note(
        text=", and ".join(note.text for note in present if note.text),
        changes_reading=any(note.changes_reading for note in present),
        doubts=sum((note.doubts for note in present), ()),
        unit=next((note.unit for note in present if note.unit), ""),
    )


def all_match(values: Any, pattern: str) -> bool:
    """`values` has no gaps."""
    if not start_matches(values, pattern):
        return False
    return len(values) <= TRIAL or bool(values.str.fullmatch(f"(?:{pattern})").all())


def start_matches(values: Any, pattern: str) -> bool:
    matches = re.compile(pattern, re.ASCII).fullmatch
    return len(values) > 0 and bool(matches(values.iloc[0])) and all(map(matches, values.iloc[:TRIAL].tolist()))


def stripped(text: Any) -> Any:
    """With no space around it, and with empty text as a gap."""
    result = text.str.strip()
    return text if result.equals(text) else result.mask(result.eq(""))


def first_with(values: Any, pattern: str) -> str | None:
    """The first value in which `pattern` is found."""
    for part in (values.head(TRIAL), values):
        if (found := part.str.contains(pattern).to_numpy(dtype=bool)).any():
            return str(part.iloc[found.argmax()])
    return None


def cast(values: Any, dtype: str) -> Any:
    """Raises ValueError or OverflowError."""
    if not has("pyarrow"):
        return pd.Series(values.to_numpy(dtype=str).astype(dtype), values.index)
    import pyarrow

    converted = pyarrow.array(values).cast(pyarrow.from_numpy_dtype(np.dtype(dtype)))
    return pd.Series(np.require(converted.to_numpy(zero_copy_only=False), requirements="W"), values.index, copy=False)
