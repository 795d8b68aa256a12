"""The settings under which a translated query has DuckDB's meaning on a server, whatever that server's own are."""

from typing import Any

_POSTGRES = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3"
# Several modes change what SQL means, so none is kept. Text is sorted by its first `max_sort_length` bytes.
_MYSQL = """SET SESSION sql_mode = 'ERROR_FOR_DIVISION_BY_ZERO', lc_time_names = 'en_US', sql_auto_is_null = 0,
    sql_select_limit = DEFAULT, max_sort_length = 65535, sort_buffer_size = 4194304"""
# Its cache would give a subquery's result for 'ann' to 'Ann' too, and a warning that matters may come after 64 others.
_MARIADB = f"{_MYSQL}, optimizer_switch = 'subquery_cache=off', max_error_count = 1024"


def begin_reading(connection: Any) -> None:
    """Start a read-only transaction on a SQLAlchemy connection."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.exec_driver_sql(_POSTGRES)
    else:
        connection.exec_driver_sql(_MARIADB if connection.dialect.is_mariadb else _MYSQL)
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
