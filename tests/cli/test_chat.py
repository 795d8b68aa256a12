"""The chat on a real pseudo-terminal."""

import io
import os
import threading
import time
from pathlib import Path

import pexpect
import pytest
import yaml

from support.home import COMMAND, function, until
from support.model_server import PATIENCE, Stream, plan, python, sql, step, word

CLEAR_LINE = "\x15"  # Ctrl-U
CLEAR_SCREEN = "\x1b[2J"
SHOW_CURSOR = "\x1b[?25h"  # which ends the live view of a turn


@pytest.fixture
def chat(home):
    started = []

    def start(*names, env=(), **keys):
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1", **dict(env)}
        environment = {name: value for name, value in environment.items() if name not in ("TMUX", "STY")}
        arguments = [*COMMAND[1:], "--team", home.team(*names, **keys)]
        started.append(pexpect.spawn(COMMAND[0], arguments, env=environment, encoding="utf-8", dimensions=(24, 80)))
        started[0].timeout = PATIENCE
        started[0].expect(">")
        return started[0]

    yield start
    started[0].close(force=True)


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


def say(terminal, keys, *expected):
    terminal.send(keys)
    for text in expected:
        terminal.expect_exact(text)


def test_a_paste_is_one_message_and_plan_shows_the_reasoning(chat, server):
    terminal = chat("Echo")
    server.say(plan(step(1, "repeat", "Echo"), reasoning="My reasons."), word("The answer."))
    say(terminal, paste("one\rtwo") + "\r", "The answer.", "Completed", ">")
    assert "one\ntwo" in server.requests[0]["messages"][-1]["content"]
    say(terminal, "/plan\r", "My reasons.", "repeat", ">")
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_the_first_result_is_shown_while_it_is_checked(chat, server):
    query, seen = sql("SELECT sum(amount) AS total FROM sales"), threading.Event()
    server.say(query, lambda _: seen.wait(PATIENCE) and query)
    terminal = chat("Analyst")
    say(terminal, "@Analyst total\r", "still being checked", "Total: 42")
    seen.set()
    say(terminal, "", "confirmed")


def test_names_and_paths_complete(chat):
    terminal = chat("Picky")
    say(terminal, "@pi\t", "cky")  # only the letters that change are drawn
    say(terminal, " sal\t", "es.csv")
    say(terminal, "\r", "SALES.CSV")


@pytest.mark.parametrize("keys", ["\x03", "/stop\r"])
def test_a_turn_can_be_stopped_and_the_session_goes_on(chat, keys):
    terminal = chat("Files", "Picky")
    say(terminal, "@Files touch:x await:never\r", "running")
    say(terminal, keys, "Interrupted", ">")
    say(terminal, "@Picky again\r", "AGAIN")


def shows_a_key(terminal):
    """Keys are dropped in silence for a moment after a paste was read, and only one that shows proves it over."""
    time.sleep(0.4)
    terminal.send("#")
    return terminal.expect_exact(["#", pexpect.TIMEOUT], timeout=2) == 0


def test_pasted_text_never_approves(chat):
    terminal = chat(workers={"Files": function("files", approve=True)})
    say(terminal, "@Files touch:x\r", "touch:x", "Approve?")
    for keys in (paste("yes\r"), "\r", "yes\ryes\r"):
        time.sleep(0.4)
        terminal.send(keys)
    until(lambda: shows_a_key(terminal))
    say(terminal, f"{CLEAR_LINE}no\r", "did not approve", ">")
    assert not Path("x").exists()
    say(terminal, "@Files touch:y\r", "Approve?")
    time.sleep(0.4)
    terminal.send("y\r")
    until(Path("y").exists)


def test_only_a_key_answers_and_a_correction_is_one_of_the_choices(chat, home):
    terminal = chat(workers={"Files": function("files", approve=True)})
    say(terminal, "@Files touch:x\r", "Approve?")
    for keys, shown in [("ok", "not one of the choices"), ("c", "What should change?"), ("yes", "wants it changed")]:
        time.sleep(0.4)
        say(terminal, f"{keys}\r", shown)
    assert not Path("x").exists()
    assert [event["correction"] for event in home.events() if event["type"] == "ApprovalAnswered"] == ["yes"]


def choose(terminal, keys, *expected):
    time.sleep(0.3)
    say(terminal, f"{keys}\r", *expected)


