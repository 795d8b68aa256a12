"""Plans that the user gives, edits or steers."""

import json
from pathlib import Path

import pytest
import yaml

from orchestrator import OrchestratorError, Session, Transcript
from support.home import statuses, until
from support.model_server import plan, python, scored, step, text_of, word

AUTO = {"planner": {"review": "auto"}}
STEPS = [step(1, "a b", "Split"), step(2, "{item}", "Picky", for_each=1)]


def test_a_given_plan_runs_with_no_planner(home):
    result = home.session("Split", "Picky", **AUTO).ask("go", plan=STEPS)
    assert (result.message, result.usage.calls) == ("A\nB", 0) and Transcript("last").replay().matches


def test_the_planner_sees_a_given_plans_failure_and_words_the_answer(home, server):
    server.say(plan(step(2, "good", "Picky")), word("Fixed."))
    assert home.session("Picky").ask("go", plan=[step(1, "bad", "Picky")]).message == "Fixed."
    assert "1. bad | Picky" in text_of(server.requests[0]) and "cannot take bad" in text_of(server.requests[0])
    assert Transcript("last").replay().matches


def test_a_saved_result_or_a_list_is_a_repeatable_job(home, server):
    server.say(plan(*STEPS))
    team = home.team("Split", "Picky", **AUTO)
    Path("result.json").write_text(home.cli("run", "go", "--team", team, "--json", "--plan-only").stdout, "utf-16")
    Path("steps.yaml").write_text(yaml.safe_dump(STEPS))
    for file in ("result.json", "steps.yaml"):
        assert home.cli("run", "go", "--team", team, "--plan", file).stdout == "A\nB\n"
    assert len(server.requests) == 1


def test_a_given_plan_is_merged_and_its_tasks_outrank_the_request(local, server):
    server.say(scored("SELECT 1 AS n"), "print(2)")
    steps = [step(1, "Count north", "Analyst"), step(2, "Load"), step(3, "Plot south", after=[2])]
    result = local("Analyst", "Coder", limits={"parallel": 1}).ask("do my job", plan=steps)
    assert result.message == "N: 1\n\n2" and result.plan[1].merged_from == (2, 3)
    to_analyst, to_coder = server.requests
    assert to_analyst["messages"][-1]["content"].startswith("Count north")
    assert "plot south" in text_of(to_coder)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("- {id: 1, task: a, send_to: Ecko}", "exactly one of: Echo"),
        ("- {id: 1, task: a, send_to: Echo, depend_on: [2]}", "Did you mean 'depends_on'"),
        ("- {id: 1, task: a, send_to: Echo, depends_on: [1]}", "cycle"),
        ("- {id: 1, task: a, send_to: User}", "No step can start"),
        ("- {id: 1, send_to: Echo}", "'task' is a required"),
        ("- a: [", "plan.yaml:2: Not valid YAML"),
        ('{"stop": "Completed", "init_plan": []}', "holds no steps"),
        ("", "holds no steps"),
    ],
)
def test_a_bad_plan_is_refused_before_the_turn(home, text, complaint):
    Path("plan.yaml").write_text(text)
    session = home.session("Echo")
    with pytest.raises(OrchestratorError, match=complaint):
        session.ask("go", plan="plan.yaml")
    assert session.messages == []


def test_a_held_plan_is_changed_edited_and_run_in_one_turn(home, server):
    server.say(plan(step(1, "{input}", "Echo")), plan(step(1, "one", "Echo"), step(2, "two", "Echo", after=[1])))
    with home.session("Echo", "Picky", **AUTO) as session:
        session.ask("say: it", plan_only=True)
        assert session.held_plan == "- id: 1\n  task: 'say: it'\n  send_to: Echo\n"
        assert statuses(session.resume(change="in two steps", plan_only=True)) == ["pending"] * 2
        assert "in two steps" in server.last
        edited = yaml.safe_load(
            session.held_plan.replace("task: two\n  send_to: Echo", "task: three\n  send_to: Picky")
        )
        assert session.resume(plan=edited, plan_only=True).stop == "Clarification"
    result = json.loads(home.cli("resume", "last", "--json").stdout)
    assert result["message"] == "THREE" and [each["task"] for each in result["init_plan"]] == ["one", "three"]
    assert len(result["plan"]) == 2 and len(Transcript("last").results) == 1 and Transcript("last").replay().matches


