"""What a team sets for its model, and servers that refuse, cut or filter."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import OrchestratorError, Transcript
from orchestrator.models.embeddings import Embedder
from orchestrator.models.spec import ModelEntry, parse
from support.home import function
from support.model_server import Refusal, Stream, plan, step, text_of, word


def refusal(status, message):
    return Refusal(status, {"error": {"message": message}})


@pytest.mark.parametrize(
    ("model", "sent"), [({}, [0, 0.6]), ({"temperature": 1}, [1, 1]), ({"temperature": None}, ["none", "none"])]
)
def test_a_set_temperature_is_always_sent(home, server, model, sent):
    server.say("not a plan", word("Hi."))
    home.session("Writer", model=model | {"extra": {"reasoning_effort": "low"}}).ask("hello")
    assert [request.get("temperature", "none") for request in server.requests] == sent
    assert all(request["reasoning_effort"] == "low" for request in server.requests)


def test_a_set_value_that_is_refused_is_named_and_not_dropped(home, server):
    server.default = refusal(400, "Unsupported value: 'temperature' does not support 0.2 with this model.")
    message = home.session("Writer", model={"temperature": 0.2}).ask("hello").message
    assert len(server.requests) == 1 and "remove the model's `temperature`" in message


@pytest.mark.parametrize("model", [{"temperature": "hot"}, {"temperature": -1}, {"extra": {"messages": []}}])
def test_a_bad_setting_names_its_line(home, model):
    with pytest.raises(OrchestratorError, match=r"team\.yaml:\d+: models\.default"):
        home.session("Writer", model=model)


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
def test_a_reply_that_runs_away_is_stopped(home, server, field):
    looping = [{"choices": [{"delta": {field: "Wait, let me check that again. " * 10}}]}] * 200
    server.say(Stream(["never read"], events=looping), "Hello.")
    assert home.session("Writer").ask("@Writer hello").message == "Hello."


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":11500", "http://127.0.0.1:11500"),
        ("'0.0.0.0:8' ", "http://127.0.0.1:8"),
        ("[::]", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:9", "http://[::1]:9"),
        ("box:99999", "http://box:11434"),
        ("https://box/ollama/", "https://box:443/ollama"),
        ("http://box", "http://box:80"),
    ],
)
def test_ollamas_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert parse(ModelEntry("ollama:qwen3"), Path()).base_url == f"{url}/v1"


OLLAMA = {"model": "ollama:qwen3"}


def loaded(window):
    return [{"name": "other:latest", "context_length": 1}, {"name": "qwen3:latest", "context_length": window}]


def test_ollamas_real_window_is_used(home, server):
    server.loaded, server.default = loaded(32_768), "ok"
    session = home.session("Writer", model=OLLAMA)
    results = [session.ask(f"@Writer part {n} " + "word " * 1500) for n in range(4)]
    assert "part 0" in text_of(server.requests[-1]) and not results[-1].warnings and Transcript("last").replay().matches


def test_a_reply_to_a_prompt_that_ollama_cut_is_not_used(home, server):
    def load(_):
        server.loaded = loaded(2048)
        return "from a cut prompt"

    session = home.session("Writer", model=OLLAMA | {"context": 32_768})
    server.say("ok", "ok", load, "whole")
    result = [session.ask("@Writer " + "word " * 1200) for _ in range(3)][-1]
    assert result.message == "whole" and "history was left out" in result.warnings[0]


def test_an_agent_keeps_its_task_when_its_results_outgrow_the_window(home, server):
    server.loaded = loaded(4096)
    server.say(*(Stream([], calls=[("echo", {"text": f"{n} " + "1 2 " * 150})]) for n in range(8)), "Done.")
    agent = {"type": "agent", "functions": [function("echo")["function"]]}
    result = home.session(workers={"A": agent}, model=OLLAMA).ask("@A find the needle")
    assert result.message == "Done." and "left out" in result.warnings[0]
    assert "find the needle" in text_of(server.requests[-1]) and "left out" in text_of(server.requests[-1])


def test_a_request_over_the_limit_for_a_minute_is_shortened(home, server):
    too_large = "Request too large for gpt in organization o on tokens per min (TPM): Limit 3000, Requested 4600."
    server.say("ok", "ok", refusal(429, too_large), "shorter")
    session = home.session("Writer")
    assert [session.ask("@Writer " + "word " * 1500) for _ in range(3)][-1].message == "shorter"
    assert len(server.requests[-1]["messages"]) < len(server.requests[-2]["messages"])


def formats(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def test_one_schemas_refusal_affects_that_request_alone(home, server):
    invalid = refusal(400, "Invalid schema for response_format 'reply': In context=(), 'uri' is not a valid format.")
    server.say(invalid, '{"topics": ["a"]}', word("Hi."))
    session = home.session(workers={"K": {"type": "keywords"}})
    session.ask("@K a"), session.ask("hello")
    assert formats(server) == ["json_schema", "json_object", "json_schema"]


@pytest.mark.parametrize(
    ("refused", "is_for_all"),
    [
        (refusal(400, "Invalid 'tools[0].function.name': string does not match pattern."), False),
        (refusal(404, "No endpoints found that support tool use."), True),
    ],
)
def test_refused_tools_fall_back_to_text(home, server, refused, is_for_all):
    agents = {name: {"type": "agent", "functions": [function(name)["function"]]} for name in ("echo", "split")}
    server.say(refused, "one", "two")
    session = home.session(workers=agents)
    assert [session.ask(f"@{name} go").message for name in agents] == ["one", "two"]
    assert ["tools" in request for request in server.requests] == [True, False, not is_for_all]


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (Stream(["Once"], finish="content_filter"), "content filter"),
        (Stream([], events=[{"choices": [{"delta": {"refusal": "I cannot help."}}]}]), "refusal: I cannot help"),
    ],
)
@pytest.mark.parametrize("message", ["hello", "@Writer hello"])
def test_a_refusal_takes_one_call_and_is_named(home, server, reply, named, message):
    server.default = reply
    assert named in home.session("Writer").ask(message).message and len(server.requests) == 1


def test_a_null_event_is_skipped(home, server):
    server.say(Stream(["Hello."], events=["null"]))
    assert home.session("Writer").ask("@Writer hello").message == "Hello."


@pytest.mark.parametrize("code", [400, "400"])
def test_an_error_inside_a_stream_is_adapted_to(home, server, code):
    server.say(Stream([], events=[{"error": {"code": code, "message": "json_schema is unavailable"}}]), word("Hi."))
    assert home.session("Writer").ask("hello").message == "Hi." and formats(server) == ["json_schema", "json_object"]


def test_a_plan_is_found_after_a_preamble_with_other_braces(home, server):
    server.say(f'I will fill {{curly}} from {{"year": 2024}}.\n{plan(step(1, "go", "Echo"))}', word("Done."))
    assert home.session("Echo").ask("go").usage.calls == 2


def test_an_embedding_servers_query_is_kept(server):
    server.say(Refusal(200, {"data": [{"index": 0, "embedding": [1.0, 0.0]}]}))
    Embedder(parse(ModelEntry("e", f"{server.url}?api-version=7"), Path()), print).embed(["a"])
    assert server.paths == ["/v1/embeddings?api-version=7"]


def without(package, *arguments):
    program = f"import sys; sys.modules[{package!r}] = None; from orchestrator.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-P", "-c", program, *arguments], capture_output=True, text=True)


def test_without_onnxruntime_documents_are_searched_by_words(home):
    for name, text in (("a", "Parcels go out on Mondays."), ("b", "Refunds take a week.")):
        (home.workspace / f"{name}.txt").write_text(text)
    assert "needs the package onnxruntime" in without("onnxruntime", "ingest", "a.txt", "b.txt").stderr
    assert json.loads(without("onnxruntime", "search", "refunds", "--json").stdout)[0]["source"].endswith("b.txt")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("sys.modules['xllamacpp'] = None", "xllamacpp"),
        ("from numpy._core._multiarray_umath import __cpu_features__ as f; f.update(SSE2=True, AVX2=False)", "AVX2"),
    ],
)
def test_a_machine_that_cannot_run_a_local_model_is_told_before_the_download(change, named):
    program = f"import sys; {change}; from orchestrator.models.serve import main; main('hub', 'a/b', '1024', 'short')"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert named in json.loads(child.stdout.readline())["error"]


def test_a_null_in_extra_leaves_a_field_out(home, server):
    server.say(word("Hi."))
    assert home.session("Writer", model={"extra": {"response_format": None}}).ask("hello").message == "Hi."
    assert "response_format" not in server.requests[0]
