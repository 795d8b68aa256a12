"""Session files that have the name of one of the user's, and so hide it from code.

A copy stands only while the user's file is as it was when the copy was written. After that the user's file wins.
"""

import contextlib
import filecmp
import json
import os
import time
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from orchestrator.core.identity import version_of
from orchestrator.transcript.checkpoints import digest_of
from orchestrator.transcript.file import write_whole

FORMAT = 1
RECORD = "copies.json"


def stamp_of(path: Path, since: int | None = None) -> str:
    """Differs after any change to the file. One that changed after `since` gets a stamp that matches nothing."""
    try:
        status = path.stat()
    except OSError:
        return ""
    if since is not None and since < status.st_ctime_ns <= time.time_ns():
        return "unknown"
    return version_of(status)


class Copies:
    def __init__(self, session: Path, workspace: Path) -> None:
        self._session, self._files, self._workspace = session, session / "files", workspace

    def note(self, written: Mapping[str, str], started: int) -> None:
        """Record what the user's files held when a program wrote these, which are given with their digests."""
        if written:
            records = _load(self._session)
            for name, digest in written.items():
                records[name] = self._record(name, digest, started)
            _save(self._session, records)

    def differs(self, name: str) -> bool:
        """Whether code sees a copy of this file that stands, and is not the same as the user's."""
        copy = self._files / name
        if os.path.isabs(name) or copy.is_symlink() or not copy.is_file() or not (self._workspace / name).is_file():
            return False
        return not self._is_same(name) and not self._is_outdated(name, _load(self._session).get(name))

    def set_aside_outdated(self, own: Collection[str]) -> dict[str, Path]:
        """`own` are the names of the session's files. Returns where each one that was moved now is."""
        records = _load(self._session)
        before = dict(records)
        folder = self._session / "replaced" / uuid.uuid4().hex[:8]
        moved = {}
        for name in own:
            record = records.get(name)
            if not (self._workspace / name).exists():
                was_copy = record is not None and record["original"] not in ("", record["copy"])
                if not was_copy:
                    continue
            elif not self._is_outdated(name, record):
                continue
            elif self._is_same(name):  # as after --output
                records[name] = self._record(name, _digest(self._files / name), None)
                continue
            with contextlib.suppress(FileNotFoundError):  # another worker may have moved it
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self._files / name).rename(folder / name)
                moved[name] = folder / name
            records.pop(name, None)
        if records != before:
            _save(self._session, records)
        return moved

    def _record(self, name: str, digest: str, started: int | None) -> dict[str, str]:
        original = self._workspace / name
        held = _digest(original)
        stamp = stamp_of(original, started)
        return {"copy": digest, "original": "" if stamp == "unknown" else held, "stamp": stamp}

    def _is_outdated(self, name: str, record: Mapping[str, str] | None) -> bool:
        original = self._workspace / name
        if record is None:  # its program is still running, or was cut short
            try:
                return original.stat().st_ctime_ns > (self._files / name).stat().st_mtime_ns
            except OSError:
                return False
        if stamp_of(original) == record["stamp"]:
            return False
        return not record["original"] or _digest(original) != record["original"]

    def _is_same(self, name: str) -> bool:
        filecmp.clear_cache()  # it goes by size and time
        try:
            return filecmp.cmp(self._files / name, self._workspace / name, shallow=False)
        except OSError:
            return False


def carry_over(source: Path, fork: Path, files: Mapping[str, str], written_at: Mapping[str, float]) -> None:
    """Give a fork's files, by name and digest, the age that they had. Otherwise each would pass for new."""
    for name in files.keys() & written_at.keys():
        with contextlib.suppress(OSError):
            os.utime(fork / "files" / name, (written_at[name], written_at[name]))
    records = {name: record for name, record in _load(source).items() if files.get(name) == record["copy"]}
    if records:
        _save(fork, records)


def _digest(path: Path) -> str:
    try:
        return digest_of(path.resolve())
    except OSError:
        return ""


def _load(session: Path) -> dict[str, Any]:
    """With no record that can be read, the files' times decide."""
    try:
        stored = json.loads((session / RECORD).read_bytes())
        return dict(stored["files"]) if stored["format"] == FORMAT else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _save(session: Path, records: Mapping[str, Any]) -> None:
    write_whole(session / RECORD, json.dumps({"format": FORMAT, "files": records}).encode())
