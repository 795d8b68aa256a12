"""Listing, showing, replaying, forking and rerunning."""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator import OrchestratorError, ScriptedModel, Session, Transcript
from orchestrator.models import templates
from support.home import ROOT, TESTS, function, statuses
from support.model_server import plan, python, step, word

EXAMPLES = sorted(path for path in (ROOT / "sessions").glob("*/transcript.jsonl") if path.parent.name[0] != "2")
RECORDED = [*EXAMPLES, *sorted(TESTS.glob("cases/transcript-1/*/transcript.jsonl"))]


def record_report(home):
    """A session of two turns, with an amended step, a step for a model alone and a function."""
    server = home.server
    steps = step(1, "Total sales.csv"), step(2, "Praise it", "Writer", after=[1]), step(3, "total {result:1}", "Picky")
    failing = "df = read_table('sales.csv')\nopen('failed.txt', 'w')\ndf.amout"
    server.say(plan(*steps), python(failing), python("total = df.amount.sum()\ntotal"), "Splendid", word("It is 42."))
    server.say(python("total *= 2\nprint(total, file=open('out.txt', 'w'))\ntotal"))
    with home.shared_session("Coder", "Writer", "Picky") as session:
        session.ask("total?")
        session.ask("@Coder double it")
    server.requests.clear()
    return session.id


@pytest.fixture
def report(home):
    return record_report(home)


@pytest.fixture(scope="module")
def shared_report(shared_home):
    """For the tests that only read it."""
    return shared_home.transcript(record_report(shared_home))


def test_sessions_are_listed_and_shown(home, report):
    assert report in home.cli("sessions").stdout
    assert json.loads(home.cli("sessions", "--json").stdout)["turns"] == 2
    assert all(text in home.cli("show", report[:10]).stdout for text in ("total?", "df.amount.sum()", "It is 42."))
    Transcript(report).fork()
    with pytest.raises(OrchestratorError, match="fits 2 sessions"):
        Transcript(report[:4])


def test_replay_needs_nothing_but_the_transcript(home, server, report):
    shared = shutil.copy(home.transcript(), home.root / "bug.jsonl")
    shutil.rmtree(home.sessions)
    for name in ("team.yaml", "workspace/sales.csv"):
        (home.root / name).unlink()
    assert home.cli("replay", shared).returncode == 0 and not server.requests


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"limits": {"parallel": 1}}, None),
        ({"workers": {"Coder": {"type": "code", "timeout": 9}}}, None),
        ({"workers": {"Writer": {"type": "llm", "instructions": "Be terse."}}}, "+Be terse."),
        ({"workers": {"Coder": {"type": "code", "instructions": "No loops."}}}, "+No loops."),
        ({"workers": {"Picky": function("picky", description="Shouts.")}}, "+- Picky: Shouts."),
        ({"limits": {"steps": 1}}, "+end in TaskFailure"),
        ({"prompts": "mine"}, "+Mend it."),
    ],
)
def test_replay_against_a_changed_team(shared_home, shared_report, change, shown):
    home = shared_home
    (home.root / "mine/code").mkdir(parents=True, exist_ok=True)
    (home.root / "mine/code/amend.j2").write_text("Mend it.")
    replay = Transcript(shared_report).replay(home.team("Coder", "Writer", "Picky", file="changed.yaml", **change))
    assert shown in replay.difference if shown else replay.matches


def test_replay_notices_an_edited_recording_and_forgives_a_reworded_release(home, report, monkeypatch):
    path = home.transcript()
    original = path.read_text()
    path.write_text(original.replace('"message":"It is 42."', '"message":"It is 43."'))
    done = home.cli("replay", report)
    assert done.returncode == 1 and "-It is 43.\n+It is 42." in done.stdout

    path.write_text(original.replace("You are the Planner", "You plan").replace(templates.build_digest(), "older"))
    for team in (None, home.root / "team.yaml"):
        replay = Transcript(report).replay(team)
        assert replay.matches and "built-in prompts" in replay.notices[0]


def test_reading_a_transcript_imports_nothing_from_it(home):
    (home.root / "mine.py").write_text("open('imported', 'w')\ndef f(text: str): return text")
    home.cli("run", "@F x", "--team", home.team(workers={"F": {"type": "function", "function": "mine.py:f"}}))
    Path("imported").unlink()
    assert [home.cli(command, "last").returncode for command in ("show", "replay", "export", "fork")] == [0] * 4
    assert not Path("imported").exists()