def test_a_plan_is_changed_in_words_and_edited_before_it_runs(chat, home, server):
    # The first edit names no worker, and the second, made on seeing the complaint, mends that.
    script = 'if grep -q "exactly one of" "$1"; then sed -i s/Nobody/Picky/ "$1"; else sed -i s/Echo/Nobody/ "$1"; fi'
    (home.root / "my editor").write_text(script)
    terminal = chat("Echo", "Picky", env={"VISUAL": f"sh '{home.root}/my editor'"}, planner={"review": "auto"})
    server.say(plan(step(1, "first", "Echo")), plan(step(1, "second", "Echo")), plan(step(1, "third", "Echo")))
    say(terminal, "/confirm\r", "shown first", ">")
    say(terminal, "go\r", "first", "Run it?")
    choose(terminal, "c", "What should change?")
    choose(terminal, "another word", "second", "Run it?")
    choose(terminal, "e", "exactly one of", "1 Picky", "Run it?")
    choose(terminal, "y", "SECOND", "Completed", ">")
    say(terminal, "again\r", "third", "Run it?")
    choose(terminal, "n", "dropped", ">")
    assert sum(event["type"] == "StepStarted" for event in home.events()) == 1


def test_the_screen_says_whether_a_message_steers_or_waits(chat, server):
    terminal = chat("Files", "Picky")
    server.say(plan(step(1, "await:go", "Files")), word("Steered."))
    say(terminal, "start\r", "running")
    say(terminal, "2024 only", "Tab steers")
    say(terminal, "\t", "Sent to the Planner")
    say(terminal, "@Picky later\r", "Queued for the next turn")
    Path("go").touch()
    say(terminal, "", "Steered.", "LATER")
    assert "2024 only" in server.last


def test_a_queued_message_outlives_ctrl_c(chat):
    terminal = chat("Files", "Picky")
    say(terminal, "@Files await:never\r", "running")
    say(terminal, "@Picky kept\r", "Queued")
    say(terminal, "\x03", "Interrupted", "@Picky kept")
    say(terminal, "\r", "KEPT")


def test_retry_and_back(chat, server):
    terminal = chat("Writer", env={"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "k"})
    server.say("First.", "Second.", "Third.")
    say(terminal, "@Writer hello\r", "First.", "Completed", ">")
    say(terminal, "/retry openai:other\r", "Second.", "Completed", ">")
    assert server.requests[1]["model"] == "other" and server.requests[1]["messages"] == server.requests[0]["messages"]
    say(terminal, "/back\r", "Back before: @Writer hello", ">")
    say(terminal, "/back\r", "nothing to go back from")


def test_answers_are_rendered_and_hide_nothing(chat, server):
    terminal = chat("Writer", "Analyst", "Coder", env={"TERM_PROGRAM": "iTerm.app"})
    previewed, shown = threading.Event(), "<year> [here](http://h/x) \\x1b[2J &#27;[2J"
    terminal.logfile_read = everything = io.StringIO()
    server.say(Stream([f"**Bold** <year> [here](http://h/x) {CLEAR_SCREEN} &#27;[2J"], ends_after=previewed))
    say(terminal, "@Writer go\r", f"**Bold** {shown}")
    previewed.set()
    say(terminal, "", SHOW_CURSOR, "Completed")
    assert "Bold" in terminal.before and "**" not in terminal.before and shown in terminal.before
    assert CLEAR_SCREEN not in everything.getvalue()
    say(terminal, "", ">")
    server.say(*[sql("SELECT region, amount * 10 AS sum FROM sales")] * 2)
    say(terminal, "@Analyst go\r", "north   100", "2 rows", "Completed", ">")
    server.say(python("x = 1\n" * 30 + "pd.Series([1, 2]).plot()"))
    say(terminal, "@Coder go\r", "19 more lines", "\x1b]1337;File=inline=1", "Completed", ">")
    say(terminal, "/code\r", "plot")


def test_a_called_teams_approval_is_asked_under_its_full_name(chat, home):
    inner = {"default_agent": "Files", "workers": {"Files": function("files", approve=True)}}
    (home.root / "sub.yaml").write_text(yaml.safe_dump(inner))
    terminal = chat(workers={"Sub": {"type": "team", "team": "sub.yaml"}})
    say(terminal, "@Sub touch:x\r", "Sub/Files asks", "Approve?")
    assert not Path("x").exists()
    choose(terminal, "y")
    until(Path("x").exists)
