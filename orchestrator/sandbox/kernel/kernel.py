"""A kernel whose variables outlive its process: one that died, or sees too little, is replaced and refilled."""

import asyncio
import contextlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.events import Outcome, ResultTable, Source
from orchestrator.errors import StepError
from orchestrator.sandbox.capture import Capture
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.kernel.connection import Connection, KernelLost
from orchestrator.sandbox.listing import Listing, scan
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.workdir import WorkingDirectory
from orchestrator.transcript.checkpoints import CheckpointStore, copy_regular


@dataclass(frozen=True, slots=True)
class Opened:
    files: list[str]  # the session's, then the workspace's
    lost: list[str]  # variables that a restart could not bring back

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self.lost:
            return ()
        return (f"The kernel was restarted, and these variables could not be restored: {', '.join(self.lost)}.",)


class Kernel:
    def __init__(self, folders: Folders, policy: Callable[[Listing], Policy], helpers: list[dict[str, str]]) -> None:
        self._folders, self._policy, self._helpers = folders, policy, helpers
        self._workdir, self._store = WorkingDirectory(folders.session), CheckpointStore(folders.session)
        self._connection: Connection | None = None
        self._holds = ""  # the checkpoint whose variables the process has
        self._stored: set[str] = set()
        self._opening = asyncio.Lock()

    async def open(self, variables: str | None) -> Opened:
        """Make sure of a process that sees today's workspace and, unless it is None, holds `variables`."""
        async with self._opening:
            folders = self._folders
            listing = await asyncio.to_thread(scan, folders.workspace, folders.sessions)
            policy = self._policy(listing)
            await asyncio.to_thread(self._workdir.mirror, policy)
            try:
                if not (self._connection and self._connection.alive and policy.reach() <= self._connection.reach):
                    await self._disconnect()
                    self._connection, self._holds = Connection(policy), ""
                    await self._connection.start()
                    if self._helpers and (problem := await self._connection.call("define", helpers=self._helpers)):
                        raise StepError(problem)
                lost = await self._restore(variables) if variables and variables != self._holds else []
            except BaseException as error:
                await self._disconnect()
                if isinstance(error, KernelLost):
                    raise StepError(str(error)) from None
                raise
            return Opened(list(dict.fromkeys([*self._workdir.own_files(), *listing.files()])), lost)

    async def look(self, files: list[str]) -> dict[str, Any]:
        assert self._connection is not None
        try:
            return dict(await self._connection.call("look", files=files))
        except KernelLost as lost:
            raise StepError(f"Could not look at {', '.join(files) or 'the variables'}. {lost}") from None

    async def offer(
        self, sources: Sequence[Source], results: Mapping[str, ResultTable], texts: Mapping[str, str]
    ) -> None:
        """Follows `open`. Gives `sql` its tables, and makes a variable of each result."""
        assert self._connection is not None
        folder, given = self._connection.process.scratch / "results", {}
        for name, table in results.items():
            try:
                await asyncio.to_thread(copy_regular, self._store.path(table.stored), folder / name)
            except OSError:
                raise StepError(f"The {table.total_rows:,} rows of {name} are not kept. Query fewer.") from None
            given[name] = str(folder / name), table.columns
        try:
            places = {source.name: (source.path, source.part) for source in sources}
            await self._connection.call("offer", sources=places, results=given, texts=texts)
        except KernelLost as lost:
            raise StepError(str(lost)) from None

    async def run(self, turn: int, code: str, timeout: float | None) -> Outcome:
        """Follows `open`."""
        return await self._workdir.watch(turn, lambda: self._run(code, timeout), lambda: self._holds)

    async def _run(self, code: str, timeout: float | None) -> Outcome:
        assert self._connection is not None
        connection, capture = self._connection, Capture(self._folders.session)
        cell: dict[str, Any] = {}
        error, is_late = None, False
        try:
            if is_late := not await connection.run(code, capture.add, timeout):
                error = f"Timed out after {timeout:g} s (the worker's `timeout`)."
            cell = await connection.finish(code, capture.add)
            self._holds = await self._save(connection)
        except KernelLost as lost:
            error = f"{error or ''} {lost} Variables are back as they were before this code.".strip()
        except asyncio.CancelledError:
            await self._disconnect()  # what the code had half done is not kept
            raise

        if cell.get("value"):
            capture.add(("\n" if capture.text[-1:] not in ("", "\n") else "") + cell["value"])
        error = error or cell.get("error")
        if error and "MemoryError" in error:
            error += f" (the worker's `memory` allows {connection.process.policy.memory:,} MB)"
        items = cell.get("items")
        outcome = Outcome(
            error=error,
            items=None if items is None else tuple(items),
            warnings=tuple(cell.get("notes", ())),
            failure="timeout" if is_late else None,
            line=None if is_late else cell.get("line"),
            is_cut=cell.get("is_cut", False),
            read=tuple((name, "") for name in self._in_workspace(cell.get("opened", ()))),
        )
        return capture.fill(outcome)

    async def close(self) -> None:
        await self._disconnect()
        await asyncio.to_thread(self._workdir.clear)

    def _in_workspace(self, paths: Sequence[str]) -> list[str]:
        root, session = self._folders.workspace, self._folders.session
        inside = (path for path in map(Path, paths) if path.is_relative_to(root) and not path.is_relative_to(session))
        return [path.relative_to(root).as_posix() for path in inside if ".." not in path.parts]

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _save(self, connection: Connection) -> str:
        folder = connection.process.scratch / "variables"
        folder.mkdir(exist_ok=True)
        manifest = await connection.call("save", folder=str(folder), stored=sorted(self._stored))

        def keep() -> str:
            for name, digest in list(manifest["saved"].items()):
                if digest not in self._stored:
                    manifest["saved"][name] = self._store.put_file(folder / self._store.path(digest).name)
            self._stored = set(manifest["saved"].values())
            shutil.rmtree(folder, ignore_errors=True)
            return self._store.put(manifest)

        return await asyncio.to_thread(keep)

    async def _restore(self, variables: str) -> list[str]:
        assert self._connection is not None
        self._holds = variables
        manifest = self._store.get(variables)
        if manifest is None:
            return ["all of them, since the session's store is missing"]
        folder = self._connection.process.scratch / "restored"
        for digest in manifest["saved"].values():
            with contextlib.suppress(OSError):
                await asyncio.to_thread(copy_regular, self._store.path(digest), folder / digest)
        lost: list[str] = await self._connection.call("load", folder=str(folder), manifest=manifest)
        shutil.rmtree(folder, ignore_errors=True)
        return lost
