"""Before generated code runs: find the files that have secret or private columns, which it must not open."""

import asyncio
import contextlib
import functools
import hashlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from orchestrator.core.identity import identity_of
from orchestrator.data.cache import workspace_cache
from orchestrator.data.package import rules_for
from orchestrator.data.pool import reader_for
from orchestrator.data.profiling import kept_profile
from orchestrator.data.reader_process import FILE_SECONDS, ReaderDied, ReaderProcess
from orchestrator.data.readers.kinds import DATABASE_KINDS, LOG_ENDINGS, TABLE_KINDS
from orchestrator.data.readers.secret_names import SAMPLED_LINES, may_name_secret, secret_headings
from orchestrator.data.readers.withholding import ACCOUNT, PLAIN_DOCUMENTS, is_unhidden, plain_start, why_sealed
from orchestrator.data.tables import is_table
from orchestrator.errors import StepError
from orchestrator.sandbox.listing import Listing

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_NESTED = (".json", ".jsonl", ".ndjson", ".html", ".htm")  # a heading can be anywhere in these
_SIGNED = [TABLE_KINDS[name] for name in (*DATABASE_KINDS, "parquet")]
_START = 1 << 16  # bytes
_LOGS = (*LOG_ENDINGS, "-shm", "-journal")  # they hold a database's latest rows


async def sealed(listing: Listing) -> Listing:
    """`listing` as generated code gets it. A file that cannot be examined is sealed too."""
    places = await asyncio.to_thread(_places, listing)
    waiting = {file: place for file, place in places.items() if not _is_examined(place)}
    while waiting:
        await _examine(listing, waiting)
    return await asyncio.to_thread(_with_seals, listing, places)


def refusals_in(text: str, listing: Listing) -> list[str]:
    """Why each sealed file that `text` names cannot be opened."""
    return [why_sealed(name, place) for name, place in (listing.sealed or {}).items() if Path(name).name in text]


def _is_examined(place: Path) -> bool:
    try:
        return not json.loads((place / ACCOUNT).read_bytes()).get("is_locked")
    except FileNotFoundError:
        return False


def _places(listing: Listing) -> dict[Path, Path]:
    """Each file that may have a secret column, with the folder for its stand-in."""
    versions = {}
    rules = rules_for(listing)
    for name in listing.files():
        file = listing.root / name
        with contextlib.suppress(OSError):
            version = _version(file)
            if rules.private_of(file) or _may_have_secrets(name, version, listing):
                versions[file] = version
    if not versions:
        return {}
    cache = workspace_cache(listing.root)
    if cache is None:
        raise StepError("The files cannot be checked for secrets, as the cache folder cannot be written to.")
    # Code can read the whole folder, so it must hold no stand-in that was made under looser rules.
    private = [(rule.table, rule.private) for rule in listing.tables if rule.private]
    parent = cache / f"stand-ins-{_digest((listing.unhide, listing.hide, private))}"
    places = {}
    for file, version in versions.items():
        places[file] = parent / f"{_digest(str(file))}.{_digest((version, rules.bearing_on(file)))}"
    return places


def _may_have_secrets(name: str, version: tuple[int, ...], listing: Listing) -> bool:
    file = listing.root / name
    return _is_suspect(file, version) and not is_unhidden(listing.unhide, name) and not _is_clear(file, listing)


def _version(file: Path) -> tuple[int, ...]:
    version: tuple[int, ...] = identity_of(file.stat())
    for ending in LOG_ENDINGS:
        with contextlib.suppress(OSError):
            log = Path(f"{file}{ending}").stat()
            version += (log.st_size, log.st_mtime_ns)
    return version


@functools.lru_cache(maxsize=300_000)
def _is_suspect(file: Path, version: tuple[int, ...]) -> bool:
    """Spares most files the parser. `version` makes a file that has changed be looked at again."""
    with file.open("rb") as opened:
        start = opened.read(_START)
    suffix = file.suffix.lower()
    is_workbook = start.startswith(b"PK") and b"xl/work" in start
    if is_workbook or any(kind.is_signed(start) for kind in _SIGNED):  # whatever its name
        return True
    text = plain_start(start)
    if suffix in _NESTED:
        return len(start) == _START or may_name_secret(text)
    if suffix in PLAIN_DOCUMENTS:  # and a table anywhere in these
        return len(start) == _START or bool(may_name_secret(text) and secret_headings(text, may_be_prose=True))
    if is_table(file.name) and not (suffix in _DELIMITED and text):
        return True
    text = "\n".join(text.splitlines()[:SAMPLED_LINES])
    if not may_name_secret(text):
        return False
    return suffix in _DELIMITED or bool(secret_headings(text, may_be_prose=True))


def _is_clear(file: Path, listing: Listing) -> bool:
    """Whether the catalogue has read all of it already, and withheld nothing."""
    profile = kept_profile(file, listing)
    return bool(profile and profile["tables"] and not profile["unread"] and profile.get("withheld") == [])


async def _examine(listing: Listing, waiting: dict[Path, Path]) -> None:
    """Takes files out of `waiting`, until one stops the reader."""
    async with reader_for(listing) as reader:
        while waiting:
            file, place = waiting.popitem()
            place.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="draft-", dir=place.parent, ignore_cleanup_errors=True) as draft:
                _keep(Path(draft), place, await _account_of(reader, file, draft))
            if not reader.is_usable:
                return


async def _account_of(reader: ReaderProcess, file: Path, draft: str) -> dict[str, Any]:
    try:
        async with asyncio.timeout(FILE_SECONDS):
            return dict(await reader.do("examine", path=str(file), folder=draft))
    except (TimeoutError, ReaderDied):
        why = "it could not be checked for secret columns. If it has none, name it under `unhide`"
        return {"withheld": [], "parts": {}, "why": why}


def _keep(draft: Path, place: Path, account: dict[str, Any]) -> None:
    """It appears whole or not at all, and replaces the stand-ins of the file's older versions."""
    (draft / ACCOUNT).write_text(json.dumps(account), encoding="utf-8")
    for old in place.parent.glob(f"{place.stem}.*"):
        if old != place or not (account.get("is_locked") or _is_examined(place)):
            shutil.rmtree(old, ignore_errors=True)
    with contextlib.suppress(OSError):  # another process was quicker
        draft.rename(place)


def _with_seals(listing: Listing, places: dict[Path, Path]) -> Listing:
    stand_ins: dict[str, Path] = {}
    for file, place in places.items():
        account = json.loads((place / ACCOUNT).read_bytes())
        if account["withheld"] or account["why"] or account.get("private"):
            name = file.resolve().relative_to(listing.root.resolve()).as_posix()
            if name not in stand_ins or not file.is_symlink():
                stand_ins[name] = place
    logs = []
    for name in stand_ins:
        logs += [name + ending for ending in _LOGS if (listing.root / (name + ending)).exists()]
    return listing.with_sealed(stand_ins, logs)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
