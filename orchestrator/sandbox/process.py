"""A running sandboxed program: its output, its appetite and its end."""

import asyncio
import codecs
import contextlib
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.sandbox.disk import DiskWatch
from orchestrator.sandbox.package import GUEST
from orchestrator.sandbox.policy import Policy

_WATCH_INTERVAL = 0.2


def new_scratch() -> Path:
    """A private folder, which is removed when the process that is given it ends."""
    # Sockets live here, and their paths are limited to about 100 bytes.
    base = tempfile.gettempdir()
    return Path(tempfile.mkdtemp(prefix="orchestrator-", dir=base if len(base) < 60 else "/tmp")).resolve()


class Process:
    def __init__(self, policy: Policy, scratch: Path | None = None) -> None:
        self.policy = policy
        self.scratch = scratch or new_scratch()
        self.on_output: Callable[[str], None] = lambda _: None
        self.disk: DiskWatch | None = None  # set while generated code runs
        self._process: asyncio.subprocess.Process
        self.ended: asyncio.Task[int]

    async def start(
        self, command: Sequence[str], environment: dict[str, str] | None = None, *, takes_input: bool = False
    ) -> None:
        supervisor = [sys.executable, "-I", "-S", str(GUEST / "supervise.py"), str(self.scratch)]
        supervisor.append("pass" if takes_input else "none")
        confined = self.policy.command(self.scratch, command)
        self._process = await asyncio.create_subprocess_exec(
            *supervisor,
            *confined,
            cwd=self.policy.files,
            env=self.policy.environment(self.scratch) | (environment or {}),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        self.ended = asyncio.create_task(self._relay())

    def send(self, text: str) -> None:
        """To a program that `takes_input`."""
        assert self._process.stdin is not None
        self._process.stdin.write(text.encode())

    async def kill(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        await asyncio.wait([self.ended], timeout=5)

    async def excess(self) -> str:
        """Wait until the program's processes together break a cap, and say which.

        The system's own limits apply to each process alone, and the one on their number does not bind root.
        """
        import psutil

        policy = self.policy
        while True:
            await asyncio.sleep(_WATCH_INTERVAL)
            with contextlib.suppress(psutil.Error):
                family = psutil.Process(self._process.pid).children(recursive=True)
                if len(family) > policy.processes:
                    return f"It started more than {policy.processes} processes (the worker's `processes`)."
                disk = self.disk
                if disk is not None:
                    excess = await asyncio.to_thread(disk.glance, [member.pid for member in family])
                    if excess:
                        return excess
                cap = policy.memory * 2**20
                # Forked processes share pages, so the quick sum overstates and only prompts the exact one.
                if sum(member.memory_info().rss for member in family) > cap:
                    details = [member.memory_full_info() for member in family]
                    if sum(getattr(detail, "pss", detail.rss) for detail in details) > cap:
                        return f"It used more than {policy.memory:,} MB of memory (the worker's `memory`)."

    async def _relay(self) -> int:
        assert self._process.stdout is not None
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while data := await self._process.stdout.read(1 << 16):
            self.on_output(decoder.decode(data))
            await asyncio.sleep(0)  # a flood must not starve the timer that will end it
        return await self._process.wait()
