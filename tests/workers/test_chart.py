"""The chart worker in a session: what it makes, and that it can be repeated."""

import json
import subprocess
import sys

import openpyxl

from orchestrator import Transcript
from support.gbnf import accepts
from support.model_server import plan, sql, step, text_of, word

BY_STATUS = "SELECT status, sum(amount) AS total_amount FROM orders GROUP BY status ORDER BY status"
BARS = json.dumps({"kind": "bar", "x": "status", "y": ["total_amount"], "title": "Amount by status"})
TEAM = {"Analyst": {"type": "sql", "attempts": 1}, "Charter": {"type": "chart"}}
PNG = b"\x89PNG"


def saving(name):
    return json.dumps({"kind": "file", "name": name})


def test_it_draws_its_prerequisite_and_the_answer_keeps_the_table(shop, server):
    steps = [
        {"id": 1, "send_to": "Analyst", "task": "Amount by status"},
        {"id": 2, "send_to": "Charter", "task": "Draw it", "depends_on": [{"step": 1, "kind": "sequential"}]},
    ]
    server.say(sql(BY_STATUS), BARS.replace("total_amount", "revenue"), BARS)
    result = shop.session(workers=TEAM, planner={"review": "auto"}).ask("Chart the amount by status", plan=steps)
    assert "no column 'revenue'" in server.last and "total_amount" in server.last
    [picture] = result.artifacts
    assert picture.name == "amount-by-status.png" and picture.read_bytes().startswith(PNG)
    assert picture.name in result.message and "bar chart of total amount by status" in result.message
    assert [table["columns"] for table in result.tables] == [["status", "total_amount"]]
    assert "orders.csv" in result.how[0]
    assert [part.kind for part in result.parts] == ["output", "table"]
    assert Transcript(result.session).replay().matches


def test_follow_ups_draw_and_save_the_last_table_and_all_of_it_runs_again(shop, server, tmp_path):
    server.say(sql(BY_STATUS), BARS, BARS, saving("../up.csv"), saving("totals.xlsx"))
    session = shop.session(workers=TEAM)
    asked = session.ask("@Analyst amount by status")
    first, second = session.ask("@Charter draw it"), session.ask("@Charter again")
    assert [each.artifacts[0].name for each in (first, second)] == ["amount-by-status.png", "amount-by-status-2.png"]
    saved = session.ask("@Charter save it")
    assert "plain file name" in server.last
    assert (saved.tables, saved.how) == (asked.tables, asked.how)
    cells = [list(row) for row in openpyxl.load_workbook(saved.artifacts[0]).active.values]
    assert cells == [asked.tables[0]["columns"], *asked.tables[0]["rows"]]
    session.close()

    calls = len(server.requests)
    rerun = shop.cli("rerun", saved.session)
    assert rerun.returncode == 0 and "amount-by-status.png" in rerun.stdout and "totals.xlsx" in rerun.stdout
    assert len(server.requests) == calls

    transcript = Transcript(saved.session)
    assert "data:image/png" in transcript.export("report")
    (tmp_path / "script.py").write_text(transcript.export("py"))
    subprocess.run([sys.executable, tmp_path / "script.py"], cwd=shop.workspace, check=True, capture_output=True)
    assert (shop.workspace / "amount-by-status.png").read_bytes() == first.artifacts[0].read_bytes()
    assert [list(row) for row in openpyxl.load_workbook(shop.workspace / "totals.xlsx").active.values] == cells


def test_every_row_is_used_and_what_was_added_up_is_said(shop, server):
    many = "SELECT range % 7 AS shelf, 1 AS items FROM range(3000)"
    server.say(sql(many), saving("all.csv"), json.dumps({"kind": "bar", "x": "shelf", "y": ["items"]}))
    session = shop.session(workers=TEAM)
    session.ask("@Analyst go")
    assert len(session.ask("@Charter save").artifacts[0].read_text().splitlines()) == 3001
    drawn = session.ask("@Charter draw")
    assert "3,000 rows" in drawn.message and "added up" in drawn.message


def test_with_no_table_it_fails_without_a_call_and_the_planner_is_told(shop, server):
    server.say(plan(step(1, "Draw sales", "Charter")), word("No.", "TaskFailure"))
    shop.session(workers=TEAM).ask("Draw sales")
    assert len(server.requests) == 2 and "no table to draw" in server.last


def test_a_small_model_reads_little_and_writes_one_word(shop, server, local):
    (shop.workspace / "ORCHESTRATOR.md").write_text("Our year starts in April.")
    models = {"default": "embedded", "served": {"base_url": server.url, "model": "test"}}
    session = shop.session(workers=TEAM | {"Analyst": TEAM["Analyst"] | {"model": "served"}}, models=models)
    server.say(sql(BY_STATUS), "pie", "csv", BARS)
    session.ask("@Analyst go")
    drawn = session.ask("@Charter Show that as a pie chart")
    assert "pie chart of total amount by status" in drawn.message
    assert accepts(server.requests[-1]["grammar"], "pie") and len(text_of(server.requests[-1])) < 500
    assert "Status; Total amount" in server.last and "April" not in text_of(server.requests[-1])
    assert session.ask("@Charter Save it as CSV").artifacts[0].name == "total-amount-by-status.csv"
    assert "bar chart" in session.ask("@Charter Bars").message
    assert Transcript(drawn.session).replay().matches


def test_a_rerun_draws_todays_rows(home, server):
    chart = {"kind": "bar", "x": "region", "y": ["q32"], "title": "Sales"}
    server.say(sql("SELECT region, amount AS q32 FROM sales"), json.dumps(chart))
    session = home.session(workers=TEAM)
    session.ask("@Analyst go")
    drawn = session.ask("@Charter draw")
    session.close()
    (home.workspace / "sales.csv").write_text("region,amount\nnorth,11\nsouth,35\nwest,2\n")
    rerun = home.cli("rerun", drawn.session)
    assert rerun.returncode == 0 and "from 3 rows" in rerun.stdout
