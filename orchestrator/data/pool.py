"""The reader processes that the conversations of one workspace share.

A process is lent to one borrower at a time, so a cancel, a timeout or a crash ends nobody else's job. Most jobs take
milliseconds, and one process serves them all. Another is started only for those who wait behind a long job.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from orchestrator.data.reader_process import Access, ReaderProcess
from orchestrator.sandbox.listing import Listing

PATIENCE = 1.5  # seconds that a job may keep others waiting, which is about what a new process costs
IDLE_SECONDS = 300  # after which an unused process ends
SPARE_SECONDS = 10  # the same, once another has been used in its place
_GLANCE = 0.1  # seconds

_pools: dict[tuple[asyncio.AbstractEventLoop, Path], "Pool"] = {}


class Pool:
    """Its processes outlast a loan only while somebody holds it."""

    def __init__(self, workspace: Path) -> None:
        self._key = asyncio.get_running_loop(), workspace
        self._holders = 0
        self._lent: dict[ReaderProcess, float] = {}  # since when
        self._idle: dict[ReaderProcess, asyncio.TimerHandle] = {}  # with the timer that will end it
        self._ending: set[asyncio.Task[None]] = set()
        self._queue = asyncio.Lock()  # first come, first served
        self._returned = asyncio.Event()

    @classmethod
    def hold(cls, workspace: Path) -> "Pool":
        """Follow with `let_go`."""
        pool = cls(workspace)
        pool = _pools.setdefault(pool._key, pool)
        pool._holders += 1
        return pool

    async def let_go(self) -> None:
        self._holders -= 1
        if self._holders:
            return
        del _pools[self._key]
        for process in list(self._idle):
            self._end(process)
        if self._ending:
            await asyncio.wait(self._ending)

    @contextlib.asynccontextmanager
    async def loan(self, access: Access) -> AsyncIterator[ReaderProcess]:
        process = await self._lend(access)
        try:
            yield process
        finally:
            await self._take_back(process)

    async def _lend(self, access: Access) -> ReaderProcess:
        async with self._queue:
            process = self._take_idle(access)
            while process is None and self._is_worth_waiting(access):
                self._returned.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_GLANCE):
                        await self._returned.wait()
                process = self._take_idle(access)
            if process is None:
                process = ReaderProcess(access)
                await process.start()
            self._lent[process] = time.monotonic()
            return process

    async def _take_back(self, process: ReaderProcess) -> None:
        del self._lent[process]
        self._returned.set()
        if not process.is_usable:
            await process.end()
            return
        # The newest is the one that is lent first, and the only one that is kept for long.
        for other in list(self._idle):
            self._end_after(SPARE_SECONDS, other)
        self._end_after(IDLE_SECONDS, process)

    def _take_idle(self, access: Access) -> ReaderProcess | None:
        for process in reversed(self._idle):
            if process.terms == access.terms and process.is_usable:
                self._idle.pop(process).cancel()
                return process
        return None

    def _is_worth_waiting(self, access: Access) -> bool:
        """Whether a process that would do is still starting, or has only just begun its job."""
        for process, lent_at in self._lent.items():
            if process.terms != access.terms:
                continue
            if process.ready_at is None or time.monotonic() < max(lent_at, process.ready_at) + PATIENCE:
                return True
        return False

    def _end_after(self, seconds: float, process: ReaderProcess) -> None:
        """Or sooner, if that is settled already."""
        loop = asyncio.get_running_loop()
        timer = self._idle.get(process)
        if timer:
            seconds = min(seconds, timer.when() - loop.time())
            timer.cancel()
        self._idle[process] = loop.call_later(seconds, self._end, process)

    def _end(self, process: ReaderProcess) -> None:
        self._idle.pop(process).cancel()
        ending = asyncio.create_task(process.end())
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)


@contextlib.asynccontextmanager
async def reader_for(listing: Listing, outside: Sequence[Path] = ()) -> AsyncIterator[ReaderProcess]:
    """Borrow a process that sees the files of `listing`, and the files `outside` the workspace."""
    pool = Pool.hold(listing.root)
    try:
        async with pool.loan(Access.to(listing, tuple(outside))) as process:
            yield process
    finally:
        await pool.let_go()
