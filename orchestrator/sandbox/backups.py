"""Copies of the user's files from before a program could change them, and a journal of what then changed.

The journal is on disk before the program starts, so that what a killed process had done can still be undone.
"""

import contextlib
import errno
import json
import os
import shutil
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from orchestrator.errors import StorageError, TranscriptError
from orchestrator.transcript.checkpoints import CheckpointStore, digest_of
from orchestrator.transcript.file import write_whole

FORMAT = 1
FOLDER = "undo"
_SPARE = 2**20  # bytes that the journal and the transcript need after the copies


@dataclass(frozen=True, slots=True)
class Version:
    """A file as it was."""

    inode: int
    size: int
    modified: int  # nanoseconds
    mode: int = field(compare=False)
    digest: str = field(default="", compare=False)  # empty if it could not be read
    touched: int = field(default=0, compare=False)  # ctime, which no program can set back, but which renaming changes

    def matches(self, path: Path) -> bool:
        now = version_of(path)
        return bool(now and now.size == self.size and (self.digest == digest_of(path) if self.digest else now == self))


@dataclass(frozen=True, slots=True)
class Entry:
    """What one program did, by absolute path. A path in only one of the two was deleted or created."""

    before: dict[str, Version]
    after: dict[str, Version] | None = None  # None: the program's end was never seen
    format: int = FORMAT
    # For finding what a program created, if its end is never seen:
    folders: tuple[str, ...] = ()  # all the files in these are in `before`
    absent: tuple[str, ...] = ()  # these were about to be made


def version_of(path: Path) -> Version | None:
    with contextlib.suppress(OSError):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            return Version(status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode, "", status.st_ctime_ns)
    return None


class Backups:
    def __init__(self, session: Path) -> None:
        self.folder, self.copies = session / FOLDER, CheckpointStore(session, f"{FOLDER}/copies")
        self._known: dict[str, Version] = {}  # so that a file is copied again only once it has changed

    def begin(self, turn: int, paths: Collection[Path], folders: Iterable[Path] = ()) -> Path:
        """Copy these files, and return the journal's entry. Raises StorageError, and then nothing may run."""
        entry = self.folder / f"{turn}-{time.time_ns()}.json"
        before = _versions(paths)
        absent = tuple(str(path) for path in paths if not os.path.lexists(path))
        needed = sum(version.size for name, version in before.items() if not self._has_copy(name, version))
        try:
            if needed + _SPARE > shutil.disk_usage(self.folder.parent).free:
                raise OSError(errno.ENOSPC, f"they take {needed / 2**20:,.0f} MB, and there is not room for that")
            for name, version in before.items():
                with contextlib.suppress(PermissionError, FileNotFoundError):
                    if not self._has_copy(name, version):
                        self._known[name] = replace(version, digest=self.copies.put_file(Path(name)))
                    before[name] = self._known[name]
            _write(entry, Entry(before, folders=tuple(map(str, folders)), absent=absent))
        except OSError as error:
            raise StorageError(
                f"Cannot back up your files in {self.folder}: {error.strerror or error}. They were left as they are. "
                "Free some space, choose another folder with --sessions, or make a narrower folder `writable`."
            ) from None
        return entry

    def end(self, entry: Path, paths: Iterable[Path]) -> Entry:
        """Reduce the entry to what changed. `paths` are the files that there are now."""
        before = read_entry(entry).before
        after = _versions([*paths, *map(Path, before)])
        for name in before.keys() & after.keys():
            old, new = before[name], after[name]
            if (old == new and old.touched == new.touched) or old.matches(Path(name)):
                del before[name], after[name]
        for name, version in after.items():
            with contextlib.suppress(OSError):
                after[name] = replace(version, digest=digest_of(Path(name)))
        with contextlib.suppress(OSError):  # on a full disk the entry stays open, and can be undone all the same
            if before or after:
                _write(entry, Entry(before, after))
            else:
                entry.unlink()
        return Entry(before, after)

    def entries(self) -> dict[int, list[Path]]:
        """By turn, the earliest first."""
        found: dict[int, list[Path]] = {}
        for path in sorted(self.folder.glob("[0-9]*-*.json"), key=lambda path: path.stem.partition("-")[2]):
            found.setdefault(int(path.stem.partition("-")[0]), []).append(path)
        return found

    def prune(self) -> None:
        """Drop the copies of files that did not change."""
        with contextlib.suppress(OSError, TranscriptError):
            entries = (read_entry(path) for paths in self.entries().values() for path in paths)
            needed = {version.digest for entry in entries for version in entry.before.values()}
            for copy in self.copies.folder.iterdir():
                if copy.name not in needed:
                    copy.unlink()
            self.copies.folder.rmdir()
            self.folder.rmdir()

    def _has_copy(self, name: str, version: Version) -> bool:
        known = self._known.get(name)
        if known is None or known != version or known.touched != version.touched:
            return False
        return self.copies.path(known.digest).exists()


def read_entry(path: Path) -> Entry:
    from pydantic import TypeAdapter

    try:
        entry = TypeAdapter(Entry).validate_python(json.loads(path.read_bytes()))
    except ValueError:
        raise TranscriptError(f"{path} is damaged. Delete it to undo the rest.") from None
    if entry.format > FORMAT:
        raise TranscriptError(f"{path} has format {entry.format}, and this release reads {FORMAT}. Upgrade.")
    return entry


def described(before: Mapping[str, Version], after: Mapping[str, Version], root: Path) -> list[str]:
    arrived = {version: name for name, version in after.items()}
    changes = []
    for name, version in before.items():
        if arrived.get(version, name) != name:
            changes.append(f"{short_name(name, root)} -> {short_name(arrived.pop(version), root)}")
        elif name not in after:
            changes.append(f"{short_name(name, root)} deleted")
    return sorted([*changes, *(f"{short_name(name, root)} written" for name in arrived.values())])


def short_name(name: str, root: Path) -> str:
    path = Path(name)
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else name


def _versions(paths: Iterable[Path]) -> dict[str, Version]:
    return {str(path): version for path in paths if (version := version_of(path))}


def _write(path: Path, entry: Entry) -> None:
    write_whole(path, json.dumps(asdict(entry)).encode())
