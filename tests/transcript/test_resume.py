import json
import os
import random
import resource
import shutil
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest

from orchestrator import OrchestratorError, ScriptedModel, Session, Transcript
from orchestrator.core.events import Message
from orchestrator.models.base import size_of
from support.home import COMMAND, function, statuses, until
from support.model_server import plan, python, step, text_of, word


def logged():
    return Counter(Path("log").read_text().split()) if Path("log").exists() else Counter()


@pytest.mark.parametrize("seed", range(3))
def test_a_parallel_run_cut_off_at_every_event_resumes_with_nothing_lost_or_done_twice(home, server, seed):
    chance = random.Random(seed)
    steps = [step(1, "log:a log:b", "Split"), step(2, "{item}", "Files", for_each=1)]
    for n in range(3, 8):
        worker = chance.choice(["Files", "Writer"])
        steps.append(step(n, f"log:{n}", worker, after=chance.sample(range(1, n), chance.randint(0, 2))))
    server.default = lambda request: (
        "prose" if "response_format" not in request else word("end") if len(request["messages"]) > 2 else plan(*steps)
    )
    with home.session("Split", "Files", "Writer") as session:
        whole = session.ask("go")
    lines = home.transcript().read_bytes().splitlines(keepends=True)

    for cut in range(3, len(lines) + 1):
        copy = home.sessions / f"cut-{cut}"
        copy.mkdir()
        (copy / "transcript.jsonl").write_bytes(b"".join(lines[:cut]) + b'{"type":"torn')
        Path("log").unlink(missing_ok=True)
        server.requests.clear()
        before = [json.loads(line) for line in lines[:cut]]
        with Session.open(copy) as session:
            result = session.resume()

        kinds = Counter(event["type"] for event in before)
        begun = {
            event["text"].split("log:")[-1][0]
            for event in before
            if event["type"] == "ActionStarted" and "files" in event["text"]
        }
        assert (result.stop, result.message) == ("Completed", "end")
        assert set(logged().values()) <= {1} and not begun & set(logged())
        assert len(server.requests) + kinds["ModelCalled"] == result.usage.calls <= whole.usage.calls
        parts = [part.status for done in result.plan for part in done.children or [done]]
        assert parts.count("interrupted") <= kinds["StepStarted"] - kinds["StepFinished"]
        assert "interrupted" in parts or set(parts) == {"done"}
        if "interrupted" in parts:
            assert "Interrupted" in server.last
        assert Transcript(copy).replay().matches


def test_a_killed_process_resumes_with_its_variables(home, server):
    code = (
        "number = random.random()\nitems = alias = [1]\nstream = iter(x for x in 'ab')\ndef f(): return number\nnumber"
    )
    steps = (
        step(1, "Pick"),
        step(2, "log:once touch:up await:never", "Files", after=[1]),
        step(3, "x", "Echo", after=[2]),
    )
    server.say(plan(*steps), python(code))
    process = home.spawn("run", "go", "--team", home.team("Coder", "Files", "Echo"))
    until(Path("up").exists)
    assert "open in another process" in home.cli("resume", "last").stderr
    process.kill()
    process.communicate()

    check = "old = number\nnumber = 2\nold, f(), items is alias"
    server.say(plan(step(4, "Show it", after=[1])), python(check), word("ok"))
    printed = json.loads(home.cli("resume", "last", "--json").stdout)
    assert [done["status"] for done in printed["plan"]] == ["done", "interrupted", "skipped", "done"]
    assert printed["plan"][3]["result"] == f"({printed['plan'][0]['result']}, 2, True)"
    assert "could not be restored: stream" in printed["warnings"][0] and "are gone: stream" in text_of(
        server.requests[3]
    )
    assert logged() == {"once": 1}


def test_ctrl_c_then_resume_retries_only_what_is_safe(home, server):
    server.say(plan(step(1, "log:a await:go", "Files"), step(2, "log:b await:go", "Safe")), word("ok"))
    session = home.session("Files", workers={"Safe": function("files", repeatable=True)})
    threading.Thread(target=lambda: until(lambda: len(logged()) == 2) and session.stop()).start()
    assert session.ask("go").stop == "Interrupted"
    Path("go").touch()
    assert (statuses(session.resume()), logged()) == (["interrupted", "done"], {"a": 1, "b": 2})
    assert Transcript(session.id).replay().matches


