"""Make the catalogue. Files are parsed inside the sandbox, and what was found is kept until they change."""

import asyncio
import contextlib
import hashlib
import json
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.core.events import Progress
from orchestrator.core.identity import identity_of
from orchestrator.data import folder_file
from orchestrator.data.cache import profiles_folder, remove_old_profiles
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.documents import is_document
from orchestrator.data.notes import NOTES
from orchestrator.data.package import reader_digest, rules_for
from orchestrator.data.parts.comparisons import compared
from orchestrator.data.parts.series import declared_in
from orchestrator.data.pool import Pool
from orchestrator.data.reader_process import FILE_SECONDS, Access, ReaderDied
from orchestrator.data.readers.kinds import LOG_ENDINGS
from orchestrator.data.tables import is_table
from orchestrator.sandbox.listing import Listing
from orchestrator.transcript.file import write_whole

# What a turn spends on files that its request does not name.
TURN_BYTES = 30_000_000
TURN_SECONDS = 6
MOST_FILES = 2000

_HASHED_BYTES = 200_000  # a smaller file is known by its contents, so that a copy is not read again
_QUIET_BYTES = 2_000_000  # less is read with no sign of progress
_BLOATING_BYTES = 30_000_000  # a reader is not kept after a larger file, whose memory it would hold on to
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
    data = [] if only_named else [name for name in listing.files() if _is_data(name)]
    names = list(dict.fromkeys([*data[:MOST_FILES], *(named or ())]))
    entries = await asyncio.to_thread(lambda: {name: _Entry(listing.root / name, listing) for name in names})
    wanted, quick = _to_read(entries, named)
    if wanted or quick:
        await _read(listing, outside, wanted, quick, report)
        await asyncio.to_thread(remove_old_profiles)
    profiles = {name: entry.profile or _unread(NOT_YET) for name, entry in entries.items()}
    beyond = {name: _unread(f"only {MOST_FILES:,} files are catalogued") for name in data[MOST_FILES:]}
    file = await asyncio.to_thread(folder_file.load, listing.root)
    catalogue = Catalogue(beyond | profiles, credentials=listing.credentials, folder_file=file, rules=listing.tables)
    series = await asyncio.to_thread(catalogue.series_of, declared_in(file, listing.tables))
    versions = {name: entry.version for name, entry in entries.items() if entry.profile}
    return replace(catalogue, series=await compared(listing, series, versions))


def kept_profile(file: Path, listing: Listing) -> Profile | None:
    return _Entry(file, listing).profile


class _Entry:
    """A file, and its place in the cache. Profiles hold the user's values, so only the user may read that."""

    def __init__(self, file: Path, listing: Listing) -> None:
        self.file, self.size, self.is_slow = file, 0, False
        self._rules = rules_for(listing)
        self.profile: Profile | None = None
        try:
            self._path = self._cache_path()
        except OSError as error:
            self.profile = _unread(error.strerror or "it cannot be opened")
            return
        self.look_up()

    @property
    def version(self) -> str:
        return self._path.stem if self.profile and self.profile["tables"] else ""

    def look_up(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            self.profile = json.loads(self._path.read_bytes())
            self.is_slow = self.profile is None

    def keep(self, profile: Profile | None) -> None:
        """None marks it as too slow to read in passing."""
        self.profile = profile
        if profile and profile.get("is_locked"):
            return
        with contextlib.suppress(OSError):
            if self._cache_path() == self._path:  # or it changed while it was read
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(self._path, json.dumps(profile).encode())

    def _cache_path(self) -> Path:
        self.size = self.file.stat().st_size
        logs = [Path(f"{self.file.resolve()}{ending}") for ending in LOG_ENDINGS]
        files = [self.file, *filter(Path.exists, logs)]
        digest = hashlib.sha256(reader_digest() + os.fsencode("".join(self.file.suffixes)))
        digest.update(ascii(self._rules.bearing_on(self.file)).encode())
        for file in files:
            status = file.stat()
            identity = (str(file), *identity_of(status))
            digest.update(file.read_bytes() if status.st_size <= _HASHED_BYTES else ascii(identity).encode())
        return profiles_folder() / f"{digest.hexdigest()[:32]}.json"


def _is_data(name: str) -> bool:
    return name != NOTES and (is_table(name) or is_document(name))


def _to_read(entries: dict[str, _Entry], named: Collection[str] | None) -> tuple[list[_Entry], list[_Entry]]:
    """Those that must be read, and those that may be read in passing. The smallest come first."""
    wanted, quick = [], []
    room = TURN_BYTES
    for name, entry in sorted(entries.items(), key=lambda pair: pair[1].size):
        if entry.profile is not None:
            continue
        if named is None or name in named:
            wanted.append(entry)
        elif not entry.is_slow and entry.size <= room:
            quick.append(entry)
            room -= entry.size
    return wanted, quick


async def _read(
    listing: Listing,
    outside: Sequence[Path],
    wanted: Sequence[_Entry],
    quick: Sequence[_Entry],
    report: Callable[[Progress], None],
) -> None:
    """All that are `wanted`, and then the others while time lasts. A file that kills its reader is passed over."""
    total = sum(entry.size for entry in (*wanted, *quick))
    done = 0

    def show(size: int) -> None:
        if total > _QUIET_BYTES:
            report(Progress("Reading your files", size, total))

    pool = Pool.hold(listing.root)
    access = Access.to(listing, tuple(outside))
    try:
        for entry in wanted:
            show(done)
            if not await _read_in_time(pool, access, entry, FILE_SECONDS):
                entry.keep(None)
                entry.profile = _unread(f"reading it takes over {FILE_SECONDS} s")
            done += entry.size
        if quick:
            await _wait_for_reader(pool, access)
        deadline = time.monotonic() + TURN_SECONDS
        for entry in quick:
            show(done)
            seconds = deadline - time.monotonic()
            if not await _read_in_time(pool, access, entry, seconds):
                if seconds > TURN_SECONDS / 2:
                    entry.keep(None)
                return
            done += entry.size
    finally:
        show(total)
        await pool.let_go()


async def _wait_for_reader(pool: Pool, access: Access) -> None:
    """On a busy machine its start takes seconds, for which no file must be marked as slow."""
    async with pool.loan(access) as reader:
        with contextlib.suppress(TimeoutError, ReaderDied):  # the next job meets the same fault, and reports it
            async with asyncio.timeout(FILE_SECONDS):
                await reader.do("nothing")


async def _read_in_time(pool: Pool, access: Access, entry: _Entry, seconds: float) -> bool:
    entry.look_up()  # a copy of it, or another conversation, may have filled its place since
    if entry.profile is not None:
        return True
    async with pool.loan(access) as reader:
        if entry.size > _BLOATING_BYTES:
            reader.retire()
        try:
            async with asyncio.timeout(seconds):
                entry.keep(await reader.do("describe", path=str(entry.file)))
        except TimeoutError:
            return False
        except ReaderDied as error:
            entry.keep(None)
            entry.profile = _unread(f"it stopped the reader ({error})")
    return True


def _unread(why: str) -> Profile:
    return {"kind": "other", "tables": [], "text": "", "unread": [why]}
