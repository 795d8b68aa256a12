"""What a step stands on: its session, its worker and its job."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from orchestrator.core import events as ev
from orchestrator.core.events import Outcome
from orchestrator.core.state import State
from orchestrator.engine.config import EngineConfig
from orchestrator.models.base import Report
from orchestrator.models.calls import Build, OnFirst
from orchestrator.sandbox.folders import Folders


class Host(Protocol):
    """What a step needs from its surroundings: a live session, or a recording of one."""

    state: State
    config: EngineConfig

    @property
    def folders(self) -> Folders: ...

    def reporter(self) -> Report:
        """Shows notices and progress, from any thread."""

    def track(self, checklist: ev.ChecklistChanged) -> None: ...

    async def call(self, role: str, job: ev.Job, build: Build, history: int) -> ev.ModelCalled: ...

    async def call_together(
        self, role: str, job: ev.Job, builds: Sequence[Build], on_first: OnFirst
    ) -> list[ev.ModelCalled]: ...

    async def act(self, job: ev.Job, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome: ...

    async def delegate(self, job: ev.Job, step: Any, attempt: int) -> Outcome: ...


class StepWorker(Protocol):
    """What a step needs to know of the worker that does it."""

    name: str
    options: Mapping[str, Any]
    timeout: float | None

    @property
    def is_safe_to_repeat(self) -> bool: ...


class StepPart:
    """The base of each part of `StepContext`."""

    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        self._host = host
        self._worker = worker
        self._job = job
        self._state = host.state
        self._report = host.reporter()
