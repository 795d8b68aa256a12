"""What the code's author is shown of files and variables. Only the start of each file is read."""

import contextlib
import sqlite3
import types
from pathlib import Path
from typing import Any

import pandas as pd

from . import layout, tables, variables

SAMPLED_ROWS = 2000
SHOWN_ROWS = 3
MOST_COLUMNS = 150
MOST_TABLES = 20
MOST_VARIABLES = 30
FEW_VALUES = 6


def look(namespace: dict[str, Any], files: list[str]) -> dict[str, Any]:
    described = [_file(name) for name in files]
    tables.take_notes()
    own = [(name, value) for name, value in variables.own(namespace).items()]
    values = [(name, value) for name, value in own if not isinstance(value, types.ModuleType)]
    return {
        "files": described,
        "names": [name for name, _ in own],
        "variables": [_variable(name, value) for name, value in values[-MOST_VARIABLES:]],
    }


def _file(name: str) -> dict[str, Any]:
    found: dict[str, Any] = {"name": name, "kind": "other", "tables": [], "text": "", "notes": []}
    try:
        kind = tables.kind_of(Path(name))
        if kind == "sqlite":
            with contextlib.closing(tables.connect(Path(name))) as database:
                parts = [_sql_table(database, table) for table in tables.parts_of(Path(name))[:MOST_TABLES]]
            return found | {"kind": kind, "tables": parts}
        if kind == "excel":
            sheets = tables.parts_of(Path(name))[:MOST_TABLES]
            parts = [_frame(sheet, tables.read_table(name, sheet, nrows=SAMPLED_ROWS)) for sheet in sheets]
            return found | {"kind": kind, "tables": parts, "notes": tables.take_notes()}
        if kind == "delimited":
            frame = tables.read_table(name, nrows=SAMPLED_ROWS)
            return found | {"kind": "table", "tables": [_frame("", frame)], "notes": tables.take_notes()}
        if kind == "text":
            return found | {"kind": kind, "text": layout.start_of(Path(name))[0][:400]}
    except Exception as error:
        return found | {"notes": [f"{name} could not be read as a table: {error}"[:300]]}
    return found


def _sql_table(database: sqlite3.Connection, name: str) -> dict[str, Any]:
    frame = pd.read_sql(f"select * from {tables.quoted(name)} limit {SAMPLED_ROWS}", database)
    declared = {row[1]: row[2] for row in database.execute(f"pragma table_info({tables.quoted(name)})")}
    described = _frame(name, frame)
    for column in described["columns"]:
        column["declared"] = declared.get(column["name"], "")
    return described


def _frame(name: str, frame: Any) -> dict[str, Any]:
    shown = frame.iloc[:, :MOST_COLUMNS]
    return {
        "name": name,
        "columns": [_column(label, values) for label, values in shown.head(SAMPLED_ROWS).items()],
        "more_columns": frame.shape[1] - shown.shape[1],
        "rows": shown.head(SHOWN_ROWS)
        .map(lambda cell: str(cell)[:40])
        .to_csv(index=False, lineterminator="\n")
        .strip(),
    }


def _column(label: Any, values: Any) -> dict[str, Any]:
    kind = {"i": "int", "u": "int", "f": "float", "b": "bool", "M": "datetime"}.get(values.dtype.kind, "text")
    distinct = [str(value)[:30] for value in values.dropna().astype(str).unique()[: FEW_VALUES + 1]]
    return {
        "name": str(label),
        "type": kind,
        "declared": "",
        "has_gaps": bool(values.isna().any()),
        "is_unique": bool(values.astype(str).is_unique),
        "values": distinct if len(distinct) <= FEW_VALUES else [],
        "example": distinct[0] if distinct else "",
    }


def _variable(name: str, value: Any) -> dict[str, Any]:
    simple = isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 10**30)
    return {
        "name": name,
        "type": type(value).__name__,
        "value": repr(value) if simple or (isinstance(value, str) and len(value) < 60) else "",
        "table": _frame("", value) if isinstance(value, pd.DataFrame) else None,
    }
