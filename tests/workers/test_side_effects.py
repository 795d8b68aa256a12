"""MCP servers as they really behave, and calls that must not be made twice."""

import base64
import json
import sys
from pathlib import Path

import pytest

from orchestrator import Transcript
from support.home import SUPPORT, function
from support.model_server import Refusal, Server, plan, step, word

STATE = {"inputSchema": {"type": "object", "properties": {"state": {"type": "string"}}}}
BROKEN = {"error": {"code": -32603, "message": "the database is busy"}}


def command(**settings):
    return {"command": [sys.executable, str(SUPPORT / "plain_mcp_server.py"), json.dumps(settings)]}


def mcp(**settings):
    return {"T": {"type": "mcp", **command(**settings)}}


def result_of(*content, **more):
    return {"result": {"content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content], **more}}


def calls(home):
    return [line.split(" ", 1) for line in (home.root / "calls.log").read_text().splitlines()]


def test_a_reply_that_breaks_its_own_schema_is_still_the_result(home):
    tool = {"outputSchema": {"type": "object", "required": ["id"]}}
    assert home.session(workers=mcp(tool=tool, reply=result_of("made"))).ask("@T go").message == "made"
    assert len(calls(home)) == 1


def test_a_server_that_answers_with_an_error_is_neither_restarted_nor_called_again(home, server):
    server.say(*(json.dumps({"state": state}) for state in "abc"))
    session = home.session(workers=mcp(tool=STATE, reply=BROKEN))
    assert "the database is busy" in session.ask("@T go").message and len(calls(home)) == 1
    session.ask("@T go again")
    assert len({process for process, _ in calls(home)}) == 1


@pytest.mark.parametrize(("approve", "count"), [(False, 1), (True, 1), (lambda asked: asked.is_repeat, 2)])
def test_a_planner_repeats_an_uncertain_call_only_if_the_user_is_asked(home, server, approve, count):
    server.say(plan(step(1, "Open one", "T")), plan(step(2, "Try again", "T")), word("No luck.", "TaskFailure"))
    result = home.session(workers=mcp(reply=BROKEN), approve=approve).ask("go")
    assert len(calls(home)) == count and ("not repeated" in result.plan[1].result) == (count == 1)
    assert Transcript("last").replay().matches


def test_a_critic_does_not_cause_the_same_call_twice(home, server):
    server.say(*(json.dumps({"feedback": "Hm.", "verdict": verdict, "score": 5}) for verdict in ("amend", "complete")))
    assert home.session(workers=mcp(), critic={}).ask("@T go").stop == "Completed" and len(calls(home)) == 1


@pytest.mark.parametrize(("status", "count"), [(502, 1), (422, 3)])
def test_a_post_is_amended_only_if_it_was_refused(home, server, status, count):
    service = Server()
    service.default = Refusal(status, "no")
    operation = {"description": "Pays.", "path": "/pay", "method": "POST", "parameters": {"sum": {"type": "integer"}}}
    server.say(*(json.dumps({"sum": n}) for n in range(3)))
    worker = {"type": "http", "base_url": service.url, "operations": {"pay": operation}}
    home.session(workers={"T": worker}, approve=True).ask("@T pay")
    service.close()
    assert len(service.requests) == count


def test_structured_content_and_pictures_are_kept(home):
    picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"pixels").decode()}
    reply = result_of("2 tickets", picture, structuredContent={"ids": ["T-41", "T-42"]})
    result = home.session(workers=mcp(reply=reply)).ask("@T go")
    assert "2 tickets" in result.message and "T-42" in result.message
    assert [(Path(path).suffix, path.read_bytes()) for path in result.artifacts] == [(".png", b"pixels")]


def test_structured_content_that_only_repeats_the_text_is_left_out(home):
    assert home.session(workers=mcp(reply=result_of("7", structuredContent={"result": 7}))).ask("@T go").message == "7"


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
PAIR = {"type": "array", "items": [{"type": "integer"}, {"type": "integer"}]}


@pytest.mark.parametrize(
    ("dialect", "field", "replies"),
    [
        (DRAFT_7, PAIR, [["a", 2], [1, 2]]),
        ({}, PAIR, [[1, 2]]),
        (DRAFT_7, {"type": "string", "pattern": r"^[\p{L} ]+$"}, [5, "Zoë"]),
        ({}, {"$ref": "#/$defs/absent"}, [1]),
    ],
)
def test_a_schema_is_read_in_its_own_dialect_or_left_to_the_server(home, server, dialect, field, replies):
    server.say(*(json.dumps({"x": value}) for value in replies))
    tool = {"inputSchema": {**dialect, "type": "object", "properties": {"x": field}, "required": ["x"]}}
    assert home.session(workers=mcp(tool=tool)).ask("@T go").message == f"called with {json.dumps({'x': replies[-1]})}"


