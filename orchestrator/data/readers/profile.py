"""Describe a file for the catalogue, from all of its contents."""

import contextlib
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import documents, shaping, stored
from .files import Locked, Refused, encoding_of, start_of, text_of
from .kinds import DATABASE_KINDS, TABLE_SUFFIXES
from .summary import Summary
from .tables import batches, delimited, duckdb_files, records, sources
from .tables.reading import Reading
from .withholding import RULES, Screen, Withheld, plain_start

FEW_VALUES = 20
LONGEST_VALUE = 80  # characters
SKETCH = 256  # a column's smallest values, by which joins are found
SHOWN_ROWS = 3
MOST_DOUBTED_ROWS = 1000  # with more, a doubt is about all of them
START = 400  # characters of a document


def describe(file: Path, cache: Path | None = None) -> dict[str, Any]:
    """A very large table is copied into `cache` as it is read, for queries."""
    found: dict[str, Any] = {"kind": "other", "tables": [], "text": "", "unread": []}
    screen = Screen.of(file)
    found["withheld"] = screen.columns
    suffix = file.suffix.lower()
    is_document = suffix in documents.READERS or suffix in documents.UNSUPPORTED
    try:
        kind = sources.kind_of(file)
        may_be_prose = kind == "delimited" and suffix not in TABLE_SUFFIXES and (suffix == ".txt" or not is_document)
        is_large_table = not may_be_prose and not is_document and batches.suits(file)
        if RULES.private_of(file):  # its text would show them
            may_be_prose = is_document = False
        if cache and is_large_table and (table := _in_batches(file, cache)):
            found |= {"kind": "table", "tables": [table], "withheld": table["withheld"]}
        elif may_be_prose and delimited.is_regular(file):
            _add_tables(file, kind, found, screen)
        elif is_document:
            _add_document(file, kind, found, screen)
        elif not may_be_prose:
            _add_tables(file, kind, found, screen)
        elif encoding_of(start := start_of(file, START * 4)):
            screen.check_text(plain_start(start_of(file)), may_be_prose=True)
            found |= {"kind": "text", "text": text_of(start)[:START]}
    except Locked as why:
        found |= {"tables": [], "unread": [str(why)], "is_locked": True}
    except Refused as why:
        _add_refusal(found, "", why)
    except (OSError, MemoryError) as error:
        found["unread"].append(getattr(error, "strerror", None) or "it is too large for the memory allowed")
    return found


def _add_refusal(found: dict[str, Any], part: str, why: Refused) -> None:
    found["unread"].append(f"in {part!r}, {why}" if part else str(why))
    if isinstance(why, shaping.Misfit):
        found["misfit"] = {"place": why.place, "problem": why.problem}


def _add_document(file: Path, kind: str, found: dict[str, Any], screen: Screen) -> None:
    try:
        text = "\n\n".join(text for _, text in documents.pages_of(file))
        found |= {"kind": "text", "text": text[:START]}
    except Withheld as refusal:
        screen.columns[:] = refusal.columns
        if kind != "html":
            raise
    if kind == "html":
        _add_tables(file, kind, found, screen)


def _add_tables(file: Path, kind: str, found: dict[str, Any], screen: Screen) -> None:
    with sources.opened(file, screen=screen) as parts:
        if not (parts or found["text"]):
            raise Refused("it holds no table")
        for part, read in parts.items():
            try:
                frame = read(reading := Reading())
            except Refused as why:
                _add_refusal(found, part, why)
                continue
            if len(frame) or kind != "excel" or RULES.tables_of(file, part):
                table = describe_table(frame, reading.units, reading.private)
                found["tables"].append(table | {"part": part} | _account_of(reading))
    if not found["text"]:
        found["kind"] = kind if kind in (*DATABASE_KINDS, "excel") else "table"
    if kind == "sqlite":
        with contextlib.closing(records.connect(file)) as database:
            for table in found["tables"]:
                _add_declarations(database, table)
    if kind == "duckdb":
        duckdb_files.add_declarations(file, found["tables"])


