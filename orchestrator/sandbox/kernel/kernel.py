"""A kernel whose variables outlive its process: one that died, or sees too little, is replaced and refilled."""

import asyncio
import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestrator.core.events import Outcome, ResultTable, Source
from orchestrator.core.events.outcome import MOST_PASSED_ON
from orchestrator.errors import StepError
from orchestrator.sandbox.capture import Capture
from orchestrator.sandbox.copies import Copies
from orchestrator.sandbox.disk import DiskWatch
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.kernel.connection import Answer, Connection, KernelLost
from orchestrator.sandbox.kernel.origins import Names, Origins, after_cell, outdated, stamp_in, used_by
from orchestrator.sandbox.kernel.printed import printed_tables
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.workdir import WorkingDirectory
from orchestrator.text import some
from orchestrator.transcript.checkpoints import CheckpointStore, copy_regular


@dataclass(frozen=True, slots=True)
class Opened:
    files: list[str]  # the session's, then the workspace's
    lost: list[str]  # variables that a restart could not bring back
    changed: dict[str, list[str]] = field(default_factory=dict)  # files, with the variables that are older than each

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
        self._offered: Origins = {}  # of the results that were made variables for the next cell
        self._opening = asyncio.Lock()

    async def open(self, listing: Listing, variables: str | None) -> Opened:
        """Make sure of a process that sees today's workspace and, unless it is None, holds `variables`."""
        async with self._opening:
            self._listing = listing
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
            changed: dict[str, list[str]] = {name: [] for name in self._workdir.set_aside}
            changed |= await asyncio.to_thread(outdated, self._manifest(), listing)
            return Opened(list(dict.fromkeys([*self._workdir.own_files(), *listing.files()])), lost, changed)

    async def look(self, files: list[str]) -> dict[str, Any]:
        assert self._connection is not None
        try:
            return dict(await self._connection.call("look", files=files))
        except KernelLost as lost:
            raise StepError(f"Could not look at {', '.join(files) or 'the variables'}. {lost}") from None

    async def offer(
        self,
        sources: Sequence[Source],
        results: Mapping[str, ResultTable],
        texts: Mapping[str, str | list[str]],
        origins: Origins,
        *,
        has_servers: bool = False,
    ) -> None:
        """Follows `open`. Gives `sql` its tables, and makes a variable of each result, which has `origins`."""
        assert self._connection is not None
        self._offered = origins
        folder = self._connection.process.scratch / "results"
        given: dict[str, tuple[Any, Sequence[str]]] = {}  # the rows or their file, and the columns
        for name, table in results.items():
            if not table.stored and len(table.rows) == table.total_rows:
                given[name] = table.rows, table.columns
                continue
            if table.total_rows > MOST_PASSED_ON:
                raise StepError(f"The {table.total_rows:,} rows of {name} are too many to pass on. Query fewer.")
            try:
                await asyncio.to_thread(copy_regular, self._store.path(table.stored), folder / name)
            except OSError:
                raise StepError(f"The {table.total_rows:,} rows of {name} are not kept. Query fewer.") from None
            given[name] = str(folder / name), table.columns
        try:
            places = {source.name: source.for_reader() for source in sources}
            await self._connection.call("offer", sources=places, results=given, texts=texts, has_servers=has_servers)
        except KernelLost as lost:
            raise StepError(str(lost)) from None

    async def hand(self, file: Path) -> str:
        """Where the running code finds a copy of `file`."""
        assert self._connection is not None
        # The code may have put a link in any place that it can guess.
        place = self._connection.process.scratch / secrets.token_hex(16)
        with file.open("rb") as original, place.open("xb") as copy:
            await asyncio.to_thread(shutil.copyfileobj, original, copy)
        return str(place)

    async def run(
        self, turn: int, code: str, timeout: float | None, queried: Sequence[str] = (), answer: Answer | None = None
    ) -> Outcome:
        """Follows `open`. `queried` are the files that the code may read through `sql`, and `answer` serves that."""
        return await self._workdir.watch(
            turn, lambda disk: self._run(code, timeout, queried, disk, answer), lambda: self._holds
        )

    async def _run(
        self, code: str, timeout: float | None, queried: Sequence[str], disk: DiskWatch, answer: Answer | None
    ) -> Outcome:
        assert self._connection is not None
        connection, capture = self._connection, Capture(self._folders.session)
        cell: dict[str, Any] = {}
        error, is_late = None, False
        before, started = self._manifest(), time.time_ns()
        before = before | {"origins": before.get("origins", {}) | self._offered}
        self._offered = {}
        warnings = await asyncio.to_thread(self._outdated_in, code, before)
        read: list[str] = []
        await asyncio.to_thread(disk.add, connection.process.scratch)
        connection.process.disk = disk
        try:
            if is_late := not await connection.run(code, capture.add, timeout, answer):
                error = f"Timed out after {timeout:g} s (the worker's `timeout`)."
            cell = await connection.finish(code, capture.add)
            connection.process.disk = None
            if await asyncio.to_thread(disk.check):
                await self._disconnect()  # which empties its temporary folder
                raise KernelLost(disk.excess)
            read = await asyncio.to_thread(self._in_workspace, cell["opened"])
            used = (*read, *queried, *self._named_in(code))
            stamps = {name: stamp_in(self._listing, name, started) for name in used}
            manifest = await self._save(connection)
            manifest["origins"] = after_cell(before, manifest, code, stamps, has_failed=is_late or bool(cell["error"]))
            self._holds = await asyncio.to_thread(self._store.put, manifest)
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
            warnings=(*warnings, *cell.get("notes", ())),
            failure="timeout" if is_late else None,
            line=None if is_late else cell.get("line"),
            is_cut=cell.get("is_cut", False),
            read=tuple((name, "") for name in read),
        )
        outcome = capture.fill(replace(outcome, check="disputed") if warnings else outcome)
        return replace(outcome, printed=printed_tables(cell.get("tables"), outcome))

    async def close(self) -> None:
        await self._disconnect()
        await asyncio.to_thread(self._workdir.clear)

    def _manifest(self) -> dict[str, Any]:
        return self._store.get(self._holds) or {}

    def _named_in(self, code: str) -> list[str]:
        """The user's files that it names. A compiled library may have read them unseen."""
        files = self._folders.files
        return [text for text in Names(code).texts if not os.path.isabs(text) and os.path.islink(files / text)]

    def _outdated_in(self, code: str, manifest: dict[str, Any]) -> list[str]:
        warnings = []
        for file, names in used_by(code, outdated(manifest, self._listing)).items():
            warnings.append(f"The code used {some(names)}, from before {file} changed. Ask for it to be read again.")
        return warnings[:5]

    def _in_workspace(self, paths: Sequence[str]) -> list[str]:
        """The user's files among these, and those for which a changed copy in the session stood in."""
        root, session = self._folders.workspace, self._folders.session
        inside = (path for path in map(Path, paths) if path.is_relative_to(root) and not path.is_relative_to(session))
        names = [path.relative_to(root).as_posix() for path in inside if ".." not in path.parts]
        files, copies = self._folders.files, Copies(session, root)
        own = [path.relative_to(files).as_posix() for path in map(Path, paths) if path.is_relative_to(files)]
        return [*names, *(name for name in own if ".." not in name.split("/") and copies.differs(name))]

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _save(self, connection: Connection) -> dict[str, Any]:
        folder = connection.process.scratch / "variables"
        folder.mkdir(exist_ok=True)
        manifest: dict[str, Any] = await connection.call("save", folder=str(folder), stored=sorted(self._stored))

        def keep() -> None:
            for name, digest in list(manifest["saved"].items()):
                if digest not in self._stored:
                    manifest["saved"][name] = self._store.put_file(folder / self._store.path(digest).name)
            self._stored = set(manifest["saved"].values())
            shutil.rmtree(folder, ignore_errors=True)

        await asyncio.to_thread(keep)
        return manifest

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
