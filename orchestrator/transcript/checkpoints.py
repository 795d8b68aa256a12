"""A session's files and variables at each checkpoint, kept by content so that what has not changed costs nothing."""

import hashlib
import io
import json
import os
import shutil
import stat
import uuid
from pathlib import Path
from typing import Any, BinaryIO, cast

from orchestrator.transcript.file import DIGEST, write_whole
from orchestrator.transcript.partials import replacing_tidily


class CheckpointStore:
    def __init__(self, session: Path, name: str = "store") -> None:
        self.folder = session / name

    def path(self, digest: str) -> Path:
        """Raises OSError for anything but a digest: manifests may come from someone else's session."""
        if not DIGEST.fullmatch(digest):
            raise FileNotFoundError(digest)
        return self.folder / digest

    def put_file(self, source: Path) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{uuid.uuid4().hex}.partial"
        try:
            with open_regular(source) as original, partial.open("w+b") as copy:
                shutil.copyfileobj(original, copy)
                copy.seek(0)
                digest = hashlib.file_digest(copy, "sha256").hexdigest()
                os.fsync(copy.fileno())
            partial.replace(self.path(digest))
        finally:
            partial.unlink(missing_ok=True)
        return digest

    def put(self, manifest: dict[str, Any]) -> str:
        data = json.dumps(manifest, sort_keys=True).encode()
        digest = hashlib.sha256(data).hexdigest()
        if not self.path(digest).exists():
            write_whole(self.path(digest), data)
        return digest

    def get(self, digest: str) -> dict[str, Any] | None:
        try:
            with open_regular(self.path(digest)) as file:
                manifest = json.load(file)
        except (OSError, ValueError):
            return None
        return manifest if isinstance(manifest, dict) else None


def open_regular(path: Path) -> BinaryIO:
    """Open a file that sandboxed code could have replaced with a link to something private. Raises OSError."""
    file = os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)), "rb")
    opened = os.fstat(file.fileno())
    if not stat.S_ISREG(opened.st_mode) or path.resolve() != path or not os.path.samestat(opened, path.lstat()):
        file.close()
        raise OSError(f"{path} is not a regular file")
    return file


def copy_regular(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open_regular(source) as original, target.open("wb") as copy:
        shutil.copyfileobj(original, copy)


def copy_whole(source: Path, target: Path, mode: int | None = None) -> None:
    """For a file of the user's: whatever happens, it is the old one or the new one."""
    with open_regular(source) as original, replacing_tidily(target, mode) as copy:
        shutil.copyfileobj(original, copy)


def digest_of(path: Path) -> str:
    with open_regular(path) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
