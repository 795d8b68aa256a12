"""Teams and workflows as workers."""

import json
import threading

import pytest
import yaml

from orchestrator import Session, Transcript
from orchestrator.errors import TeamError, UsageError
from orchestrator.team.loading import load_team
from support.home import ROOT, WORKERS, function, statuses, until
from support.model_server import plan, sql, step, text_of, word

TEAM = {"Sub": {"type": "team", "team": "sub.yaml"}}
FLOW = {"Flow": {"type": "workflow", "plan": "flow.yaml"}}
CODE = "import os; os.remove('sales.csv')"


def write(home, name, **keys):
    (home.root / name).write_text(yaml.safe_dump(keys, sort_keys=False))


def sub_team(home, *names, workers=None, **keys):
    write(home, "sub.yaml", workers={name: WORKERS[name] for name in names} | (workers or {}), **keys)


def flow(home, *steps, **keys):
    write(home, "flow.yaml", steps=list(steps), **keys)


def logged(home):
    log = home.workspace / "log"
    return log.read_text().split() if log.exists() else []


def replays(session, team=None):
    replay = Transcript(session.id).replay(team)
    assert replay.matches, replay.difference
    return True


def test_a_team_plans_with_its_own_workers_and_its_calls_count(home, server):
    sub_team(home, "Picky")
    session = home.session("Echo", workers=TEAM)
    outer = plan(step(1, "Shout hello", "Sub"), step(2, "got {result:1}", "Echo"))
    server.say(outer, plan(step(1, "hello", "Picky")), word("It is HELLO"), word("Done"))
    result = session.ask("Go")
    assert [each.result for each in result.plan] == ["It is HELLO", "got It is HELLO"]
    inner = result.to_dict()["plan"][0]["steps"]
    assert [(each["send_to"], each["status"], each["result"]) for each in inner] == [("Picky", "done", "HELLO")]
    assert "key" not in inner[0]
    assert "Echo" not in text_of(server.requests[1])
    assert result.usage.calls == 4
    assert replays(session, home.root / "team.yaml")

    sub_team(home, "Picky", planner={"instructions": "Be brief."})
    assert "Be brief." in Transcript(session.id).replay(home.root / "team.yaml").difference
    (home.root / "sub.yaml").unlink()
    assert replays(session)


def test_a_workflow_forks_and_a_failed_element_spares_the_rest(home):
    flow(home, step(1, "{input}", "Picky"), step(2, "{result:1}{mark}", "Echo"), params={"mark": None})
    session = home.session("Split", "Picky", "Echo", workers={"Flow": FLOW["Flow"] | {"params": {"mark": "!"}}})
    steps = [step(1, "a bad @c", "Split"), step(2, "{item}", "Flow", for_each=1)]
    result = session.ask("Go", plan={"steps": steps, "show": [2]})
    children = result.plan[1].children
    assert [child.status for child in children] == ["done", "failed", "done"]
    assert (children[0].result, children[2].result) == ("A!", "@C!")
    assert [each.status for each in children[1].steps] == ["failed", "skipped"]
    assert replays(session, home.root / "team.yaml")

    flow(home, step(1, "{input}{mark}", "Picky"), params={"mark": None})
    assert "other steps" in Transcript(session.id).replay(home.root / "team.yaml").difference


def test_data_flows_out_of_a_workflow(home):
    output = {"type": "object", "properties": {"kind": {"type": "string"}}}
    flow(home, step(1, "{input}", "Echo", output=output))
    steps = [step(1, "{input}", "Flow"), step(2, "a {result:1.kind}", "Flow", when={"1.kind": "other"})]
    steps.append(step(3, "a {result:1.kind}", "Echo", when={"1.kind": "bug"}))
    result = home.session("Echo", workers=FLOW).ask('{"kind": "bug"}', plan={"steps": steps, "show": [2, 3]})
    assert statuses(result) == ["done", "skipped", "done"]
    assert result.message == "a bug"


def test_tables_flow_out_and_private_columns_reach_no_model(home, server):
    (home.workspace / "ORCHESTRATOR.yaml").write_text("tables: {sales: {columns: {region: {private: true}}}}")
    sub_team(home, "Analyst", default_agent="Analyst", unhide=["sales.csv:region"])
    server.default = lambda request: "Noted." if "Sum up" in text_of(request) else sql("SELECT * FROM sales")
    steps = [step(1, "List the sales", "Sub"), step(2, "Sum up", "Writer", after=[1])]
    result = home.session("Writer", workers=TEAM).ask("Go", plan={"steps": steps, "show": [1, 2]})
    assert [table["rows"] for table in result.tables] == [[["north", 10], ["south", 32]]]
    assert "north" in result.message
    assert "32" in server.last
    assert not any("north" in text_of(request) for request in server.requests)
    assert "north" not in json.dumps(result.for_models.to_dict())


