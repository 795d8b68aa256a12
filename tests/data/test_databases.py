"""The databases that a team names."""

import json
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from orchestrator import Transcript
from support.home import until
from support.model_server import plan, python, sql, step, text_of, word
from support.servers import query_until_killed

PASSWORD = "s3cret/Pass"
SETUP = f"""
    CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
    ALTER DATABASE postgres SET timezone = 'America/New_York';
    CREATE SCHEMA sales; CREATE SCHEMA archive;
    CREATE TABLE sales.orders (id int PRIMARY KEY, a int, state text, placed timestamptz, total numeric);
    INSERT INTO sales.orders VALUES (1, 3, '5% off', '2025-01-31 21:30-05', 12345678901234.57),
        (2, 4, 'paid', '2025-02-10 12:00-05', 0), (3, NULL, 'paid', NULL, 0);
    COMMENT ON COLUMN sales.orders.a IS 'Apples bought';
    CREATE TABLE archive.orders AS SELECT generate_series(1, 5) AS id;
    CREATE TABLE "OrderItems" ("orderId" int REFERENCES sales.orders, "unitPrice" float);
    INSERT INTO "OrderItems" VALUES (1, 2.555), (1, 1);
    CREATE VIEW paid AS SELECT * FROM sales.orders WHERE state = 'paid';
    CREATE MATERIALIZED VIEW frozen AS SELECT * FROM archive.orders;
    CREATE TABLE events AS SELECT generate_series(1, 150000) AS n;
    CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM archive.orders RETURNING 1' LANGUAGE sql SECURITY DEFINER;
    CREATE VIEW wiping AS SELECT wipe() AS n;
    CREATE DOMAIN amount AS int;
    CREATE TABLE unused (n amount, x numeric, day date, flag bool);
    CREATE TABLE periods AS SELECT DATE 'infinity' AS until, TIMESTAMPTZ '-infinity' AS since, 'NaN'::numeric AS x,
        ARRAY[1, 2] AS ns, INTERVAL '2 days' AS span, '10.0.0.1'::inet AS host;
    GRANT USAGE ON SCHEMA sales, archive TO reader;
    GRANT ALL ON ALL TABLES IN SCHEMA public, sales, archive TO reader;
    CREATE TABLE salaries (amount int);
"""


@pytest.fixture(scope="session")
def admin(postgres_port):
    with psycopg.connect(f"postgresql://admin:admin@127.0.0.1:{postgres_port}/postgres", autocommit=True) as connection:
        connection.execute(SETUP)
        yield connection


@pytest.fixture
def url(admin, monkeypatch):
    url = f"postgresql://reader:{PASSWORD.replace('/', '%2F')}@127.0.0.1:{admin.info.port}/postgres"
    monkeypatch.setenv("SHOP_URL", url)
    return url


def analyst(**options):
    return {"Analyst": {"type": "sql", "attempts": 1, "databases": {"shop": {"url_env": "SHOP_URL"}}, **options}}


@pytest.fixture
def ask(home, server):
    def ask(query, **options):
        server.say(sql(query))
        return home.session(workers=analyst(**options), limits={"attempts": 1}).ask("@Analyst go")

    return ask


def test_schemas_views_keys_and_comments_join_the_catalogue(home, url):
    found = json.loads(home.cli("data", "--json", "--team", home.team(workers=analyst())).stdout)
    rows = {table["name"]: table["rows"] for table in found["tables"]}
    assert rows == {
        "sales": 2,
        "shop.archive.orders": 5,
        "shop.sales.orders": 3,
        "shop.orderitems": 2,
        "shop.paid": 2,
        "shop.frozen": 5,
        "shop.events": 150_000,
        "shop.unused": 0,
        "shop.periods": 1,
    }
    (unused,) = [table for table in found["tables"] if table["name"] == "shop.unused"]
    assert [column["type"] for column in unused["columns"]] == ["int", "float", "datetime", "bool"]
    assert ["shop.orderitems.orderId", "shop.sales.orders.id"] in found["joins"] and "Apples bought" in str(found)
    assert "may not read salaries" in str(found["unread"])


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("SELECT round(sum(unitprice), 1) FROM shop.OrderItems", [3.6]),
        ("SELECT sum(a) / count(a), max(total) FROM shop.sales.orders", [3.5, 12345678901234.57]),
        ("SELECT count(*) FROM shop.sales.orders WHERE month(placed) = 1 AND state LIKE '5%'", [1]),
        (
            "SELECT strftime(min(placed), '%Y-%m'), max(isodow(placed)), max(dayofweek(placed)) FROM shop.sales.orders",
            ["2025-01", 5, 5],
        ),
        ("SELECT until, ns, span, host FROM shop.periods", ["9999-12-31", [1, 2], "2 days", "10.0.0.1"]),
        ("SELECT strftime(min(placed), '%W %d %H') FROM shop.sales.orders WHERE day(placed) = 31", ["04 31 21"]),
        ("WITH p AS (SELECT * FROM shop.paid) SELECT count(*) FILTER (a > 0) FROM p", [1]),
    ],
)
def test_queries_run_on_the_server_as_they_would_on_a_file(url, ask, query, row):
    result = ask(query)
    assert result.tables and (result.tables[0]["rows"], result.check) == ([row], "unchecked"), result


