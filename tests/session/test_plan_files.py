"""Plan files: their mistakes, their parameters, and steps that run with no model."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from orchestrator import Session, Transcript
from orchestrator.engine.plan_file.binding import bound
from orchestrator.engine.plan_file.loading import parse_document
from orchestrator.engine.plan_file.parameters import Spelt, like_default
from orchestrator.errors import UsageError
from orchestrator.models.local import LocalModel
from orchestrator.session.plans import Edit
from support.home import ROOT, TESTS, statuses
from support.model_server import plan, step, word

FORMAT_1 = TESTS / "cases/plan-1/plan.yaml"
AWKWARD = ["it's", "x' OR '1'='1", "back\\", "{input} {code} $code", 'a\n"b"', "é -- ;"]
QUERY = "SELECT amount FROM sales WHERE region = $region"


def one_query(run=QUERY, **params):
    return {"params": params, "steps": [{"id": 1, "send_to": "Analyst", "task": "Look it up", "run": run}]}


def test_a_file_of_format_1_runs_with_no_request_and_no_model(home, server):
    team = home.team("Analyst", "Echo")
    done = home.cli("run", "--team", team, "--plan", FORMAT_1, "--set", "region=south", "--set", "factor=3", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["message"], result["usage"]["calls"]) == (0, "south x3 007", 0)
    assert result["tables"][0]["rows"] == [[96, "007"]] and result["plan"][0]["task"] == "Sales in south"
    assert Transcript("last").replay().matches
    assert Transcript("last").rerun()[0].plan[1].result == "south x3 007"


@pytest.mark.parametrize(
    ("text", "arguments", "complaint"),
    [
        ("steps: [{id: 1, task: a, send_to: Echo}]\nshwo: [1]", [], "plan.yaml:2: shwo: Unknown key. Did you mean"),
        ("format: 2\nsteps: []", [], "plan.yaml:1: format"),
        ("steps:\n- id: 1\n  task: a\n  send_to: Ecko", [], "plan.yaml:4: "),
        ("steps:\n- {id: 1, task: a, send_to: Echo}\nshow: [2]", [], "plan.yaml:3: "),
        ("steps:\n- {id: 1, task: a, send_to: Echo}\n- {id: 1, task: b, send_to: Echo}", [], "plan.yaml:3: "),
        ("params: {month: a}\nsteps:\n- {id: 1, task: '{mnth}', send_to: Echo}", [], "plan.yaml:3: steps.0.task"),
        ("steps:\n- {id: 1, task: a, send_to: Analyst, run: SELECT $x}", [], "no parameter 'x'"),
        ("steps:\n- {id: 1, task: a, send_to: Analyst, run: DROP TABLE sales}", [], "plan.yaml:2: steps.0.run"),
        ("params: {t: a}\nsteps: [{id: 1, task: a, send_to: Analyst, run: SELECT * FROM $t}]", [], "is a value"),
        ("steps:\n- {id: 1, task: a, send_to: Echo, run: b}", [], "Analyst can"),
        ("steps:\n- {id: 1, task: a, send_to: Echo, output: {type: thing}}", [], "plan.yaml:2: steps.0.output"),
        ("params:\n  month:\nsteps: [{id: 1, task: a, send_to: Echo}]", [], "plan.yaml:2: params.month"),
        ("params: {month: a}\nsteps: [{id: 1, task: a, send_to: Echo}]", ["--set", "moth=b"], "mean 'month'"),
        ("params: {year: 2025}\nsteps: [{id: 1, task: a, send_to: Echo}]", ["--set", "year=x"], "must be a number"),
        ("steps: [{id: 1, task: a, send_to: Echo}]", ["--set", "year"], "NAME=VALUE"),
        ("steps: [{id: 1, task: '{input}', send_to: Echo}]", [], "needs a request"),
    ],
)
def test_a_mistake_exits_2_before_anything_runs(home, text, arguments, complaint):
    Path("plan.yaml").write_text(text)
    done = home.cli("run", "--team", home.team("Analyst", "Echo"), "--plan", "plan.yaml", *arguments)
    assert done.returncode == 2 and complaint in done.stderr
    assert not list(home.sessions.glob("*/transcript.jsonl"))


@pytest.mark.parametrize(
    ("given", "default", "value"),
    [
        (Spelt("2026"), None, 2026),
        (Spelt("2026"), 2025, 2026),
        (Spelt("2026"), "2025", "2026"),
        (Spelt("007"), None, "007"),
        (Spelt("2026.10"), None, "2026.10"),
        (Spelt("0.50"), 1, 0.5),
        (Spelt("false"), True, False),
        ("12", None, "12"),
        (8, "007", "8"),
    ],
)
def test_a_value_takes_the_type_of_its_default(given, default, value):
    found = like_default("name", given, default)
    assert (found, type(found)) == (value, type(value))


def test_yaml_does_not_turn_a_default_into_something_else():
    document = parse_document("plan", "params: {a: 010, b: NO, c: 12:30, d: 2026-11-01, e: 5, f: True}")
    assert document.data["params"] == {"a": "010", "b": "NO", "c": "12:30", "d": "2026-11-01", "e": 5, "f": True}


@pytest.mark.parametrize("value", [*AWKWARD, -5, 1.5, True])
def test_a_parameter_is_only_ever_a_value(value):
    values = {"x": value, "code": "no"}
    found, quoted = duckdb.sql(bound("sql", "SELECT $x, '$x' -- $y", values)).fetchall()[0]
    assert (found, quoted) == (value, "$x")
    names = {"sql": lambda query: duckdb.sql(query).fetchall()[0][0]}
    exec(bound("python", "found = x, '{x}', sql('SELECT $x')", values), names)
    assert names["found"] == (value, "{x}", value)
    title = json.loads(bound("chart", '{"kind": "bar", "title": "{x}"}', values))["title"]
    assert title.lower() == str(value).lower()


def test_a_value_in_a_task_is_not_expanded_again(home):
    steps = [{"id": 1, "send_to": "Echo", "task": "{a}|{b}"}]
    given = {"params": {"a": None, "b": "{a}"}, "steps": steps, "show": [1]}
    assert home.session("Echo").ask("hi", plan=given, params={"a": "{input} {b}"}).message == "{input} {b}|{a}"


def test_no_model_is_loaded_even_when_a_step_fails(home, monkeypatch):
    started = []
    monkeypatch.setattr(LocalModel, "_start", lambda self: started.append(self))
    with Session() as session:
        *_, result = session.stream(plan=one_query(region="north"))
        assert result.tables[0]["rows"] == [[10]]
        failed = session.ask(plan=one_query("SELECT nothing FROM sales"))
    assert (failed.stop, started) == ("TaskFailure", []) and "nothing" in failed.message


def test_python_gets_variables_and_waits_for_approval(home):
    code = "print(type(year).__name__, note, math.floor(result1.amount.sum()))"
    given = one_query(region="south", year=2025, note=None)
    given["steps"].append({"id": 2, "send_to": "Coder", "task": "Print", "run": code, "depends_on": [1]})
    asked = []
    coder = {"Coder": {"type": "code", "approve": True}}
    session = home.session("Analyst", workers=coder, approve=lambda approval: asked.append(approval) or True)
    result = session.ask(plan=given, params={"note": "'); import os #"})
    assert result.message == "int '); import os # 32" and len(asked) == 1
    refused = home.session("Analyst", workers=coder).ask(plan=given, params={"note": ""})
    assert statuses(refused)[1] != "done"


def test_a_models_plan_cannot_hold_run(home, server):
    server.say(plan(step(1, "plain", "Echo") | {"run": "SELECT 1"}), word("Done."))
    assert home.session("Echo").ask("go").init_plan[0].run is None


def test_an_edit_keeps_or_drops_a_written_step_and_no_more(home):
    given = one_query(region="north")
    given["steps"].append({"id": 2, "send_to": "Echo", "task": "{region}"})
    session = home.session("Analyst", "Echo")
    session.ask(plan=given | {"show": [1, 2]}, params={"region": "south"}, plan_only=True)
    held = session.held_plan
    added = "- {id: 3, task: a, send_to: Analyst, run: SELECT 1}"
    for text in (held.replace("amount", "region"), held + added, f"params: {{region: x}}\nsteps:\n{held}"):
        with pytest.raises(UsageError, match="`run`"):
            session.resume(plan=Edit(text))
    result = session.resume(plan=Edit(held.replace("'{region}'", "in {region}")))
    assert result.tables[0]["rows"] == [[32]] and result.message.endswith("in south")


def test_each_line_of_a_batch_takes_a_plan_and_its_params(home):
    shutil.copy(FORMAT_1, home.root / "plan.yaml")
    lines = [{"id": region, "plan": "plan.yaml", "params": {"region": region}} for region in ("north", "south")]
    lines.append({"plan": "plan.yaml", "params": {"regoin": "west"}})
    requests, results = home.root / "requests.jsonl", home.root / "results.jsonl"
    requests.write_text("\n".join(map(json.dumps, lines)))
    done = home.cli("batch", requests, "-o", results, "--team", home.team("Analyst", "Echo"))
    totals = {each["id"]: each["tables"][0]["rows"][0][0] for each in map(json.loads, results.read_text().splitlines())}
    assert totals == {"north": 20, "south": 64} and done.returncode == 1 and "regoin" in done.stderr


def test_the_shipped_monthly_report_runs_and_replays(home, server):
    folder = ROOT / "workflows/monthly-report"
    server.say("It was a good month.")
    model = ["--model", "test", "--base-url", server.url]
    arguments = ["--workspace", folder, "--plan", folder / "report.yaml", "--set", "month=2026-11"]
    result = json.loads(home.cli("run", *arguments, *model, "--json").stdout)
    query = f"SELECT region, SUM(revenue) FROM '{folder}/orders_2026-11.csv' GROUP BY 1 ORDER BY 2 DESC"
    expected = [list(row) for row in duckdb.sql(query).fetchall()]
    assert (result["stop"], result["usage"]["calls"], result["tables"][0]["rows"]) == ("Completed", 1, expected)
    assert [Path(name).name for name in result["artifacts"]] == ["revenue-by-region-2026-11.png"]
    assert "2026-11" in server.last and expected[0][0] in server.last and result["message"].endswith("good month.")
    assert Transcript("last").replay().matches
