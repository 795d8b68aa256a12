"""Ollama and LM Studio drop what does not fit and say nothing, so a reply that may rest on a cut prompt is not used."""

from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator import background
from orchestrator.models.client import ServedModel
from orchestrator.models.spec import ModelEntry, parse
from support.model_server import Stream


@pytest.fixture
def ollama(home, server):
    server.loaded = [{"name": "qwen3:latest", "context_length": 2048}]
    return home.session("Writer", model={"model": "ollama:qwen3"})


@pytest.mark.parametrize("counted", [2048, 2040])  # the latter fills the window with its reply
def test_a_reply_from_a_full_window_is_not_used(server, ollama, counted):
    server.default = Stream(["from a cut prompt"], prompt_tokens=counted)
    result = ollama.ask("@Writer hi")
    assert "from a cut prompt" not in result.message
    assert "does not fit" in result.message


def test_a_prompt_that_may_be_a_little_too_long_is_not_sent(server, ollama):
    server.default = "from a cut prompt"
    assert "does not fit" in ollama.ask("@Writer " + "word " * 2100).message
    assert not server.requests


def test_lm_studio_is_asked_for_the_window_of_the_loaded_model(server):
    spec = parse(ModelEntry("qwen3", "http://127.0.0.1:1234/v1"), Path())
    model = ServedModel(replace(spec, base_url=server.url), None)
    listed = [{"id": "other", "loaded_context_length": 512}, {"id": "qwen3", "max_context_length": 131_072}]
    server.pages["/api/v0/models"] = {"data": listed}
    assert background.run(model.window()) is None
    listed[1]["loaded_context_length"] = 4096
    assert background.run(model.window()) == 4096
    background.run(model.close())


def test_after_a_full_window_the_history_gives_way(server, ollama):
    server.say("ok", "ok", Stream(["from a cut prompt"], prompt_tokens=2048), "whole")
    results = [ollama.ask("@Writer " + "word " * 430) for _ in range(3)]
    assert results[-1].message == "whole"
    assert len(server.requests[-1]["messages"]) < len(server.requests[-2]["messages"])
