"""The one road by which anything happens: an event is stored, then folded into the state, then shown."""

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
    def __init__(self, state: State, writer: Writer | None) -> None:
        self.state = state
        self.observers: list[Observer] = []
        self._writer = writer
        self._written = 0
        self._durable = 0
        self._syncing = asyncio.Lock()

    def record(self, event: _E) -> _E:
        stored: Event = replace(event, at=round(time.time(), 3))
        if self._writer:
            stored = self._writer.append(stored)
            self._written += 1
        self.state.apply(stored)
        self.show(stored)
        return cast(_E, stored)

    def show(self, event: Event | Signal) -> None:
        for observe in self.observers:
            observe(event)

    async def commit(self) -> None:
        """Wait until everything recorded so far is on disk. Callers that wait together share one fsync."""
        wanted = self._written
        async with self._syncing:
            if self._writer and self._durable < wanted:
                reached = self._written
                await asyncio.to_thread(self._writer.sync)
                self._durable = reached
