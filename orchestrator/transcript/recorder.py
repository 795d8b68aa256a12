"""Every event is stored, then folded into the state, then shown."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

from orchestrator.core.events import Event, Signal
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
