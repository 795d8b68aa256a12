"""The working folder of sandboxed programs: the session's own files, among links to the workspace's.

Folders are real and only files are links, so that walking the tree works and new files land in the session.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.store import Store
from orchestrator.workspace import Listing

MOST_LINKS = 20_000  # past this, a folder with nothing hidden gets one link


@dataclass(frozen=True, slots=True)
class Changes:
    written: tuple[str, ...]
    shadowing: tuple[str, ...]  # those of `written` that have the name of a file in the workspace
    removed: tuple[str, ...]  # workspace files whose links are gone
    manifest: str


class Desk:
    def __init__(self, session: Path) -> None:
        self.folder = session / "files"
        self._store = Store(session)
        self._links: set[str] = set()
        self._copies: dict[str, tuple[int, ...]] = {}  # stand-ins for links where the system makes none
        self._before: dict[str, tuple[int, ...]] = {}
        self._stored: dict[tuple[str, tuple[int, ...]], str] = {}

    def lay_out(self, listing: Listing) -> None:
        """Bring the links into line with `listing`, and note what is here, for `changes`."""
        wanted: dict[str, bool] = {}  # whether each is a folder to make, as opposed to a link
        for path, folder in listing.folders.items():
            if path and not wanted.get(path[:-1]):
                continue
            wanted |= {path + name: False for name in folder.files}
            for name in folder.folders:
                wanted[path + name] = len(wanted) < MOST_LINKS or not listing.folders[f"{path}{name}/"].whole

        self.folder.mkdir(exist_ok=True)
        self._drop_copies()
        self._links = set()
        for name, entry in self._walk():
            if entry.is_symlink():
                if wanted.get(name) is False and os.readlink(entry.path) == f"{listing.root}{os.sep}{name}":
                    self._links.add(name)
                else:
                    os.unlink(entry.path)
        for name, is_folder in wanted.items():
            if name not in self._links:
                with contextlib.suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
                    self._make(name, listing.root / name, is_folder)
        self._before = self.own_files()

    def changes(self) -> Changes:
        now = self.own_files()
        written = tuple(sorted(name for name, mark in now.items() if self._before.get(name) != mark))
        present = {name for name, _ in self._walk()}
        manifest = {}
        for name, mark in now.items():
            with contextlib.suppress(OSError):
                manifest[name] = self._stored.get((name, mark)) or self._store.put_file(self.folder / name)
        self._stored = {(name, now[name]): digest for name, digest in manifest.items()}
        return Changes(
            written=written,
            shadowing=tuple(name for name in written if name in self._links),
            removed=tuple(sorted(self._links - present)),
            manifest=self._store.put(manifest),
        )

    def clear(self) -> None:
        """Leave only what the session itself wrote."""
        self._drop_copies()
        for _, entry in reversed(list(self._walk())):
            with contextlib.suppress(OSError):
                if entry.is_symlink():
                    os.unlink(entry.path)
                elif entry.is_dir():
                    os.rmdir(entry.path)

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
            if os.name != "nt" or path.exists() or not original.is_file():
                raise
            shutil.copyfile(original, path)
            self._copies[name] = _mark(path)
        self._links.add(name)

    def _drop_copies(self) -> None:
        while self._copies:
            name, mark = self._copies.popitem()
            with contextlib.suppress(OSError):
                if _mark(self.folder / name) == mark:
                    (self.folder / name).unlink()

    def _walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        folders = [""]
        while folders:
            path = folders.pop()
            with contextlib.suppress(OSError), os.scandir(self.folder / path) as entries:
                for entry in list(entries):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{path}{entry.name}/")
                    yield path + entry.name, entry


def _mark(path: str | Path) -> tuple[int, ...]:
    status = os.lstat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
