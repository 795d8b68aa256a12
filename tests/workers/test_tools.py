"""The mcp, http and agent workers."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from orchestrator import Checklist, Transcript
from support.home import TESTS, until
from support.model_server import Refusal, Stream, text_of
from support.ports import free_port

AWKWARD = [sys.executable, str(TESTS / "support/mcp_server.py")]


def call(tool, **arguments):
    return json.dumps({"tool": tool, "arguments": arguments})


def test_the_real_time_server_with_a_call_that_is_amended(home, server):
    question = {"source_timezone": "UTC", "time": "12:00"}
    for zone in ("Tokyo", "Asia/Tokyo"):
        server.say('{"tool": "convert_time"}', json.dumps(question | {"target_timezone": zone}))
    session = home.session(workers={"Clock": {"type": "mcp", "command": ["mcp-server-time"]}})
    assert "T21:00:00+09:00" in session.ask("@Clock noon UTC in Tokyo?").message
    assert "This call failed" in server.last and Transcript("last").replay().matches
    assert "T21:00:00+09:00" in Transcript("last").rerun()[0].message


def test_paging_relevance_deadlines_stderr_and_secrets(home, server, monkeypatch):
    monkeypatch.setenv("MINE", "hush-hush-hush")
    worker = {"type": "mcp", "command": AWKWARD, "timeout": 5, "env": {"SETTING": "${MINE}"}}
    session = home.session(workers={"S": worker}, limits={"attempts": 1})
    server.say(*(json.dumps({"tool": name}) for name in ("crash", "sleep", "reveal_setting")))
    assert "out of cheese" in session.ask("@S crash").message
    assert "Timed out after 5 s" in session.ask("@S sleep").message
    assert session.ask("@S reveal the setting").message == "it is [secret]"
    assert text_of(server.requests[-1]).count("filler") == 15 and "hush" not in home.transcript().read_text()


def test_streamable_http(home):
    port = free_port()

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    session = home.session(
        workers={"S": {"type": "mcp", "url": f"http://127.0.0.1:{port}/mcp", "tools": ["reveal_setting"]}}
    )
    assert "failed" in session.ask("@S go").message
    with subprocess.Popen([*AWKWARD, str(port)]) as process:
        try:
            until(listening)
            assert session.ask("@S go").message == "it is None"
        finally:
            process.kill()


def test_http_arguments_stay_data_and_credentials_stay_hidden(home, server, monkeypatch):
    seen = []

    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(
                (self.path, self.headers["authorization"], self.rfile.read(int(self.headers["content-length"] or 0)))
            )
            self.send_response(302 if "away" in self.path else 200)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(f"hello {self.headers['authorization']}".encode())

        do_POST = do_GET

    monkeypatch.setenv("MINE", "hush-hush-hush")
    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        text = {"q": {"type": "string"}}
        operations = {
            "get": {"description": "Gets.", "path": "/items/{id}", "parameters": text, "optional": ["q"]},
            "add": {"description": "Adds.", "path": "/items", "method": "POST", "parameters": text},
        }
        base = f"http://127.0.0.1:{service.server_port}/v1"
        worker = {
            "type": "http",
            "base_url": base,
            "headers": {"Authorization": "Bearer ${MINE}"},
            "operations": operations,
        }
        asked = []
        session = home.session(
            workers={"Api": worker}, limits={"attempts": 1}, approve=lambda request: not asked.append(request)
        )
        answers = []
        for name, arguments in [
            ("get", {"id": "../a?b#c", "q": "x&y=1"}),
            ("get", {"id": ".."}),
            ("get", {"id": "away"}),
            ("add", {"q": "x"}),
        ]:
            server.say(json.dumps({"tool": name}), json.dumps(arguments))
            answers.append(session.ask("@Api go"))
        service.shutdown()
    assert [path for path, *_ in seen] == ["/v1/items/..%2Fa%3Fb%23c?q=x%26y%3D1", "/v1/items/away", "/v1/items"]
    assert [answer.stop for answer in answers] == ["Completed", "TaskFailure", "TaskFailure", "Completed"]
    assert (seen[2][1], json.loads(seen[2][2]), asked[3].text) == (
        "Bearer hush-hush-hush",
        {"q": "x"},
        'add {"q": "x"}',
    )
    assert (
        answers[0].message == "hello Bearer [secret]"
        and "hush" not in str(server.requests) + home.transcript().read_text()
    )


@pytest.fixture
def agent(home):
    functions = [f"{TESTS / 'support/functions.py'}:{name}" for name in ("days_after", "picky")]
    return lambda **options: home.session(workers={"A": {"type": "agent", "functions": functions, **options}})


def test_an_agent_calls_tools_natively_and_keeps_a_checklist(agent, server):
    first = [
        ("create_plan", {"goal": "g", "steps": ["date", {"title": "shout"}]}),
        ("days_after", {"start": "2024-01-01"}),
    ]
    server.say(
        Stream([], "tool_calls", calls=first),
        Stream([], "tool_calls", calls=[("mark_step", {"index": 0, "status": "done"})]),
        "The 2nd.",
    )
    result = agent().ask("@A go")
    assert result.message == "The 2nd." and Transcript("last").replay().matches
    assert result.to_dict()["plan"][0]["checklist"] == [
        {"task": "date", "status": "done"},
        {"task": "shout", "status": "pending"},
    ]
    *_, made, answered = server.requests[1]["messages"]
    assert answered == {"role": "tool", "tool_call_id": made["tool_calls"][0]["id"], "content": "Result: 2024-01-02"}


def test_an_agent_falls_back_to_text_and_is_told_of_its_mistakes(agent, server):
    server.say(
        Refusal(400, {"error": {"message": "this model does not support tools"}}), call("nope"), call("picky", text=1)
    )
    server.say(call("create_plan", goal="g", steps="abc"), call("picky", text="a"), call("stop_plan"))
    assert agent().ask("@A go").message == "picky: A"
    told = text_of(server.requests[-1])
    assert "tools" not in server.requests[-1] and all(
        part in told for part in ("no tool nope", "In text:", "must be a list")
    )


def test_an_agent_cannot_loop_for_ever_and_starts_each_step_afresh(agent, server):
    session = agent(tool_calling="text", turns=5)
    server.say(call("create_plan", goal="first", steps=[]))
    server.default = call("get_status")
    assert "kept calling get_status" in session.ask("@A go").message
    server.default = lambda _: call("picky", text=str(len(server.requests)))
    server.say(call("get_status"))
    assert "after 5 turns" in session.ask("@A again").message and "first" not in text_of(server.requests[-1])


def test_the_checklist_from_python():
    checklist = Checklist()
    made = checklist.create_plan("goal", ["a", 2, {"description": "c"}, {"step": 4, "title": "d"}])
    assert [step["description"] for step in made["steps"]] == ["a", "2", "c", "d"]
    assert all("error" in checklist.create_plan("goal", bad) for bad in (None, "abc", [None], [{"x": 1}]))
    assert all("error" in checklist.mark_step(bad, "done") for bad in (-1, 4, "0", True))
    assert checklist.mark_step(1, "failed", "why")["steps"][1] == made["steps"][1] | {
        "status": "failed",
        "result": "why",
    }
    assert checklist.stop_plan() == checklist.stop_plan() and checklist.get_status()["stopped"]
    assert checklist.create_plan("new", []) == {"goal": "new", "steps": [], "stopped": False}
