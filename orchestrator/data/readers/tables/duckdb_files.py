"""The tables and views of a DuckDB file."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..files import Locked, Refused, need
from .reading import Parts, Reading

_BEFORE_OPENING = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
_RELATIONS = """
SELECT table_schema, table_name FROM information_schema.tables
WHERE table_catalog = current_database() ORDER BY table_schema != 'main', 1, 2
"""
_OF_RELATION = "database_name = current_database() AND schema_name = ? AND table_name = ?"
_COLUMNS = f"SELECT column_name, data_type, comment FROM duckdb_columns() WHERE {_OF_RELATION} ORDER BY column_index"
_FOREIGN_KEYS = f"""
SELECT unnest(constraint_column_names), referenced_table, unnest(referenced_column_names)
FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY' AND {_OF_RELATION}
"""
_COMMENT = f"""
SELECT comment FROM (
    SELECT database_name, schema_name, table_name, comment FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name, comment FROM duckdb_views()
) WHERE {_OF_RELATION}
"""


@contextlib.contextmanager
def connected(file: Path) -> Iterator[Any]:
    """Read-only. A view in it can reach no other file, whose secret columns it might rename."""
    duckdb = need("duckdb", "duckdb")
    with duckdb.connect(config=_BEFORE_OPENING) as database:
        path = str(file.resolve()).replace("'", "''")
        try:
            database.execute(f"ATTACH '{path}' (READ_ONLY)")
        except duckdb.Error as error:
            raise _refusal(str(error), duckdb.__version__) from None
        (name,) = database.execute("SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL").fetchone()
        database.execute(f"USE {_quoted(name)}")
        database.execute("SET python_enable_replacements = false; SET enable_external_access = false")
        yield database


def in_duckdb(source: Any) -> Parts:
    database = source.stack.enter_context(connected(source.file))
    return {part: functools.partial(_read, database, place) for part, place in _places(database).items()}


def add_declarations(file: Path, tables: list[dict[str, Any]]) -> None:
    """Give the described tables their types, keys and comments."""
    with connected(file) as database:
        places = _places(database)
        for table in tables:
            _declare(database, places[table["part"]], table)


def _declare(database: Any, place: tuple[str, str], table: dict[str, Any]) -> None:
    table["comment"] = database.execute(_COMMENT, place).fetchone()[0] or ""
    columns = {column["name"]: column for column in table["columns"]}
    for name, kind, comment in database.execute(_COLUMNS, place).fetchall():
        if name in columns:
            columns[name].update(declared=kind, comment=comment or "")
    for name, target, key in database.execute(_FOREIGN_KEYS, place).fetchall():
        if name in columns:
            columns[name]["references"] = [_part(place[0], target), key]  # a key cannot leave its schema


def _places(database: Any) -> dict[str, tuple[str, str]]:
    return {_part(schema, name): (schema, name) for schema, name in database.execute(_RELATIONS).fetchall()}


def _part(schema: str, name: str) -> str:
    return name if schema == "main" else f"{schema}.{name}"


def _read(database: Any, place: tuple[str, str], reading: Reading) -> Any:
    duckdb = need("duckdb", "duckdb")
    try:
        rows = database.sql(f"FROM {'.'.join(map(_quoted, place))}")
        rows = rows.select(", ".join(map(_for_pandas, rows.columns, rows.types)))
        return (rows if reading.nrows is None else rows.limit(reading.nrows)).df()
    except duckdb.PermissionException:
        raise Refused("the view reads another file, which is not allowed. Query that file itself") from None
    except (duckdb.CatalogException, duckdb.BinderException) as error:
        raise Refused(f"the view does not run ({_first_line(str(error))})") from None


def _for_pandas(column: str, kind: Any) -> str:
    name = _quoted(column)
    return f"{name}::VARCHAR AS {name}" if kind.id in ("enum", "uuid") else name


def _refusal(error: str, version: str) -> Refused:
    if "lock on file" in error or "used by another process" in error:
        return Locked("another program has it open for writing. Close it there, or open it read-only")
    if "version number" in error or "newer version" in error:
        return Refused(f"DuckDB {version} cannot read its format. If it is newer, run: pip install --upgrade duckdb")
    if "encrypt" in error.lower():
        return Refused("it is encrypted. Save a copy without a key")
    return Refused(f"it is damaged ({_first_line(error)})")


def _first_line(error: str) -> str:
    return error.partition("\n")[0][:150]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
