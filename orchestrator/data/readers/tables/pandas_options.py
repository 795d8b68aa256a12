"""Options of pandas that still describe an ordinary read, which gets the same cleaning as one without them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from . import summaries, tidy
from .reading import Reading

_WITHOUT_EFFECT = {"engine", "low_memory", "memory_map", "skipinitialspace", "cache_dates"}
_DEFAULTS = {"header": "infer", "quotechar": '"', "compression": "infer", "keep_default_na": True, "index_col": False}
_DECIMAL_MARKS = {",": ".", ".": ","}  # by the mark for thousands


def settle(options: Mapping[str, Any], reading: Reading) -> bool:
    """Put what `options` say into `reading`. Returns False, and changes nothing, if only pandas can follow them."""
    rest = {name: value for name, value in options.items() if not _is_idle(name, value)}
    separator = rest.pop("sep", None) or rest.pop("delimiter", None)
    separator = "\t" if separator == r"\t" else separator
    skipped, header = rest.pop("skiprows", 0), rest.pop("header", "infer")
    thousands, gaps = rest.pop("thousands", None), rest.pop("na_values", [])
    gaps = [gaps] if isinstance(gaps, str | int | float) else gaps
    dates = rest.pop("parse_dates", [])
    if set(rest) - {"usecols", "names", "dtype", "index_col"} or isinstance(rest.get("usecols"), str):
        return False
    if not (isinstance(skipped, int) and isinstance(gaps, list | tuple | set) and isinstance(dates, list | bool)):
        return False
    if len(separator or ",") > 1 or header not in ("infer", 0, None):  # pandas counts a header's line without blanks
        return False
    has_header = header == 0 or (header == "infer" and "names" not in rest)
    if (skipped and not has_header) or ("names" in rest and "usecols" in rest):
        return False

    reading.stated_separator = separator
    reading.decimal = reading.decimal or _DECIMAL_MARKS.get(thousands)
    reading.stated_gaps = [str(gap) for gap in gaps]
    reading.keeps_text = "dtype" in rest
    if not has_header:
        reading.header_line = 0
    elif skipped or header == 0:
        reading.header_line = reading.header_line or skipped + 1
    return True


def applied(frame: Any, options: Mapping[str, Any], reading: Reading) -> Any:
    """The table with the names, columns, types and index that were asked for."""
    written = frame if reading.written is None else reading.written[list(map(tidy.as_text, frame.columns))]
    names = options.get("names")
    if names is None:
        names = range(frame.shape[1]) if options.get("header", 0) is None else frame.columns
    if len(names) != frame.shape[1]:
        raise ValueError(f"names has {len(names)} entries, and the table has {frame.shape[1]} columns")
    frame, written = frame.set_axis(names, axis=1), written.set_axis(names, axis=1)

    types = options.get("dtype") or {}
    if not isinstance(types, Mapping):
        types = dict.fromkeys(frame.columns, types)
    for name in frame.columns.intersection(list(types)):
        if pd.api.types.is_string_dtype(types[name]):
            text = written[name].map(tidy.as_text, na_action="ignore")
            frame[name] = text.astype(types[name]).where(text.notna())
        else:
            frame[name] = frame[name].astype(types[name])
    if options.get("usecols") is not None:
        frame = frame[_used(frame, options["usecols"])].copy()
    if isinstance(options.get("parse_dates"), list):
        for name in _columns(frame, options["parse_dates"]):
            frame[name] = _as_dates(frame[name], reading)
    index = options.get("index_col")
    if index is None or index is False:
        return frame
    frame = frame.set_index(_columns(frame, index if isinstance(index, list | tuple) else [index]))
    return frame.rename_axis(None) if str(frame.index.name).startswith("Unnamed: ") else frame


def cleaned(frame: Any, reading: Reading) -> Any:
    """What pandas read in its own way, without the totals."""
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique or frame.columns.nlevels > 1:
        return frame
    index = [] if isinstance(frame.index, pd.RangeIndex) else list(frame.index.names)
    flat = frame.reset_index(drop=not index, allow_duplicates=True)
    if not flat.columns.is_unique:
        return frame
    records = summaries.without_summaries(flat, flat, reading)
    if records is flat:
        return frame
    return records.set_index(list(flat.columns[: len(index)])).rename_axis(index) if index else records


def _is_idle(name: str, value: Any) -> bool:
    if name in _WITHOUT_EFFECT or (value is None and name != "header"):
        return True
    return name in _DEFAULTS and type(value) is type(_DEFAULTS[name]) and value == _DEFAULTS[name]


def _as_dates(values: Any, reading: Reading) -> Any:
    """Text that could be read day first or month first stays text, as its note says."""
    if values.dtype.kind == "M" or (values.dtype.kind == "O" and reading.dayfirst is None and _is_slashed(values)):
        return values
    try:
        return pd.to_datetime(values.map(tidy.as_text, na_action="ignore"), dayfirst=bool(reading.dayfirst))
    except ValueError:  # pandas also leaves such a column as it is
        return values


def _is_slashed(values: Any) -> bool:
    return bool(values.dropna().astype(str).str.match(r"\d\d?[-/.]\d\d?[-/.]\d").any())


def _used(frame: Any, wanted: Any) -> list[Any]:
    if callable(wanted):
        return [name for name in frame if wanted(name)]
    chosen = _columns(frame, wanted)
    return [name for name in frame if name in chosen]


def _columns(frame: Any, wanted: Any) -> list[Any]:
    """Each is a position or a name."""
    names = []
    for each in wanted:
        if isinstance(each, int) and each < frame.shape[1]:
            names.append(frame.columns[each])
        elif each in frame.columns:
            names.append(each)
        else:
            raise ValueError(f"The table has no column {each!r}. It has {list(frame.columns)}")
    return names
