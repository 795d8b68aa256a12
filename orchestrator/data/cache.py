"""Where what is worked out from a workspace is kept. It holds copies of the user's data, so it is private."""

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

from orchestrator.data.package import reader_digest
from orchestrator.models.hub import cache_folder

KEPT_DAYS = 30
_DAY = 86_400  # seconds


def workspace_cache(workspace: Path) -> Path | None:
    """None if it cannot be written to."""
    parent = cache_folder() / "workspaces"
    own = parent / hashlib.sha256(reader_digest() + os.fsencode(workspace)).hexdigest()[:24]
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        own.mkdir(exist_ok=True)
        os.utime(own)
    except OSError:
        return None
    return own


def profiles_folder() -> Path:
    return cache_folder() / "catalogue"


def remove_old_profiles() -> None:
    for path in profiles_folder().glob("*"):
        with contextlib.suppress(OSError):
            if _days_unused(path) > KEPT_DAYS:
                path.unlink()


def remove_old_workspaces() -> None:
    for folder in (cache_folder() / "workspaces").glob("*"):
        with contextlib.suppress(OSError):
            kept_days = KEPT_DAYS if any(folder.iterdir()) else 1
            if _days_unused(folder) > kept_days:
                shutil.rmtree(folder)


def _days_unused(path: Path) -> float:
    return (time.time() - path.stat().st_mtime) / _DAY
