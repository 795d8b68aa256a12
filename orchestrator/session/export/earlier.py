"""Tell an earlier export, which may be replaced, from a file of the user's. An edited export is the user's."""

import contextlib
import hashlib
import os
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.transcript.checkpoints import digest_of
from orchestrator.transcript.partials import replacing_tidily, state_folder


def write_export(target: Path, data: bytes) -> None:
    """Raises UsageError if that would lose anything of the user's, and OSError."""
    target = target.resolve()
    digest = hashlib.sha256(data).hexdigest()
    earlier = digest
    if target.is_file() and target.stat().st_size:
        earlier = digest_of(target)
    if earlier != digest and not _mark(target, earlier).exists():
        raise UsageError(
            f"{target} exists, and is not an unedited export, so it was left as it is. "
            "Choose another name, or delete it first."
        )
    mark = _mark(target, digest)
    with contextlib.suppress(OSError):
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch()
    with replacing_tidily(target) as file:
        file.write(data)
    if earlier != digest:
        with contextlib.suppress(OSError):
            _mark(target, earlier).unlink()


def _mark(target: Path, digest: str) -> Path:
    """An empty file, whose name says that these contents were exported to this path."""
    return state_folder("exports") / hashlib.sha256(os.fsencode(target) + digest.encode()).hexdigest()
