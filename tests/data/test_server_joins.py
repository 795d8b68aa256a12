"""A server's table in one query with a file or another server, for the Analyst and for generated code."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psycopg
import pytest

from orchestrator import Transcript
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines import combined
from orchestrator.data.engines.databases import Database
from orchestrator.data.readers.profile import describe
from orchestrator.data.sql.query import Query
from orchestrator.data.sql.short.joins import completed
from orchestrator.data.sql.short.names import Names
from support.model_server import python, sql, text_of

PASSWORD = "pw-7c1d9e"
EMAIL = "ana@example.org"
SETUP = f"""
    CREATE TABLE orders (id int PRIMARY KEY, shop_code text, amt numeric, state text, placed timestamptz, email text);
    INSERT INTO orders VALUES (1, 'N1', 10.5, 'paid', '2025-01-31 21:30-05', '{EMAIL}'),
        (2, 'N1', 4, 'test', '2025-02-10 12:00-05', 'qa@test'), (3, 'S1', 20, 'paid', '2025-02-11 12:00-05', 'b@x'),
        (4, 'S2', 1, NULL, NULL, 'c@x');
    CREATE TABLE visits AS SELECT id, 'N1' AS shop_code FROM generate_series(1, 3000) id;
    ALTER TABLE visits ADD PRIMARY KEY (id);
    GRANT SELECT ON orders, visits TO joiner;
