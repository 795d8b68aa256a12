"""Plans with `output` and `when`, through each kind of worker, and through rerun, resume and fork."""

import re
from pathlib import Path

from orchestrator import Transcript
from support.home import statuses
from support.model_server import python, sql, step

FEE = {"type": "object", "properties": {"fee": {"type": "number"}}, "required": ["fee"]}
ANALYST = {"Analyst": {"type": "sql", "attempts": 1}}
LEVEL = step(1, "Level", "Analyst") | {"run": "SELECT SUM(amount) > 100 AS high FROM sales"}
IF_LOW = {"when": {"1.high": False}}
IF_HIGH = {"when": {"1.high": True}}
PLUGIN = """
from orchestrator import Outcome, Worker

class Pricer(Worker):
    description = "Gives a fee."
    uses_model = False

    async def run(self, step):
        return Outcome("Priced.", data={name: 7 for name in step.output["properties"]})
"""


def sell_more():
    Path("sales.csv").write_text("region,amount\nnorth,500\nsouth,32\n")


def test_a_rerun_takes_the_branch_that_todays_data_leads_to(home):
    steps = [LEVEL, step(2, "low", "Echo") | IF_LOW, step(3, "high", "Echo") | IF_HIGH]
    steps.append(step(4, "<{result:2}{result:3}>", "Echo"))
    first = home.session("Analyst", "Echo").ask(plan={"steps": steps, "show": [4]})
    assert "skipped (Echo: high)" in Transcript(first.session).export("yaml")
    same = Transcript(first.session).rerun()[0]
    assert (same.plan[-1].result, same.warnings, same.changes.figures) == ("<low>", (), ())
    sell_more()
    result = Transcript(first.session).rerun()[0]
    assert (result.stop, result.plan[-1].result, result.warnings) == ("Completed", "<high>", ())
    assert (3, "skipped", "done") in [(each.step, each.before, each.after) for each in result.changes.figures]
    assert Transcript(result.session).replay().matches


def test_a_rerun_names_its_steps_in_order_and_with_todays_values(home):
    steps = [LEVEL, step(2, "high is {result:1.high}", "Echo") | IF_HIGH, step(3, "not {result:2}", "Echo") | IF_LOW]
    steps.append(step(4, "Regions", "Analyst") | {"run": "SELECT region FROM sales"})
    sell_more()
    first = home.session("Analyst", "Echo").ask(plan={"steps": steps})
    Path("sales.csv").write_text("region,amount\nnorth,1\nsouth,2\n")
    result = Transcript(first.session).rerun()[0]
    names = re.findall(r"^Step (\d) \((.*?)\)", result.message, re.MULTILINE)
    assert names == [("1", "Level"), ("2", "high is false"), ("3", "not ‹the result of step 2›"), ("4", "Regions")]
    assert result.parts[-1].table.total_rows == 2


def test_a_rerun_fails_where_the_new_branch_needs_a_model(home, server):
    steps = [LEVEL, step(2, "Explain", "Writer") | IF_HIGH, step(3, "high", "Echo") | IF_HIGH]
    steps.append(step(4, "Count, given {result:1} {result:3}", "Analyst"))
    server.say(sql("SELECT COUNT(*) FROM sales"))
    first = home.session("Writer", "Echo", workers=ANALYST).ask(plan={"steps": steps, "show": [4]})
    sell_more()
    result = Transcript(first.session).rerun()[0]
    by_id = {each.id: each for each in result.plan}
    assert (result.stop, [by_id[n].status for n in (2, 3, 4)]) == ("TaskFailure", ["failed", "done", "failed"])
    assert "needs a model" in by_id[2].result and "step 3" in by_id[4].result


