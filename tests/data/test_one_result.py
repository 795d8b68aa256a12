"""One query gives one result on every engine, or a clear error."""

import asyncio

import duckdb
import psycopg
import pytest

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines import Statement
from orchestrator.data.engines.databases import Database
from orchestrator.data.readers.cells import as_json
from orchestrator.data.sql.query import Query
from support import mariadb
from support.server_queries import IN_DUCKDB, ON_THE_SERVER, REFUSED, ROWS, TABLES

DUCKDB, POSTGRES, MARIADB = range(3)


def filling(engine):
    statements = []
    for table, columns in TABLES.items():
        declared = ", ".join(f"{name} {types[engine]}" for name, types in columns.items())
        statements.append(f"CREATE TABLE {table} ({declared})")
    statements += [f"INSERT INTO {table} VALUES {rows}" for table, rows in ROWS.items()]
    return ";".join(statements)


def postgres_url(port):
    address = f"postgresql://admin:admin@127.0.0.1:{port}"
    with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE alike")
        connection.execute("ALTER DATABASE alike SET DateStyle = 'SQL, DMY'")
    with psycopg.connect(f"{address}/alike", autocommit=True) as connection:
        connection.execute("CREATE TYPE state AS ENUM ('paid', 'open', 'Late')")
        connection.execute("CREATE COLLATION loose (provider = icu, locale = 'en-u-ks-level1', deterministic = false)")
        connection.execute(filling(POSTGRES))
    return f"{address}/alike"


def mariadb_url(port):
    with mariadb.as_root(port) as connection:
        mariadb.execute(connection, "CREATE DATABASE alike CHARACTER SET utf8mb4; USE alike")
        mariadb.execute(connection, "SET sql_mode = 'NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'")
        mariadb.execute(connection, filling(MARIADB))
    return f"mariadb://root@127.0.0.1:{port}/alike"


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(filling(DUCKDB))
        yield database


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def database(request):
    make = postgres_url if request.param == "postgres" else mariadb_url
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALIKE_URL", make(request.getfixturevalue(f"{request.param}_port")))
        database = Database("shop", "ALIKE_URL")
        yield database
        database.close()


@pytest.fixture(scope="module")
def catalogue(database):
    return Catalogue(databases={"shop": asyncio.run(database.profile())})


def comparable(rows, text):
    """A boolean is no number here, and a sum's last digits depend on the order of its rows."""
    lines = []
    for row in rows:
        cells = [f"{cell + 0:.14g}" if type(cell) in (int, float) and abs(cell) < 2**53 else repr(cell) for cell in row]
        lines.append(cells)
    return lines if "ORDER BY" in text.rpartition(" FROM ")[2] else sorted(lines)


def on_server(database, catalogue, text):
    query = Query(text, catalogue)
    return asyncio.run(database.run(Statement(query.text, query, 100, 30)))


def expected(reference, catalogue, text):
    completed = Query(text, catalogue).text.replace('"shop.', '"')
    return comparable(as_json(reference.execute(completed).fetchall()), text)


@pytest.mark.parametrize("text", ON_THE_SERVER)
def test_the_server_gives_what_duckdb_does(reference, database, catalogue, text):
    found = on_server(database, catalogue, text)
    assert found.get("server_query"), found
    assert comparable(found["rows"], text) == expected(reference, catalogue, text), found["server_query"]


@pytest.mark.parametrize("places", [0, 1, 2, 3, 6])
def test_numbers_beside_a_half_round_as_in_duckdb(reference, database, catalogue, places):
    near_half = f"((a.id * 7919 + b.id * 613 - 30000) * 10 + 5) / {10 ** (places + 1)}"
    text = f"SELECT round({near_half}, {places}) FROM orders a, orders b ORDER BY a.id, b.id"
    assert on_server(database, catalogue, text)["rows"] == as_json(reference.execute(text).fetchall())
