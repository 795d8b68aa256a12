"""The choice of a model, before the first download."""

import json
import os
import sys
from types import SimpleNamespace

import pexpect
import pytest

from orchestrator.cli import choosing
from orchestrator.cli.arguments import parse
from orchestrator.cli.config import apply_defaults, settings
from orchestrator.cli.ui.screen import Screen
from orchestrator.models import checkpoints
from orchestrator.models.services import HOSTED
from orchestrator.models.spec import EMBEDDED
from support.home import COMMAND


@pytest.fixture(autouse=True)
def first_run(home, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE", str(home.root / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    for service in HOSTED.values():
        for name in service.key_variables:
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-tests")
    monkeypatch.setenv("OPENAI_BASE_URL", home.server.url)
    (home.workspace / "bare.yaml").write_text("workers: {Writer: {type: llm}}")


@pytest.fixture
def chosen(monkeypatch):
    def chosen(*words, typed=(), is_terminal=True):
        answers = iter(typed)
        monkeypatch.setattr(Screen, "ask", lambda *_: next(answers))
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: is_terminal))
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        arguments = parse(words)
        apply_defaults(arguments)
        choosing.choose_model(arguments)
        return arguments.model

    return chosen


def test_on_a_terminal_nothing_is_sent_until_the_user_has_chosen(home, server):
    server.say("Hello there.")
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = [*COMMAND[1:], "run", "@Writer hi", "--team", "bare.yaml"]
    with pexpect.spawn(COMMAND[0], arguments, env=environment, encoding="utf-8", timeout=120) as terminal:
        for text in ("6.2 GB", "OPENAI_API_KEY", "Enter for 1"):
            terminal.expect_exact(text)
        assert not server.requests and not (home.root / "cache").exists()
        terminal.send("openai:mine\r")
        terminal.expect_exact("Hello there.")
    stored = json.loads((home.root / "config/orchestrator/config.json").read_text())
    assert stored == {"format": 1, "model": "openai:mine"}


def test_a_wrong_answer_is_asked_again_and_the_choice_is_remembered(chosen):
    assert chosen(typed=["9", "what", "gemini:no-key", ""]) == "embedded"
    assert chosen() == "embedded"


def test_giving_up_chooses_nothing(chosen):
    with pytest.raises(KeyboardInterrupt):
        chosen(typed=[None])
    assert "model" not in settings()


def test_there_is_no_question_where_there_is_no_choice(home, chosen, monkeypatch):
    assert chosen("run", "hi", is_terminal=False) is None
    assert chosen("run", "hi", "--team", home.team("Writer")) is None
    assert chosen("run", "hi", "--model", "embedded") == "embedded"
    assert chosen("data") is chosen("serve", "--stdio") is None
    target = checkpoints.checkpoint_of(EMBEDDED).target
    target.parent.mkdir(parents=True)
    target.touch()
    assert chosen() is None


def test_each_offer_says_where_the_data_goes(home, monkeypatch):
    (home.root / "ollama").touch(0o755)
    monkeypatch.setenv("PATH", str(home.root))
    monkeypatch.setenv("OLLAMA_HOST", "box.example")
    monkeypatch.setenv("GOOGLE_API_KEY", "another-key")
    offers = {offer.model.partition(":")[0]: offer.terms for offer in choosing.at_hand()}
    assert list(offers) == ["embedded", "ollama", "openai", "gemini"]
    assert "box.example" in offers["ollama"] and "127.0.0.1" in offers["openai"]
    assert "GOOGLE_API_KEY" in offers["gemini"] and "another-key" not in str(offers)
