import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.core.merging import MOST_STEPS, merge
from orchestrator.core.plan import Dependency, Step, WorkerCard, fill, in_order
from orchestrator.errors import BadReply

CARDS = {"C": WorkerCard("C", "", serial=True), "W": WorkerCard("W", ""), "F": WorkerCard("F", "", single_call=True)}


def steps(text):
    """`C1; W2 s1 i3`: worker and id, then sequential, interactive, `for_each` and `{result:N}` edges."""
    built = []
    for part in text.split(";"):
        head, *edges = re.findall(r"([A-Za-z])(\d+)", part)
        kinds = {"s": "sequential", "i": "interactive"}
        built.append(
            Step(
                int(head[1]),
                "task" + "".join(f" {{result:{n}}}" for kind, n in edges if kind == "r"),
                {"U": "User"}.get(head[0], head[0]),
                tuple(Dependency(int(n), kinds[kind]) for kind, n in edges if kind in kinds),
                next((int(n) for kind, n in edges if kind == "f"), None),
            )
        )
    return built


@pytest.mark.parametrize(
    ("written", "merged"),
    [
        ("C1; C2 s1; U3 i2", [[1, 2], [3]]),
        ("C1; C2 i1; U3 i2", [[1], [2], [3]]),
        ("C1; C2 s1; C3 i2; U4 i3", [[1, 2], [3], [4]]),
        ("C1; C2; C3 s1 s2; C4 i3; U5 i4", [[1, 2, 3], [4], [5]]),
        ("W1; W2", [[1], [2]]),
        ("W1; W2 s1", [[1, 2]]),
        ("F1; F2 s1", [[1], [2]]),
        ("C1; C2 r1", [[1], [2]]),
        ("C1; C2 s1; C3 f2; C4 s3", [[1], [2], [3], [4]]),
        ("C1; W2 s1; C3 s2", [[1], [2], [3]]),
        ("C1; W2 i1; C3 s2; C4", [[1], [2], [3], [4]]),
        ("C2 s1; C1", [[1, 2]]),
    ],
)
def test_merging(written, merged):
    assert [[step.id for step in group] for group in merge(in_order(steps(written)), CARDS)] == merged


@pytest.mark.parametrize(
    ("written", "complaint"),
    [("C1 s2; C2 s1", "cycle"), ("C1 s1", "cycle"), ("C1 r7", "step 7, which does not exist"), ("C1; W1", "the id 1")],
)
def test_bad_graphs_are_named(written, complaint):
    with pytest.raises(BadReply, match=complaint):
        in_order(steps(written))


@st.composite
def graphs(draw):
    parts = []
    for number in range(1, draw(st.integers(1, 14)) + 1):
        edges = draw(st.lists(st.tuples(st.sampled_from("sssifr"), st.integers(1, 14)), max_size=3))
        parts.append(
            f"{draw(st.sampled_from('CCCWFU'))}{number} " + " ".join(f"{k}{n}" for k, n in edges if n < number)
        )
    return steps(";".join(draw(st.permutations(parts))))


@given(graphs())
def test_merging_keeps_order_makes_no_cycle_and_crosses_no_interactive_edge(graph):
    ordered = in_order(graph)
    groups = merge(ordered, CARDS)
    assert [step for group in groups for step in group] == ordered
    home = {step.id: index for index, group in enumerate(groups) for step in group}
    for step in graph:
        for needed, kind in step.prerequisites().items():
            apart = kind == "interactive" or needed in step.named_steps()
            assert home[needed] < home[step.id] if apart else home[needed] <= home[step.id]
    assert all(len({step.send_to for step in group}) == 1 and len(group) <= MOST_STEPS for group in groups)


def test_placeholders_are_replaced_in_one_pass():
    assert fill("{input} {result:1} {item} {x}", "{result:1}", None, {1: "{input}"}) == "{result:1} {input} {item} {x}"
