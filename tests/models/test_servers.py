"""The ways in which model servers differ and fail, each played by the loopback server."""

import itertools
import json
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestrator import OrchestratorError, Transcript
from support.model_server import PATIENCE, Refusal, Stream, plan, step, text_of, word


def error(status, message, headers=None, **more):
    return Refusal(status, {"error": {"message": message, **more}}, headers or {})


def roles(request):
    return [message["role"] for message in request["messages"]]


@pytest.mark.parametrize(
    ("objects_to", "complaint", "refusals"),
    [
        (
            lambda r: r.get("response_format", {}).get("type") == "json_schema",
            "This response_format type is unavailable now",
            1,
        ),
        (lambda r: "response_format" in r, "response_format.type: Input should be 'text'", 2),
        (lambda r: "temperature" in r, "Unsupported value: 'temperature' does not support 0", 1),
        (lambda r: "max_tokens" in r, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", 1),
        (lambda r: "stream_options" in r, "Unrecognized request argument supplied: stream_options", 1),
        (lambda r: r.get("stream"), "Your organization must be verified to stream this model.", 1),
        (lambda r: "system" in roles(r), "System role not supported", 1),
        (
            lambda r: roles(r) != ["user", "assistant"] * (len(roles(r)) // 2) + ["user"],
            "LiveSession roles must alternate",
            1,
        ),
    ],
)
def test_a_refusal_is_adapted_to_once(home, server, objects_to, complaint, refusals):
    server.default = lambda request: error(400, complaint) if objects_to(request) else word("ok")
    session = home.session("Echo", model={"max_tokens": 500})
    assert [session.ask("hi").message for _ in range(3)] == ["ok"] * 3 and len(server.requests) == 3 + refusals
    assert "You are the Planner" in text_of(server.requests[-1])


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Slow down", {"retry-after": "0"}),
        error(500, "error parsing tool call: raw='the temperature in the context window'"),
        error(500, "Internal system error in stream"),
        Refusal(502, "<html>Bad gateway"),
        Refusal(200, "<html>Sign in", {"content-type": "text/html"}),
        error(200, "Overloaded"),
        Refusal(200, 'data: {"error": {"message": "Overloaded"}}\n\n', {"content-type": "text/event-stream"}),
        Refusal(200, 'data: {"choices": [{"del\n\n', {"content-type": "text/event-stream"}),
        Stream([word("half")[:-4]], broken=True),
    ],
)
def test_a_passing_fault_is_retried_with_a_notice(home, server, fault):
    server.say(fault, word("ok"))
    done = home.cli("run", "hi", "--team", home.team("Echo"))
    assert (done.stdout, "Retrying in" in done.stderr, server.requests[0]) == ("ok\n", True, server.requests[1])


def test_a_silent_server_is_asked_again_with_a_notice(home, server):
    over = threading.Event()
    server.say(lambda _: over.wait(PATIENCE) and word("late"))
    server.default = word("ok")
    done = home.cli("run", "hi", "--team", home.team("Echo", model={"timeout": 1.5}))
    over.set()
    assert (done.stdout, "Retrying in" in done.stderr, server.requests[0]) == ("ok\n", True, server.requests[1])


@pytest.mark.parametrize(
    ("fault", "calls", "advice"),
    [
        (error(401, "Incorrect API key"), 1, "No key was sent"),
        (
            Refusal(400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}]),
            1,
            "No key was sent",
        ),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), 1, "quota is used up"),
        (error(402, "Insufficient Balance"), 1, "quota is used up"),
        (error(404, "model 'x' not found"), 1, "Check the model's name"),
        (error(429, "Wait", {"retry-after": "3600"}), 1, "HTTP 429"),
        (error(503, "Down"), 5, "HTTP 503, Down"),
    ],
)
def test_an_outage_ends_the_turn_with_its_cause_and_the_session_goes_on(home, server, fault, calls, advice):
    server.default = fault
    session = home.session("Echo")
    result = session.ask("hi")
    assert (result.stop, len(server.requests), advice in result.message) == ("TaskFailure", calls, True)
    server.default = word("back")
    assert session.ask("again").message == "back" and Transcript("last").replay().matches


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "the request exceeds the available context size", type="exceed_context_size_error", n_ctx=4096),
        error(400, "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens"),
        error(400, "prompt is too long: 9000 tokens > 4096 maximum"),
        error(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."),
        error(400, "The decoder prompt (length 5951) is longer than the maximum model length of 4096."),
        error(400, "Cannot truncate prompt with n_keep (15028) >= n_ctx (4096)"),
        error(400, "Your input exceeds the context window of this model."),
        Stream([word("from half a prompt")], prompt_tokens=2048),
    ],
)
def test_an_overflow_loud_or_silent_is_compacted_and_retried(home, server, overflow):
    server.default = lambda request: overflow if len(text_of(request)) > 16_000 else word("ok")
    session = home.session("Echo")
    assert {session.ask(f"Note {n}: " + "one of many words " * 150).message for n in range(10)} == {"ok"}
    assert (
        len(server.requests) <= 13 and "Note 0" in text_of(server.requests[-1]) and Transcript("last").replay().matches
    )
    assert "does not fit" in session.ask("word " * 5000).message and session.ask("short").message == "ok"


def test_endless_output_meets_a_cap_or_a_deadline(home, server):
    def slowly():
        while True:
            time.sleep(0.05)
            yield "x"

    server.say(Stream(itertools.repeat("x" * 10_000)), Stream(slowly()))
    server.default = word("ok")
    assert home.session("Echo", model={"timeout": 1}).ask("hi").message == "ok"


def test_oversized_requests_and_plans_are_refused(home, server):
    session = home.session("Echo")
    with pytest.raises(OrchestratorError, match="limit is 200,000"):
        session.ask("x" * 200_001)
    server.default = plan(*(step(n, "x", "Echo") for n in range(1001)))
    result = session.ask("go")
    assert (result.stop, result.plan, "limit is 1,000" in result.message) == ("TaskFailure", (), True)


def test_a_large_workspace_does_not_flood_the_prompt(home, server):
    for number in range(600):
        (home.workspace / f"file-{number}.txt").touch()
    server.say(word("ok"))
    home.session("Echo").ask("hi")
    assert "and 501 more" in server.last and len(server.last) < 2500


@pytest.fixture
def recorded(home, server):
    server.say(plan(step(1, "a b", "Split"), step(2, "{item}", "Writer", for_each=1)), "x", "y", word("ok"))
    with home.session("Split", "Writer") as session:
        session.ask("go")
    return home.events()


def places(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[key], (*path, key))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=150)
@given(st.data())
def test_any_damaged_transcript_opens_or_gets_a_clear_error(home, recorded, data):
    events = json.loads(json.dumps(recorded))
    *parents, last = data.draw(st.sampled_from(list(places(events))[1:]))
    holder = events
    for key in parents:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from([None, -1, 7, "", "x", [], {}, True, events[4]]))
    if data.draw(st.booleans()):
        del holder[last]
    try:
        (home.root / "fuzzed.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    except ValueError:
        return  # an event was put inside itself
    try:
        transcript = Transcript(home.root / "fuzzed.jsonl")
        page, script, replay = transcript.export("html"), transcript.export("py"), transcript.replay()
    except OrchestratorError as error:
        assert str(error) and events != recorded
    else:
        assert "</html>" in page and compile(script, "exported.py", "exec")
        assert replay.matches or (replay.difference and events != recorded)
