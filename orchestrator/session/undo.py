"""Put the user's files back as they were before a turn. Killed at any point, it can simply be run again."""

import contextlib
import json
import os
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.data.workspace import scan
from orchestrator.errors import EditedSince, StorageError, UsageError
from orchestrator.sandbox.backups import Backups, Entry, Version, read_entry, short_name, version_of
from orchestrator.text import some
from orchestrator.transcript.checkpoints import copy_whole
from orchestrator.transcript.file import write_whole
from orchestrator.transcript.partials import sweep

_UNDONE = "undone.json"  # in the session's folder
_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Undone:
    """Paths are relative to the workspace, where they are inside it."""

    turn: int
    restored: tuple[str, ...]
    removed: tuple[str, ...]  # the turn had created these
    lost: tuple[str, ...]  # there is no copy of these
    kept_in: Path | None  # holds all that was replaced or removed
    left: tuple[str, ...] = ()  # new since a program that was killed began: either its files, or the user's


@dataclass(frozen=True, slots=True)
class _Change:
    """All that one turn did to the user's files, by absolute path."""

    turn: int
    entries: list[Path]
    before: dict[str, Version | None]
    after: dict[str, Version | None]
    left: set[str]

    def differing(self) -> list[Path]:
        return [Path(name) for name, version in self.before.items() if not _is_at(Path(name), version)]

    def comes_to_nothing(self) -> bool:
        """As opposed to a change that is already undone, which must not stand for the one before."""
        if self.left or any(self.before[name] != version for name, version in self.after.items()):
            return False
        return not self.differing()


def undo(session: Path, workspace: Path, *, overwrite: bool) -> Undone:
    """For the latest turn with a change still to undo. Raises EditedSince unless `overwrite` is set."""
    sweep()
    change = _latest_change(session, workspace)
    if change is None:
        raise UsageError(f"Session {session.name} has no change to your files left to undo.")
    changed = change.differing()
    edited = [path for path in changed if os.path.lexists(path) and not _is_at(path, change.after.get(str(path)))]
    if edited and not overwrite:
        names = some([short_name(str(path), workspace) for path in edited])
        raise EditedSince(f"You may have edited {names} since turn {change.turn}, so nothing was undone.")
    restorer = _Restorer(Backups(session), session / "replaced" / uuid.uuid4().hex[:8], workspace)
    undone = restorer.restore(change.turn, {path: change.before[str(path)] for path in changed})
    if not undone.lost:
        _note_as_undone(session, change.turn)
    for entry in reversed(change.entries):
        entry.unlink()
    return replace(undone, left=tuple(sorted(short_name(name, workspace) for name in change.left)))


def turn_to_undo(session: Path, workspace: Path) -> int | None:
    change = _latest_change(session, workspace)
    return change.turn if change else None


def undone_turns(session: Path) -> set[int]:
    try:
        return set(json.loads((session / _UNDONE).read_bytes())["turns"])
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def _note_as_undone(session: Path, turn: int) -> None:
    """It is only for display, so a full disk does not fail the undo."""
    stored = {"format": _FORMAT, "turns": sorted(undone_turns(session) | {turn})}
    with contextlib.suppress(OSError):
        write_whole(session / _UNDONE, json.dumps(stored).encode())


def _latest_change(session: Path, workspace: Path) -> _Change | None:
    for turn, entries in sorted(Backups(session).entries().items(), reverse=True):
        journal = [read_entry(path) for path in entries]
        before, after = _net_change(journal)
        left: set[str] = set()
        for unfinished in (each for each in journal if each.after is None):
            renamed, unknown = _new_files(unfinished, session, workspace)
            after |= renamed
            for name in renamed:
                before.setdefault(name, None)
            left.update(unknown)
        change = _Change(turn, entries, before, after, left - before.keys())
        if not change.comes_to_nothing():
            return change
    return None


def _net_change(journal: list[Entry]) -> tuple[dict[str, Version | None], dict[str, Version | None]]:
    before: dict[str, Version | None] = {}
    after: dict[str, Version | None] = {}
    for entry in journal:
        for name in (*entry.before, *(entry.after or ()), *entry.absent):
            before.setdefault(name, entry.before.get(name))
            if entry.after is not None:
                after[name] = entry.after.get(name)
    return before, after


def _new_files(entry: Entry, session: Path, workspace: Path) -> tuple[dict[str, Version], list[str]]:
    """For a program whose end was never seen: the files that it renamed, by their new names, and the other new ones."""
    watched: set[Path] = set()
    for folder in map(Path, entry.folders):
        if folder == workspace:
            watched.update(workspace / name for name in scan(workspace, session.parent).files())
        else:
            watched.update(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    beside = set(map(Path, entry.absent))
    for folder in {Path(name).parent for name in entry.before}:
        with contextlib.suppress(OSError):
            beside.update(folder.iterdir())

    gone = {version for name, version in entry.before.items() if version_of(Path(name)) != version}
    renamed, unknown = {}, []
    for path in watched | beside:
        version = version_of(path)
        if version is None or str(path) in entry.before:
            continue
        if version in gone:
            renamed[str(path)] = version
        elif path in watched:
            unknown.append(str(path))
    return renamed, unknown


def _is_at(path: Path, version: Version | None) -> bool:
    with contextlib.suppress(OSError):
        return version.matches(path) if version else not os.path.lexists(path)
    return False


@dataclass(frozen=True, slots=True)
class _Restorer:
    backups: Backups
    aside: Path
    workspace: Path

    def restore(self, turn: int, wanted: dict[Path, Version | None]) -> Undone:
        """Files come back before any is removed, so that a moved one is never in neither place."""
        restored, removed, lost = [], [], []
        moved_to = {version_of(path): path for path in wanted}
        for path, version in sorted(wanted.items(), key=lambda pair: pair[1] is None):
            name = short_name(str(path), self.workspace)
            try:
                if path.parent.resolve() != path.parent:  # a program may have put a link in a folder's place
                    lost.append(name)
                elif version is None:
                    if self._set_aside(path):
                        path.unlink()
                        removed.append(name)
                elif version.digest and (copy := self.backups.copies.path(version.digest)).exists():
                    self._set_aside(path)
                    copy_whole(copy, path, version.mode)
                    os.utime(path, ns=(version.modified, version.modified))
                    restored.append(name)
                elif version in moved_to:
                    self._set_aside(path)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    moved_to[version].replace(path)
                    restored.append(name)
                else:
                    lost.append(name)
            except OSError as error:
                raise StorageError(
                    f"Cannot restore {path}: {error.strerror or error}. Fix that, and undo again."
                ) from None
        return Undone(turn, tuple(restored), tuple(removed), tuple(lost), self.aside if self.aside.exists() else None)

    def _set_aside(self, path: Path) -> bool:
        if version_of(path) is None:
            return False
        base = self.workspace if path.is_relative_to(self.workspace) else Path(path.anchor)
        copy_whole(path, self.aside / path.relative_to(base))
        return True
