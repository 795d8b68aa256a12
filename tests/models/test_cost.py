"""Prices, and `limits.cost`."""

from pathlib import Path

import pytest

from orchestrator import OrchestratorError, Transcript
from orchestrator.core.events import Usage
from orchestrator.models.prices import cost_of
from orchestrator.models.spec import ModelEntry, parse
from support.model_server import Stream, plan, step, word

PRICED = {"price": {"input": 10, "output": 100}}


def test_a_turn_and_a_session_cost_what_the_team_says(home, server):
    server.default = "Hello."
    session = home.session("Writer", model={"price": {"input": 10, "output": 100, "cached": 1}})
    first, _ = session.ask("@Writer a"), session.ask("@Writer b")
    assert first.to_dict()["usage"]["cost"] == (60 * 10 + 40 * 1 + 10 * 100) / 1e6
    assert session.usage.cost == 2 * first.usage.cost and Transcript("last").results[0].usage == first.usage


def test_the_terminal_shows_both(home, server):
    server.default = "Hello."
    shown = home.cli("--team", home.team("Writer", model=PRICED), input="@Writer a\n@Writer b\n").stderr
    assert "$0.0020" in shown and "$0.0040 this session" in shown


@pytest.mark.parametrize(
    ("name", "url", "is_known"),
    [
        ("openai:gpt-4o", None, True),
        ("gpt-4o", "https://api.openai.com/v1", True),
        ("gpt-4o", "http://127.0.0.1:9/v1", False),
        ("openai:gpt-4o", "https://reseller.example/v1", False),
        ("openai:no-such-model", None, False),
        ("ollama:qwen3", None, False),
    ],
)
def test_the_table_is_used_only_for_the_provider_that_it_lists(monkeypatch, name, url, is_known):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert bool(cost_of(parse(ModelEntry(name, url), Path()), Usage(1, 1000, 0, 100))) == is_known


def test_one_unknown_price_makes_the_sum_unknown():
    assert (Usage() + Usage(1, cost=0.5)).cost == 0.5 and (Usage(1, cost=0.5) + Usage(1)).cost is None


def test_the_limit_ends_the_turn_before_the_call_that_would_pass_it(home, server):
    steps = step(1, "a b c d e f", "Split"), step(2, "{item}", "Writer", for_each=1)
    server.say(Stream([plan(*steps)], prompt_tokens=30_000))
    server.default = Stream(["text"], prompt_tokens=30_000, delay=0.1)
    result = home.session("Split", "Writer", model=PRICED, limits={"cost": 1}).ask("go")
    assert (result.stop, len(server.requests)) == ("TaskFailure", 3) and "limits.cost" in result.message
    assert result.usage.cost <= 1 and Transcript("last").replay().matches


def test_a_limit_with_no_price_to_hold_it_by_is_an_error(home, server):
    server.say(word("Hi."))
    with pytest.raises(OrchestratorError, match=r"limits\.cost: The price of test"):
        home.session("Writer", limits={"cost": 1})


def test_calls_that_fit_one_after_another_wait_for_each_other(home, server):
    server.default = Stream(["text"], delay=0.05)
    model, steps = PRICED | {"max_tokens": 2000}, [step(1, "a b c d", "Split"), step(2, "{item}", "Writer", for_each=1)]
    session = home.session("Split", "Writer", model=model, limits={"cost": 0.5}, planner={"review": "auto"})
    assert session.ask("go", plan=steps).stop == "Completed" and len(server.requests) == 4
