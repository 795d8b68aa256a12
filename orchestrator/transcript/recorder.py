"""Every event is stored, then folded into the state, then shown."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

from orchestrator.core.events import Event, Job, Nested, Signal, Streamed
from orchestrator.core.state import State
from orchestrator.transcript.file import Writer

Observer = Callable[[Event | Signal], None]
_E = TypeVar("_E", bound=Event)


class Recorder:
    def __init__(self, state: State, writer: Writer, show: Observer) -> None:
        self.state = state
        self.show = show
        self._writer = writer
        self._written = 0
        self._durable = 0
        self._syncing = asyncio.Lock()

    def record(self, event: _E) -> _E:
        stored = self._writer.append(replace(event, at=round(time.time(), 3)))
        self._written += 1
        self.state.apply(stored)
        self.show(stored)
        return cast(_E, stored)

    async def commit(self) -> None:
        """Wait until everything recorded so far is on disk. Callers that wait together share one fsync."""
        wanted = self._written
        async with self._syncing:
            if self._durable < wanted:
                reached = self._written
                await asyncio.to_thread(self._writer.sync)
                self._durable = reached


class InnerRecorder(Recorder):
    """For a turn inside a step. Its events go into the same transcript, each wrapped in one of that step's."""

    def __init__(self, outer: Recorder, job: Job) -> None:
        self.state = outer.state.inside(job)
        self.show = self._pass_on
        self._outer, self._job = outer, job

    def record(self, event: _E) -> _E:
        stored = self._outer.record(Nested(self._job, replace(event, at=round(time.time(), 3))))
        return cast(_E, stored.event)

    async def commit(self) -> None:
        await self._outer.commit()

    def _pass_on(self, signal: Event | Signal) -> None:
        if not isinstance(signal, Streamed):
            self._outer.show(signal)
        elif signal.job:  # what its Planner writes is not the user's answer
            self._outer.show(replace(signal, job=self._job))
