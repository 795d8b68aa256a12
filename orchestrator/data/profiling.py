"""Make the catalogue. Files are parsed inside the sandbox, and what was found is kept until they change."""

import asyncio
import contextlib
import hashlib
import json
import os
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from orchestrator.core.events import Progress
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.documents import is_document
from orchestrator.data.notes import NOTES
from orchestrator.data.package import reader_digest, readers_for
from orchestrator.data.readers.withholding import Rules
from orchestrator.data.tables import is_table
from orchestrator.models.hub import cache_folder
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.package import GUEST_PACKAGE
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.probe import for_own_code
from orchestrator.sandbox.process import Process
from orchestrator.text import one_line
from orchestrator.transcript.file import write_whole

# What a turn spends on files that its request does not name.
TURN_BYTES = 30_000_000
TURN_SECONDS = 6
FILE_SECONDS = 120  # for any one file
MEMORY = 8192  # MB
MOST_FILES = 2000
KEPT_DAYS = 30

_HASHED_BYTES = 200_000  # a smaller file is known by its contents, so that a copy is not read again
NOT_YET = "it is not read yet. Name it in a request, or run `orchestrator data`"

Profile = dict[str, Any]


async def catalogue_of(
    listing: Listing,
    report: Callable[[Progress], None],
    *,
    named: Collection[str] | None = None,
    only_named: bool = False,
    outside: Sequence[Path] = (),
) -> Catalogue:
    """With `named`, those files are read whatever it takes, and the others only as far as that is quick.

    `outside` are named files beyond the workspace, which the reader is to be let into.
    """
    data = [] if only_named else [name for name in listing.files() if is_table(name) or is_document(name)]
    data = [name for name in data if name != NOTES]
    names = list(dict.fromkeys([*data[:MOST_FILES], *(named or ())]))
    entries = await asyncio.to_thread(lambda: {name: _Entry(listing.root / name, listing) for name in names})
    missing = sorted((name for name in names if entries[name].profile is None), key=lambda name: entries[name].size)
    wanted = [name for name in missing if named is None or name in named]

    quick, room = [], TURN_BYTES
    for name in missing:
        if name not in wanted and not entries[name].is_slow and (room := room - entries[name].size) >= 0:
            quick.append(name)
    if wanted or quick:
        await _read(listing, outside, [entries[name] for name in (*wanted, *quick)], len(wanted), report)
        await asyncio.to_thread(_remove_old)
    profiles = {name: entry.profile or _unread(NOT_YET) for name, entry in entries.items()}
    beyond = {name: _unread(f"only {MOST_FILES:,} files are catalogued") for name in data[MOST_FILES:]}
    return Catalogue(beyond | profiles, credentials=listing.credentials)


def kept_profile(file: Path, listing: Listing) -> Profile | None:
    return _Entry(file, listing).profile


