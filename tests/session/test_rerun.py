"""A rerun never looks better than what it repeats."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import Transcript
from orchestrator.core.events import Overview, TableSummary, TurnStarted
from orchestrator.core.graph import Graph, StepState
from orchestrator.core.plan import Node
from orchestrator.core.state import Turn
from orchestrator.session.borrowed import Borrowing, Seen
from orchestrator.session.recipe import RecordedAction
from support.home import function, statuses
from support.model_server import plan, python, sql, step, word

SALES = "region,amount\nnorth,100\nsouth,7\n"


@pytest.mark.parametrize("stop", ["TaskFailure", "Completed"])
def test_a_step_that_had_failed_is_named(home, server, stop):
    server.say(plan(step(1, "good", "Picky"), step(2, "bad", "Picky")), word("So much for that.", stop))
    home.session("Picky").ask("go")
    for _ in ("the turn", "its rerun"):
        again = Transcript("last").rerun()[0]
        assert again.stop == stop and any("cannot take bad" in warning for warning in again.warnings)
        assert ("had failed" in again.message) == (stop == "TaskFailure")
    assert Transcript("last").replay().matches


def test_a_question_is_no_answer_and_a_later_answer_settles_it(home, server):
    server.say(plan(step(1, "look", "Echo")), word("Which year?", "Clarification"))
    session = home.session("Echo")
    session.ask("go")
    again = Transcript(session.id).rerun()[0]
    assert again.stop == "Clarification" and "Which year?" in again.message
    session.ask("@Echo 2026")
    assert home.cli("rerun", session.id).returncode == 0


def test_an_interrupted_turn_says_so_and_the_next_is_still_rerun(home):
    session = home.session("Echo")
    session.ask("@Echo one", plan_only=True)
    session.drop_plan()
    session.ask("@Echo two")
    done = home.cli("rerun", session.id, "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["stop"], second["message"]) == (1, "TaskFailure", "two")
    assert "interrupted" in first["message"]


def test_a_disputed_answer_stays_disputed(home, server):
    server.say(*(sql(f"SELECT {name}(amount) FROM sales") for name in ("SUM", "MAX", "MIN")))
    assert home.session("Analyst").ask("@Analyst how much?").check == "disputed"
    again = Transcript("last").rerun()[0]
    assert (again.stop, again.check) == ("Completed", "disputed") and again.warnings


def test_a_value_from_an_earlier_turn_is_not_used_once_it_has_changed(home, server):
    programs = "total = read_table('sales.csv').amount.sum()\ntotal", "total * 3", "total = 42 + 5\ntotal", "total"
    server.say(*map(python, programs))
    with home.session("Coder") as session:
        for task in ("add up", "triple it", "add 5", "again"):
            session.ask(f"@Coder {task}")
    assert [result.message for result in Transcript(session.id).rerun()] == ["42", "126", "47", "47"]
    Path("sales.csv").write_text(SALES)
    results = Transcript(session.id).rerun()
    assert [result.stop for result in results] == ["Completed", "Completed", "TaskFailure", "TaskFailure"]
    assert results[1].message == "321" and "holds 42" in results[2].message


def test_a_call_is_not_made_with_the_old_value(home, server):
    first = plan(step(1, "Add up"), step(2, "Log it", "Files", review=[1]))
    server.say(first, python("read_table('sales.csv').amount.sum()"), plan(step(2, "log:42", "Files")), word("Done."))
    home.session("Coder", workers={"Files": function("files")}).ask("log the total")
    Path("sales.csv").write_text(SALES)
    again = Transcript("last").rerun()[0]
    assert (again.stop, statuses(again), Path("log").read_text()) == ("TaskFailure", ["done", "failed"], "42\n")


HEAD = "  region  amount\n0  north      10\n1  north      35", "  region  amount\n0  north      61\n1  north      8"
RANKS = "south 32\nnorth 10", "north 100\nsouth 7"


@pytest.mark.parametrize(
    ("kind", "text", "results", "value"),
    [
        ("python", "df.groupby('region').amount.sum().round(2).head(5)", HEAD, None),
        ("python", "df[df.region == 'north']['amount'].iloc[0] / 1000", HEAD, None),
        ("python", "df.amount.sum() * 1.2", HEAD, None),
        ("python", "df.plot(title='Sales', rot=45)", HEAD, None),
        ("python", "df[df.amount > 35]", HEAD, "35"),
        ("python", "df[df.region == 'south']", RANKS, "'south'"),
        ("python", "df.amount.sum() * 0.85", ("The discount is 15%.", "The discount is 5%."), "0.85"),
        ("python", "df.amount - 1234.57", ("1,234.5678", "99.1"), "1234.57"),
        ("python", "df.plot(title='Best: Oslo')", ("Oslo", "Rome"), "'Best: Oslo'"),
        ("python", "print(84)", ("42", "50"), "84"),
        ("sql", "SELECT * FROM sales WHERE region = 'south' LIMIT 5", RANKS, "'south'"),
        ("sql", "SELECT region, SUM(amount) FROM sales GROUP BY 1 LIMIT 5", RANKS, None),
        ("bash", "echo 42 > total.txt", ("42", "50"), "42"),
        ("task", "Pay 37.8 to the shop", ("42", "50"), "37.8"),
        ("call", 'pay {"sum": 37.8}', ("42", "50"), "37.8"),
        ("call", 'alert {"level": "high"}', ("42", "50"), "'high'"),
        ("call", 'alert {"tax": 20}', ("42", "50"), None),
    ],
)
def test_which_values_are_taken_from_a_changed_result(kind, text, results, value):
    catalogue = Overview((TableSummary("sales.csv", "", 2, ("region", "amount"), ""),))
    turn = Turn(1, TurnStarted("Add 20% tax", "", "", ()), ("sales.csv",), Graph(1), catalogue)
    source = RecordedAction("python", "df = read_table('sales.csv')")
    seen = Seen(1, StepState(Node(1, "Coder", (1,), ("Look",))), (source,), results[0])
    assert Borrowing(RecordedAction(kind, text), turn, None).taken_from(seen, results[1], is_input=True) == value


def test_an_exported_script_stops_at_an_old_value_and_names_a_failed_turn(home, server):
    server.say(python("read_table('sales.csv').amount.sum()"), python("42 + 5"))
    with home.session("Coder", "Picky") as session:
        for message in ("@Picky bad", "@Coder add up", "@Coder add 5"):
            session.ask(message)
    script = home.root / "again.py"
    script.write_text(Transcript(session.id).export("py"))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["42", "47"]) and "had failed" in done.stderr
    Path("sales.csv").write_text(SALES)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (1, ["107"]) and "sales.csv has changed" in done.stderr
