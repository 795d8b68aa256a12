"""Delete a session. Its forks and skills are copies, so only an undo rests on it, and what that needs is kept."""

import contextlib
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core import events as ev
from orchestrator.core.state import State
from orchestrator.errors import StorageError, TranscriptError, UsageError
from orchestrator.sandbox import backups
from orchestrator.transcript.file import FILE_NAME, Writer, read
from orchestrator.transcript.load import find
from orchestrator.transcript.privacy import make_private_folder

DELETED = ".deleted"  # in the folder of sessions
_SET_ASIDE = "replaced"  # in a session: the user's versions that an undo replaced


@dataclass(frozen=True, slots=True)
class Deleted:
    session: str
    kept_in: Path | None = None  # holds the copies of the user's own files, if the session had any


def folder_in(sessions: Path, name: str) -> Path:
    """The folder of one of these sessions. Any other that holds a transcript may be the user's own."""
    if not name.strip():
        raise UsageError("Name a session. `orchestrator sessions` lists them.")
    path = find(name, sessions).resolve()
    if path.name != FILE_NAME or path.parent.parent != sessions:
        raise UsageError(f"{path} is not one of the sessions in {sessions}. Name its folder with --sessions.")
    return path.parent


def holds_copies(folder: Path) -> bool:
    """Whether it has earlier versions of the user's files, which may be the only ones."""
    return bool(backups.Backups(folder).entries()) or (folder / _SET_ASIDE).is_dir()


def kept_for_undo(sessions: Path, id: str) -> Path | None:
    """What is left of the deleted session with this whole id."""
    folder = sessions / DELETED / id
    is_left = folder.name == id and os.path.isfile(folder / FILE_NAME)
    return folder if is_left and not os.path.isfile(sessions / id / FILE_NAME) else None


def delete(folder: Path) -> Deleted:
    """One rename takes it out of the list, with its undo whole. So a kill leaves no half of a session."""
    aside = folder.parent / DELETED
    is_kept = holds_copies(folder)
    target = aside / folder.name
    if not is_kept or target.exists():
        target = aside / f"{folder.name}-{uuid.uuid4().hex[:8]}"
    try:
        lock = Writer(folder)
    except TranscriptError:
        raise UsageError(f"Session {folder.name} is in use. Close it where it is open, and then delete it.") from None
    try:
        with contextlib.closing(lock):
            make_private_folder(aside)
            folder.rename(target)
        if is_kept:
            _reduce_to_undo(target)
        else:
            _remove(target)
    except OSError as error:
        raise StorageError(f"Cannot delete {error.filename or folder}: {error.strerror}.") from None
    return Deleted(folder.name, target if is_kept else None)


def _reduce_to_undo(folder: Path) -> None:
    """An undo needs the copies, and from the transcript only the workspace."""
    header: dict[type, ev.Event] = {}
    with contextlib.suppress(TranscriptError):  # a damaged one may still say that much
        for event in read(folder / FILE_NAME, State()):
            if isinstance(event, ev.SessionStarted | ev.Configured):
                header[type(event)] = event
    draft = folder / uuid.uuid4().hex
    with contextlib.closing(Writer(draft)) as writer:
        for event in header.values():
            writer.append(event)
        writer.sync()
    (draft / FILE_NAME).replace(folder / FILE_NAME)
    for path in folder.iterdir():
        if path.name not in (FILE_NAME, backups.FOLDER, _SET_ASIDE):
            _remove(path)


def _remove(path: Path) -> None:
    """Links are removed and never followed, since those in `files` lead to the user's own."""
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    for parent, folders, _ in os.walk(path):  # generated code may have closed a folder that it made
        for name in folders:
            if not Path(parent, name).is_symlink():
                Path(parent, name).chmod(0o700)
    shutil.rmtree(path)
