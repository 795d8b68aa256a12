"""A held plan's edits, without a browser."""

import pytest

from orchestrator.server.plan_editor import Entry, as_steps, as_text, with_step_added, without_step

STEPS = [
    Entry(id=1, task="load", send_to="Analyst", run="SELECT 1\nFROM t"),
    Entry(id=2, task="no", send_to="Coder", depends_on=[{"step": 1, "kind": "interactive"}]),
    Entry(id=3, task="report", send_to="User", depends_on=[2]),
]


def test_steps_come_back_whole_from_yaml():
    assert as_steps(as_text(STEPS).yaml).steps == STEPS


@pytest.mark.parametrize("text", ["- [", "", "steps: []\nshow: [1]", "- {id: one, task: a, send_to: B}"])
def test_yaml_that_rows_cannot_hold_stays_as_it_was_typed(text):
    editor = as_steps(text)
    assert editor.yaml == text and editor.problem


def test_a_removed_step_hands_on_what_it_waited_for():
    assert [step.edges for step in without_step(STEPS, 2)] == [[], [{"step": 1, "kind": "interactive"}]]


def test_an_added_step_follows_the_last_and_joins_the_answer():
    added = with_step_added(STEPS, "Coder")
    assert [(step.id, step.waits_for) for step in added[2:]] == [(4, [2]), (3, [2, 4])]
