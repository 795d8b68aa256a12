"""The chat on a real pseudo-terminal."""

import os
import time
from pathlib import Path

import pexpect
import pytest

from support.home import COMMAND, function, until
from support.model_server import plan, step, word


@pytest.fixture
def chat(home):
    started = []

    def start(*names, **keys):
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        arguments = [*COMMAND[1:], "--team", home.team(*names, **keys)]
        started.append(pexpect.spawn(COMMAND[0], arguments, env=environment, encoding="utf-8", dimensions=(24, 80)))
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


def test_names_and_paths_complete(chat):
    terminal = chat("Picky")
    say(terminal, "@pi\t", "icky")
    say(terminal, " sal\t", "es.csv")
    say(terminal, "\r", "SALES.CSV")


@pytest.mark.parametrize("keys", ["\x03", "/stop\r"])
def test_a_turn_can_be_stopped_and_the_session_goes_on(chat, keys):
    terminal = chat("Files", "Picky")
    say(terminal, "@Files touch:x await:never\r", "running")
    say(terminal, keys, "Interrupted", ">")
    say(terminal, "@Picky again\r", "AGAIN")


def test_pasted_text_never_approves(chat):
    terminal = chat(workers={"Files": function("files", approve=True)})
    say(terminal, "@Files touch:x\r", "touch:x", "Approve?")
    for keys in (paste("yes\r"), "\r", "yes\ryes\r", "no\r"):
        time.sleep(0.4)
        terminal.send(keys)
    say(terminal, "", "did not approve", ">")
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
