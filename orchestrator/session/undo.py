"""Put the user's files back as they were before a turn. Killed at any point, it can simply be run again."""

import contextlib
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import EditedSince, StorageError, UsageError
from orchestrator.sandbox.backups import Backups, Version, read_entry, short_name, version_of
from orchestrator.text import some
from orchestrator.transcript.checkpoints import copy_whole


@dataclass(frozen=True, slots=True)
class Undone:
    """Paths are relative to the workspace, where they are inside it."""

    turn: int
    restored: tuple[str, ...]
    removed: tuple[str, ...]  # the turn had created these
    lost: tuple[str, ...]  # there is no copy of these
    kept_in: Path | None  # holds all that was replaced or removed


def undo(session: Path, workspace: Path, *, overwrite: bool) -> Undone:
    """For the latest turn with a change still to undo. Raises EditedSince unless `overwrite` is set."""
    backups = Backups(session)
    for turn, entries in sorted(backups.entries().items(), reverse=True):
        before, after = _net_change(entries)
        changed = [Path(name) for name, version in before.items() if not _is_at(Path(name), version)]
        if not changed and all(before[name] == version for name, version in after.items()):
            continue  # as opposed to a turn whose changes are already undone, which must not stand for the one before
        edited = [path for path in changed if os.path.lexists(path) and not _is_at(path, after.get(str(path)))]
        if edited and not overwrite:
            names = some([short_name(str(path), workspace) for path in edited])
            raise EditedSince(f"You may have edited {names} since turn {turn}, so nothing was undone.")
        restorer = _Restorer(backups, session / "replaced" / uuid.uuid4().hex[:8], workspace)
        undone = restorer.restore(turn, {path: before[str(path)] for path in changed})
        for entry in reversed(entries):
            entry.unlink()
        return undone
    raise UsageError(f"Session {session.name} has no change to your files left to undo.")


def _net_change(entries: list[Path]) -> tuple[dict[str, Version | None], dict[str, Version | None]]:
    before: dict[str, Version | None] = {}
    after: dict[str, Version | None] = {}
    for entry in map(read_entry, entries):
        for name in (*entry.before, *(entry.after or ())):
            before.setdefault(name, entry.before.get(name))
            if entry.after is not None:
                after[name] = entry.after.get(name)
    return before, after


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
