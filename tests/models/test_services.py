"""Each service as it is, played by the loopback server."""

import contextlib
import json
import threading
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest

from orchestrator import Transcript, background
from orchestrator.core.events import Message, Usage
from orchestrator.errors import ModelError
from orchestrator.models import exchange, hub
from orchestrator.models.base import Request
from orchestrator.models.pool import Pool
from orchestrator.models.prices import cost_of, cost_of_reply
from orchestrator.models.schemas import shape_only, with_single_types
from orchestrator.models.spec import ModelEntry, Price, parse
from support.home import function
from support.model_server import PATIENCE, Refusal, Server, Stream, word
from support.service_replies import anthropic, chat, events, ollama, ollama_model, responses

KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "LM_API_TOKEN")
AGENT = {"A": {"type": "agent", "functions": [function("echo")["function"]]}}
HELLO = Request((Message("system", "Be brief."), Message("user", "Hello?")))
NO_TOOLS = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. Use /v1/responses."
ONLY_RESPONSES = "This model is only supported in v1/responses and not in v1/chat/completions."


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in KEYS:
        monkeypatch.setenv(name, f"value-of-{name}")
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def call(server):
    """One call to the loopback server. The reply, and what it cost."""
    pool = Pool()

    def call(name, request=HELLO, report=lambda _: None, **settings):
        spec = parse(ModelEntry(name, server.url, **settings), Path())
        reply = background.run(pool.get(spec).complete(request, lambda _: None, report))
        return reply, cost_of_reply(spec, reply)

    yield call
    background.run(pool.close())


def error(status, message):
    return Refusal(status, {"error": {"message": message}})


