import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator.engine.planner.reader import FinalMessage, read_reply
from orchestrator.errors import BadReply
from support.home import TESTS
from support.model_server import Stream, plan, python, step, word

CASES = [json.loads(line) for line in (TESTS / "cases/replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_replies(home, server, case, streamed):
    server.say(Stream(case["chunks"], case["finish_reason"], case.get("reasoning_content", ""), streamed))
    server.default = word("second")
    result = home.session("Writer", workers={"Coder": {"type": "llm"}}).ask("hello")
    expect = case["expect"]
    assert [step.send_to for step in result.plan] == expect.get("steps_to", [])
    assert result.message == expect.get("message", "second")
    assert len(server.requests) == (1 if "message" in expect else 3 if "steps_to" in expect else 2)


def test_taskweavers_form(home, server):
    response = {
        "init_plan": "1. Load a.csv\n2. Count <sequentially depends on 1>\n3. Tell <interactively depends on 1, 2>",
        "stop": "InProcess",
        "send_to": "Echo",
        "message": "Load a.csv and count",
    }
    again = json.dumps({"response": response | {"message": "And again"}})
    server.say(json.dumps({"response": response}), again, word("ok"))
    result = home.session("Echo").ask("go").to_dict()
    assert [(step["id"], step["result"]) for step in result["plan"]] == [(1, "Load a.csv and count"), (2, "And again")]
    assert [step["task"] for step in result["init_plan"]] == ["Load a.csv", "Count", "Tell"]
    assert result["init_plan"][2]["depends_on"] == [{"step": n, "kind": "interactive"} for n in (1, 2)]


def test_the_short_form_passes_on_the_users_words_and_chains_steps(home, server):
    server.say('{"send_to":"Picky","then":"Writer"}', "a poem")
    assert home.session("Picky", "Writer", model={"profile": "compact"}).ask("hello").message == "a poem"
    assert "HELLO" in server.last


def test_the_short_form_can_ask_for_a_review(home, server):
    server.say('{"send_to":"Echo","message":"look","then":"Planner"}', word("seen"))
    assert home.session("Echo", model={"profile": "compact"}).ask("hello").message == "seen"


def test_code_that_was_cut_off_never_runs(home, server):
    server.say(Stream([python("print(12)")], "length"), "```python\nprint(123", python("print(12345)"))
    assert home.session("Coder").ask("@Coder add").message == "12345"
    assert [event["text"] for event in home.events() if event.get("kind") == "python"] == ["print(12345)"]


def test_text_that_was_cut_off_is_never_the_answer(home, server):
    server.default = Stream(["It has 10"], "length")
    result = home.session("Writer").ask("@Writer how many?")
    assert (result.stop, "has 10" in result.message) == ("TaskFailure", False)


WRAPPERS = ["{}", "```json\n{}\n```", "Here {{you}} go:\n{}\nBye", "<think>{{ hm</think>{}", "{}<|im_end|>"]


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(WRAPPERS), st.booleans())
def test_any_message_survives_any_wrapping(message, wrapper, escaped):
    reply = json.dumps({"stop": "Completed", "message": message}, ensure_ascii=escaped)
    assert read_reply(wrapper.format(reply), ["Coder"]).message == message.strip()


@given(st.data())
def test_no_prefix_of_a_reply_is_accepted(data):
    reply = plan(step(1, 'a {"stop": "Completed", "message": "x"}'), step(2, "b", after=[1]))
    with pytest.raises(BadReply):
        read_reply(reply[: data.draw(st.integers(0, len(reply) - 1))], ["Coder"])


NAMES = "stop send_to message init_plan id task depends_on step kind for_each then response"
KEYS = st.sampled_from(NAMES.split())
LEAVES = st.sampled_from([None, True, 1, 2.5, "", "1", "Coder", "User", "Completed", "InProcess", "interactive"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=6))


@given(st.dictionaries(KEYS, VALUES).map(json.dumps) | st.text('{}[]":,\\<>/think a1'))
@example(word("1"))
@example(plan(step(1, "1")))
def test_any_reply_is_read_or_complained_about(reply):
    try:
        read = read_reply(reply, ["Coder"])
    except BadReply as complaint:
        assert str(complaint) and reply not in (word("1"), plan(step(1, "1")))
        return
    if isinstance(read, FinalMessage):
        assert read.stop == "Completed" and read.message and read.message in reply
    else:
        assert read.steps
        for each in read.steps:
            assert type(each.id) is int and each.send_to in ("Coder", "User")
            assert each.task == "{input}" or each.task in reply


MISSING = ...
SPOILT = [MISSING, None, True, 0, 2.5, "", "1", "x", [], ["x"], [{}], {}, {"a": 1}]
EMPTY = [MISSING, None, 0, "", [], {}]
SOUND = {"id": 2, "task": "b", "send_to": "Coder", "depends_on": [(1, "sequential")], "for_each": 1}

# For each field, the values that are accepted, and how the step then differs from SOUND. All others are refused.
ACCEPTED = {
    "stop": [(EMPTY, {})],
    "send_to": [],
    "message": [([*EMPTY, 2.5, "1", "x"], {})],
    "init_plan": [],
    "id": [([0], {"id": 0}), (["1"], {"id": 1})],
    "task": [(["1"], {"task": "1"}), (["x"], {"task": "x"})],
    "depends_on": [(EMPTY, {"depends_on": []}), (["1"], {})],
    "step": [([0], {"depends_on": [(0, "sequential")]}), (["1"], {})],
    "kind": [(EMPTY, {})],
    "for_each": [([MISSING, None, 0, "", []], {"for_each": None}), (["1"], {})],
    "plan_reasoning": [(SPOILT, {})],
}


@pytest.mark.parametrize("name", ACCEPTED)
@pytest.mark.parametrize("value", SPOILT, ids=repr)
def test_a_spoilt_field_is_refused_unless_its_meaning_is_plain(name, value):
    edge = {"step": 1, "kind": "sequential"}
    second = {"id": 2, "task": "b", "send_to": "Coder", "depends_on": [edge], "for_each": 1}
    reply = {"plan_reasoning": "", "stop": "InProcess", "init_plan": [second], "message": ""}
    [part] = [part for part in (edge, second, reply) if name in part]
    del part[name]
    part.update({} if value is MISSING else {name: value})

    changes = [change for values, change in ACCEPTED[name] if value in values]
    if not changes:
        with pytest.raises(BadReply):
            read_reply(json.dumps(reply), ["Coder"])
        return
    [read] = read_reply(json.dumps(reply), ["Coder"]).steps
    edges = [(edge.step, edge.kind) for edge in read.depends_on]
    found = {"id": read.id, "task": read.task, "send_to": read.send_to, "depends_on": edges, "for_each": read.for_each}
    assert repr(found) == repr(SOUND | changes[0])  # to ==, True and 1.0 are 1
