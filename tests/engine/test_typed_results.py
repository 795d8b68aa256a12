"""Typed results, conditions, forks over files, a worker's own critic, and `ask(output=)`."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from orchestrator import OrchestratorError, Session, Transcript
from support.home import statuses
from support.model_server import plan, step, text_of, word

KIND = {"type": "object", "properties": {"kind": {"enum": ["bug", "billing"]}}, "required": ["kind"]}
FEE = {"type": "object", "properties": {"fee": {"type": "number"}}, "required": ["fee"]}
BRANCHES = [
    step(1, "{input}", "Writer") | {"output": KIND},
    step(2, "fix {result:1.kind}", "Echo") | {"when": {"1.kind": "bug"}},
    step(3, "refund", "Echo") | {"when": {"1.kind": ["billing"]}},
    step(4, "thank {result:3}", "Echo"),
]


class Fee(BaseModel):
    fee: float


def test_a_misfit_is_sent_back_and_the_result_picks_the_branch(home, server):
    server.say('{"kind": "other"}', '{"kind": "bug"}')
    result = home.session("Writer", "Echo").ask("It crashes", plan={"steps": BRANCHES, "show": [2, 4]})
    assert (result.stop, result.message, result.warnings) == ("Completed", "fix bug", ())
    assert statuses(result) == ["done", "done", "skipped", "skipped"] and "billing" in result.plan[2].result
    assert [each["data"] for each in result.to_dict()["plan"]] == [{"kind": "bug"}, None, None, None]
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == KIND
    assert "'other' is not one of" in text_of(server.requests[1]) and Transcript("last").replay().matches


def test_the_planner_branches(home, server):
    first = step(1, "Sort it", "Writer") | {"output": [{"name": "kind", "type": "string", "one_of": ["bug", "idea"]}]}
    second = step(2, "fix", "Echo") | {"when": [{"field": "1.kind", "one_of": ["bug"]}], "run": "print(1)"}
    server.say(plan(first, second), '{"kind": "idea"}', word("Noted."))
    result = home.session("Writer", "Echo").ask("go")
    assert statuses(result) == ["done", "skipped"] and result.init_plan[1].run is None
    assert server.requests[0]["response_format"]["json_schema"]["strict"] and Transcript("last").replay().matches


def test_a_field_that_the_schema_lacks_is_refused_before_the_turn(home, server):
    with pytest.raises(OrchestratorError, match="no field 'knid'"):
        home.session("Writer", "Echo").ask("go", plan=[BRANCHES[0], step(2, "{result:1.knid}", "Echo")])
    assert not server.requests


def test_a_function_that_gives_the_wrong_shape_fails_with_no_planner(home):
    steps = [step(1, '{"fee": "high"}', "Echo") | {"output": FEE}]
    result = home.session("Echo").ask("go", plan={"steps": steps, "show": [1]})
    assert (result.stop, result.usage.calls) == ("TaskFailure", 0) and "not of type 'number'" in result.message


def test_a_fork_over_files_forms_a_table_and_each_child_can_be_tested(home, server):
    session = home.session("Writer", "Echo", limits={"parallel": 1})
    for name in ("b.txt", "a.txt", ".hidden.txt"):
        Path(session.workspace, name).write_text("text")
    server.say('{"fee": 1}', '{"fee": 2.5}')
    steps = [
        step(1, "Read {item}", "Writer", for_each="*.txt") | {"output": FEE},
        step(2, "pay {result:1.fee}", "Echo", for_each=1) | {"when": {"1.fee": 2.5}},
    ]
    result = session.ask("go", plan={"steps": steps, "show": [2]})
    assert result.message == "pay 2.5"
    assert result.tables == ({"columns": ["item", "fee"], "rows": [["a.txt", 1], ["b.txt", 2.5]], "total_rows": 2},)
    assert Transcript("last").replay().matches


def test_a_worker_has_its_own_critic(home, server):
    verdicts = [json.dumps({"feedback": "No dates.", "verdict": each, "score": 5}) for each in ("amend", "complete")]
    server.say("By Monday.", verdicts[0], "Soon.", verdicts[1], "Hello.")
    workers = {"Writer": {"type": "llm", "critic": {"instructions": "Promise nothing."}}, "Other": {"type": "llm"}}
    with Session({"workers": workers}, model="test", base_url=server.url) as session:
        assert [session.ask(text).message for text in ("@Writer when?", "@Other hi")] == ["Soon.", "Hello."]
    assert "Promise nothing." in text_of(server.requests[1]) and len(server.requests) == 5


def test_a_class_shapes_the_answer_of_a_worker_and_of_the_planner(home, server):
    server.say('{"fee": 3}', word("The fee is 4."), '{"fee": 4}')
    session = home.session("Writer")
    assert session.ask("@Writer the fee?", output=Fee).data == Fee(fee=3)
    result = session.ask("And now?", output=Fee)
    assert (result.message, result.data, result.to_dict()["data"]) == ("The fee is 4.", Fee(fee=4), {"fee": 4})
    assert Transcript("last").replay().matches
