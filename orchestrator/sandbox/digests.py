"""Tell files apart by their content, since saving one again changes its time and `cp -p` keeps it."""

import functools
import hashlib
import os
from pathlib import Path

ABSENT = "absent"


def digest_of(path: Path) -> str:
    try:
        status = path.stat()
        if not path.is_file():
            return ABSENT
        return _digest_of_version(os.fspath(path), status.st_ino, status.st_size, status.st_ctime_ns)
    except (OSError, ValueError):
        return ABSENT


@functools.lru_cache(maxsize=4096)
def _digest_of_version(path: str, *_version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
