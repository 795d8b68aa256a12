"""A sandboxed process that describes, reads and queries a workspace's files. No model's program runs in it."""

import asyncio
import json
import os
import secrets
import shutil
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.data.cache import workspace_cache
from orchestrator.data.package import readers_for
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.package import GUEST_PACKAGE
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.probe import for_own_code, suited_to
from orchestrator.sandbox.process import Process, new_scratch
from orchestrator.text import one_line

FILE_SECONDS = 120  # for reading any one file
MEMORY = 8192  # MB


class ReaderDied(Exception):
    """The process is gone, for the reason given."""


@dataclass(frozen=True, slots=True)
class Access:
    """What a process may read and write. Only those who have the same `terms` can share one."""

    policy: Policy
    terms: tuple[object, ...]

    @classmethod
    def to(cls, listing: Listing, outside: tuple[Path, ...]) -> "Access":
        cache = workspace_cache(listing.root)
        policy = Policy(
            suited_to(listing, for_own_code()),
            listing,
            files=Path(os.devnull),  # until a process has its own folder
            memory=MEMORY,
            writable=(cache,) if cache else (),
            readable=outside,
            package=readers_for(listing),
        )
        # A folder that was deleted and made again is not the one that a running process sees.
        root_inode = listing.root.stat().st_ino if listing.root.exists() else 0
        return cls(policy, (policy.kind, root_inode, listing.unhide, cache, policy.reach()))


class ReaderProcess:
    """It does one job at a time. The jobs are those of `readers/serve.py`."""

    def __init__(self, access: Access) -> None:
        self.terms = access.terms
        self.folder = new_scratch()  # where it may write
        self.ready_at: float | None = None  # when it had finished its imports
        self._process = Process(replace(access.policy, files=self.folder), self.folder)
        self._process.on_output = self._take_output
        self._mark = secrets.token_hex(8)
        self._answer: asyncio.Future[str] | None = None
        self._line: list[str] = []  # the pieces of one that has not ended
        self._last_words = ""
        self._is_retired = False

    @property
    def is_usable(self) -> bool:
        """Not once a job was given up, since it would still be at that job."""
        return not (self._is_retired or self._answer or self._process.ended.done())

    async def start(self) -> None:
        writable = self._process.policy.writable
        cache = writable[0] if writable else self.folder
        command = [sys.executable, "-P", "-m", f"{GUEST_PACKAGE}.serve", self._mark, str(cache)]
        try:
            await self._process.start(command, takes_input=True)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise

    async def do(self, job: str, **given: Any) -> Any:
        """Raises ReaderDied."""
        process = self._process
        answer = self._answer = asyncio.get_running_loop().create_future()
        process.send(json.dumps([job, given]) + "\n")
        excess = asyncio.create_task(process.excess())
        watched: list[asyncio.Future[Any]] = [answer, excess, process.ended]
        try:
            await asyncio.wait(watched, return_when=asyncio.FIRST_COMPLETED)
        finally:
            excess.cancel()
        if answer.done():
            self._answer = None
            return json.loads(answer.result())
        if process.ended.done():
            raise ReaderDied(one_line(self._last_words, 150) or f"exit code {process.ended.result()}")
        raise ReaderDied(excess.result().rstrip("."))

    def retire(self) -> None:
        """Have it ended after this use, which is the only way to get all of its memory back."""
        self._is_retired = True

    async def end(self) -> None:
        self.retire()
        await self._process.kill()

    def _take_output(self, text: str) -> None:
        *ends, rest = text.split("\n")
        for end in ends:
            self._take_line("".join([*self._line, end]))
            self._line.clear()
        self._line.append(rest)

    def _take_line(self, line: str) -> None:
        if not line.startswith(self._mark):
            self._last_words = line or self._last_words
        elif self.ready_at is None:
            self.ready_at = time.monotonic()
        elif self._answer and not self._answer.done():
            self._answer.set_result(line.removeprefix(self._mark))
            self._last_words = ""
