"""How much one program adds to the disk, in all the folders that it can write."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

FILES_FOR_EACH_MB = 25
_BLOCK = 4096  # bytes that even an empty file is taken to cost
_SHARE_OF_FREE = 3  # a checkpoint copies what was written, and the transcript needs room after that
_LONGEST_UNCOUNTED = 2.0  # seconds


@dataclass(frozen=True, slots=True)
class _Amount:
    size: int
    files: int


class DiskWatch:
    def __init__(self, folders: Iterable[Path], megabytes: int) -> None:
        self.excess = ""  # why the program must stop, once it must
        self._megabytes = megabytes
        self._held: dict[Path, _Amount] = {}
        self._free: dict[Path, int] = {}
        self._counted_at = time.monotonic()
        for folder in folders:
            self.add(folder)

    def add(self, folder: Path) -> None:
        self._held[folder] = _amount_in(folder)
        self._free[folder] = shutil.disk_usage(folder).free

    def glance(self, pids: Iterable[int]) -> str:
        """As `check`, but the files are counted only now and then, or when free space has fallen."""
        is_due = time.monotonic() - self._counted_at > _LONGEST_UNCOUNTED
        with contextlib.suppress(OSError):
            for folder, free in self._free.items():
                fallen = free - shutil.disk_usage(folder).free
                is_due = is_due or fallen > min(self._megabytes * 2**20, free // _SHARE_OF_FREE)
        return self.check(pids) if is_due else ""

    def check(self, pids: Iterable[int] = ()) -> str:
        """Which cap the program has passed, if any. `pids` are its processes."""
        if not self.excess:
            self.excess = self._passed(_unnamed_size(pids))
            self._counted_at = time.monotonic()
        return self.excess

    def _passed(self, unnamed: int) -> str:
        size, files = unnamed, 0
        is_crowding = unnamed > min(self._free.values()) // _SHARE_OF_FREE
        for folder, held in self._held.items():
            now = _amount_in(folder)
            if now.size - held.size > self._free[folder] // _SHARE_OF_FREE:
                is_crowding = True
            size += now.size - held.size
            files += now.files - held.files
        if size > self._megabytes * 2**20:
            return f"It wrote more than {self._megabytes:,} MB to disk (the worker's `disk`)."
        if files > self._megabytes * FILES_FOR_EACH_MB:
            most = self._megabytes * FILES_FOR_EACH_MB
            return f"It made more than {most:,} files ({FILES_FOR_EACH_MB} for each MB of the worker's `disk`)."
        if is_crowding:
            return "It wrote more than a third of the disk's free space. Free some space to allow more."
        return ""


def _amount_in(folder: Path) -> _Amount:
    size = files = 0
    for entry in _entries(folder):
        files += 1
        with contextlib.suppress(OSError):
            is_file = entry.is_file(follow_symlinks=False)
            size += max(_BLOCK, entry.stat(follow_symlinks=False).st_size) if is_file else _BLOCK
    return _Amount(size, files)


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    waiting = [str(folder)]
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                yield entry


def _unnamed_size(pids: Iterable[int]) -> int:
    """Of files that are open but in no folder, as `tempfile.TemporaryFile` makes them. Only Linux tells."""
    sizes = {}
    for pid in pids:
        for entry in _entries(Path(f"/proc/{pid}/fd")):
            with contextlib.suppress(OSError):
                status = entry.stat()
                if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                    sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())