def test_the_checks_run_there_too(url, ask):
    result = ask("SELECT sum(a) FROM shop.sales.orders o JOIN shop.orderitems ON o.id = orderid WHERE state != 'Paid'")
    assert "1 become 2" in result.warnings[0] and "never holds 'Paid'" in result.warnings[1]
    assert "total of a" in result.how[0] and "all 2 rows of shop.orderitems" in result.how[0]


def test_a_large_table_is_not_pulled_over(url, ask):
    table = ask("SELECT * FROM shop.events").tables[0]
    assert (len(table["rows"]), table["total_rows"]) == (1000, 150_000)


def test_nothing_changes_and_the_timeout_ends_it_on_the_server(admin, url, ask):
    for function in ("wipe()", "pg_catalog.pg_advisory_lock(1)"):
        result = ask(f"SELECT {function} FROM shop.paid")
        assert not result.tables and function.partition("(")[0].rpartition(".")[2] in result.message
    assert "timed out" in ask("SELECT count(*) FROM shop.events a, shop.events b", timeout=0.5).message
    assert admin.execute("SELECT count(*) FROM archive.orders").fetchone() == (5,)
    active = "SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active'"
    until(lambda: not admin.execute(active).fetchall())


def test_a_killed_process_leaves_no_query_running(admin, url):
    active = "SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active' AND query LIKE '%JOIN%t3%'"
    query_until_killed(lambda: admin.execute(active).fetchall())
    until(lambda: not admin.execute(active).fetchall())


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("s3cret", "wr0ng-one", "authentication failed"),
        ("%2F", "@", "%40"),
        ("postgresql", "oracle", "Only PostgreSQL"),
    ],
)
def test_a_database_out_of_reach_gives_the_cause_and_files_still_work(home, url, ask, monkeypatch, right, wrong, cause):
    monkeypatch.setenv("SHOP_URL", url.replace(right, wrong))
    assert cause in ask("SELECT * FROM shop.paid").message
    assert ask("SELECT sum(amount) AS n FROM sales").message == "N: 42"
    checked = home.cli("check", "--team", home.team(workers=analyst())).stdout
    assert cause in checked and "Pass" not in checked + "".join(map(Path.read_text, home.sessions.glob("*/*.jsonl")))


def test_the_coder_gets_the_result_and_never_the_password(home, server, url):
    server.say(plan(step(1, "paid", "Analyst"), step(2, "use it", after=[1])), sql("SELECT a, placed FROM shop.paid"))
    server.say(python("import os\nprint(float(result1.a.sum()), 'SHOP_URL' in os.environ)"), word("ok"))
    result = home.session("Coder", workers=analyst()).ask("go")
    script = Transcript(result.session).export("py")
    assert result.plan[1].result == "4.0 False" and "shop, 'paid', 2 rows" in text_of(server.requests[0])
    assert "s3cret" not in json.dumps(server.requests) + home.transcript().read_text() + script
    assert "4.0 True" in subprocess.check_output([sys.executable, "-"], input=script, text=True)


def test_sqlite_by_its_url_joins_a_file(shop, ask, monkeypatch):
    Path("post.sqlite").rename(outside := shop.root / "post.sqlite")
    monkeypatch.setenv("SHOP_URL", f"sqlite:///{outside}")
    result = ask("SELECT sum(kg) AS kg FROM shop.parcels JOIN orders USING (order_id) WHERE status = 'returned'")
    assert result.message == "Kg: 10"
