"""Tables whose columns come named: SQLite, JSON and Parquet."""

import functools
import io
import json
import sqlite3
from pathlib import Path
from typing import Any

import pandas as pd

from ..files import Refused, need, text_of
from ..withholding import Screen
from . import tidy
from .reading import Parts, Reading

_read_parquet = pd.read_parquet  # before the kernel wraps it


def connect(file: Path) -> sqlite3.Connection:
    real = file.resolve()
    # A database in WAL mode cannot be opened in a read-only folder unless it is declared unchanging.
    mode = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def in_database(database: sqlite3.Connection) -> Parts:
    def read(name: str, reading: Reading) -> Any:
        quoted = name.replace('"', '""')
        limit = -1 if reading.nrows is None else reading.nrows
        cursor = database.execute(f'select * from "{quoted}" limit ?', [limit])
        names = [column[0] for column in cursor.description]
        return tidy.typed_table(pd.DataFrame(cursor.fetchall(), columns=names, dtype=object), reading)

    query = "select name from sqlite_master where type in ('table', 'view') and substr(name, 1, 7) != 'sqlite_'"
    return {name: functools.partial(read, name) for (name,) in database.execute(query)}


def from_parquet(file: Path, reading: Reading) -> Any:
    need("pyarrow", "pyarrow")
    return _read_parquet(file).iloc[: reading.nrows]


def in_json(file: Path, encoding: str | None, screen: Screen) -> Parts:
    text = file.read_text(encoding) if encoding else text_of(file.read_bytes())
    text = text.removeprefix("\ufeff").strip()
    decoder = json.JSONDecoder(object_hook=screen.record)
    try:
        value, end = decoder.raw_decode(text)
        if end < len(text) or file.suffix.lower() != ".json":
            lines = [line for line in text.split("\n") if line.strip()]
            value = decoder.decode("[" + "\n,".join(lines) + "]")
    except json.JSONDecodeError as error:
        screen.check_text(text, may_be_prose=False)
        raise Refused(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    return {name: functools.partial(_from_json, rows) for name, rows in _tables_in(value, "").items()}


def _tables_in(value: Any, path: str) -> dict[str, Any]:
    """Lists of records at any depth, or else one of the shapes that pandas writes."""
    if isinstance(value, list):
        if value and (not path or isinstance(value[0], dict)):
            return {path: value}
        return {}
    if not isinstance(value, dict) or not value:
        return {}
    if {"columns", "data"} <= value.keys() and isinstance(value["data"], list):
        return {path: [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]}
    if {"schema", "data"} == value.keys():
        return {path: value["data"]}
    inner: dict[str, Any] = {}
    for key, part in value.items():
        inner |= _tables_in(part, f"{path}.{key}" if path else key)
    is_by_column = not path and all(isinstance(part, list | dict) for part in value.values())
    if is_by_column and not inner:
        return {"": value}
    return inner


def _from_json(rows: Any, reading: Reading) -> Any:
    cells = pd.DataFrame(rows, dtype=object).iloc[: reading.nrows]
    if all(str(label).isdecimal() for label in cells.index[:100]):
        cells = cells.reset_index(drop=True)
    frame = tidy.typed_table(cells, reading)
    # pandas writes dates as numbers since 1970, and knows its own by their columns' names.
    large = [name for name in frame.select_dtypes("number") if frame[name].between(1e8, 1e19).any()]
    if not large:
        return frame
    again = pd.read_json(io.StringIO(frame[large].to_json(orient="records")))
    for name in again.select_dtypes("datetime"):
        frame[name] = again[name].to_numpy()
    return frame
