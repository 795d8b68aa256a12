"""A column's values, as far as they can be compared and put together across files."""

from typing import Any

import pandas as pd


def kind_of(values: Any) -> str:
    """`number`, `time`, `bool` or `text`. It is empty if there are only gaps, which fit any kind."""
    if not values.count():
        return ""
    if values.dtype == object and pd.api.types.infer_dtype(values) == "boolean":
        return "bool"
    return {"i": "number", "u": "number", "f": "number", "M": "time", "b": "bool"}.get(values.dtype.kind, "text")


def as_text(values: Any) -> Any:
    """A code that was read as a number, in a column with gaps, is 12345 and not 12345.0."""
    text = values.astype(str)
    if values.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return text.where(values.notna())
