"""`sql`: DuckDB over the tables that `read_table` gives. DuckDB itself can open no file and no connection."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Iterator
from concurrent import futures
from pathlib import Path
from typing import Any

from . import cells, duck, servers, stored, zones
from .files import need
from .parts.union import union_of
from .tables import add_notes, take_notes

MOST_COUNTED = 10_000_000  # rows of any result
LARGEST_RESULT = 1  # GB
_BATCH = 20_000  # rows
_PAUSE = 0.1  # seconds

# Each table's file, and its sheet or table there. After those a combined table has each part's name, file and sheet.
SOURCES: dict[str, tuple[Any, ...]] = {}

_RESULT = re.compile(r"\b(?:(?:turn\d+_)?result\d+(?:_\d+)?|step\d+_result)\b")
_variables: dict[str, Any] = {}  # the program's, among which are the results of steps

_loaded: dict[str, tuple[str, bool]] = {}  # by name: the version, and whether DuckDB has its own copy
_notes: dict[str, list[str]] = {}  # by table, to repeat to each step that queries it
_zones: dict[str, dict[str, str]] = {}  # by table and column
_held: dict[str, dict[str, str]] = {}  # the same, for the tables that were fetched from servers
_ADVICE = "Check that each join has a key, and filter or add up the rows in the query."


class QueryTooLarge(Exception):
    pass


def find_results_in(namespace: dict[str, Any]) -> None:
    """Have `sql` know a step's result by the name of its variable there."""
    global _variables
    _variables = namespace


def sql(query: str) -> Any:
    """The result of a DuckDB query over the workspace's tables and earlier steps' results, as a DataFrame."""
    # Or DuckDB's allocator keeps the addresses that it has freed, and they count against the program's own memory.
    os.environ.setdefault("DUCKDB_JE_MALLOC_CONF", "retain:false")
    query, fetched = servers.planned(query)
    with _within_memory(), _holding(fetched | _results_named_in(query)):
        _load_named(query, None, {})
        table = _fetch_until_interrupted(query)
        return _database().from_arrow(table).df()


def run(
    query: str,
    sources: dict[str, Any],
    cache: Path,
    rows: int,
    timeout: float,
    target: str | None,
    options: dict[str, Any],
    fetched: dict[str, str] | None = None,
) -> Any:
    """For the host: the first `rows` as JSON, or an error. All of them are written to `target`.

    `options` has those of `read_table`, by the name of each table that is to be read in another way.
    `fetched` has an Arrow file by the name of each table on a server.
    """
    import duckdb
    import pyarrow as pa
    from pyarrow import feather, parquet

    SOURCES.clear()
    SOURCES.update(sources)
    alarm = threading.Timer(timeout, _database().interrupt)
    try:
        held = {name: feather.read_table(path, memory_map=True) for name, path in (fetched or {}).items()}
        with _within_memory(), _holding(held):
            _load_named(query, cache, options)
            alarm.start()
            table, total = _fetch(query, MOST_COUNTED if target else rows)
        if target:
            parquet.write_table(_storable(table), target)
        first = [column.to_pylist() for column in _storable(table.slice(0, rows)).columns]
        return cells.result_of(table.column_names, list(zip(*first, strict=True)), total)
    except QueryTooLarge as error:
        return {"error": str(error), "is_too_large": True}
    except (duckdb.Error, pa.ArrowException, ValueError, OSError, MemoryError, OverflowError) as error:
        return {"error": str(error) or type(error).__name__, "is_late": alarm.finished.is_set()}
    finally:
        alarm.cancel()


def _results_named_in(query: str) -> dict[str, Any]:
    """A list has the column `item`, and a text the column `text`."""
    import pandas as pd

    tables = {}
    for name in set(_RESULT.findall(query.lower())) - SOURCES.keys():
        value = _variables.get(name)
        if isinstance(value, str):
            value = pd.DataFrame({"text": [value]})
        elif isinstance(value, list):
            value = pd.DataFrame({"item": value})
        if isinstance(value, pd.DataFrame):
            tables[name] = duck.as_arrow(value)
    return tables


def _fetch_until_interrupted(query: str) -> Any:
    """Arrow's reader is deaf to signals, so it runs in a thread while this one waits for Ctrl-C or a timeout."""
    database = _database()
    with futures.ThreadPoolExecutor(1) as pool:
        fetching = pool.submit(_fetch, query, MOST_COUNTED)
        try:
            while not fetching.done():
                futures.wait([fetching], _PAUSE)
        finally:
            while not fetching.done():
                database.interrupt()
                futures.wait([fetching], _PAUSE)
        return fetching.result()[0]


