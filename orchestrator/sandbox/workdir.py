"""The working folder of sandboxed programs: the session's own files, among links to the workspace's.

Folders are real and only files are links, so that walking the tree works and new files land in the session.
"""

import asyncio
import contextlib
import errno
import functools
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import Checkpoint, Outcome
from orchestrator.core.identity import identity_of
from orchestrator.sandbox.backups import Backups, Entry, Version, described, short_name, version_of
from orchestrator.sandbox.copies import Copies
from orchestrator.sandbox.disk import DiskWatch
from orchestrator.sandbox.folder_file import FolderFileGuard
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.write_back import may_change, write_back
from orchestrator.text import some
from orchestrator.transcript.checkpoints import CheckpointStore, copy_regular

FILES_CHANGED = "Your files were changed: "  # begins the warning
MOST_LINKS = 20_000  # past this, a folder with nothing hidden gets one link
_NO_MOVES = "Before Linux 5.19, the sandbox allows no renaming from one folder to another. Use shutil.move or mv."


class WorkingDirectory:
    def __init__(self, session: Path) -> None:
        self.folder = session / "files"
        self._store, self._backups = CheckpointStore(session), Backups(session)
        self.set_aside: dict[str, Path] = {}  # outdated copies that the user has not yet been told of
        self._links: set[str] = set()
        self._copies: dict[str, tuple[int, ...]] = {}  # stand-ins for links where the system makes none
        self._originals: dict[str, Version | None] = {}  # what each of those was copied from
        self._before: dict[str, tuple[int, ...]] = {}
        self._stored: dict[tuple[str, tuple[int, ...]], str] = {}

    def mirror(self, policy: Policy) -> None:
        """Bring the links into line with the workspace, and note what is here, for `collect`."""
        self._policy, listing, opened = policy, policy.listing, policy.opened()
        wanted: dict[str, bool] = {}  # whether each is a folder to make, as opposed to a link
        for path, folder in listing.folders.items():
            if path and not wanted.get(path[:-1]):
                continue
            wanted |= {path + name: False for name in folder.files}
            for name in folder.folders:
                is_mirrored = len(wanted) < MOST_LINKS or not listing.folders[f"{path}{name}/"].whole
                wanted[path + name] = is_mirrored and not (opened and listing.root / path / name in opened)

        self.folder.mkdir(exist_ok=True)
        self._session_copies = Copies(self.folder.parent, listing.root)
        self.set_aside |= self._session_copies.set_aside_outdated(self.own_files())
        current = {
            name
            for name, mark in self._copies.items()
            if name in wanted and self._is_at(name, mark) and version_of(listing.root / name) == self._originals[name]
        }
        self._drop_copies(self._copies.keys() - current)
        self._links = current
        for name, entry in self._walk():
            if entry.is_symlink():
                if wanted.get(name) is False and os.readlink(entry.path) == f"{listing.root}{os.sep}{name}":
                    self._links.add(name)
                else:
                    os.unlink(entry.path)
        for name, is_folder in wanted.items():
            if name not in self._links:
                if not is_folder and f"{name}/" in listing.folders:
                    self._prune(f"{name}/")  # another worker may have mirrored it
                with contextlib.suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
                    self._make(name, listing.root / name, is_folder)
        self._before = self.own_files()

    async def watch(
        self, turn: int, run: Callable[[DiskWatch], Awaitable[Outcome]], variables: Callable[[], str] = str
    ) -> Outcome:
        """Run a program, and add to its outcome what it did to files, and a checkpoint. Follows `mirror`."""
        policy, backups = self._policy, self._backups
        started = time.time_ns()
        earlier = await asyncio.to_thread(self._keep)
        disk = await asyncio.to_thread(DiskWatch, [self.folder, *policy.opened()], policy.disk)
        exposed = [*policy.opened(), *([policy.listing.root] if policy.kind == "none" else [])]
        if policy.kind == "none":
            run = functools.partial(self._guarded, run)
        if not exposed:
            outcome = await run(disk)
        else:
            entry = await asyncio.to_thread(lambda: backups.begin(turn, policy.exposed(), exposed))
            try:
                outcome = await run(disk)
            except BaseException as stopped:
                change = await asyncio.to_thread(lambda: backups.end(entry, policy.exposed()))
                for warning in _with_changes(Outcome(), change, policy.listing.root).warnings:
                    stopped.add_note(warning)
                raise
            change = await asyncio.to_thread(lambda: backups.end(entry, policy.exposed()))
            outcome = _with_changes(outcome, change, policy.listing.root)
        if await asyncio.to_thread(disk.check):
            outcome = await asyncio.to_thread(self._take_back, outcome, disk.excess, earlier)
        else:
            outcome = await asyncio.to_thread(self._collect, turn, outcome)
        files = await asyncio.to_thread(self._keep)
        written = {name: files[name] for name in outcome.artifacts if name in files}
        await asyncio.to_thread(self._session_copies.note, written, started)
        checkpoint = Checkpoint(await asyncio.to_thread(self._store.put, files), variables())
        notes = [
            f"Your own {name} has changed, so code uses it from now on. The session's version is kept as {place}."
            for name, place in self.set_aside.items()
        ]
        self.set_aside = {}
        return replace(outcome, warnings=(*notes, *outcome.warnings), checkpoint=checkpoint)

    async def _guarded(self, run: Callable[[DiskWatch], Awaitable[Outcome]], disk: DiskWatch) -> Outcome:
        guard = FolderFileGuard(self._policy.listing.root, self.folder.parent)
        try:
            outcome = await run(disk)
        finally:
            error = guard.restore()
        return replace(outcome, error=error, failure="read_only") if error else outcome

    def _written(self) -> list[str]:
        return sorted(name for name, mark in self.own_files().items() if self._before.get(name) != mark)

    def _take_back(self, outcome: Outcome, excess: str, earlier: dict[str, str]) -> Outcome:
        """Remove what a program wrote before it passed the cap on disk. `earlier` has the digests from before it."""
        written = self._written()
        for name in written:
            (self.folder / name).unlink(missing_ok=True)
        for name, entry in reversed(list(self._walk())):
            if entry.is_dir(follow_symlinks=False) and f"{name}/" not in self._policy.listing.folders:
                with contextlib.suppress(OSError):
                    os.rmdir(entry.path)
        for name in earlier.keys() & written:
            with contextlib.suppress(OSError):
                if (self.folder / name).resolve() == self.folder / name:  # and not through a link that it made
                    copy_regular(self._store.path(earlier[name]), self.folder / name)
        error = outcome.error if outcome.error and excess in outcome.error else excess
        if written:
            error += f" What it wrote in the session was removed: {some(written)}."
        failure = outcome.failure or ("uncertain" if outcome.warnings and self._policy.opened() else None)
        return replace(outcome, error=error, failure=failure)

    def _collect(self, turn: int, outcome: Outcome) -> Outcome:
        policy, prefix = self._policy, f"{self._policy.listing.root}{os.sep}"
        entries = dict(self._walk())
        written = self._written()
        origins = {
            name: os.readlink(entry.path).removeprefix(prefix) for name, entry in entries.items() if entry.is_symlink()
        }
        displaced = {name for name in self._links - self._copies.keys() if origins.get(name) != name}
        moved = {old: new for new, old in origins.items() if old in displaced}
        removed = sorted(displaced - moved.keys() - entries.keys())
        warnings = list(outcome.warnings)

        # Removing a link changes nothing, so that must not pass for success.
        if refused := [
            name
            for name in (*removed, *moved)
            if not may_change(policy, name) or not may_change(policy, moved.get(name, name))
        ]:
            error = f"The user's files are read-only here: {some(refused)} was not deleted, moved or renamed."
            outcome = Outcome(error=error, failure="read_only")
        elif policy.writable and outcome.error is None:
            theirs = [name for name in written if may_change(policy, name)]
            folders = [name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False)]
            touched = [policy.listing.root / name for name in (*moved, *moved.values(), *removed, *theirs)]
            entry = self._backups.begin(turn, touched)
            try:
                if kept := write_back(policy, moved, removed, theirs, folders):
                    warnings.append(f"What was deleted or overwritten is kept in {kept}.")
            finally:
                self._backups.end(entry, touched)
            written = [name for name in written if name not in theirs]
            changes = [*(f"{old} -> {new}" for old, new in moved.items()), *(f"{name} deleted" for name in removed)]
            warnings += _changed([*changes, *(f"{name} written" for name in theirs)])
        if policy.kind == "landlock" and outcome.error and os.strerror(errno.EXDEV) in outcome.text:
            outcome = replace(outcome, error=f"{outcome.error}\n{_NO_MOVES}")
        warnings += [
            f"Your own {name} is unchanged; the new version is in the session."
            for name in written
            if name in self._links
        ][:5]

        output = outcome.output or (f"Wrote {some(written)}." if written and outcome.error is None else "")
        return replace(outcome, output=output, artifacts=tuple(written), warnings=tuple(warnings))

    def clear(self) -> None:
        """Leave only what the session itself wrote."""
        self._drop_copies(set(self._copies))
        self._prune("")

    def _prune(self, start: str) -> None:
        for _, entry in reversed(list(self._walk(start))):
            with contextlib.suppress(OSError):
                if entry.is_symlink():
                    os.unlink(entry.path)
                elif entry.is_dir():
                    os.rmdir(entry.path)
        with contextlib.suppress(OSError):
            if start:
                (self.folder / start).rmdir()

    def _keep(self) -> dict[str, str]:
        """Put the session's own files in the store, and give their digests."""
        now, manifest = self.own_files(), {}
        for name, mark in now.items():
            with contextlib.suppress(OSError):
                manifest[name] = self._stored.get((name, mark)) or self._store.put_file(self.folder / name)
        self._stored = {(name, now[name]): digest for name, digest in manifest.items()}
        return manifest

    def own_files(self) -> dict[str, tuple[int, ...]]:
        marks = {}
        for name, entry in self._walk():
            with contextlib.suppress(OSError):
                if entry.is_file(follow_symlinks=False) and (mark := _mark(entry.path)) != self._copies.get(name):
                    marks[name] = mark
        return marks

    def _make(self, name: str, original: Path, is_folder: bool) -> None:
        path = self.folder / name
        if is_folder:
            path.mkdir()
            return
        try:
            path.symlink_to(original)
        except OSError:
            if os.path.lexists(path) or not original.is_file():
                raise
            self._originals[name] = version_of(original)
            shutil.copyfile(original, path)
            self._copies[name] = _mark(path)
        self._links.add(name)

    def _drop_copies(self, names: set[str]) -> None:
        for name in names:
            if self._is_at(name, self._copies.pop(name)):
                with contextlib.suppress(OSError):
                    (self.folder / name).unlink()

    def _is_at(self, name: str, mark: tuple[int, ...]) -> bool:
        return os.path.lexists(self.folder / name) and _mark(self.folder / name) == mark

    def _walk(self, start: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
        folders = [start]
        while folders:
            path = folders.pop()
            with contextlib.suppress(OSError), os.scandir(self.folder / path) as entries:
                for entry in list(entries):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{path}{entry.name}/")
                    yield path + entry.name, entry


def _mark(path: str | Path) -> tuple[int, ...]:
    return identity_of(os.lstat(path))


def _with_changes(outcome: Outcome, change: Entry, root: Path) -> Outcome:
    """A program that failed after changing the user's files is not tried again, which would change them twice."""
    after = change.after or {}
    warnings = _changed(described(change.before, after, root))
    failure = outcome.failure or ("uncertain" if outcome.error and warnings else None)
    if lost := [name for name, old in change.before.items() if not old.digest and old not in after.values()]:
        warnings.append(f"There is no copy of {some([short_name(name, root) for name in lost])}, so that is for good.")
    return replace(outcome, warnings=(*outcome.warnings, *warnings), failure=failure)


def _changed(changes: list[str]) -> list[str]:
    return [f"{FILES_CHANGED}{some(changes)}."] if changes else []
