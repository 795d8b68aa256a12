"""A held plan outlasts a change that fails."""

import pytest

from orchestrator import Session, Transcript
from support.home import statuses
from support.model_server import Refusal, plan, step, word


@pytest.mark.parametrize("plan_only", [True, False])
@pytest.mark.parametrize("replies", [[Refusal(400, "out of order")], ["{}"] * 3])
def test_the_plan_stays_when_the_planner_fails_to_change_it(home, server, replies, plan_only):
    server.say(plan(step(1, "{input}", "Echo")), *replies, word("Done."))
    with home.session("Echo") as session:
        session.ask("hello", plan_only=True)
        held = session.held_plan
        result = session.resume(change="in French", plan_only=plan_only)
        assert (session.held_plan, statuses(result)) == (held, ["pending"])
        assert "could not be changed" in result.message
    with Session.open(session.id) as reopened:
        assert reopened.held_plan == held
        assert reopened.resume().plan[0].result == "hello"
    assert "French" not in server.last
    assert Transcript(session.id).replay().matches


def test_a_change_can_be_tried_again(home, server):
    server.say(plan(step(1, "hello", "Echo")), Refusal(400, "out of order"), plan(step(1, "bonjour", "Echo")))
    session = home.session("Echo")
    session.ask("greet", plan_only=True)
    session.resume(change="in French", plan_only=True)
    assert session.resume(change="in French", plan_only=True).warnings == ()
    assert "bonjour" in session.held_plan
