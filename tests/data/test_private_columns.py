"""The user sees a private column's values, and no model does."""

import json
import subprocess
import sys

import pandas as pd
import psycopg
import pytest
import sqlalchemy

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.readers import profile
from orchestrator.data.readers.tables import batches
from orchestrator.data.readers.withholding import RULES
from orchestrator.data.sql.private import private_places
from orchestrator.data.sql.query import Query
from support.model_server import plan, python, sql, step, word
from support.queries import Tables
from support.shop_folder import leaks_in, with_folder_file

ALL = "all"


@pytest.fixture(scope="module")
def staff():
    tables = Tables(staff="SELECT 1 AS id, 'Ann' AS name, 'a@b' AS email", desks="SELECT 1 AS id, 'a@b' AS mail")
    profiles = dict(tables.catalogue.profiles)
    profiles["staff.csv"]["tables"][0]["columns"][2]["is_private"] = True
    tables.catalogue = Catalogue(profiles)
    return tables


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("SELECT name, count(*) FROM staff GROUP BY 1 ORDER BY 2", []),
        ("SELECT s.name FROM staff s JOIN desks d USING (id)", []),
        ("WITH every AS (SELECT * FROM staff) SELECT name FROM every", []),
        ("SELECT * EXCLUDE (email) FROM staff", []),
        ("SELECT * FROM desks", []),
        ("FROM staff", [2]),
        ("SELECT name, EMAIL AS contact FROM staff ORDER BY name", [1]),
        ("SELECT id, upper(email) || name FROM staff", [1]),
        ("SELECT id, email.upper() FROM staff", [1]),
        ("SELECT email AS e, e || '!' AS f, id FROM staff", [0, 1]),
        ("SELECT * REPLACE (email AS name) FROM staff", [1, 2]),
        ("SELECT id, (SELECT max(email) FROM staff) FROM desks", [1]),
        ("SELECT id, rank() OVER (ORDER BY email) FROM staff", [1]),
        ("SELECT name FROM staff WHERE email LIKE 'a%'", ALL),
        ("SELECT name, email AS e FROM staff ORDER BY e", ALL),
        ("SELECT name, email FROM staff ORDER BY 2", ALL),
        ("SELECT email, name FROM staff ORDER BY ALL", ALL),
        ("SELECT email, count(*) FROM staff GROUP BY ALL", ALL),
        ("SELECT DISTINCT name, email FROM staff", ALL),
        ("SELECT mail FROM desks JOIN staff ON mail = email", ALL),
        ("SELECT x FROM (SELECT email AS x FROM staff)", ALL),
        ("SELECT c FROM (FROM staff) t(a, b, c)", ALL),
        ("WITH t(a, b, c) AS (FROM staff) SELECT c FROM t", ALL),
        ("SELECT c FROM staff t(a, b, c)", ALL),
        ("SELECT name FROM staff UNION SELECT email FROM staff", ALL),
        ("SELECT staff FROM staff", ALL),
        ("SELECT to_json(s) FROM staff s", ALL),
        ("SELECT s.to_json() FROM staff s", ALL),
        ("SELECT t FROM (SELECT * FROM staff) t", ALL),
        ("SELECT t::TEXT FROM (SELECT id, email FROM staff) t", ALL),
        ("SELECT unnamed_subquery FROM (FROM staff)", ALL),
        ("SELECT COLUMNS('em.*') FROM staff", ALL),
        ("SELECT * LIKE 'em%' FROM staff", ALL),
        ("SELECT #3 FROM staff", ALL),
        ("SELECT min FROM (SUMMARIZE staff)", ALL),
        ("SELECT value FROM (UNPIVOT staff ON * EXCLUDE (id))", ALL),
        ("SELECT * FROM staff PIVOT (count(*) FOR email IN ('a@b'))", ALL),
    ],
)
def test_what_is_derived_from_it_is_private(staff, text, private):
    width = len(staff.rows(text)[0])
    assert sorted(private_places(Query(text, staff.catalogue), width)) == (
        list(range(width)) if private == ALL else private
    )


@pytest.mark.parametrize("is_large", [False, True])
def test_no_note_or_doubt_quotes_it(tmp_path, monkeypatch, is_large):
    file = tmp_path / "staff.csv"
    file.write_text("name,born,wage\nAnn,03/04/1971,8101\nBob,05/06/1972,zq7ann\nCy,07/08/1973,8103\n")
    rule = {"table": "staff", "places": [("staff.csv", "")], "read": {}, "computed": [], "where": "name <> 'Cy'"}
    monkeypatch.setattr(RULES, "root", str(tmp_path))
    monkeypatch.setattr(RULES, "tables", [rule | {"private": ["born", "wage"]}])
    monkeypatch.setattr(batches, "LARGE_FILE", 0 if is_large else 10**9)
    found = profile.describe(file, tmp_path)
    assert found["tables"][0]["rows"] == 2 and found["tables"][0]["doubts"]
    assert not [value for value in ("197", "810", "zq7") if value in json.dumps(found)]


