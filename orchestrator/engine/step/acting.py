"""What a step does outside itself: side effects, files, and lines on the screen."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import PurePath
from typing import Any

from orchestrator.core import events as ev
from orchestrator.core.events import Outcome
from orchestrator.engine.step.host import Host, StepPart, StepWorker
from orchestrator.errors import StepError
from orchestrator.transcript.file import write_whole


class StepActions(StepPart):
    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        self.folders = host.folders  # the `workspace`, the `session`, its `files`, and all `sessions`
        self.most_forks = self._state.rules.limits.forks
        self.last_action = ""  # the latest code or call
        self.feedback = ""  # the critic's, on an earlier try
        self._succeeded: dict[str, Outcome] = {}  # its calls
        self._times_delegated = 0

    async def act(self, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Do `action`, which `text` shows exactly: after any approval, and only once the intent is on disk.

        The kind "trial" only reads: it needs no approval, and its warnings are not shown.
        """
        if kind not in ev.READS:
            self.last_action = text
        if self.feedback and text in self._succeeded:  # the critic wants a better result, not the same effect twice
            return self._succeeded[text]
        outcome = await self._host.act(self._job, kind, text, action)
        if kind == "call" and outcome.error is None and not self._worker.is_safe_to_repeat:
            self._succeeded[text] = outcome
        return outcome

    async def look(self, what: str, read: Callable[[], Awaitable[Any]]) -> Any:
        """The JSON value that `read` gives. It is recorded, and needs no approval, so `read` must change nothing."""

        async def action() -> Outcome:
            return Outcome(json.dumps(await read(), ensure_ascii=False))

        outcome = await self.act("look", what, action)
        if outcome.error:
            raise StepError(outcome.error)
        return json.loads(outcome.output)

    async def delegate(self) -> Outcome:
        """For a `team` or `workflow` worker: have its steps do this one."""
        self._times_delegated += 1
        return await self._host.delegate(self._job, self, self._times_delegated - 1)

    def save(self, name: str, data: bytes) -> str:
        """Write a file into the session, inside an `act`. Returns its name, for the outcome's `artifacts`."""
        name = PurePath(name).name
        write_whole(self.folders.files / name, data)
        return name

    async def in_time(self, work: Awaitable[Outcome]) -> Outcome:
        """Await `work` within the worker's `timeout`."""
        if self._worker.timeout is None:
            return await work
        deadline = asyncio.timeout(self._worker.timeout)
        try:
            async with deadline:
                return await work
        except TimeoutError:
            if not deadline.expired():
                raise
            error = f"Timed out after {self._worker.timeout:g} s. Raise the worker's `timeout` to allow more."
            return Outcome(error=error, failure="timeout")

    def notify(self, text: str) -> None:
        """Show the user a line. Safe from any thread."""
        self._report(ev.Notice(text))

    def track(self, items: Sequence[tuple[str, str]]) -> None:
        """Show the worker's own checklist under its step, as pairs of task and status."""
        self._host.track(ev.ChecklistChanged(self._job, tuple(ev.Item(*item) for item in items)))