def _fetch(query: str, wanted: int) -> tuple[Any, int]:
    """At least the first `wanted` rows, and how many there are in all."""
    pa = need("pyarrow", "pyarrow")
    batches = []
    total = size = 0
    # Unlike `execute`, `sql` streams. DuckDB's own limit does not cover a result that it builds whole.
    with _database().sql(_one_select(query)).to_arrow_reader(_BATCH) as reader:
        try:
            for batch in reader:
                if total < wanted:
                    batches.append(batch)
                    size += batch.nbytes
                total += len(batch)
                if total > MOST_COUNTED:
                    raise QueryTooLarge(f"The query gives more than {MOST_COUNTED:,} rows, the limit. {_ADVICE}")
                if size > LARGEST_RESULT * 10**9:
                    raise QueryTooLarge(f"The query's result is over {LARGEST_RESULT} GB, the limit. {_ADVICE}")
            return pa.Table.from_batches(batches, reader.schema), total
        finally:
            batches.clear()  # or an error's traceback keeps them alive


@contextlib.contextmanager
def _within_memory() -> Iterator[None]:
    duckdb = need("duckdb", "duckdb")
    try:
        yield
    except (QueryTooLarge, KeyboardInterrupt):
        _free_memory()
        raise
    except (duckdb.Error, OSError, MemoryError) as error:
        # Arrow hands DuckDB's errors on as text.
        if not (isinstance(error, MemoryError) or str(error).startswith("Out of Memory Error")):
            raise
        _free_memory()
        raise QueryTooLarge(
            f"The query needs more memory than the {duck.MEMORY} GB that it may use. {_ADVICE}"
        ) from None


def _free_memory() -> None:
    """DuckDB keeps what it has used until it is closed. The next query loads its tables again."""
    _database().close()
    _database.cache_clear()
    _loaded.clear()


@functools.cache
def _database() -> Any:
    return duck.connect()


def _one_select(query: str) -> str:
    if [statement.type.name for statement in _database().extract_statements(query)] != ["SELECT"]:
        raise ValueError("Only one SELECT statement can be run.")
    return query


@contextlib.contextmanager
def _holding(fetched: dict[str, Any]) -> Iterator[None]:
    """These rows last for one query, as the next may come from a conversation that has no right to them."""
    try:
        for name, table in fetched.items():
            _holds(name, "")  # a file that has since gone may have had the name
            _held[name] = zones.of_columns(table.schema)
            _copy_in(name, table)
        yield
    finally:
        while _held:
            _database().execute(f'DROP TABLE IF EXISTS "{_held.popitem()[0]}"; DROP VIEW IF EXISTS _incoming')


def _copy_in(name: str, table: Any) -> None:
    _database().register("_incoming", table)
    _database().execute(f'CREATE TABLE "{name}" AS FROM _incoming; DROP VIEW _incoming')


def _load_named(query: str, cache: Path | None, options: dict[str, Any]) -> None:
    names = [name for name in dict.fromkeys(re.findall(r"\w+(?:\.\w+)*", query.lower())) if name in SOURCES]
    earlier_notes = take_notes()
    for name in names:
        path, part, *parts = SOURCES[name]
        if parts:
            _load_combined(name, parts, cache, options.get(name, {}))
        else:
            _load(name, path, part, cache, options.get(name))
    add_notes([*earlier_notes, *(note for name in names for note in _notes[name])])
    _set_zone(query, names)


def _load(name: str, path: str, part: str, cache: Path | None, options: dict[str, Any] | None) -> None:
    version = f"{stored.version_of(path, part)} {options}"
    if _holds(name, version):
        return
    if cache and options is None and os.path.getsize(path) > stored.LARGE_FILE:
        table = stored.kept(cache, path, part)
        _database().register(name, table)
        _loaded[name] = version, False
    else:
        table = stored.read(path, part, **(options or {}))
        _copy_in(name, table)
        _loaded[name] = version, True
    _zones[name] = zones.of_columns(table.schema)
    _notes[name] = take_notes()


def _load_combined(name: str, parts: list[Any], cache: Path | None, options: dict[str, Any]) -> None:
    """`options` are by file. A change to one part leaves the others as they are."""
    files = {}
    for number, (file, path, part) in enumerate(parts):
        _load(f"{name} {number}", path, part, cache, options.get(file))
        files[f"{name} {number}"] = file
    version = repr([(file, _loaded[table]) for table, file in files.items()])
    if _holds(name, version):
        return
    _database().execute(f'CREATE VIEW "{name}" AS {union_of(_database(), files)}')
    _loaded[name] = version, False
    _zones[name], _notes[name] = {}, []
    for table in files:
        _zones[name] = _zones[table] | _zones[name]
        _notes[name] += _notes[table]


def _holds(name: str, version: str) -> bool:
    """Whether DuckDB has this version of the table. Any other is dropped."""
    if name not in _loaded:
        return False
    if _loaded[name][0] == version:
        return True
    _, is_copy = _loaded.pop(name)
    _database().execute(f'DROP {"TABLE" if is_copy else "VIEW"} "{name}"')
    return False


def _set_zone(query: str, tables: list[str]) -> None:
    """So that a time's day is the one written, whatever the machine's zone."""
    columns: dict[str, str] = {}
    for own in (*_held.values(), *(_zones[table] for table in tables)):  # a server has filtered in its own zone
        for column, zone in own.items():
            columns.setdefault(column, zone)
    chosen = zones.for_query(query, columns)
    if chosen:
        _database().execute("SET TimeZone = ?", [chosen])
    else:
        _database().execute("RESET TimeZone")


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
