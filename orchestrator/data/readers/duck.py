"""A DuckDB that can open no file and no connection, and the form in which it is given a table."""

from typing import Any

from .files import need

MEMORY = 2  # GB for DuckDB's work and its own copies of tables
# In this order, as the last two rule out the others. With no temporary folder, nothing spills onto the disk.
_SETTINGS = {
    "memory_limit": f"'{MEMORY}GB'",
    "temp_directory": "''",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "allowed_configs": "['TimeZone']",
    "enable_external_access": "false",
    "lock_configuration": "true",
}


def connect() -> Any:
    database = need("duckdb", "duckdb").connect()
    for name, value in _SETTINGS.items():
        database.execute(f"SET {name} = {value}")
    return database


def as_arrow(frame: Any) -> Any:
    pa = need("pyarrow", "pyarrow")
    columns = {}
    for name, values in frame.items():
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # values of several kinds
            column = pa.array(values.astype("string"), from_pandas=True)
        if values.dtype.kind == "M":
            is_date = values.dt.tz is None and (values.isna() | (values == values.dt.normalize())).all()
            column = column.cast(pa.date32() if is_date else pa.timestamp("us", column.type.tz), safe=False)
        columns[str(name)] = column.cast(pa.string()) if pa.types.is_null(column.type) else column
    return pa.table(columns)
