import json
import signal
from pathlib import Path

import pytest

from support.home import function, until
from support.model_server import Refusal, plan, python, step, text_of, word


def test_json_has_the_documented_shape_and_output_copies_artifacts(home, server):
    steps = step(1, "Load sales.csv"), step(2, "Count its rows", after=[1])
    server.say(plan(*steps), python("open('n.txt', 'w').write('2')\n2"), word("2 rows."))
    done = home.cli("run", "count", "--team", home.team("Coder"), "--json", "--output", home.root / "out")
    printed = json.loads(done.stdout)
    merged = {"id": 1, "task": "Load sales.csv, then count its rows", "send_to": "Coder", "merged_from": [1, 2]}
    assert printed == {
        "session": home.transcript().parent.name,
        "stop": "Completed",
        "message": "2 rows.",
        "init_plan": list(steps),
        "plan": [merged | {"status": "done", "result": "2", "data": None}],
        "data": None,
        "plan_reasoning": "Because.",
        "warnings": [],
        "artifacts": [str(home.transcript().parent / "files/n.txt")],
        "tables": [],
        "check": "unchecked",
        "how": [],
        "readings": [],
        "usage": {"calls": 3, "prompt_tokens": 300, "cached_tokens": 120, "completion_tokens": 30, "cost": None},
    }
    assert (home.root / "out/n.txt").read_text() == "2"
    assert [path.name for path in (home.transcript().parent / "files").iterdir()] == ["n.txt"]
    assert "open('n.txt', 'w')" in done.stderr and "Sandbox" in done.stderr


@pytest.mark.parametrize(
    ("stop", "code"),
    [("Completed", 0), ("TaskFailure", 1), ("Clarification", 3), ("AdditionalInformation", 3), ("SecurityRisks", 4)],
)
def test_exit_codes(home, server, stop, code):
    server.say(word("Words.", stop))
    done = home.cli("run", "hi", "--team", home.team("Echo"))
    assert (done.returncode, done.stdout, stop in done.stderr) == (code, "Words.\n", True)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--model", "qwen"], "--base-url"),
        (["--base-url", "http://127.0.0.1:1"], "--model"),
        (["--model", "m", "--base-url", "localhost"], "not a base URL"),
        (["--model", "no.gguf"], "does not exist"),
        (["--model", "openai:x"], "OPENAI_API_KEY"),
        (["--workspace", "~nobody-here/x"], "not a folder"),
        (["--team", "defualt"], "Did you mean 'default'"),
    ],
)
def test_bad_arguments(home, arguments, advice):
    done = home.cli("run", "hi", *arguments, env={"OPENAI_API_KEY": ""})
    assert (done.returncode, advice in done.stderr, home.sessions.exists()) == (2, True, False)


def test_a_piped_chat_takes_a_turn_a_line_and_new_forgets(home, server):
    server.default = word("ok")
    done = home.cli("--team", home.team("Echo"), "--json", input="first\n\n/plna\n/help\nsecond\n/new\nthird\n")
    ids = [json.loads(line)["session"] for line in done.stdout.splitlines()]
    assert ids[0] == ids[1] != ids[2] and "Did you mean '/plan'" in done.stderr
    assert ["User: first" in text_of(request) for request in server.requests] == [True, True, False]


def test_outside_text_is_neither_markup_nor_escapes(home, server):
    nasty = "[bold]x[/nope] \x1b[2J\x1b]0;title\x07"
    server.say(plan(step(1, nasty, "Echo")), word(nasty))
    done = home.cli("run", "hi", "--team", home.team("Echo"))
    assert "\x1b" not in done.stdout + done.stderr
    assert "[bold]x[/nope]" in done.stdout and "[bold]x[/nope]" in done.stderr


def test_any_locale_works(home):
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = home.cli_process("run", "@Echo Zürich 東京", "--team", home.team("Echo"), "--json", env=legacy)
    assert json.loads(done.stdout)["message"] == "Zürich 東京"
    assert home.cli_process("run", "@Echo Zürich", "--team", home.team("Echo"), env=legacy).returncode == 0


def test_ctrl_c_ends_the_turn_on_the_record(home):
    process = home.spawn("run", "@Files touch:x await:never", "--team", home.team("Files"), "--json")
    until(Path("x").exists)
    process.send_signal(signal.SIGINT)
    printed = json.loads(process.communicate()[0])
    assert (process.returncode, printed["stop"], home.events()[-1]["stop"]) == (130, "Interrupted", "Interrupted")


def test_a_key_goes_only_to_its_own_server_and_into_no_record(home, server):
    keys = {"MINE": "sk-mine-0123456789", "OPENAI_API_KEY": "sk-other-0123456789"}
    server.say(Refusal(401, {"error": {"message": f"Bad key {keys['MINE']}"}}), word("ok"))
    team = home.team("Echo", model={"api_key_env": "MINE"})
    done = home.cli("run", f"is {keys['OPENAI_API_KEY']} mine?", "--team", team, "-vvv", env=keys)
    assert done.returncode == 1 and "Check the key in MINE" in done.stdout
    assert "0123456789" not in done.stdout + done.stderr + home.transcript().read_text() + str(server.requests)
    home.cli("run", "hi", "--model", "test", "--base-url", server.url, env=keys)
    assert [headers["authorization"] for headers in server.headers] == [f"Bearer {keys['MINE']}", "Bearer none"]
    assert "x-stainless-os" not in server.headers[0]


def test_what_a_function_prints_stays_out_of_the_answer(home):
    done = home.cli_process("run", "@N x", "--team", home.team(workers={"N": function("noisy")}))
    assert (done.stdout, done.stderr.count("noise")) == ("x\n", 2)
