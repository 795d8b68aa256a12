"""Write among the user's files, and clear away what a killed process left half written there.

Each unfinished file has a note that names it, and a lock that dies with its process. Nothing without a note is deleted.
"""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from orchestrator.transcript.file import replacing


def state_folder(name: str) -> Path:
    """For what must be known across sessions and workspaces."""
    from platformdirs import user_state_path

    return user_state_path("orchestrator") / name


@contextlib.contextmanager
def replacing_tidily(target: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """As `replacing`, but if the process is killed, `sweep` finds the unfinished file."""
    with _new_note() as note, replacing(target, mode) as file:
        with contextlib.suppress(OSError):
            note.write_bytes(os.fsencode(os.path.abspath(file.name)))
        yield file


def sweep() -> None:
    """Delete the unfinished files of processes that have ended."""
    for note in state_folder("partials").glob("*.note"):
        from filelock import FileLock

        lock = note.with_suffix(".lock")
        with contextlib.suppress(OSError):  # which includes a lock that is still held
            with FileLock(lock, blocking=False):
                partial = Path(os.fsdecode(note.read_bytes()))
                if partial.suffix == ".partial":
                    partial.unlink(missing_ok=True)
                note.unlink()
            lock.unlink()


@contextlib.contextmanager
def _new_note() -> Iterator[Path]:
    """A home folder that cannot be written must not stop the write itself."""
    from filelock import FileLock

    note = state_folder("partials") / f"{uuid.uuid4().hex}.note"
    lock = FileLock(note.with_suffix(".lock"), thread_local=False)
    with contextlib.suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield note
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            note.unlink(missing_ok=True)
            note.with_suffix(".lock").unlink()
