"""MySQL and MariaDB."""

import asyncio
import json
import socket
import sys

import pytest

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines import Statement
from orchestrator.data.engines.databases import Database
from orchestrator.data.engines.servers import ServerError
from orchestrator.data.sql.query import Query
from orchestrator.errors import StepError
from support import mariadb
from support.home import until
from support.model_server import sql
from support.servers import ENDLESS, query_until_killed

PASSWORD = "s3cret/Pass"
SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c"
SETUP = f"""
    CREATE DATABASE store; USE store; SET sql_mode = 'ALLOW_INVALID_DATES';
    CREATE TABLE Customers (id int PRIMARY KEY, `Full Name` text COMMENT 'As on the bill', api_key text)
        COMMENT 'Who buys';
    INSERT INTO Customers VALUES (1, 'Ann', '{SECRET}'), (2, 'Bo', '{SECRET}');
    CREATE TABLE orders (id int PRIMARY KEY, buyer int, FOREIGN KEY (buyer) REFERENCES Customers (id));
    INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2);
    CREATE TABLE odd (id int, day date NOT NULL, at datetime, big bigint unsigned, stars tinyint(1), flag bit(1),
        bits bit(8), made year, tags set('a', 'b'), took time, raw varbinary(4));
    INSERT INTO odd VALUES (1, '0000-00-00', '0000-00-00 00:00:00', 18446744073709551615, 5, 1, 200, 1999, 'a,b',
            '26:00:00', 'ab'),
        (2, '2024-02-30', '2024-05-00 10:00:00', 0, 1, 0, 0, NULL, '', NULL, NULL),
        (3, '2024-03-01', '2024-03-01 10:00:00', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL);
    CREATE TABLE unused (n int, x decimal(5, 2), day date);
    CREATE TABLE events AS SELECT seq AS n FROM seq_1_to_20000;
    CREATE VIEW firsts AS SELECT * FROM orders WHERE id = 1;
    CREATE TABLE gone (n int); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone;
    CREATE USER clerk IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON store.* TO clerk;
"""


@pytest.fixture(scope="module")
def admin(mariadb_port):
    with mariadb.as_root(mariadb_port) as connection:
        if not mariadb.execute(connection, "SHOW DATABASES LIKE 'store'"):
            mariadb.execute(connection, SETUP)
        yield connection


@pytest.fixture
def url(admin, monkeypatch):
    url = f"mysql://clerk:{PASSWORD.replace('/', '%2F')}@127.0.0.1:{admin.port}/store"
    monkeypatch.setenv("SHOP_URL", url)
    return url


@pytest.fixture
def database(url):
    database = Database("shop", "SHOP_URL")
    yield database
    database.close()


def catalogue_of(database, unhide=()):
    return Catalogue(databases={"shop": asyncio.run(database.profile(unhide))})


def statement(database, text, timeout=60):
    query = Query(text, catalogue_of(database))
    return Statement(query.text, query, 100, timeout)


def run(database, text, timeout=60):
    return asyncio.run(database.run(statement(database, text, timeout)))


def running(admin):
    return mariadb.execute(
        admin, "SELECT 1 FROM information_schema.processlist WHERE user = 'clerk' AND info LIKE '%JOIN%'"
    )


def test_tables_views_keys_and_comments_join_the_catalogue(database):
    found = catalogue_of(database).to_dict()
    tables = {table["name"]: table for table in found["tables"]}
    assert [tables[f"shop.{name}"]["rows"] for name in ("customers", "firsts", "events")] == [2, 1, 20_000]
    assert ["shop.orders.buyer", "shop.customers.id"] in found["joins"]
    assert tables["shop.customers"]["comment"] == "Who buys" and "As on the bill" in str(found)
    assert [column["type"] for column in tables["shop.unused"]["columns"]] == ["int", "float", "datetime"]
    assert "roken gave an error" in str(found["unread"])


def test_a_url_without_a_database_reaches_each_by_its_name(database, url, monkeypatch):
    monkeypatch.setenv("SHOP_URL", url.removesuffix("/store"))
    assert run(database, "SELECT count(*) FROM shop.store.orders")["rows"] == [[3]]


