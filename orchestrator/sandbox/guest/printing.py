"""A cell's result as a list. What pandas and NumPy print is for reading: it has headings, and leaves rows out."""

import builtins
import json
from typing import Any

import numpy as np
import pandas as pd

from . import frames

MOST_ROWS = 1000  # that are printed in full
MOST_ITEMS = 10_000

_print = builtins.print
_printed: list[Any] = []  # the cell's first two values, and one that was too long


def start() -> None:
    _printed.clear()
    frames.tables.clear()
    builtins.print = show


def show(*values: Any, **options: Any) -> None:
    for value in values if options.get("file") is None else ():
        frames.note(value)
        if len(_printed) < 2 or (len(_printed) < 3 and _is_long(value)):
            _printed.append(value)
    _print(*values, **options)


def was_abridged(value: Any) -> bool:
    return any(map(_is_long, (value, *_printed)))


def items(value: Any) -> list[str] | None:
    """The elements of the cell's value, or of the table or array that is all that it printed."""
    if (
        value is None
        and len(_printed) == 1
        and isinstance(_printed[0], pd.DataFrame | pd.Series | pd.Index | np.ndarray)
    ):
        value = _printed[0]
    if not (isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) in (1, 2)) or len(value) > MOST_ITEMS:
        return None
    if isinstance(value, pd.DataFrame | pd.Series) and (any(value.index.names) or value.index.dtype.kind != "i"):
        value = value.reset_index(allow_duplicates=True)
    if not isinstance(value, pd.DataFrame):
        return [str(item) for item in value]
    if value.shape[1] == 1:
        return [str(item) for item in value.iloc[:, 0]]
    rows = (dict(zip(map(str, value.columns), row, strict=True)) for row in value.itertuples(index=False, name=None))
    return [json.dumps(row, ensure_ascii=False, default=str) for row in rows]


def _is_long(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size > MOST_ROWS
    return isinstance(value, pd.DataFrame | pd.Series) and len(value) > MOST_ROWS
