"""Run a worker against a recorded step, to see what it would send its model. Nothing is called or done."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from orchestrator.core import events as ev
from orchestrator.core.state import State
from orchestrator.engine.critic import run_with_critic
from orchestrator.engine.worker import Worker, outcome_of
from orchestrator.errors import StepError
from orchestrator.models.base import Report, Request
from orchestrator.models.calls import Build, OnFirst, call_in_turn, fitted, window_of
from orchestrator.sandbox.folders import Folders
from orchestrator.team.team import Team


class DryRun:
    def __init__(self, state: State, team: Team, recorded: Iterable[ev.Event]) -> None:
        self.state, self.config = state, team.engine_config
        self.folders = Folders(Path(), Path(), Path())
        events = list(recorded)
        self._calls = [event for event in events if isinstance(event, ev.ModelCalled)]
        self._outcomes = [event.outcome for event in events if isinstance(event, ev.ActionFinished)]
        self._requests: list[Request] = []

    async def requests(self, worker: Worker, job: ev.Job) -> list[Request]:
        """Ends with the recording, or with the first request that it has no reply for."""
        if self.state.turn.graph.steps[job.key].node.run is not None:
            return []
        with contextlib.suppress(Exception):
            await run_with_critic(self, worker, job, lambda step: outcome_of(worker, step))
        return self._requests

    def reporter(self) -> Report:
        return lambda _: None

    def track(self, checklist: ev.ChecklistChanged) -> None:
        pass

    async def call(self, role: str, job: ev.Job, build: Build, history: int) -> ev.ModelCalled:
        window = window_of(self.state, self.config.spec_of(role), role)
        self._requests.append(fitted(build, window, self.state.dropped[role], history)[0])
        return self._calls.pop(0)

    async def call_together(
        self, role: str, job: ev.Job, builds: Sequence[Build], on_first: OnFirst
    ) -> list[ev.ModelCalled]:
        return await call_in_turn(lambda build: self.call(role, job, build, 0), builds, on_first)

    async def act(self, job: ev.Job, kind: str, text: str, action: Callable[[], Awaitable[ev.Outcome]]) -> ev.Outcome:
        return self._outcomes.pop(0)

    async def delegate(self, job: ev.Job, step: object, attempt: int) -> ev.Outcome:
        raise StepError("A nested turn is replayed from its own events.")
