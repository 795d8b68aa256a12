"""How `sql` reaches a server's tables. In the sandbox it asks the host, which alone has the URL.

An exported program has no host, and fetches again what its session fetched.
"""

import json
import os
from collections.abc import Callable
from typing import Any

from .files import need
from .server_rows import table_of
from .server_settings import begin_reading

_DRIVERS = {
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}

RESULT = "server result"  # a table of a whole query's rows. No other name has a space
PLANS: dict[str, dict[str, Any]] = {}  # by the query as it was written
ask_host: Callable[[str], str] | None = None


def planned(query: str) -> tuple[str, dict[str, Any]]:
    """What DuckDB is to run in place of `query`, with the fetched tables by name."""
    if ask_host:
        return _from_host(query, json.loads(ask_host(query)))
    plan = PLANS.get(query)
    if plan is None:
        return query, {}
    return plan["text"], {fetch["table"]: _fetched(fetch) for fetch in plan["fetches"]}


def _from_host(query: str, answer: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if "error" in answer:
        raise ValueError(answer["error"])
    if "path" not in answer:
        return query, {}
    need("pyarrow", "pyarrow")
    from pyarrow import parquet

    rows = parquet.read_table(answer["path"]).rename_columns(answer["columns"])
    os.unlink(answer["path"])
    return f'FROM "{RESULT}"', {RESULT: rows}


def _fetched(fetch: dict[str, Any]) -> Any:
    sqlalchemy = need("sqlalchemy", "sqlalchemy")
    if not os.environ.get(fetch["url_env"]):
        raise ValueError(f"The variable {fetch['url_env']} is not set. Set it to the database's URL.")
    url = sqlalchemy.make_url(os.environ[fetch["url_env"]].strip())
    engine = sqlalchemy.create_engine(url.set(drivername=_DRIVERS[url.get_backend_name()]))
    try:
        with engine.connect().execution_options(no_parameters=True) as connection:
            begin_reading(connection)
            rows = connection.exec_driver_sql(fetch["text"]).fetchall()
    finally:
        engine.dispose()
    return table_of(rows, fetch["columns"], fetch["kinds"], fetch["zone"])
