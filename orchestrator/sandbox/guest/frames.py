"""The DataFrames and Series that a cell prints, as rows, so that a reader can be shown a table in place of the text."""

import contextlib
import datetime
import math
from typing import Any

import numpy as np
import pandas as pd

_MOST_TABLES = 10
_MOST_ROWS = 1000
_MOST_COLUMNS = 50
_LONGEST_CELL = 2000  # characters

tables: list[dict[str, Any]] = []  # of the running cell


def note(value: Any) -> None:
    """At once, since the code may go on to change it."""
    if not isinstance(value, pd.DataFrame | pd.Series) or value.empty or len(tables) >= _MOST_TABLES:
        return
    with contextlib.suppress(Exception):  # it is still printed, and the code must not fail over its looks
        frame = value.iloc[:_MOST_ROWS]
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        if frame.shape[1] > _MOST_COLUMNS:
            return
        columns = [_heading(name) for name in frame.columns]
        rows = [list(row) for row in frame.itertuples(index=False, name=None)]
        if not _only_counts(value.index):
            unnamed = "row no" if frame.index.dtype.kind == "i" else "name"
            columns[:0] = [unnamed if name is None else _heading(name) for name in frame.index.names]
            for row, label in zip(rows, frame.index, strict=True):
                row[:0] = label if frame.index.nlevels > 1 else [label]
        cells = [[_cell(cell) for cell in row] for row in rows]
        tables.append({"text": str(value), "columns": columns, "rows": cells, "total_rows": len(value)})


def _only_counts(index: pd.Index) -> bool:
    """Whether it is the rows' numbers from 0, in any order."""
    is_plain = index.name is None and index.dtype.kind == "i"
    return bool(is_plain and index.is_unique and index.min() == 0 and index.max() == len(index) - 1)


def _heading(name: Any) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return " ".join(str(_cell(part)) for part in parts).strip()


def _cell(value: Any) -> Any:
    if pd.isna(value) is True:
        return None
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # widening it would add digits
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, datetime.datetime | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    return str(value)[:_LONGEST_CELL]
