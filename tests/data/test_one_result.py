"""One query gives one result on every engine, or a clear error."""

import asyncio

import duckdb
import psycopg
import pytest

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines import Statement
from orchestrator.data.engines.combined import CombinedEngine
from orchestrator.data.engines.databases import Database
from orchestrator.data.engines.files import FileEngine
from orchestrator.data.pool import Pool
from orchestrator.data.readers.cells import as_json
from orchestrator.data.sql.query import Query
from orchestrator.data.workspace import listing_of
from orchestrator.sandbox.folders import Folders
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


@pytest.fixture(scope="module")
def loop():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def files(loop, tmp_path_factory):
    """The sandboxed DuckDB, over an empty folder."""
    workspace, sessions = tmp_path_factory.mktemp("workspace"), tmp_path_factory.mktemp("sessions")

    async def hold():
        return Pool.hold(workspace)

    pool = loop.run(hold())
    yield FileEngine(loop.run(listing_of(Folders(workspace, sessions / "one", sessions))), ())
    loop.run(pool.let_go())


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def ask(request, loop, files):
    """The result, and whether the server worked it out."""
    make = postgres_url if request.param == "postgres" else mariadb_url
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALIKE_URL", make(request.getfixturevalue(f"{request.param}_port")))
        database = Database("shop", "ALIKE_URL")
        catalogue = Catalogue(databases={"shop": loop.run(database.profile())})

        def ask(text):
            query = Query(text, catalogue)
            found = loop.run(CombinedEngine({"shop": database}, files).run(Statement(query.text, query, 100, 60)))
            return found, "server_query" in found

        yield ask
        database.close()


def comparable(rows, text):
    """A boolean is no number here, and a sum's last digits depend on the order of its rows."""
    lines = [[comparable_cell(cell) for cell in row] for row in rows]
    return lines if "ORDER BY" in text.rpartition(" FROM ")[2] else sorted(lines)


def comparable_cell(cell):
    return f"{cell + 0:.14g}" if type(cell) in (int, float) and abs(cell) < 2**53 else repr(cell)


def expected(reference, text):
    return comparable(as_json(reference.execute(text).fetchall()), text)


@pytest.mark.parametrize("text", ON_THE_SERVER)
def test_the_server_gives_what_duckdb_does(reference, ask, text):
    found, is_from_server = ask(text)
    assert is_from_server, found
    assert comparable(found["rows"], text) == expected(reference, text), found["server_query"]


@pytest.mark.parametrize("text", IN_DUCKDB)
def test_the_rest_is_worked_out_from_the_servers_rows(reference, ask, text):
    found, _ = ask(text)
    assert "rows" in found, found
    assert comparable(found["rows"], text) == expected(reference, text)


@pytest.mark.parametrize("text", REFUSED)
def test_what_duckdb_refuses_has_no_result_on_a_server(reference, ask, text):
    with pytest.raises(duckdb.Error):
        reference.execute(text)
    assert ask(text)[0]["error"]


@pytest.mark.parametrize("places", [0, 1, 2, 3, 6])
def test_numbers_beside_a_half_round_as_in_duckdb(reference, ask, places):
    near_half = f"((a.id * 7919 + b.id * 613 - 30000) * 10 + 5) / {10 ** (places + 1)}"
    text = f"SELECT round({near_half}, {places}) FROM orders a, orders b ORDER BY a.id, b.id"
    found, is_from_server = ask(text)
    assert is_from_server and found["rows"] == as_json(reference.execute(text).fetchall())


@pytest.mark.parametrize(
    ("measure", "construct"),
    [("median(total)", "median(total)"), ("max(strftime(day, '%W'))", "%W"), ("sum(1 / qty)", "division by zero")],
)
def test_past_the_row_limit_the_refusal_names_the_construct(ask, monkeypatch, measure, construct):
    monkeypatch.setattr("orchestrator.data.engines.combined.MOST_COPIED", 5)
    assert construct in ask(f"SELECT {measure} FROM orders")[0]["error"]
    assert "rows" in ask(f"SELECT {measure} FROM orders WHERE id < 5")[0]