class _Entry:
    """A file, and its place in the cache. Profiles hold the user's values, so only the user may read that."""

    def __init__(self, file: Path, listing: Listing) -> None:
        self.file, self.size, self.is_slow = file, 0, False
        self._rules = Rules(str(listing.root), listing.unhide)
        self.profile: Profile | None = None
        try:
            self._path = self._cache_path()
        except OSError as error:
            self.profile = _unread(error.strerror or "it cannot be opened")
            return
        with contextlib.suppress(OSError, ValueError):
            self.profile = json.loads(self._path.read_bytes())
            self.is_slow = self.profile is None

    def keep(self, profile: Profile | None) -> None:
        """None marks it as too slow to read in passing."""
        self.profile = profile
        with contextlib.suppress(OSError):
            if self._cache_path() == self._path:  # or it changed while it was read
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(self._path, json.dumps(profile).encode())

    def _cache_path(self) -> Path:
        self.size = self.file.stat().st_size
        files = [self.file, *(log for log in [Path(f"{self.file.resolve()}-wal")] if log.exists())]
        digest = hashlib.sha256(reader_digest() + os.fsencode("".join(self.file.suffixes)))
        digest.update(ascii(self._rules.shown_of(self.file)).encode())
        for file, status in ((file, file.stat()) for file in files):
            identity = (str(file), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            digest.update(file.read_bytes() if status.st_size <= _HASHED_BYTES else ascii(identity).encode())
        return _folder() / f"{digest.hexdigest()[:32]}.json"


async def _read(
    listing: Listing,
    outside: Sequence[Path],
    entries: Sequence[_Entry],
    wanted: int,
    report: Callable[[Progress], None],
) -> None:
    """The first `wanted` entries, and then the others while time lasts. A file that kills its reader is passed over."""
    done, deadline = 0, None
    total = sum(entry.size for entry in entries)
    try:
        while done < len(entries):
            files = [str(entry.file) for entry in entries[done:]]
            async with contextlib.aclosing(run_reader("profile", listing, outside, files)) as profiles:
                for entry in entries[done:]:
                    if total > _HASHED_BYTES * 10:
                        report(Progress("Reading your files", sum(each.size for each in entries[:done]), total))
                    if done >= wanted:
                        deadline = deadline or time.monotonic() + TURN_SECONDS
                    started, done = time.monotonic(), done + 1
                    try:
                        async with asyncio.timeout(deadline - started if deadline else FILE_SECONDS):
                            entry.keep(await anext(profiles))
                    except TimeoutError:
                        if deadline:
                            if time.monotonic() - started > TURN_SECONDS / 2:
                                entry.keep(None)
                            return
                        entry.keep(None)
                        entry.profile = _unread(f"reading it takes over {FILE_SECONDS} s")
                        break
                    except ReaderDied as error:
                        entry.keep(None)
                        entry.profile = _unread(f"it stopped the reader ({error})")
                        break
    finally:
        if total > _HASHED_BYTES * 10:
            report(Progress("Reading your files", total, total))


class ReaderDied(Exception):
    pass


async def run_reader(
    program: str, listing: Listing, outside: Sequence[Path], jobs: Sequence[Any]
) -> AsyncGenerator[Profile, None]:
    """What one of the guest's programs says of each job, in order."""
    mark, lines, pieces = secrets.token_hex(8), asyncio.Queue[str | None](), list[str]()

    def split(text: str) -> None:
        *ended, rest = text.split("\n")
        for piece in ended:
            lines.put_nowait("".join([*pieces, piece]))
            pieces.clear()
        pieces.append(rest)

    with tempfile.TemporaryDirectory(prefix="orchestrator-") as empty:
        own = Path(empty).resolve()
        copies = workspace_cache(listing.root) or own
        process = Process(
            Policy(
                for_own_code(),
                listing,
                own,
                MEMORY,
                writable=(copies,),
                readable=tuple(outside),
                package=readers_for(listing),
            )
        )
        process.on_output = split
        (listed := process.scratch / "files.json").write_text(json.dumps(jobs))
        await process.start([sys.executable, "-P", "-m", f"{GUEST_PACKAGE}.{program}", str(listed), mark, str(copies)])
        process.ended.add_done_callback(lambda _: lines.put_nowait(None))
        try:
            said = ""
            while (line := await lines.get()) is not None:
                if line.startswith(mark):
                    yield json.loads(line.removeprefix(mark))
                else:
                    said = line or said
            raise ReaderDied(one_line(said, 150) or f"exit code {process.ended.result()}")
        finally:
            await process.kill()


def workspace_cache(workspace: Path) -> Path | None:
    """It holds copies of the user's data, so it is private, and goes once it has not been used for a while."""
    parent = cache_folder().resolve() / "workspaces"
    own = parent / hashlib.sha256(reader_digest() + os.fsencode(workspace)).hexdigest()[:24]
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        own.mkdir(exist_ok=True)
        os.utime(own)
    except OSError:
        return None
    return own


def _unread(why: str) -> Profile:
    return {"kind": "other", "tables": [], "text": "", "unread": [why]}


def _folder() -> Path:
    return cache_folder() / "catalogue"


def _remove_old() -> None:
    for path in _folder().glob("*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                path.unlink()
