"""A sandboxed process that queries the workspace's tables and reads its documents. No model's program runs in it."""

import asyncio
import contextlib
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.data.package import readers_for
from orchestrator.data.profiling import FILE_SECONDS, KEPT_DAYS, MEMORY, workspace_cache
from orchestrator.errors import StepError
from orchestrator.models.hub import cache_folder
from orchestrator.sandbox.kernel.connection import Connection, KernelLost
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.probe import for_own_code


class FileProcess:
    def __init__(self) -> None:
        self._connection: Connection | None = None
        self._one_at_a_time = asyncio.Lock()
        self._folder: Path | None = None

    @property
    def folder(self) -> Path:
        """Where it may write."""
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="orchestrator-")).resolve()
        return self._folder

    def cache_for(self, workspace: Path) -> Path:
        return workspace_cache(workspace) or self.folder

    async def call(
        self, listing: Listing, outside: Sequence[Path], name: str | None, seconds: float = 0, **arguments: Any
    ) -> Any:
        """Have it do `name`, which may take `seconds` once its files are read. With None it is only started."""
        async with self._one_at_a_time:
            writable, kind = (self.cache_for(listing.root),), for_own_code()
            policy = Policy(
                kind,
                listing,
                self.folder,
                MEMORY,
                writable=writable,
                readable=tuple(outside),
                package=readers_for(listing),
            )
            try:
                if not (self._connection and self._connection.alive and policy.reach() <= self._connection.reach):
                    await self._disconnect()
                    self._connection = Connection(policy)
                    await self._connection.start()
                return name and await self._connection.call(name, FILE_SECONDS + seconds, **arguments)
            except BaseException as error:
                await self._disconnect()
                if isinstance(error, KernelLost):
                    raise StepError(f"The files could not be read. {error}") from None
                raise

    async def free_memory(self) -> None:
        """End the process. The next call starts another."""
        async with self._one_at_a_time:
            await self._disconnect()

    async def close(self) -> None:
        await self._disconnect()
        if folder := self._folder:
            self._folder = None
            await asyncio.to_thread(_tidy, folder)

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()


def _tidy(own: Path) -> None:
    shutil.rmtree(own, ignore_errors=True)
    for folder in (cache_folder() / "workspaces").glob("*"):
        with contextlib.suppress(OSError):
            age = time.time() - folder.stat().st_mtime
            if age > KEPT_DAYS * 86_400 or (age > 86_400 and not any(folder.iterdir())):
                shutil.rmtree(folder)