"""
TEAM = {
    "databases": {"crm": {"url_env": "CRM_URL"}},
    "workers": {"Analyst": {"type": "sql", "attempts": 1}},
    "limits": {"attempts": 1},
}
BY_REGION = """SELECT region, sum(amt) AS total FROM crm.orders JOIN shops USING (shop_code)
    WHERE state = 'paid' GROUP BY 1 ORDER BY 1"""


@pytest.fixture(scope="module")
def url(postgres_port):
    admin = f"postgresql://admin:admin@127.0.0.1:{postgres_port}"
    with psycopg.connect(f"{admin}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE ROLE joiner LOGIN PASSWORD '{PASSWORD}'")
        connection.execute("CREATE DATABASE joins")
        connection.execute("ALTER DATABASE joins SET timezone = 'America/New_York'")
    with psycopg.connect(f"{admin}/joins", autocommit=True) as connection:
        connection.execute(SETUP)
    return f"postgresql://joiner:{PASSWORD}@127.0.0.1:{postgres_port}/joins"


@pytest.fixture(autouse=True)
def workbook(home, url, monkeypatch):
    monkeypatch.setenv("CRM_URL", url)
    shops = pd.DataFrame({"shop_code": ["N1", "S1", "S2"], "region": ["North", "South", "South"], "boss": list("xyz")})
    shops.to_excel(home.workspace / "shops.xlsx", index=False)


@pytest.fixture
def session(home, request):
    return home.session("Coder", **TEAM | getattr(request, "param", {}))


@pytest.fixture
def ask(session, server):
    def ask(query):
        server.say(sql(query))
        return session.ask("@Analyst go")

    return ask


@pytest.fixture
def run(session, server):
    def run(code):
        server.say(python(code))
        return session.ask("@Coder go")

    return run


def printed_by_script(result):
    script = Transcript(result.session).export("py")
    assert PASSWORD not in script
    return subprocess.check_output([sys.executable, "-"], input=script, text=True)


@pytest.mark.parametrize(
    "session", [{"databases": TEAM["databases"] | {"twin": {"url_env": "CRM_URL"}}}], indirect=True
)
def test_a_server_joins_a_workbook_with_checks_and_a_script(home, server, ask):
    result = ask(BY_REGION)
    assert result.tables[0]["rows"] == [["North", 10.5], ["South", 20]], result
    assert "crm.orders" in result.how[0] and "shops" in " ".join(result.how)
    assert "crm.orders.shop_code = shops.shop_code" in text_of(server.requests[0])
    assert "never holds 'Paid'" in ask(BY_REGION.replace("paid", "Paid")).warnings[0]

    twice = ask("SELECT sum(a.amt) AS n FROM crm.orders a JOIN twin.orders b USING (shop_code)")
    assert twice.tables[0]["rows"] == [[50]] and "4 become 6" in twice.warnings[0]
    by_zone = ask("SELECT sum(amt) FROM crm.orders JOIN shops USING (shop_code) WHERE month(placed) = 1")
    assert by_zone.tables[0]["rows"] == [[10.5]]
    assert ask("SELECT median(amt) AS m FROM crm.orders").tables[0]["rows"] == [[7.2]]
    printed = printed_by_script(result)
    assert "North" in printed and "50.0" in printed and printed.count("10.5") == 2
    assert PASSWORD not in json.dumps(server.requests) + home.transcript().read_text()


def test_a_doubt_about_the_file_offers_its_other_reading(home, session, ask):
    (home.workspace / "calls.csv").write_text("id,day\n1,02/01/2025\n3,01/03/2025\n")
    result = ask("SELECT amt FROM calls JOIN crm.orders USING (id) ORDER BY day LIMIT 1")
    assert result.check == "disputed", result.message
    other = result.readings[0].tables[0]["rows"]
    assert (result.tables[0]["rows"], other) == ([[20]], [[10.5]])
    assert session.pick(1).tables[0]["rows"] == other
    again = home.cli("rerun", result.session, "--json")
    assert again.returncode == 0 and str(other) in again.stdout, again.stderr


def test_a_table_of_several_files_joins_a_server(home, ask, run):
    (home.workspace / "calls_2026-09.csv").write_text("id,day\n1,2026-09-01\n2,2026-09-02\n")
    (home.workspace / "calls_2026-10.csv").write_text("id,day\n3,2026-10-01\n4,2026-10-02\n")
    result = ask("SELECT sum(amt) AS n FROM calls JOIN crm.orders USING (id) WHERE state = 'paid'")
    assert result.tables and result.tables[0]["rows"] == [[30.5]], result.message
    assert "30.5" in printed_by_script(result)
    (home.workspace / "ORCHESTRATOR.yaml").write_text("tables: {calls: {columns: {day: {private: true}}}}")
    columns = run("print(*sql('FROM calls_2026_09 JOIN crm.visits USING (id)'))").message
    assert columns == "id shop_code"


def test_a_short_query_gets_its_join_to_the_server(url):
    shops = describe(Path("shops.xlsx"))
    database = Database("crm", "CRM_URL")
    catalogue = Catalogue({"shops.xlsx": shops}, {"crm": asyncio.run(database.profile())})
    database.close()
    whole = completed("SELECT region, sum(amt) FROM crm_orders GROUP BY 1", Names(catalogue))
    assert set(Query(whole, catalogue).tables) == {"crm.orders", "shops"}
    names = Names(catalogue)
    assert not names.lookups(names.table("shops"))  # a shop has many orders and visits


def test_too_many_rows_are_refused_until_a_filter_narrows_them(ask, monkeypatch):
    monkeypatch.setattr(combined, "MOST_COPIED", 2500)
    query = "SELECT count(*) AS n FROM crm.visits JOIN shops USING (shop_code)"
    refusal = ask(query).message
    assert "more than 2,500 rows of crm.visits" in refusal and "Narrow it" in refusal
    assert ask(f"{query} WHERE id <= 10 OR (id > 2990 AND region = 'North')").tables[0]["rows"] == [[20]]


def test_code_queries_a_server_through_the_host(home, server, run):
    code = f"""import os
print(sql({BY_REGION!r}).total.sum(), sql('SELECT count(*) AS n FROM crm.visits').n[0], len(sql('FROM shops')))
print('CRM_URL' in os.environ)"""
    result = run(code)
    assert result.message.split() == ["30.5", "3000", "3", "False"], result
    assert "crm.orders has 4 rows" in text_of(server.requests[0])
    assert "30.5 3000 3" in printed_by_script(result)
    assert "Only one SELECT" in run("sql('DELETE FROM crm.orders')").message
    assert "no table crm.order." in run("sql('FROM crm.order')").message
    assert PASSWORD not in json.dumps(server.requests) + home.transcript().read_text()


RULES = """
tables:
  crm.orders:
    description: One row for each sale.
    where: %s
    columns:
      email: {private: true}
      net: {sql: amt * 2, description: With the fee.}
  shops:
    columns: {boss: {private: true}}
