"""The jobs that a turn has given to its workers, and what each did."""

import contextlib
import json
from dataclasses import dataclass, field

from orchestrator.core import events as ev
from orchestrator.core.events.jobs import PYTHON_LOOK


@dataclass(slots=True)
class Action:
    job: ev.Job
    worker: str
    kind: str
    text: str
    outcome: ev.Outcome | None = None

    @property
    def has_effects(self) -> bool:
        return self.kind not in ev.READS

    @property
    def is_look(self) -> bool:
        return self.kind == PYTHON_LOOK

    @property
    def is_python(self) -> bool:
        return self.kind in ("python", PYTHON_LOOK)


@dataclass(slots=True)
class Run:
    """One job, from its start to its end."""

    worker: str
    started: float
    actions: list[Action] = field(default_factory=list)
    calls: list[ev.ModelCalled] = field(default_factory=list)
    awaiting_approval: str | None = None
    inner_actions: dict[tuple[ev.Job, ...], Action] = field(default_factory=dict)  # each nested job's latest

    @property
    def is_untouched(self) -> bool:
        """Whether it is still waiting for approval to do its first thing."""
        return self.awaiting_approval is not None and not any(action.has_effects for action in self.actions)


@dataclass(slots=True)
class Jobs:
    running: dict[ev.Job, Run] = field(default_factory=dict)
    finished: dict[ev.Job, Run] = field(default_factory=dict)  # each job's latest run
    cut_short: dict[ev.Job, Run] = field(default_factory=dict)  # queued again after an interruption
    steps_started: set[tuple[int, int]] = field(default_factory=set)  # (round, key)
    latest_actions: dict[tuple[str, str], Action] = field(default_factory=dict)  # by worker and text
    refused: set[tuple[str, str | None]] = field(default_factory=set)  # (worker, what it wanted to do)

    def start_action(self, event: ev.ActionStarted) -> Action:
        run = self.running[event.job]
        action = Action(event.job, run.worker, event.kind, event.text)
        run.actions.append(action)
        if action.has_effects:
            self.latest_actions[run.worker, in_one_order(event.text)] = action
        return action

    def put_off(self, job: ev.Job) -> None:
        """Keep all that an interrupted job has recorded, for when it starts again."""
        run = self.running.pop(job)
        earlier = self.cut_short.pop(job, None)
        if earlier:
            run.calls = earlier.calls + run.calls
            run.actions = earlier.actions + run.actions
        self.cut_short[job] = run

    def finish(self, job: ev.Job) -> None:
        self.finished[job] = self.running.pop(job)
        self.cut_short.pop(job, None)


def in_one_order(text: str) -> str:
    """An action's text, which for a call is the same whatever the order of its arguments."""
    name, _, arguments = text.partition(" ")
    with contextlib.suppress(ValueError, RecursionError):
        return f"{name} {json.dumps(json.loads(arguments), sort_keys=True)}"
    return text