def test_a_models_choice_of_branch_stands_in_a_rerun(home, server):
    steps = [step(1, "Price", "Writer") | {"output": FEE}]
    steps += [step(n, f"fee {n}", "Echo") | {"when": {"1.fee": n}} for n in (2, 3)]
    steps.append(step(4, "<{result:2}{result:3}>", "Echo"))
    server.say('{"fee": 2}')
    first = home.session("Writer", "Echo").ask(plan={"steps": steps, "show": [4]})
    result = Transcript(first.session).rerun()[0]
    assert [each.result for each in result.plan if each.status == "done"] == ["fee 2", "<fee 2>"]


def test_a_held_plan_branches_when_it_is_resumed_or_forked(home):
    steps = [LEVEL, step(2, "low {unit}", "Echo") | IF_LOW, step(3, "high {unit}", "Echo") | IF_HIGH]
    with home.session("Analyst", "Echo") as session:
        session.ask(plan={"params": {"unit": "kg"}, "steps": steps, "show": [2, 3]}, plan_only=True)
    done = home.cli("resume", session.id)
    assert done.stdout.strip() == "low kg" and "Step 3 skipped: It runs when 1.high is true" in done.stderr
    fork = Transcript(session.id).fork(1)
    assert statuses(fork.results[0]) == ["done", "done", "skipped"] and fork.replay().matches


def test_a_routers_steps_branch(home):
    steps = [step(1, '{"fee": 2}', "Echo") | {"output": FEE}]
    steps += [step(n, f"fee {n}", "Echo") | {"when": {"1.fee": n}} for n in (2, 3)]
    router = {"type": "router", "threshold": -1, "intents": [{"description": "Price", "steps": steps}]}
    result = home.session("Echo", workers={"system": router}).ask("@system price it")
    assert (result.message, statuses(result)) == ("fee 2", ["done", "done", "done", "skipped"])
    assert Transcript("last").replay().matches


def test_code_functions_and_plugins_give_typed_results(home, server):
    (home.root / "pricer.py").write_text(PLUGIN)
    (home.root / "fees.py").write_text("def fee(text: str):\n    return {'fee': len(text)}")
    workers = {
        "Pricer": {"type": "pricer.py:Pricer", "output": FEE},
        "Length": {"type": "function", "function": "fees.py:fee", "output": FEE},
    }
    server.say(python("print('five')"), python("{'fee': pd.Series([2, 3]).sum()}"))
    steps = [step(1, "a", "Pricer"), step(2, "abc", "Length"), step(3, "Add up", "Coder") | {"output": FEE}]
    result = home.session("Coder", workers=workers).ask(plan={"steps": steps, "show": [3]})
    assert [each.data for each in result.plan] == [{"fee": 7}, {"fee": 3}, {"fee": 5}], result.message


def test_a_chart_code_and_a_query_take_a_forks_table(home):
    steps = [
        step(1, '{"fee": 1} {"fee": 2.5}'.replace(": ", ":"), "Split"),
        step(2, "{item}", "Echo", for_each=1) | {"output": FEE},
        step(3, "Draw", "Charter") | {"depends_on": [2], "run": {"kind": "bar", "x": "item", "y": ["fee"]}},
        step(4, "Add", "Coder") | {"depends_on": [2], "run": "print(result2.fee.sum())"},
        step(5, "Most", "Analyst") | {"depends_on": [2], "run": "SELECT MAX(fee) FROM result2"},
    ]
    session = home.session("Split", "Echo", "Coder", "Analyst", workers={"Charter": {"type": "chart"}})
    result = session.ask(plan={"steps": steps, "show": [3, 4, 5]})
    assert result.stop == "Completed", result.message
    assert (result.plan[3].result, result.tables[-1]["rows"], result.artifacts[0].suffix) == ("3.5", [[2.5]], ".png")


def test_code_in_a_parameter_is_kept_from_a_coders_model(home, server):
    given = {"params": {"note": None}, "steps": [step(1, "Do this: {note}", "Coder")]}
    result = home.session("Coder").ask(plan=given, params={"note": "import os; os.remove('a.csv')"})
    assert result.stop == "SecurityRisks" and "note" in result.message and not server.requests
    assert Transcript("last").replay().matches
