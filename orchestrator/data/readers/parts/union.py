"""The query that puts the parts of a table together, once DuckDB has each under its own name."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .names import column_key, file_column

_NUMBERS = ("INT", "DOUBLE", "FLOAT", "DECIMAL")

Typed = dict[str, tuple[str, str]]  # by `column_key`: its name, and its type unless it holds only gaps


def union_of(database: Any, files: Mapping[str, str]) -> str:
    """`files` has each part's file, by the name of its table."""
    parts = {table: _columns_of(database, table) for table in files}
    headings: dict[str, str] = {}
    kinds = defaultdict(set)
    for columns in parts.values():
        for key, (name, kind) in columns.items():
            headings.setdefault(key, name)
            if kind:
                kinds[key].add(_kind_of(kind))

    added = quoted(file_column(headings.values()))
    selects = []
    for table, columns in parts.items():
        cells = []
        for key, heading in headings.items():
            cells.append(f"{_cell(columns.get(key), kinds[key])} AS {quoted(heading)}")
        file = files[table].replace("'", "''")
        selects.append(f"SELECT {', '.join(cells)}, '{file}' AS {added} FROM {quoted(table)}")
    return _all_of(selects)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _all_of(selects: list[str]) -> str:
    """In halves, since DuckDB limits how deep a query may nest."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_all_of(selects[:half])}) UNION ALL ({_all_of(selects[half:])})"


def _columns_of(database: Any, table: str) -> Typed:
    rows = database.sql(f"FROM {quoted(table)}")
    [counts] = database.sql(f"SELECT count(COLUMNS(*)) FROM {quoted(table)}").fetchall()
    columns = {}
    for name, kind, count in zip(rows.columns, rows.types, counts, strict=True):
        columns[column_key(name)] = name, str(kind) if count else ""
    return columns


def _kind_of(declared: str) -> str:
    """DuckDB itself finds the widest type of one kind."""
    if any(word in declared for word in _NUMBERS):
        return "number"
    return "time" if declared.startswith(("DATE", "TIMESTAMP")) else declared


def _cell(column: tuple[str, str] | None, kinds: set[str]) -> str:
    name, declared = column or ("", "")
    if not declared:
        return _gap(kinds)
    if len(kinds) == 1:
        return quoted(name)
    if declared == "DOUBLE":
        return rf"regexp_replace({quoted(name)}::VARCHAR, '\.0$', '')"
    return f"{quoted(name)}::VARCHAR"


def _gap(kinds: set[str]) -> str:
    """Of a type that leaves the other parts' as it is."""
    if len(kinds) > 1:
        return "NULL::VARCHAR"
    kind = next(iter(kinds), "DOUBLE")
    return "NULL::" + {"number": "TINYINT", "time": "DATE"}.get(kind, kind)