def test_a_fork_has_the_variables_and_files_of_its_turn(home, server, report):
    original = home.transcript().read_bytes()
    forked = home.cli("fork", report, "--turn", 1, "--model", "other", "--base-url", server.url).stdout.strip()
    server.say(python("total, sorted(os.listdir())"))
    with Session.open(forked) as session:
        assert session.ask("@Coder look").message == "(42, ['failed.txt', 'sales.csv'])"
    assert server.requests[0]["model"] == "other" and home.transcript(report).read_bytes() == original
    assert Transcript(forked).replay().matches
    assert "Choose from 1 to 2" in home.cli("fork", report, "--turn", 3).stderr


def test_a_rerun_reports_todays_results_with_no_model(home, server, report):
    (later := home.root / "later").mkdir()
    (later / "sales.csv").write_text("region,amount\nnorth,100\n")
    done = home.cli("rerun", report, "--workspace", later, "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, server.requests, "42" in first["message"]) == (0, [], False)
    assert [(step["status"], step["result"]) for step in first["plan"] if step["id"] != 2] == [
        ("done", "100"),
        ("done", "TOTAL 100"),
    ]
    assert any("Step 2" in warning and "not rerun" in warning and "model" in warning for warning in first["warnings"])
    assert (first["artifacts"], second["message"], Path(second["artifacts"][0]).read_text()) == ([], "200", "200\n")
    assert Transcript(first["session"]).replay().matches

    Path("sales.csv").write_text("region,sum\nnorth,1\n")
    result = Transcript(report).rerun()[0]
    assert (result.stop, statuses(result)[0], "no longer works" in result.message) == ("TaskFailure", "failed", True)


def test_a_rerun_asks_for_approval_again(home):
    home.session(workers={"Files": function("files", approve=True)}, approve=lambda _: "always").ask("@Files log:x")
    assert Transcript("last").rerun()[0].stop == "TaskFailure" and Path("log").read_text() == "x\n"


def test_the_chat_has_the_same_commands(home, report):
    lines = "/sessions\n/replay\n/export out.html\n/fork 1\n/rerun\n/show\n"
    done = home.cli("chat", "--session", report, input=lines)
    assert done.returncode == 0 and "matches: 2 turns" in done.stdout and Path("out.html").exists()
    assert [len(Transcript(id).results) for id in Transcript.ids()] == [2, 1, 1]


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_sessions_recorded_in_format_1_with_the_real_model_still_open_and_replay(path):
    transcript = Transcript(path)
    assert transcript.replay().difference is None
    assert transcript.results[-1].stop == "Completed" and path.parent.name in transcript.export("html")


@pytest.mark.parametrize("name", ["settled-by-code", "compact-replies", "sent-back"])
def test_decisions_that_engine_1_took_from_wording_still_replay(name):
    path = TESTS / f"cases/engine-1/{name}.jsonl"
    assert Transcript(path).replay().difference is None


def test_a_decision_that_a_reply_explains_is_still_checked_in_engine_1(home):
    recorded = (TESTS / "cases/engine-1/compact-replies.jsonl").read_text()
    Path("edited.jsonl").write_text(recorded.replace('"tasks":["{input}"]', '"tasks":["other"]'))
    assert "other" in Transcript("edited.jsonl").replay().difference


def test_engine_1s_failures_get_their_line_so_that_a_rerun_has_its_groundwork(home):
    results = Transcript(TESTS / "cases/engine-1/compact-replies.jsonl").rerun(workspace=".")
    assert results[1].message == "42"


def test_a_session_in_format_1_forks_resumes_with_its_variables_and_reruns(home):
    recorded = Transcript(TESTS / "cases/transcript-1/sales")
    model = ScriptedModel([python("region_units.idxmax()")])
    with Session.open(recorded.fork(2).id, model=model, workspace=ROOT / "examples") as session:
        assert session.ask("@Coder again").message == "North"
    assert recorded.rerun(workspace=ROOT / "examples")[0].message == "33881"


def test_a_rerun_repeats_what_failed_code_had_done_to_variables_that_later_code_uses(home, server):
    failing = "df = read_table('sales.csv')\ndf.drop(columns=['region'], inplace=True)\nnope"
    server.say(
        python(failing), python("list(df)"), python("df = 5"), python("df"), '{"stop":"Completed","message":"\\ud800"}'
    )
    with home.session("Coder", limits={"attempts": 1}) as session:
        live = [session.ask("@Coder go").message for _ in range(4)]
        session.ask("hello")
    assert Transcript("last").replay().matches
    assert [result.message for result in Transcript("last").rerun()[1:4]] == live[1:] == ["['amount']", "", "5"]
