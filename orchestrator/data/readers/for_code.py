"""What the kernel gives to generated code: `read_table`, `read_text`, `sql` and the results of earlier steps."""

import functools
import os
import sqlite3
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from . import documents, queries, servers, stand_ins, tables
from .files import start_of
from .peek import look
from .stand_ins import READ_EVENT
from .tables import take_notes

__all__ = ["READ_EVENT", "look", "offer", "set_up", "take_notes"]

_sqlite_connect = sqlite3.connect


def set_up() -> dict[str, Any]:
    """Returns the names that code starts with."""
    tables.patch_pandas()
    for name in ("read_parquet", "read_feather", "read_orc"):
        setattr(pd, name, _noting_path(getattr(pd, name)))
    sqlite3.connect = _connect  # type: ignore[assignment]
    sys.addaudithook(stand_ins.refuse_opening)
    return {"read_table": tables.read_table, "read_text": documents.read_text, "sql": queries.sql}


def offer(
    namespace: dict[str, Any],
    sources: dict[str, Any],
    results: dict[str, Any],
    texts: dict[str, str | list[str]],
    has_servers: bool,
) -> None:
    """Give the code the tables that `sql` may name, and earlier steps' results with their column names."""
    queries.SOURCES.update(sources)
    queries.find_results_in(namespace)
    if has_servers:
        servers.ask_host = namespace["get_ipython"]().kernel.raw_input
    namespace.update(texts)
    for name, (rows, columns) in results.items():
        if not isinstance(rows, str):
            namespace[name] = pd.DataFrame(rows, columns=columns)
            continue
        frame = pd.read_parquet(rows, to_pandas_kwargs={"date_as_object": False})
        exact = [column for column in frame if pd.api.types.infer_dtype(frame[column]) == "decimal"]
        namespace[name] = frame.astype(dict.fromkeys(exact, float)).set_axis(columns, axis=1)


def _connect(database: Any, *arguments: Any, **options: Any) -> sqlite3.Connection:
    """A closed database in WAL mode cannot be opened in a read-only folder unless it is declared unchanging."""
    if isinstance(database, str | os.PathLike) and os.path.islink(database):
        real = Path(database).resolve()
        if real.is_file() and not Path(f"{real}-wal").exists() and start_of(real, 20)[18:] == b"\2\2":
            database, options = f"{real.as_uri()}?immutable=1", options | {"uri": True}
    connection: sqlite3.Connection = _sqlite_connect(database, *arguments, **options)
    return connection


def _noting_path(reader: Any) -> Any:
    """pyarrow opens files itself, out of an audit hook's sight."""

    @functools.wraps(reader)
    def read(*arguments: Any, **options: Any) -> Any:
        sys.audit(READ_EVENT, arguments[0] if arguments else options.get("path"))
        return reader(*arguments, **options)

    return read
