"""What succeeded in a turn, in a form that can be done again."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from orchestrator.core.events import Job
from orchestrator.core.graph import StepState
from orchestrator.core.state import Action, Run, Turn
from orchestrator.session.needed import needed_lines, preceded_by


@dataclass(frozen=True, slots=True)
class RecordedAction:
    kind: str
    text: str
    result: str = ""


Recipe = list[tuple[StepState, dict[str | None, list[RecordedAction]]]]


def recipes(turns: Iterable[Turn]) -> Iterator[tuple[Turn, Recipe]]:
    """For each turn, the steps that were done, in order, with their actions by element (None if they did not fork)."""
    turns = list(turns)
    texts = _texts_to_repeat(turns)
    for turn in turns:
        steps: dict[int, tuple[StepState, dict[str | None, list[RecordedAction]]]] = {}
        for job, run in _runs_of(turn):
            if not _was_done(turn, job):
                continue
            actions = []
            for action in run.actions:
                if action.outcome and id(action) in texts:
                    actions.append(RecordedAction(action.kind, texts[id(action)], action.outcome.value))
            steps.setdefault(job.key, (turn.graph.steps[job.key], {}))[1][item_of(turn, job)] = actions
        for key, step in turn.graph.steps.items():
            if step.status == "done" and step.children == []:
                steps[key] = (step, {})
        yield turn, list(steps.values())


def item_of(turn: Turn, job: Job) -> str | None:
    return getattr(turn.graph.part(job), "item", None)


def all_actions(by_item: dict[str | None, list[RecordedAction]]) -> tuple[RecordedAction, ...]:
    return tuple(chain.from_iterable(by_item.values()))


def _runs_of(turn: Turn) -> list[tuple[Job, Run]]:
    return sorted(turn.jobs.finished.items(), key=lambda pair: (pair[1].started, pair[0].key))


def _was_done(turn: Turn, job: Job) -> bool:
    step = turn.graph.steps[job.key]
    return step.status == turn.graph.part(job).status == "done" and not step.outcome.steps


def _texts_to_repeat(turns: list[Turn]) -> dict[int, str]:
    """By the action's `id`. Code begins with the lines that it needs of the looks and the failed code before it."""
    actions: list[tuple[Action, bool]] = []
    for turn in turns:
        for job, run in _runs_of(turn):
            actions += [(action, _was_done(turn, job) and _gave_result(action)) for action in run.actions]

    texts = {}
    waiting: dict[str, list[ast.stmt]] = defaultdict(list)  # by worker
    for (action, is_repeated), lines in zip(actions, needed_lines(actions), strict=True):
        waiting[action.worker] += lines
        if is_repeated and action.is_python:
            texts[id(action)] = preceded_by(waiting.pop(action.worker), action.text)
        elif is_repeated:
            texts[id(action)] = action.text
    return texts


def _gave_result(action: Action) -> bool:
    return action.has_effects and not action.is_look and action.outcome is not None and action.outcome.error is None