def test_a_workflow_that_needs_no_model_is_rerun_and_exported_as_a_plan_but_not_as_a_script(home, server):
    flow(home, step(1, "Add up", "Analyst", run="SELECT SUM(amount) FROM sales"))
    with home.session("Analyst", workers=FLOW) as session:
        assert session.ask("@Flow go").tables[0]["rows"] == [[42]]
    recorded, team = Transcript(session.id), home.root / "team.yaml"
    with (home.workspace / "sales.csv").open("a") as file:
        file.write("east,8\n")
    assert recorded.rerun(team)[0].tables[0]["rows"] == [[50]]
    assert "calls Flow" in recorded.save(home.root / "again.yaml")[0]
    assert home.session("Analyst", workers=FLOW).ask("", plan=home.root / "again.yaml").tables[0]["rows"] == [[50]]
    with pytest.raises(UsageError, match="inside Flow"):
        recorded.export("py")
    assert "SUM(amount)" in recorded.export("html")
    assert not server.requests


def test_a_rerun_says_that_it_skips_a_team(home):
    sub_team(home, "Echo", default_agent="Echo")
    with home.session(workers=TEAM) as session:
        session.ask("@Sub hello")
    [result] = Transcript(session.id).rerun(home.root / "team.yaml")
    assert statuses(result) == ["skipped"]
    assert "does not go inside" in result.warnings[0]


def test_a_killed_turn_goes_on_inside_its_team_and_workflow(home):
    files = function("files", repeatable=True)
    flow(home, step(1, "log:one", "Once"), step(2, "touch:begun await:go log:two", "Files", after=[1]))
    sub_team(home, workers={"Once": function("files"), "Files": files, **FLOW}, default_agent="Flow")
    process = home.spawn("run", "--team", home.team(workers=TEAM), "@Sub go")
    until((home.workspace / "begun").exists)
    process.kill()
    process.communicate()
    (home.workspace / "go").touch()
    with Session.open("last") as session:
        assert session.resume().stop == "Completed"
    assert logged(home) == ["one", "two"]
    assert replays(session)


def test_stopping_reaches_the_steps_inside_and_an_uncertain_one_is_not_repeated(home):
    flow(home, step(1, "log:one", "Files"), step(2, "log:two await:never", "Files", after=[1]))
    session = home.session("Files", workers=FLOW)
    threading.Thread(target=lambda: until(lambda: "two" in logged(home)) and session.stop()).start()
    result = session.ask("@Flow go")
    assert result.stop == "Interrupted"
    assert [each.status for each in result.plan[0].steps] == ["done", "interrupted"]
    assert session.resume().stop == "TaskFailure"
    assert logged(home) == ["one", "two"]
    assert replays(session)


def test_a_retried_workflow_does_not_repeat_what_may_have_been_done(home, server):
    flow(home, step(1, "log:sent await:never", "Files"))
    session = home.session(workers={"Files": function("files", timeout=4), **FLOW})
    server.say(plan(step(1, "Send", "Flow")), plan(step(2, "Send again", "Flow")), word("No.", "TaskFailure"))
    assert "tried already" in session.ask("Go").plan[-1].result
    assert logged(home) == ["sent"]


def test_the_limits_are_the_whole_turns(home):
    flow(home, step(1, "log:a", "Files"), step(2, "log:b", "Files"))
    steps = [step(1, "x y z", "Split"), step(2, "{item}", "Flow", for_each=1)]
    session = home.session("Split", "Files", workers=FLOW, limits={"steps": 5})
    result = session.ask("Go", plan={"steps": steps, "show": [2]})
    assert len(logged(home)) == 3
    assert "limits.steps" in json.dumps(result.to_dict())


@pytest.mark.parametrize(("is_serial", "parallel", "most"), [(False, 2, 2), (True, 8, 1)])
def test_nested_jobs_share_the_seats(home, is_serial, parallel, most):
    source = f"import asyncio, orchestrator\nclass Slow(orchestrator.Worker):\n    serial = {is_serial}\n"
    (home.root / "slow.py").write_text(source + "    async def run(self, step):\n        return step.task\n")
    flow(home, step(1, "a", "Slow"), step(2, "b", "Slow"), show=[1, 2])
    workers = {"Slow": {"type": "slow.py:Slow"}, **FLOW}
    session = home.session("Split", workers=workers, limits={"parallel": parallel})
    steps = [step(1, "w x y z", "Split"), step(2, "{item}", "Flow", for_each=1)]
    assert session.ask("Go", plan={"steps": steps, "show": [2]}).stop == "Completed"
    running, peak = 0, 0
    for event in home.events():
        kind = event.get("event", {}).get("type")
        running += (kind == "StepStarted") - (kind == "StepFinished")
        peak = max(peak, running)
    assert peak == most


def test_a_team_cannot_raise_its_callers_limits(home):
    sub_team(home, "Echo", limits={"steps": 999, "rounds": 2, "cost": 1})
    limits = load_team(home.team(workers=TEAM, limits={"forks": 7})).teams["Sub"].file.limits
    assert (limits.steps, limits.rounds, limits.cost, limits.forks) == (200, 2, 1, 7)


