import json
from pathlib import Path

from orchestrator import Transcript
from support.home import statuses
from support.model_server import plan, step, word

STEPS = plan(step(1, "log:a", "Files"), step(2, "log:b", "Files", after=[1]))


def test_a_held_plan_runs_nothing_until_it_is_resumed(home, server):
    server.say(STEPS, word("Done."))
    held = home.cli("run", "go", "--plan-only", "--json", "--team", home.team("Files"))
    result = json.loads(held.stdout)
    assert (held.returncode, [step["status"] for step in result["plan"]]) == (3, ["pending", "pending"])
    assert home.events()[-1]["held"] and not Path("log").exists() and Transcript("last").replay().matches
    for _ in range(2):
        assert home.cli("resume", "last").stdout == "Done.\n"
    assert (Path("log").read_text(), len(server.requests)) == ("a\nb\n", 2) and Transcript("last").replay().matches


def test_a_message_for_a_worker_is_held_too_and_another_message_drops_it(home, server):
    session = home.session("Files")
    assert statuses(session.ask("@Files log:a", plan_only=True)) == ["pending"]
    assert session.ask("@Files log:b", plan_only=True).stop == "Clarification"
    assert session.resume().stop == "Completed" and Path("log").read_text() == "b\n"


def test_an_answer_or_a_question_is_not_held(home, server):
    server.say(word("Hello."), word("Which?", "Clarification"))
    session = home.session("Files")
    assert session.ask("hi", plan_only=True).stop == "Completed"
    assert session.ask("fix it", plan_only=True).message == session.resume().message == "Which?"


def test_a_restarted_batch_still_runs_no_step(home, server):
    server.default = STEPS
    Path("../in.jsonl").write_text('{"id": 1, "request": "go"}\n')
    command = "batch", "../in.jsonl", "-o", "../out.jsonl", "--plan-only", "--team", home.team("Files")
    assert home.cli(*command).returncode == 0
    whole = home.transcript().read_text().splitlines(keepends=True)
    for kept in (len(whole), len(whole) - 1, 3):  # killed before the result, the ending or the plan was written
        home.transcript().write_text("".join(whole[:kept]))
        Path("../out.jsonl").write_text("")
        home.cli(*command)
        assert len(json.loads(Path("../out.jsonl").read_text())["init_plan"]) == 2 and not Path("log").exists()
