"""A user's own llama-server: one that is running, or a program that Orchestrator starts."""

import sys
from pathlib import Path

import psutil
import pytest

from orchestrator import Transcript
from orchestrator.models.spec import ModelEntry, parse
from support.home import SUPPORT, until
from support.processes import ask_each, have_ended

LLAMA = {"model": "llamacpp:embedded"}

PROGRAM = f"""#!{sys.executable}
import pathlib, sys, time
sys.path.insert(0, {str(SUPPORT)!r})
from model_server import Refusal, Server

if "--list-devices" in sys.argv:
    sys.exit(print("Available devices:\\n  BLAS: MKL"))
given = dict(zip(sys.argv, sys.argv[1:]))
if "broken" in given["--model"]:
    sys.exit("unknown architecture")
key = pathlib.Path(given["--api-key-file"]).read_text()
server = Server(int(given["--port"]))

def answer(request):
    if not server.paths[-1].endswith("/chat/completions"):
        return Refusal(404, "")
    return f"on {{given['--host']}}, key {{server.headers[-1]['authorization'] == 'Bearer ' + key}}"

server.default = answer
time.sleep(300)
"""


def with_window(server, tokens):
    server.pages["/props"] = {"default_generation_settings": {"n_ctx": tokens}}


@pytest.fixture
def program(home, monkeypatch):
    path = home.root / "llama-server"
    path.write_text(PROGRAM)
    path.chmod(0o755)
    for name in ("model.gguf", "broken.gguf"):
        (home.root / name).write_bytes(b"GGUF")
    monkeypatch.setenv("ORCHESTRATOR_LLAMA_SERVER", str(path))
    return path


def test_the_address_and_the_key_come_from_the_environment(monkeypatch):
    monkeypatch.delenv("LLAMA_HOST", raising=False)
    monkeypatch.delenv("LLAMA_API_KEY", raising=False)
    spec = parse(ModelEntry("llamacpp:qwen3"), Path())
    assert (spec.base_url, spec.api_key_env, spec.profile) == ("http://127.0.0.1:8080/v1", None, "full")
    assert spec.model_profile.gives_odds

    monkeypatch.setenv("LLAMA_HOST", "localhost:9000")
    monkeypatch.setenv("LLAMA_API_KEY", "secret")
    spec = parse(ModelEntry("llamacpp:embedded"), Path())
    assert (spec.base_url, spec.api_key_env, spec.profile) == ("http://localhost:9000/v1", "LLAMA_API_KEY", "compact")
    assert parse(ModelEntry("llamacpp:embedded", "http://localhost:9001/v1"), Path()).api_key_env is None


def test_the_planner_gets_the_short_form_under_a_grammar(home, server):
    with_window(server, 16_384)
    server.say("Answer: Hello.")
    result = home.session("Writer", model=LLAMA).ask("hi")
    assert result.message == "Hello."
    assert not any("history" in warning for warning in result.warnings)
    assert "root ::=" in server.requests[0]["grammar"]
    assert "id_slot" not in server.requests[0]
    assert [event["window"] for event in home.events() if event["type"] == "Compacted"] == [16_384]
    assert Transcript("last").replay().matches


def test_check_tells_a_llama_server_from_another_server(home, server):
    team = home.team("Writer", model=LLAMA)
    refused = home.cli("check", "--team", team)
    assert (refused.returncode, "/props" in refused.stdout) == (1, True)
    with_window(server, 4096)
    accepted = home.cli("check", "--team", team)
    assert (accepted.returncode, "4,096 tokens" in accepted.stdout) == (0, True)


def test_check_names_the_program(home, program):
    arguments = ("check", "--team", home.team("Writer"), "--model", home.root / "model.gguf", "--json")
    assert f"{program} (ORCHESTRATOR_LLAMA_SERVER), on the CPU" in home.cli(*arguments).stdout
    program.unlink()
    missing = home.cli(*arguments)
    assert (missing.returncode, "There is no program" in missing.stdout) == (1, True)


def test_a_program_that_fails_is_quoted(home, program):
    result = home.session("Writer", models={"default": "broken.gguf"}).ask("@Writer hi")
    assert "unknown architecture" in result.message
    assert "ORCHESTRATOR_LLAMA_SERVER" in result.message


def test_the_program_gets_a_key_and_ends_with_a_killed_orchestrator(home, program):
    chat = home.spawn("--team", home.team("Writer"), "--model", home.root / "model.gguf")
    try:
        chat.stdin.write("@Writer hi\n")
        chat.stdin.flush()
        assert "on 127.0.0.1, key True" in chat.stdout.readline()
        family = psutil.Process(chat.pid).children(recursive=True)
        assert any(ask_each(family, lambda member: str(program) in member.cmdline()))
    finally:
        chat.kill()
        chat.communicate()
    until(lambda: have_ended(family))


def test_no_connection_is_kept_that_llama_cpp_may_have_closed(home, server):
    server.say("Hello.")
    assert home.session("Writer", model=LLAMA).ask("@Writer go").message == "Hello."
    assert server.headers[-1]["connection"] == "close"