joins: [crm.visits.id = sales.amount]
"""


@pytest.mark.parametrize("where", ["email <> 'qa@test'", "reverse(email) NOT SIMILAR TO 'tset.*'"])
def test_the_folders_rules_hold_on_a_server(home, server, ask, run, where):
    (home.workspace / "ORCHESTRATOR.yaml").write_text(RULES % where)
    result = ask("SELECT sum(net) AS n FROM crm.orders")
    assert result.tables[0]["rows"] == [[63]], result
    assert "ORCHESTRATOR.yaml" in " ".join(result.how)
    shown = text_of(server.requests[0])
    assert "One row for each sale" in shown and "With the fee" in shown and "visits.id = sales.amount" in shown
    assert ask(BY_REGION.replace("state = 'paid'", "id < 3")).tables[0]["rows"] == [["North", 10.5]]

    whole = run("rows = sql('FROM crm.orders JOIN shops USING (shop_code)')\nprint(len(rows), *rows)")
    assert whole.message == "3 id shop_code amt state placed net region"
    assert run("print(sql('SELECT email FROM crm.orders'))").stop == "TaskFailure"
    assert ask("SELECT email FROM crm.orders WHERE id = 1").tables[0]["rows"] == [[EMAIL]]
    ask("SELECT CAST(email AS int) FROM crm.orders JOIN shops USING (shop_code)")
    ask("SELECT count(*) FROM crm.orders WHERE email = 'ana@example'")
    ask("SELECT count(*) FROM crm.orders")
    assert EMAIL not in json.dumps(server.requests)
    assert "63" in printed_by_script(result)


def test_the_teams_databases_are_listed_whatever_its_workers(home):
    (home.workspace / "calls.csv").write_text("visit_id,minutes\n2700,5\n2700,8\n2900,5\n")
    team = home.team(databases=TEAM["databases"], workers={"Writer": {"type": "llm"}})
    found = json.loads(home.cli("data", "--json", "--team", team).stdout)
    assert ["crm.orders.shop_code", "shops.shop_code"] in found["joins"]
    assert ["crm.visits.shop_code", "shops.shop_code"] in found["joins"]  # from a sample
    assert ["calls.visit_id", "crm.visits.id"] in found["joins"]


def test_eval_runs_a_case_again_if_it_rests_on_a_server(home, server):
    cases = [
        {"request": "@Analyst one", "expect": {"contains": "4"}},
        {"request": "@Analyst two", "expect": {"contains": "3"}},
    ]
    (home.root / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    command = ("eval", home.root / "cases.jsonl", "--team", home.team(**TEAM))
    server.say(sql("SELECT count(*) FROM crm.orders"), sql("SELECT count(*) FROM shops"))
    assert home.cli(*command).returncode == 0
    server.say(sql("SELECT count(*) + 1 FROM crm.orders"))
    assert home.cli(*command).returncode == 1 and len(server.requests) == 3


def test_a_plans_parameter_is_a_value_on_the_server(session):
    query = "SELECT sum(amt) FROM crm.orders WHERE strftime(placed, '%Y-%m') = $month AND id >= $first"
    steps = [{"id": 1, "send_to": "Analyst", "task": "Revenue in {month}", "run": query}]
    given = {"params": {"month": None, "first": 1}, "steps": steps}
    assert session.ask(plan=given, params={"month": "2025-02", "first": 2}).tables[0]["rows"] == [[24]]
    assert session.ask(plan=given, params={"month": "%s\\' OR 1=1 --"}).tables[0]["rows"] == [[None]]