@pytest.fixture
def shop(home):
    return with_folder_file(home)


def test_the_user_sees_it_and_no_planner_or_later_step_does(shop, server):
    session = shop.session("Coder", "Writer", workers={"Analyst": {"type": "sql", "attempts": 1}})
    steps = step(1, "List", "Analyst"), step(2, "Print", "Coder", after=[1]), step(3, "Sum up", "Writer", after=[1, 2])
    listed = sql("SELECT order_id, upper(email) AS who, net FROM orders_2026_09 ORDER BY order_id")
    server.say(plan(*steps), listed, python("print(result1.to_csv())"), "Three orders.")
    result = session.ask("Who ordered?")
    assert "ZQ7ANN" in result.plan[0].result and result.tables[0]["columns"] == ["order_id", "who", "net"]
    assert "order_id,net" in result.plan[1].result and "7004" in server.last
    assert "filter" in " ".join(result.how) and "status <> 'test'" in " ".join(result.how)

    filtered = sql("SELECT count(*) + 987654320 AS n FROM orders_2026_09 WHERE email LIKE '%ann%'")
    server.say(plan(step(1, "Count", "Analyst"), step(2, "Tell", "User", review=[1])), filtered, word("Counted."))
    result = session.ask("How many are hers?")
    assert result.message.startswith("Counted.") and "987,654,321" in result.message
    server.say(word("You are welcome."))
    session.ask("Thanks")
    assert not leaks_in(server.requests) and "987654321" not in str(server.requests).replace(",", "")
    assert "987654321" not in str(result.for_models.to_dict()).replace(",", "")

    session.close()
    assert "ZQ7ANN" in shop.cli("export", result.session, "--format", "md").stdout
    assert "987654321" in shop.cli("export", result.session, "--format", "csv").stdout
    assert "ZQ7ANN" in shop.cli("rerun", result.session).stdout
    (shop.workspace / "ORCHESTRATOR.yaml").unlink()
    assert shop.cli("replay", result.session).returncode == 0
    script = shop.cli("export", result.session, "--format", "py").stdout
    ran = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True, cwd=shop.workspace)
    assert "ZQ7ANN" in ran.stdout and "order_id,net" in ran.stdout and "7003" not in ran.stdout, ran.stderr


def test_hints_errors_and_rivals_do_not_show_it(shop, server):
    session = shop.session(workers={"Analyst": {"type": "sql", "attempts": 1}}, limits={"attempts": 1})
    for query in ("SELECT email::INT FROM orders_2026_09", "SELECT qty FROM orders_2026_09 WHERE email = 'ann'"):
        server.say(*[sql(query)] * 4)
        result = session.ask("@Analyst that one")
        server.replies.clear()
    assert leaks_in(result.warnings) and not leaks_in(server.requests)
    session.close()

    session = shop.session("Analyst")
    server.say(*(sql(f"SELECT email FROM orders_2026_09 WHERE order_id = {number}") for number in (7001, 7002, 7004)))
    result = session.ask("@Analyst whose")
    assert result.check == "disputed" and leaks_in(result.readings[0].message)
    assert leaks_in(session.pick(1).message) == leaks_in(result.readings[0].message)
    server.say(word("Fine."))
    session.ask("Thanks")
    assert not leaks_in(server.requests)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_rules_hold_for_a_database(home, server, monkeypatch, request, kind):
    url = f"sqlite:///{home.root / 'far.db'}"
    if kind == "postgres":
        address = f"admin:admin@127.0.0.1:{request.getfixturevalue('postgres_port')}"
        with psycopg.connect(f"postgresql://{address}/postgres", autocommit=True) as connection:
            connection.execute("CREATE DATABASE ruled")
        url = f"postgresql+psycopg://{address}/ruled"
    rows = pd.DataFrame({"qty": [1, 2, 50], "email": ["zq7ann", "zq7bob", "zq7cy"]})
    engine = sqlalchemy.create_engine(url)
    rows.to_sql("buyers", engine, index=False)
    engine.dispose()
    monkeypatch.setenv("FAR_URL", url)
    (home.workspace / "ORCHESTRATOR.yaml").write_text(
        "tables: {far.buyers: {where: qty < 9, columns: {email: {private: true}, twice: {sql: qty * 2}}}}"
    )
    session = home.session(
        workers={"Analyst": {"type": "sql", "attempts": 1}}, databases={"far": {"url_env": "FAR_URL"}}
    )
    server.say(sql("SELECT email, twice FROM far.buyers ORDER BY qty"), word("Fine."))
    result = session.ask("@Analyst list")
    assert result.tables[0]["rows"] == [["zq7ann", 2], ["zq7bob", 4]] and "qty < 9" in " ".join(result.how)
    session.ask("Thanks")
    assert not leaks_in((server.requests, session.catalogue()))