@pytest.mark.parametrize(
    ("name", "url", "variable"),
    [
        ("anthropic:m", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("gemini:m", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("openrouter:a/m:free", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("lmstudio:a/m", "http://127.0.0.1:1234/v1", "LM_API_TOKEN"),
    ],
)
def test_a_service_gets_its_own_key_and_no_other(server, call, monkeypatch, name, url, variable):
    monkeypatch.setenv("OPENAI_ORG_ID", "value-of-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: value-of-gate\nAuthorization: Bearer value-of-other")
    spec = parse(ModelEntry(name), Path())
    assert (spec.base_url, spec.api_key_env, spec.name) == (url, variable, name.partition(":")[2])
    server.say(anthropic("Hi.") if name.startswith("anthropic") else "Hi.")
    assert call(name)[0].text == "Hi." and "temperature" not in server.requests[0]
    sent = json.dumps(server.headers[0])
    assert sent.count("value-of-") == 1 and f"value-of-{variable}" in sent and "x-stainless-os" not in sent


def test_a_key_does_not_follow_a_redirect(server, call):
    with contextlib.closing(Server()) as other:
        server.say(Refusal(307, "", {"location": f"{other.url}/messages"}))
        other.say(anthropic("Hi."))
        call("anthropic:m")
    assert "x-api-key" in server.headers[0] and "value-of-" not in json.dumps(other.headers)


def test_an_address_alone_picks_the_api_but_never_a_key(monkeypatch):
    spec = parse(ModelEntry("m", "https://api.anthropic.com/v1/"), Path())
    assert (spec.provider, spec.api_key_env) == ("anthropic", None)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gate.example/claude")
    assert parse(ModelEntry("anthropic:m"), Path()).base_url == "https://gate.example/claude/v1"


def test_anthropic_caches_the_prompt_and_its_price_says_so(server, call):
    server.default = anthropic("Hi.", read=2000, written=1000)
    reply, cost = call("anthropic:claude-sonnet-4-5")
    assert (reply.text, reply.complete, reply.usage) == ("Hi.", True, Usage(1, 3100, 2000, 50))
    assert cost == pytest.approx((100 * 3 + 2000 * 0.3 + 1000 * 3.75 + 50 * 15) / 1e6)
    assert call("anthropic:m", price=Price(3, 15, 0.3))[1] == pytest.approx(cost)
    sent = server.requests[0]
    assert server.paths[0] == "/v1/messages" and sent["max_tokens"] and server.headers[0]["anthropic-version"]
    assert "cache_control" in sent["system"][0] and "cache_control" in sent["messages"][-1]["content"][-1]


def test_anthropic_plans_and_calls_tools(home, server):
    overloaded = events({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    server.say(overloaded, anthropic(word("Hi.")), anthropic(call=("echo", {"text": "a"})), anthropic("Done."))
    session = home.session(workers=AGENT, model={"model": "anthropic:m"})
    assert [session.ask(message).message for message in ("hello", "@A go")] == ["Hi.", "Done."]
    assert server.requests[1]["output_config"]["format"]["type"] == "json_schema"
    used, result = (message["content"][0] for message in server.requests[-1]["messages"][-2:])
    assert (used["input"], used["id"]) == ({"text": "a"}, result["tool_use_id"])
    assert "input_schema" in server.requests[-1]["tools"][0] and Transcript("last").replay().matches


def test_anthropic_goes_on_without_a_schema_that_it_refuses(home, server):
    server.say(error(400, "output_config.format: This model does not support it."), anthropic(word("Hi.")))
    assert home.session("Writer", model={"model": "anthropic:m"}).ask("hello").message == "Hi."
    assert "output_config" not in server.requests[1]


def test_openai_is_asked_for_tools_through_responses_once_it_says_so(home, server):
    server.say(error(400, NO_TOOLS), responses(call=("echo", {"text": "a"})), responses("Done."))
    model = {"model": "openai:m", "extra": {"reasoning_effort": "high"}, "max_tokens": 900}
    assert home.session(workers=AGENT, model=model).ask("@A go").message == "Done."
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    sent = server.requests[-1]
    assert (sent["store"], sent["reasoning"], sent["max_output_tokens"]) == (False, {"effort": "high"}, 900)
    assert [item["type"] for item in sent["input"][-2:]] == ["function_call", "function_call_output"]
    assert sent["tools"][0]["name"] == "echo" and not sent.keys() & {"messages", "stream_options", "max_tokens"}


def test_behind_a_gateway_without_responses_tools_fall_back_to_text(home, server):
    server.say(error(400, NO_TOOLS), error(404, "Not found"), error(400, NO_TOOLS), "Done.")
    assert home.session(workers=AGENT).ask("@A go").message == "Done."
    assert server.paths[-1] == "/v1/chat/completions" and "tools" not in server.requests[-1]


def test_a_model_that_has_only_responses_is_priced_with_its_cache_writes(server, call):
    server.say(error(404, ONLY_RESPONSES), error(400, "Unsupported parameter: 'temperature'"), responses("{}"))
    reply, cost = call("openai:m", Request(HELLO.messages, {"type": "object"}), price=Price(2, 10, 0.2, 2.5))
    assert (reply.text, reply.complete) == ("{}", True)
    assert cost == pytest.approx((100 * 2 + 100 * 0.2 + 800 * 2.5 + 500 * 10) / 1e6)
    assert server.requests[-1]["text"]["format"]["schema"] == {"type": "object"}


def test_the_table_prices_openais_cache_writes():
    spec, usage = parse(ModelEntry("openai:gpt-5.6-terra"), Path()), Usage(1, 1000)
    assert cost_of(spec, usage, cache_writes=1000) == pytest.approx(1.25 * cost_of(spec, usage))


@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("anthropic:m", [anthropic("Half", stop="max_tokens")]),
        ("openai:m", [error(404, ONLY_RESPONSES), responses("Half", cut_by="max_output_tokens")]),
        ("gemini:m", [chat("Half", {}, "function_call_filter: MALFORMED_FUNCTION_CALL")]),
    ],
)
def test_half_a_reply_is_not_taken_for_a_whole_one(server, call, name, replies):
    server.say(*replies)
    assert not call(name)[0].complete


@pytest.mark.parametrize(
    ("name", "replies", "named"),
    [
        ("gemini:m", [chat("Half", {}, "content_filter: RECITATION")], "content filter .RECITATION"),
        ("anthropic:m", [anthropic("Half", stop="refusal")], "refusal"),
        ("openai:m", [error(404, ONLY_RESPONSES), responses("Half", cut_by="content_filter")], "content filter"),
        ("ollama:qwen3", [error(404, "model 'qwen3' not found")], "ollama pull qwen3"),
    ],
)
def test_a_failure_is_named_and_not_repeated(server, call, name, replies, named):
    server.say(*replies)
    with pytest.raises(ModelError, match=named):
        call(name)
    assert len(server.requests) == len(replies)


def test_geminis_thinking_counts_towards_the_limit(home, server):
    server.default = chat("not a plan", {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 11_000})
    model = {"model": "gemini:m", "price": {"input": 1, "output": 10}}
    result = home.session("Writer", model=model, limits={"cost": 0.15}).ask("hello")
    assert (result.usage.completion_tokens, result.usage.cost, len(server.requests)) == (10_000, 0.101, 1)
    assert "limits.cost" in result.message


def test_gemini_is_sent_a_signature_with_each_call(home, server):
    server.say(Stream([], calls=[("echo", {"text": "a"})]), "Done.")
    home.session(workers=AGENT, model={"model": "gemini:m"}).ask("@A go")
    assert server.requests[1]["messages"][-2]["tool_calls"][0]["extra_content"]["google"]["thought_signature"]


def test_openrouters_own_bill_is_the_cost(server, call):
    server.say(chat("Hi.", {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25}))
    assert call("openrouter:anthropic/claude-sonnet-5")[1] == 0.25 and "cache_control" in server.requests[0]


@pytest.mark.parametrize("name", ["openai:m", "ollama:qwen3"])
def test_silence_is_waited_out_with_a_notice(server, call, monkeypatch, name):
    monkeypatch.setattr(exchange, "DEADLINE_IN_TIMEOUTS", 200)
    noticed = threading.Event()
    server.say(lambda _: noticed.wait(PATIENCE) and chat("At last.", {}))
    assert call(name, report=lambda _: noticed.set(), timeout=2)[0].text == "At last."
    assert len(server.requests) == 1


def test_a_request_that_is_never_answered_is_not_sent_again(server, call):
    over = threading.Event()
    server.default = lambda _: over.wait(PATIENCE) and "Too late."
    with pytest.raises(ModelError, match="not sent again"):
        call("openai:m", timeout=0.1)
    over.set()
    assert len(server.requests) <= 1


def test_a_stall_in_the_middle_of_a_reply_is_retried(server, call, monkeypatch):
    def stalling():
        yield "Half"
        noticed.wait(PATIENCE)

    monkeypatch.setattr(exchange, "DEADLINE_IN_TIMEOUTS", 200)
    noticed = threading.Event()
    server.say(Stream(stalling()))
    server.default = chat("Whole.", {})
    assert call("openai:m", timeout=1)[0].text == "Whole."
    noticed.set()


@pytest.fixture
def real_ollama(server):
    server.pages["/api/version"] = {"version": "0.30.0"}
    return server


@pytest.mark.parametrize(
    ("name", "shown", "settings", "loaded", "window"),
    [
        ("qwen3", ollama_model(), {}, 4096, 16_384),
        ("qwen3", ollama_model(), {}, 32_768, 32_768),
        ("qwen3", ollama_model(8192), {}, 0, 8192),
        ("qwen3", ollama_model(parameters="top_k 20\nnum_ctx      6000"), {}, 0, 6000),
        ("qwen3", ollama_model(), {"context": 30_000}, 0, 30_000),
        ("big:120b-cloud", ollama_model(), {}, 0, None),
        ("mine", ollama_model(remote_host="https://ollama.com"), {}, 0, None),
    ],
)
def test_ollama_gets_a_window_and_keeps_the_models_temperature(
    real_ollama, call, name, shown, settings, loaded, window
):
    real_ollama.loaded = [{"name": "qwen3:latest", "context_length": loaded}]
    real_ollama.say(shown, ollama("a\u2028b"))
    reply, _ = call(f"ollama:{name}", **settings)
    assert (reply.text, reply.complete, reply.usage) == ("a\u2028b", True, Usage(1, 90, 0, 7))
    assert real_ollama.paths == ["/api/show", "/api/chat"]
    assert real_ollama.requests[1]["options"] == ({"num_ctx": window} if window else {})


def test_ollama_plans_and_calls_tools(home, real_ollama):
    real_ollama.say(ollama_model(), ollama(word("Hi.")), ollama(call=("echo", {"text": "a"})), ollama("Done."))
    session = home.session(workers=AGENT, model={"model": "ollama:qwen3"})
    assert [session.ask(message).message for message in ("hello", "@A go")] == ["Hi.", "Done."]
    called, result = real_ollama.requests[-1]["messages"][-2:]
    assert (called["tool_calls"][0]["function"]["arguments"], result["tool_name"]) == ({"text": "a"}, "echo")
    assert "properties" in real_ollama.requests[1]["format"] and Transcript("last").replay().matches


def test_ollama_behind_a_proxy_is_not_run_at_temperature_zero(server, call):
    server.say("Hi.")
    call("ollama:qwen3")
    assert (server.paths, server.requests[0]["temperature"]) == (["/v1/chat/completions"], 0.6)


def test_a_cloud_model_is_not_shown_as_local_or_capped():
    spec = parse(ModelEntry("ollama:glm:cloud"), Path())
    assert (spec.label, spec.context, spec.api_key_env) == ("glm:cloud at ollama.com", 128_000, None)


def test_lm_studio_is_sent_no_list_of_types(home, server):
    server.say(word("Hi."))
    home.session("Writer", model={"model": "lmstudio:m"}).ask("hello")
    described = server.requests[0]["response_format"]["json_schema"]
    assert described["strict"] and '"type": [' not in json.dumps(described)


@pytest.mark.parametrize("value", [None, 1, 7, 1.5, "a", "b", [], ["a"], [1], [None], {"type": None}, {"type": 1}])
def test_a_rewritten_schema_means_the_same(value):
    for schema in (
        {"type": ["integer", "null"], "maximum": 5},
        {"type": ["string", "integer", "null"], "enum": ["a", None]},
        {"type": ["array", "string"], "items": {"type": ["string", "null"]}},
        {"type": "object", "properties": {"type": {"type": ["string", "null"]}}},
    ):
        before, after = (jsonschema.Draft202012Validator(each) for each in (schema, with_single_types(schema)))
        assert before.is_valid(value) == after.is_valid(value)


def test_bounds_go_but_properties_of_their_names_stay():
    assert shape_only({"properties": {"minimum": {"type": "integer", "minimum": 1}}}) == {
        "properties": {"minimum": {"type": "integer"}}
    }


@pytest.mark.parametrize(
    ("tag", "chosen"),
    [(":q8_0", "m.Q8_0.gguf"), (":F16", "m-F16.gguf"), (":Q4_K", "m-Q4_K.gguf"), ("", "m-Q4_K_M.gguf"), (":Q2", None)],
)
def test_a_quantization_is_named_after_a_colon(monkeypatch, tmp_path, tag, chosen):
    files = ["m-BF16.gguf", "m-F16.gguf", "mmproj-F16.gguf", "m-Q4_K_M.gguf", "m-Q4_K.gguf", "m.Q8_0.gguf"]
    library = SimpleNamespace(list_repo_files={"o/r": files}.get, hf_hub_download=lambda _, file, **__: file)
    monkeypatch.setattr(hub, "_hub", lambda _: contextlib.nullcontext(library))
    monkeypatch.setattr(hub, "pointer_to", lambda _: tmp_path / "pointer")
    name = parse(ModelEntry(f"hf:o/r{tag}"), Path()).name
    if chosen:
        assert hub.fetch_gguf(name, lambda _: None).name == chosen
    else:
        with pytest.raises(ModelError, match=r"no Q2 file.*m\.Q8_0"):
            hub.fetch_gguf(name, lambda _: None)