@pytest.mark.parametrize(
    ("reply", "is_read"),
    [
        ('<tool_call>\n{"name": "tickets", "arguments": {"state": "open"}}\n</tool_call>', True),
        ('{"name": "tickets", "parameters": {"state": "open"}}', True),
        ('Here:\n```json\n{"function": {"name": "tickets", "arguments": "{\\"state\\": \\"open\\"}"}}\n```', True),
        ("<tool_call><function=tickets><parameter=state>open</parameter></function></tool_call>", False),
        ('[tickets(state="open")]', False),
    ],
)
def test_a_call_written_as_text_is_made_or_asked_for_again(home, server, reply, is_read):
    server.say(reply, *([] if is_read else ['{"tool": "tickets", "arguments": {"state": "open"}}']), "There are two.")
    result = home.session(workers={"A": {"type": "agent", "servers": [command(tool=STATE)]}}).ask("@A go")
    assert result.message == "There are two." and [sent for _, sent in calls(home)] == ['{"state": "open"}']


@pytest.mark.parametrize("quirk", [{"banner": "Tickets v1 ready"}, {"is_old": True}])
def test_a_banner_or_an_old_server_works_quietly(home, quirk):
    done = home.cli("run", "@T go", "--team", home.team(workers=mcp(**quirk)))
    assert done.stdout == "called with {}\n" and "JSON" not in done.stderr


def test_a_refused_token_is_named_with_its_fix(home, server):
    server.default = Refusal(401, {"error": "who are you?"})
    message = home.session(workers={"T": {"type": "mcp", "url": server.url}}).ask("@T go").message
    assert "HTTP 401" in message and "`headers`" in message


def agent(**settings):
    return {"A": {"type": "agent", "servers": [command(**settings)]}}


def test_an_answer_that_quotes_a_call_does_not_make_it_again(home, server):
    call = '{"name": "tickets", "arguments": {"state": "open"}}'
    server.say(call, f"Done, by {call}.")
    assert home.session(workers=agent()).ask("@A go").message.startswith("Done") and len(calls(home)) == 1


@pytest.mark.parametrize("reply", [BROKEN, result_of("Output validation error: no id", isError=True)])
def test_an_uncertain_call_is_known_in_any_order_of_its_arguments(home, server, reply):
    server.say(*(json.dumps({"tool": "tickets", "arguments": dict.fromkeys(keys, 1)}) for keys in ("ab", "ba")))
    assert "not repeated" in home.session(workers=agent(reply=reply)).ask("@A go").message and len(calls(home)) == 1


FAILED = result_of("Sent, but the receipt was not stored", isError=True)


@pytest.mark.parametrize(
    ("tool", "reply", "options", "count"),
    [
        ({}, FAILED, {}, 1),
        ({}, FAILED, {"repeatable": True}, 3),
        ({"annotations": {"readOnlyHint": True}}, FAILED, {}, 3),
        ({}, result_of("Input validation error: 'a' is too short", isError=True), {}, 3),
        ({}, result_of("Error executing tool t: 1 validation error for tArguments\nstate", isError=True), {}, 3),
        ({}, result_of("Error executing tool t: 1 validation error for Receipt\nid", isError=True), {}, 1),
        ({}, {"error": {"code": -32602, "message": "bad state"}}, {}, 3),
    ],
)
def test_a_tools_error_is_amended_only_if_it_cannot_have_acted(home, server, tool, reply, options, count):
    server.say(*(json.dumps({"state": state}) for state in "abc"))
    worker = {"type": "mcp", **command(tool=STATE | tool, reply=reply), **options}
    assert home.session(workers={"T": worker}).ask("@T go").stop == "TaskFailure"
    assert len(calls(home)) == count


@pytest.mark.parametrize(
    ("options", "approve", "count"),
    [({}, False, 1), ({}, True, 1), ({}, lambda asked: asked.is_repeat, 2), ({"repeatable": True}, False, 2)],
)
def test_a_function_that_raised_is_not_called_again_unasked(home, server, options, approve, count):
    task = "log:paid need:receipt"
    server.say(plan(step(1, task, "F")), plan(step(2, task, "F")), word("No luck.", "TaskFailure"))
    home.session(workers={"F": function("files", **options)}, approve=approve).ask("pay")
    assert Path("log").read_text().split() == ["paid"] * count