def test_a_full_disk_fails_the_turn_and_loses_nothing(home, server):
    server.say(plan(*(step(n, f"log:{n}", "Files", after=[n - 1] * (n > 1)) for n in range(1, 41))))
    server.default = word("ok")
    command = [*COMMAND, "run", "go", "--team", home.team("Files"), "--json"]
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (28_000, 28_000)),
    )
    assert (
        full.returncode == 1
        and "Free some space" in json.loads(full.stdout)["message"]
        and "Traceback" not in full.stderr
    )
    assert 0 < len(logged()) < 40
    assert home.cli("resume", "last").returncode == 0 and set(logged().values()) == {1}


def test_a_session_waiting_on_a_question_resumes_at_it(home, server):
    steps = step(1, "log:one", "Files"), step(2, "log:two", "Files", review=[1])
    server.say(plan(*steps), word("Which?", "Clarification"), plan(*steps), word("ok"))
    home.cli("run", "go", "--team", home.team("Files"))
    waiting = home.cli("resume", home.transcript().parent.name[-6:])
    assert (waiting.returncode, waiting.stdout) == (3, "Which?\n")
    assert home.cli("run", "that", "--session", "last").stdout == "ok\n" and logged() == {"one": 1, "two": 1}


def test_a_running_sum_over_fifty_turns_in_a_small_window_and_across_a_restart(home):
    team = home.team("Coder", model={"context": 4096})
    sent = []
    for numbers in (range(1, 26), range(26, 51)):
        code = "total = globals().get('total', 0) + {}\ntotal"
        turns = [
            (plan(step(1, f"Add {n}")), python(code.format(n)), lambda m: word(m[-1]["content"].split()[-1]))
            for n in numbers
        ]
        model = ScriptedModel(reply for turn in turns for reply in turn)
        with Session.open("last", model=model) if sent else Session(team, model=model) as session:
            answers = [session.ask(f"Add {n} to the sum").message for n in numbers]
        sent += model.requests
    assert answers[-1] == "1275"
    assert max(size_of(Message(**message) for message in request) for request in sent) < 4096
    assert {event["role"] for event in home.events() if event["type"] == "Compacted"} >= {"Planner"}
    assert home.transcript().stat().st_size < 50 * 8000
    sizes = [len(turn) for turn in home.transcript().read_text().split('"TurnStarted"')[1:]]
    assert sum(sizes[30:]) < 1.1 * sum(sizes[10:30])  # a turn's record does not grow with the chat
    assert Transcript("last").replay().matches


def test_a_large_result_is_kept_whole_beside_the_transcript_and_the_model_sees_its_ends(home, server):
    server.say(plan(step(1, "START END", "Stretch")), word("ok"))
    with home.session(workers={"Stretch": function("stretch")}) as session:
        session.ask("go")
    assert "START" in server.last and "END" in server.last and len(server.last) < 17_000
    assert home.transcript().stat().st_size < 40_000 and len(Transcript("last").results[0].plan[0].result) == 40_008
    shutil.rmtree(home.transcript().parent / "outputs")
    assert Transcript("last").results[0].plan[0].result.endswith("END")


@pytest.mark.parametrize(
    ("line", "damage", "complaint"),
    [
        (4, lambda text: text[:20] + b"\n", "line 4 is not valid JSON"),
        (4, lambda text: b'{"type":"Planned"}\n', "line 4 is not a valid event"),
        (5, lambda text: text.replace(b'"key":1', b'"key":9'), "line 5 is not a valid event"),
        (1, lambda text: text.replace(b'"format":1', b'"format":2'), "line 1 gives format version 2"),
    ],
)
def test_damage_is_named_by_line_and_left_as_it_is(home, line, damage, complaint):
    with home.session("Echo") as session:
        session.ask("@Echo a\u2028b \udcff")
    assert Transcript("last").results[0].message == "a\u2028b \ufffd"
    lines = home.transcript().read_bytes().splitlines(keepends=True)
    lines[line - 1] = damage(lines[line - 1])
    home.transcript().write_bytes(damaged := b"".join(lines) + b"torn")
    done = home.cli("resume", "last")
    assert (done.returncode, complaint in done.stderr, home.transcript().read_bytes()) == (2, True, damaged)


def test_a_recorded_team_whose_file_is_gone_gets_no_extra_powers(home, server):
    server.default = word("ok")
    for workers in (
        {"Coder": {"type": "code", "sandbox": "none", "approve": False}},
        {"Sh": {"type": "function", "function": "shlex:quote"}},
    ):
        with home.session(workers=workers) as session:
            session.ask("hi")
    os.remove(home.root / "team.yaml")
    first, second = Transcript.ids()
    assert "Sandbox   none" not in home.cli("resume", first).stderr
    with pytest.raises(OrchestratorError, match="not taken on trust"):
        Session.open(second)
