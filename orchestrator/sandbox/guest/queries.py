"""`sql`: DuckDB over the tables that `read_table` gives. DuckDB itself can open no file and no connection."""

import contextlib
import functools
import os
import re
import threading
from pathlib import Path
from typing import Any

from . import cells, stored
from .files import need

MOST_ROWS = 1_000_000  # of a result

SOURCES: dict[str, tuple[str, str]] = {}  # each table's file, and its sheet or table there

_loaded: dict[str, tuple[str, bool]] = {}  # by name: the version, and whether DuckDB has its own copy
_LOCKED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}


def sql(query: str) -> Any:
    """The result of a DuckDB query over the workspace's tables, as a DataFrame."""
    _load_named(query, None, {})
    return _database().execute(_one_select(query)).df()


def run(
    query: str,
    sources: dict[str, Any],
    cache: str,
    rows: int,
    timeout: float,
    target: str | None,
    options: dict[str, Any],
) -> Any:
    """For the host: the first `rows` as JSON, or an error. All of them are written to `target`.

    `options` has those of `read_table`, by the name of each table that is to be read in another way.
    """
    import duckdb
    import pyarrow as pa
    from pyarrow import parquet

    SOURCES.clear()
    SOURCES.update(sources)
    alarm = threading.Timer(timeout, _database().interrupt)
    try:
        _load_named(query, Path(cache), options)
        alarm.start()
        reader = _database().execute(_one_select(query)).to_arrow_reader(100_000)
        batches, total = [], 0
        for batch in reader:
            if (total := total + len(batch)) <= MOST_ROWS:
                batches.append(batch)
        table = pa.Table.from_batches(batches, reader.schema)
        if target and total <= MOST_ROWS:
            parquet.write_table(_storable(table), target)
        first = [column.to_pylist() for column in _storable(table.slice(0, rows)).columns]
        return cells.result_of(table.column_names, list(zip(*first, strict=True)), total)
    except (duckdb.Error, pa.ArrowException, ValueError, OSError, MemoryError, OverflowError) as error:
        return {"error": str(error) or type(error).__name__, "is_late": alarm.finished.is_set()}
    finally:
        alarm.cancel()


@functools.cache
def _database() -> Any:
    return need("duckdb", "duckdb").connect(config=_LOCKED)


def _one_select(query: str) -> str:
    if [statement.type.name for statement in _database().extract_statements(query)] != ["SELECT"]:
        raise ValueError("Only one SELECT statement can be run.")
    return query


def _load_named(query: str, cache: Path | None, options: dict[str, Any]) -> None:
    for name in SOURCES.keys() & re.findall(r"\w+(?:\.\w+)*", query.lower()):
        path, part = SOURCES[name]
        version = f"{stored.version_of(path, part)} {options.get(name)}"
        if name in _loaded and _loaded[name][0] == version:
            continue
        if name in _loaded:
            _database().execute(f'DROP {"TABLE" if _loaded.pop(name)[1] else "VIEW"} "{name}"')
        if cache and name not in options and os.path.getsize(path) > stored.LARGE_FILE:
            _database().register(name, stored.kept(cache, path, part))
            _loaded[name] = version, False
        else:
            _database().register("_incoming", stored.read(path, part, **options.get(name, {})))
            _database().execute(f'CREATE TABLE "{name}" AS FROM _incoming; DROP VIEW _incoming')
            _loaded[name] = version, True


def _storable(table: Any) -> Any:
    """Parquet has no intervals, and pandas would take DuckDB's sums of whole numbers for objects."""
    import pyarrow as pa

    columns = []
    for column in table.columns:
        if pa.types.is_interval(column.type):
            spans = (
                each and (each.months * 30 + each.days) * 86_400_000_000 + each.nanoseconds // 1000
                for each in column.to_pylist()
            )
            column = pa.array(spans, pa.duration("us"))
        elif pa.types.is_decimal(column.type) and not column.type.scale:
            with contextlib.suppress(pa.ArrowInvalid):
                column = column.cast(pa.int64())
        columns.append(column)
    return pa.table(columns, [str(number) for number in range(len(columns))])