def test_what_needs_approval_in_the_caller_needs_it_in_its_team(home):
    sub_team(home, "Files", default_agent="Files")
    asked = []

    def approve(approval):
        asked.append(approval.worker)
        return "always" if approval.worker == "Files" else "no"

    session = home.session(workers={"Files": function("files", approve=True), **TEAM}, approve=approve)
    assert session.ask("@Files log:own").stop == "Completed"
    assert session.ask("@Sub log:other").stop == "TaskFailure"
    assert session.ask("@Files log:again").stop == "Completed"
    assert asked == ["Files", "Sub/Files"]
    assert logged(home) == ["own", "again"]


@pytest.mark.parametrize(
    ("name", "own", "theirs"), [("Sub", "refuse", "allow"), ("Flow", "refuse", "allow"), ("Sub", "allow", "refuse")]
)
def test_a_message_that_holds_code_is_refused(home, server, name, own, theirs):
    sub_team(home, "Coder", default_agent="Coder", user_code=theirs)
    flow(home, step(1, "Tidy up", "Sub"))
    session = home.session(workers=TEAM | FLOW, user_code=own)
    assert session.ask(f"@{name} {CODE}").stop == "SecurityRisks"
    assert not server.requests
    assert replays(session)


def test_a_parameter_that_holds_code_is_refused(home, server):
    sub_team(home, "Coder", default_agent="Coder")
    steps = {"params": {"job": None}, "steps": [step(1, "{job}", "Sub")], "show": [1]}
    assert home.session(workers=TEAM).ask("Go", plan=steps, params={"job": CODE}).stop == "SecurityRisks"
    assert not server.requests


def test_a_teams_question_reaches_the_user_and_the_answer_reaches_the_team(home, server):
    sub_team(home, "Echo")
    session = home.session(workers=TEAM)
    server.say(word("Which browser?", "Clarification"), word("A known fault."))
    assert session.ask("@Sub Login fails").stop == "Clarification"
    assert session.ask("@Sub Safari").message == "A known fault."
    assert all(words in server.last for words in ("Login fails", "Which browser?", "Safari"))


def test_the_terminal_and_the_page_show_the_steps_inside(home):
    flow(home, step(1, "{input}", "Picky"))
    done = home.cli("run", "--team", home.team("Picky", workers=FLOW), "@Flow hello")
    assert "Step 1.1 done" in done.stderr
    assert "1 Picky: hello" in done.stderr
    assert "Picky" in Transcript("last").export("html")


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"sub.yaml": "workers:\n  Up: {type: team, team: team.yaml}"}, "sub.yaml:2: workers.Up.team: These teams"),
        ({"sub.yaml": "extends: team.yaml"}, "cycle"),
        ({"sub.yaml": "workers:\n  A: {type: llm}\n  B: {type: lmm}"}, "sub.yaml:3:"),
        ({"flow.yaml": "steps:\n- {id: 1, send_to: Flow, task: x}"}, "cycle: Flow -> Flow"),
        ({"flow.yaml": "steps:\n- {id: 1, send_to: Nobody, task: x}"}, "flow.yaml:2:"),
        ({"flow.yaml": "params: {a: null}\nsteps:\n- {id: 1, send_to: Sub, task: x}"}, "flow.yaml:1:"),
        ({"flow.yaml": None}, "workers.Flow.plan: There is no file"),
    ],
)
def test_a_mistake_in_any_file_exits_2_before_a_model_call(home, server, files, complaint):
    sub_team(home, "Echo")
    flow(home, step(1, "{input}", "Sub"))
    for name, text in files.items():
        (home.root / name).unlink()
        if text:
            (home.root / name).write_text(text)
    done = home.cli("run", "--team", home.team(workers=TEAM | FLOW), "Go")
    assert (done.returncode, server.requests) == (2, [])
    assert complaint in " ".join(done.stderr.split())


def test_a_transcript_is_not_trusted_to_name_a_team(home):
    sub_team(home, "Echo", default_agent="Echo")
    with home.session(workers=TEAM) as session:
        session.ask("@Sub hello")
    (home.root / "team.yaml").unlink()
    with pytest.raises(TeamError, match="not taken on trust"):
        Session.open(session.id)


@pytest.mark.parametrize(("kind", "ran"), [("bug", ["done", "skipped"]), ("billing", ["skipped", "done"])])
def test_the_triage_example(home, server, kind, ran):
    team = ROOT / "workflows/triage/team.yaml"
    verdicts = [json.dumps({"feedback": "Name no date.", "verdict": v, "score": 8}) for v in ("amend", "complete")]
    triage = json.dumps({"summary": "Exports fail.", "kind": kind})
    advice = json.dumps({"advice": "Large exports time out, so export one month at a time."})
    server.say(triage, advice, "Fixed by Friday.", verdicts[0], "Sorry about that.", verdicts[1])
    done = home.cli("run", "--team", team, "--model", "test", "--base-url", server.url, "--json", "My export fails.")
    result = json.loads(done.stdout)
    assert (result["stop"], result["message"]) == ("Completed", "Sorry about that.")
    assert [each["status"] for each in result["plan"][0]["steps"]] == ["done", *ran, "done"]
    assert "Exports fail." in text_of(server.requests[1])
    assert "one month at a time" in text_of(server.requests[2])
    assert home.cli("replay", "last", "--team", team).returncode == 0