def _in_batches(file: Path, cache: Path) -> dict[str, Any] | None:
    summary, reading = Summary(SKETCH), Reading()
    frames = stored.in_batches(file, reading)
    try:
        stored.keep(stored.place_of(cache, str(file), ""), map(summary.add, frames))
    except (batches.Irregular, OSError):
        return None
    first = summary.first_rows()
    columns = [
        _column(name, summary.values(name)) | {"missing": summary.missing[name], "distinct": summary.distinct(name)}
        for name in first
    ]
    return {
        "rows": summary.rows,
        "columns": _without_values(_with_units(columns, reading.units), reading.private),
        "first_rows": _first_rows(first.drop(columns=reading.private)),
        "part": "",
        **_account_of(reading),
    }


def _account_of(reading: Reading) -> dict[str, Any]:
    doubts = []
    for doubt in reading.doubts:
        rows = [int(row) for row in doubt.rows] if len(doubt.rows) <= MOST_DOUBTED_ROWS else []
        doubts.append(asdict(replace(doubt, rows=rows)))
    return {"notes": reading.notes, "doubts": doubts, "withheld": reading.withheld}


def _with_units(columns: list[dict[str, Any]], units: Mapping[str, str]) -> list[dict[str, Any]]:
    for column in columns:
        if column["name"] in units and column["type"] in ("int", "float"):
            column["unit"] = units[column["name"]]
    return columns


def _without_values(columns: list[dict[str, Any]], private: Sequence[str]) -> list[dict[str, Any]]:
    for column in columns:
        if column["name"] in map(str, private):
            column["is_private"] = True
            for key in ("example", "range", "values", "sketch"):
                column.pop(key, None)
    return columns


def describe_table(frame: Any, units: Mapping[str, str] | None = None, private: Sequence[str] = ()) -> dict[str, Any]:
    columns = _with_units([_column(name, values) for name, values in frame.items()], units or {})
    first_rows = _first_rows(frame.head(SHOWN_ROWS).drop(columns=list(private)))
    return {"rows": len(frame), "columns": _without_values(columns, private), "first_rows": first_rows}


def _first_rows(frame: Any) -> str:
    first = frame.head(SHOWN_ROWS).map(lambda cell: str(cell)[:40])
    return str(first.to_csv(index=False, lineterminator="\n").strip())


def _column(name: Any, values: Any) -> dict[str, Any]:
    kind = {"i": "int", "u": "int", "f": "float", "b": "bool", "M": "datetime"}.get(values.dtype.kind, "text")
    present = values.dropna() if values.hasnans else values
    if values.dtype == object:
        kind = "bool" if pd.api.types.infer_dtype(present) == "boolean" else kind
        present = present if kind == "bool" else present.astype(str)
    distinct = pd.Series(present.unique())
    column = {"name": str(name), "type": kind, "missing": len(values) - len(present), "distinct": len(distinct)}
    if distinct.empty:
        return column
    column["example"] = str(distinct[0])[:LONGEST_VALUE]
    if kind in ("int", "float", "datetime"):
        column["range"] = [_plain(distinct.min()), _plain(distinct.max())]
    if len(distinct) <= FEW_VALUES and all(len(str(value)) <= LONGEST_VALUE for value in distinct):
        column["values"] = [_plain(value) for value in distinct.sort_values()]
    if kind == "text":
        column["sketch"] = [value[:LONGEST_VALUE] for value in distinct.astype(str).sort_values().head(SKETCH)]
    elif kind == "int" or (kind == "float" and distinct[0] % 1 == 0 and not (distinct % 1).ne(0).any()):
        column["sketch"] = [int(value) for value in np.sort(distinct.to_numpy())[:SKETCH]]
    return column


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)) else str(value)


def _add_declarations(database: sqlite3.Connection, table: dict[str, Any]) -> None:
    declared = dict(database.execute("select name, type from pragma_table_info(?)", [table["part"]]))
    query = """select "from", "table", coalesce("to", (select name from pragma_table_info("table") where pk = seq + 1))
        from pragma_foreign_key_list(?)"""
    references = {own.casefold(): target for own, *target in database.execute(query, [table["part"]]) if all(target)}
    for column in table["columns"]:
        column["declared"] = declared.get(column["name"], "")
        if target := references.get(column["name"].casefold()):
            column["references"] = target
