"""`for_each`, routers, and the scheduler under any order of results."""

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from test_merging import CARDS, graphs

from orchestrator import OrchestratorError, Transcript
from orchestrator.core import events as ev
from orchestrator.core.replan import revise
from orchestrator.core.schedule import Start, Wait, decide
from orchestrator.core.state import State
from orchestrator.errors import BadReply
from support.home import statuses
from support.model_server import plan, python, step, word

ROUTER = {
    "type": "router",
    "intents": [
        {
            "description": "Shout some words",
            "examples": ["yell these words"],
            "steps": [step(1, "{input}", "split"), step(2, "{item}", "Picky", for_each=1)],
        },
        {"description": "Tell me tomorrow's weather", "steps": [step(1, "rain", "Echo")]},
    ],
}


def children(result, index):
    return [(child.work_index, child.status, child.result) for child in result.plan[index].children]


def test_results_keep_their_order_and_a_failed_child_loses_no_other(home, server):
    steps = step(1, "a bad c", "Split"), step(2, "{item}", "Picky", for_each=1), step(3, "<{item}>", "Echo", for_each=2)
    server.say(plan(*steps, step(4, "{result:3}", "Echo")), word("ok"))
    result = home.session("Split", "Picky", "Echo").ask("go")
    assert children(result, 2) == [(0, "done", "<A>"), (1, "skipped", ""), (2, "done", "<C>")]
    assert (statuses(result), result.plan[3].result) == (["done"] * 4, "<A>\n<C>")
    assert "1 of the 3 elements" in result.warnings[0] and "Not done for bad" in server.last


def test_each_element_has_its_own_sub_graph(home, server):
    """The first element can finish only once the second has been through both steps."""
    steps = (
        step(1, "await:b.next b", "Split"),
        step(2, "{item}", "Files", for_each=1),
        step(3, "touch:{item}.next", "Files", for_each=2),
    )
    server.say(plan(*steps), word("ok"))
    assert [status for _, status, _ in children(home.session("Split", "Files").ask("go"), 1)] == ["done"] * 2


@pytest.mark.parametrize(
    ("code", "status", "count"), [("[]", "done", 0), ("['one two']", "done", 1), ("list(range(4))", "failed", 0)]
)
def test_empty_single_and_overlong_lists(home, server, code, status, count):
    server.say(plan(step(1, "List"), step(2, "{item}", "Echo", for_each=1)), python(code), word("ok"))
    forked = home.session("Coder", "Echo", limits={"forks": 3}).ask("go").plan[1]
    assert (forked.status, len(forked.children)) == (status, count)


def test_a_router_runs_fixed_steps_with_no_model_or_asks(home, server):
    session = home.session("Split", "Picky", "Echo", workers={"system": ROUTER})
    result = session.ask("@SYSTEM shout words")
    assert (result.message, [step.send_to for step in result.plan]) == ("SHOUT\nWORDS", ["system", "Split", "Picky"])
    assert session.ask("@system will it rain tomorrow?").message == "rain"
    assert session.ask("@system transfer my pension to a bank").stop == "Clarification" and not server.requests
    assert Transcript("last").replay().matches and "SHOUT\nWORDS" in Transcript("last").rerun()[0].message
    drawn = home.cli("chat", "--team", home.root / "team.yaml", input='@system shout "words"\n/plan mermaid\n').stdout
    assert "s2 -->|for each| s3" in drawn and "#34;words#34;" in drawn


def test_the_planner_can_use_a_router_and_build_on_its_last_step(home, server):
    server.say(plan(step(1, "the weather tomorrow", "system"), step(2, "{result:1}!", "Picky")), word("ok"))
    result = home.session("Split", "Picky", "Echo", workers={"system": ROUTER}).ask("go")
    assert [step.result for step in result.plan[1:]] == ["rain", "RAIN!"]


def test_a_routers_steps_are_checked_when_the_team_loads_and_obey_user_code(home):
    with pytest.raises(OrchestratorError, match=r"team\.yaml:\d+: workers\.system\.intents\.0\.steps: .*'split'"):
        home.session("Picky", "Echo", workers={"system": ROUTER})
    router = {"type": "router", "threshold": -1, "intents": [{"description": "Run", "steps": [step(1, "{input}")]}]}
    assert home.session("Coder", workers={"system": router}).ask("@system print(1)").stop == "SecurityRisks"


@given(graphs(), st.integers(1, 4), st.randoms())
def test_the_scheduler_keeps_its_promises_whatever_ends_first(graph, parallel, chance):
    state = State()
    state.apply(
        ev.Configured(
            {"workers": {name: {"type": "llm"} for name in CARDS}},
            "",
            "",
            ev.Rules(tuple(CARDS.values()), "Planner", "always", "allow", ev.Limits(parallel)),
        )
    )
    state.apply(ev.TurnStarted("go", "", "", ()))
    try:
        state.apply(revise(state, graph))
    except BadReply:
        reject()  # Hypothesis fails the test if too few plans are accepted
    steps, running, started = state.turn.graph.steps, state.turn.jobs.running, set()
    while isinstance(command := decide(state), Start | Wait):
        if isinstance(command, Wait):
            items = tuple("abc"[: chance.randint(0, 3)])
            ending = (
                ("done", ev.Outcome("x", items=items)) if chance.random() < 0.85 else ("failed", ev.Outcome(error="no"))
            )
            state.apply(ev.StepFinished(chance.choice(list(running)), *ending))
            continue
        job, node = command.job, steps[command.job.key].node
        for link in node.links:
            follows = link.key == node.for_each and steps[link.key].children
            assert link.kind == "sequential" and (follows[job.index] if follows else steps[link.key]).status == "done"
        assert job not in started
        started.add(job)
        state.apply(ev.StepStarted(job))
        assert len(running) <= parallel and sum(run.worker == "C" for run in running.values()) <= 1
    for left in state.turn.graph.work():
        assert left.status != "running"
        if left.status == "pending":
            assert any(link.kind == "interactive" or steps[link.key].status != "done" for link in left.node.links)


def test_a_routers_threshold_comes_from_its_examples_unless_it_is_set(home):
    examples = {
        "Check my balance": ["what is my account balance", "how much is in my account", "show my bank balance"],
        "Move money": ["transfer money to my account", "send money between my accounts", "make a bank transfer"],
    }
    steps = [{"id": 1, "send_to": "Echo", "task": "routed"}]
    intents = [{"description": name, "examples": lines, "steps": steps} for name, lines in examples.items()]

    def stops(intents, **options):
        session = home.session("Echo", workers={"R": {"type": "router", "intents": intents, **options}})
        return [session.ask(f"@R {text}").stop for text in ("what's my balance?", "when does the bank open?")]

    assert stops(intents) == ["Completed", "Clarification"]
    assert stops(intents, threshold=0.3) == ["Completed", "Completed"]
    assert stops([intent | {"examples": intent["examples"][1:]} for intent in intents]) == ["Completed", "Completed"]
