"""Which readings a turn offers, of all that its steps found."""

from collections.abc import Sequence

from orchestrator.core.events import Outcome, Pick
from orchestrator.core.graph import StepState
from orchestrator.core.plan import USER, fill
from orchestrator.core.state import Turn

MOST_READINGS = 3


def offered_by(turn: Turn, steps: Sequence[StepState]) -> list[Pick]:
    """Every step's likeliest reading comes before any step's second."""
    request, earlier_pick = turn.request, turn.opening.pick
    ranked: list[tuple[int, Pick]] = []
    for step in steps:
        for item, outcome in _results(step):
            if not outcome.readings:
                continue
            task = fill(step.node.task, request, item, {**step.node.params, **_quoted_by(step, steps)})
            later = _later_tasks(step, request)
            written_in = earlier_pick.written_in if earlier_pick else (turn.number, step.node.id)
            for rank, reading in enumerate(outcome.readings):
                ranked.append((rank, Pick(step.node.send_to, task, reading, later, written_in)))
    ranked.sort(key=lambda pair: pair[0])
    return [pick for _, pick in ranked[:MOST_READINGS]]


def _results(step: StepState) -> list[tuple[str | None, Outcome]]:
    if step.children is None:
        return [(None, step.outcome)]
    return [(child.item, child.outcome) for child in step.children]


def _quoted_by(step: StepState, steps: Sequence[StepState]) -> dict[int, str]:
    """What `{result:N}` stood for in its task."""
    outputs = {other.node.key: other.outcome.output for other in steps}
    return {link.id: outputs[link.key] for link in step.node.links if link.key in outputs}


def _later_tasks(step: StepState, request: str) -> tuple[str, ...]:
    tasks: dict[int, str] = {}  # by key
    waiting = list(step.dependents)
    while waiting:
        later = waiting.pop(0)
        if later.node.send_to != USER and later.node.key not in tasks:
            tasks[later.node.key] = fill(later.node.task, request, None, later.node.params)
            waiting += later.dependents
    return tuple(tasks.values())