def test_a_secret_column_is_withheld_until_it_is_unhidden(database):
    catalogue = catalogue_of(database)
    assert SECRET not in json.dumps(catalogue.databases) and catalogue.withheld[0]["columns"] == ["api_key"]
    assert run(database, "SELECT * FROM shop.customers ORDER BY id")["rows"] == [[1, "Ann"], [2, "Bo"]]
    with pytest.raises(StepError, match="withheld"):
        run(database, "SELECT api_key FROM shop.customers")
    assert not catalogue_of(database, ["shop.Customers:api_key"]).withheld


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('SELECT day, "at" FROM odd ORDER BY id', [[None, None], [None, None], ["2024-03-01", "2024-03-01T10:00:00"]]),
        ("SELECT count(day), min(day), min(year(day)) FROM odd", [[1, "2024-03-01", 2024]]),
        ("SELECT id FROM odd WHERE day < '2025-01-01' OR NOT day > '2000-01-01'", [[3]]),
        ("SELECT id FROM odd WHERE day < '2025-01-01'", [[3]]),
        ("SELECT id FROM odd WHERE day IS NULL ORDER BY id", [[1], [2]]),
        ("SELECT max(big), min(big - 1), sum(big) FROM odd", [[2**64 - 1, -1, 2**64]]),
        ("SELECT stars, flag, bits, made - 2000, tags FROM odd WHERE id = 1", [[5, True, 200, -1, "a,b"]]),
        ("SELECT took, raw FROM odd WHERE id = 1", [["1 day, 2:00:00", "6162"]]),
    ],
)
def test_zero_dates_and_unsigned_numbers_are_what_a_file_would_hold(database, text, rows):
    assert run(database, text).get("rows") == rows


def test_nothing_can_be_changed_even_by_an_account_that_may(database):
    with pytest.raises(ServerError, match="READ ONLY"), database._transaction(5) as link:
        link.rows("DELETE FROM orders")


def test_the_server_ends_a_query_that_is_late(admin, database):
    assert run(database, ENDLESS, timeout=0.1)["is_late"]
    until(lambda: not running(admin))


def test_cancelling_ends_it_on_the_server(admin, database):
    endless = statement(database, ENDLESS, timeout=600)

    async def cancel():
        task = asyncio.create_task(database.run(endless))
        await asyncio.to_thread(until, lambda: running(admin))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    until(lambda: not running(admin))
    assert run(database, "SELECT count(*) FROM orders")["rows"] == [[3]]


def test_a_killed_process_leaves_no_query_running(admin, url):
    query_until_killed(lambda: running(admin))
    until(lambda: not running(admin))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("s3cret", "wr0ng", "Access denied"),
        ("/store", "/other", "Access denied"),
        ("%2F", "@", "%40"),
        ("/store", "/store?ssl-mode=REQUIRED", "ssl-mode"),
        ("/store", "/store?ssl_ca=/no/such.pem", "No such file"),
        ("/store", "/store?read_timeout=soon", "soon"),
    ],
)
def test_a_wrong_url_gives_the_cause_and_not_the_password(database, url, monkeypatch, right, wrong, cause):
    monkeypatch.setenv("SHOP_URL", url.replace(right, wrong))
    with pytest.raises(StepError, match=cause) as error:
        catalogue_of(database)
    assert "Pass" not in str(error.value)


def test_a_server_that_never_greets_is_given_up(database, monkeypatch):
    monkeypatch.setattr("orchestrator.data.engines.databases._CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("SHOP_URL", f"mysql://clerk@127.0.0.1:{silent.getsockname()[1]}/store")
        with pytest.raises(StepError, match="timed out"):
            catalogue_of(database)


def test_without_the_driver_the_extra_is_named(database, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(StepError, match="extra `mysql`"):
        catalogue_of(database)


def test_the_analyst_asks_it_and_the_checks_run_there(home, server, url):
    server.say(
        sql("SELECT sum(c.id) FROM shop.customers c JOIN shop.orders ON buyer = c.id WHERE \"Full Name\" != 'ann'")
    )
    analyst = {"type": "sql", "attempts": 1, "databases": {"shop": {"url_env": "SHOP_URL"}}}
    result = home.session(workers={"Analyst": analyst}, limits={"attempts": 1}).ask("@Analyst go")
    assert result.tables[0]["rows"] == [[4]]
    assert "2 become 3" in result.warnings[0] and "never holds 'ann'" in result.warnings[1]
    told = json.dumps(server.requests) + home.transcript().read_text()
    assert "s3cret" not in told and SECRET not in told