def test_a_dropped_plan_is_not_run_by_resume(home):
    session = home.session("Echo")
    session.ask("@Echo hello", plan_only=True)
    assert session.drop_plan().stop == "Interrupted" and not session.held_plan
    assert statuses(session.resume()) == ["pending"] and Transcript("last").replay().matches


def steered(session, when, then=lambda: None):
    for item in session.stream("go"):
        if when(item):
            assert session.steer("2024 only")
            when = lambda _: False  # noqa: E731
        if item.type == "Steered":
            then()
    return item


def test_steering_keeps_what_ran_and_holds_what_had_not_started(home, server):
    first = step(1, "await:go", "Files")
    server.say(plan(first, step(2, "{item}", "Picky", for_each=1)), plan(first, step(3, "2024", "Echo", after=[1])))
    session = home.session("Files", "Picky", "Echo", **AUTO)
    result = steered(session, lambda item: item.type == "StepStarted", Path("go").touch)
    assert (result.message, statuses(result)) == ("2024", ["done", "skipped", "done"]) and "2024 only" in server.last
    assert session.messages == ["go\n2024 only"] and Transcript("last").replay().matches and not session.steer("late")


def test_a_fork_that_has_begun_is_finished(home, server):
    server.say(plan(step(1, "await:go touch:x", "Split"), step(2, "{item}", "Files", for_each=1)), word("Noted."))
    session = home.session("Split", "Files", limits={"parallel": 1}, **AUTO)
    result = steered(session, lambda item: item.type == "StepStarted" and item.job.index == 0, Path("go").touch)
    assert (result.message, statuses(result)) == ("Noted.", ["done", "done"]) and Path("x").exists()


@pytest.mark.parametrize("outdated", [word("For all years."), plan(step(1, "all years", "Echo"))])
def test_a_reply_that_did_not_know_of_the_message_is_not_acted_on(home, server, outdated):
    session = home.session("Echo")
    server.say(lambda _: session.steer("2024 only") and outdated, word("For 2024."))
    result = session.ask("go")
    assert (result.message, result.plan) == ("For 2024.", ()) and Transcript("last").replay().matches


def test_a_steered_turn_resumes(home, server):
    server.say(plan(step(1, "await:never", "Files")), word("For 2024."))
    with home.session("Files") as session:
        result = steered(session, lambda item: item.type == "StepStarted", session.stop)
    assert result.stop == "Interrupted" and "before the Planner could act on: 2024 only" in result.warnings[-1]
    with Session.open("last") as session:
        assert session.resume().message == "For 2024." and "2024 only" in server.last
    assert Transcript("last").replay().matches


def test_a_turn_with_no_planner_is_not_steered_and_steering_cannot_smuggle_code(home, server):
    session = home.session("Files", "Coder")
    stream = session.stream("@Files touch:x await:go")
    next(stream), until(Path("x").exists)
    assert not session.steer("more")
    stream.close()
    server.say(lambda _: session.steer("```\nimport os\n```") and word("Hm."), plan(step(1, "run it")))
    assert session.ask("go").stop == "SecurityRisks"


def test_back_restores_the_variables_of_the_turn_before(home, server):
    server.say(python("x = 1"), python("x = 2"), python("x"))
    session = home.session("Coder")
    session.ask("@Coder one"), session.ask("@Coder two")
    with session.back(model=None) as earlier:
        assert earlier.messages == ["@Coder one"] and earlier.ask("@Coder show").message == "1"
        with earlier.back() as first, first.back() as empty:
            assert empty.messages == []


def test_a_small_planner_does_not_build_on_a_query_from_before_the_message(local, server):
    session, query = local("Analyst", "Writer"), scored("SELECT 1 AS n")
    steps = "Plan, 2 steps:\n{0}. Count | Analyst\n{1}. Praise it | Writer | after {0}\nShow {1}"
    server.say(steps.format(1, 2), lambda _: session.steer("2024 only") and query)
    server.say(steps.format(1, 2), query, "Well done.")
    assert session.ask("go").message == "Well done." and Transcript("last").replay().matches
    assert (
        server.requests[2]["messages"][-1]["content"] == "go. 2024 only" and "id0" not in server.requests[2]["grammar"]
    )
    assert "Also: 2024 only" in text_of(server.requests[3])
