"""Copy a session up to a turn, with the files and variables that it had then."""

import contextlib
import shutil
from dataclasses import replace
from pathlib import Path

from orchestrator.core import events as ev
from orchestrator.errors import StorageError, UsageError
from orchestrator.sandbox.copies import carry_over
from orchestrator.text import counted
from orchestrator.transcript.checkpoints import CheckpointStore, copy_regular
from orchestrator.transcript.file import FILE_NAME, Writer
from orchestrator.transcript.load import Recording, new_folder


def fork(recording: Recording, turn: int | None, sessions: Path) -> Path:
    """Returns the new transcript's path."""
    count = len(recording.state.turns)
    if turn is None:
        turn = count
    if not 1 <= turn <= count:
        raise UsageError(f"Session {recording.id} has {counted(count, 'turn')}. Choose from 1 to {count}.")
    return copy_turns(recording, turn, sessions)


def copy_turns(recording: Recording, turn: int, sessions: Path) -> Path:
    """The first so many, which may be none."""
    starts = [index for index, event in enumerate(recording.events) if isinstance(event, ev.TurnStarted)]
    events = recording.events
    if turn < len(starts):
        events = events[: starts[turn]]

    folder = new_folder(sessions)
    draft = sessions / ".partial" / folder.name  # so that a fork that is cut short never passes for a session
    try:
        with contextlib.closing(Writer(draft)) as writer:
            for event in events:
                if isinstance(event, ev.SessionStarted):
                    event = replace(event, origin=recording.id)
                writer.append(event)
            writer.sync()
        _copy_checkpoints(events, CheckpointStore(recording.folder), draft)
        _copy_saved_files(events, recording, draft)
        draft.rename(folder)
    except OSError as error:
        raise StorageError(f"Cannot write the fork in {sessions}: {error.strerror}. Free some space.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with contextlib.suppress(OSError):
            draft.parent.rmdir()
    return folder / FILE_NAME


def _copy_checkpoints(events: list[ev.Event], source: CheckpointStore, folder: Path) -> None:
    """A transcript that was shared without its folder has no store. The first step then says what is missing."""
    finished = [event for event in map(ev.innermost, events) if isinstance(event, ev.ActionFinished)]
    digests, latest_files = _stored_by(finished, source)
    store = CheckpointStore(folder)
    for digest in digests:
        _copy_if_stored(source, digest, store.folder / digest)

    files = {}
    for name, digest in latest_files.items():
        target = folder / "files" / name
        if target.resolve().is_relative_to(folder / "files"):
            files[name] = digest
            _copy_if_stored(source, digest, target)

    written_at = {}
    for event in finished:
        for name in event.outcome.artifacts:
            written_at[name] = event.at
    carry_over(source.folder.parent, folder, files, written_at)


def _copy_saved_files(events: list[ev.Event], recording: Recording, folder: Path) -> None:
    """Those that a worker saved by itself, with no checkpoint, unless a later turn has replaced them."""
    last_writer: dict[str, int] = {}  # the event's place, by file
    for place, event in enumerate(recording.events):
        if isinstance(event, ev.ActionFinished):
            last_writer |= dict.fromkeys(event.outcome.artifacts, place)
    for place, event in enumerate(events):
        if not isinstance(event, ev.ActionFinished) or event.outcome.checkpoint:
            continue
        for name in event.outcome.artifacts:
            target = folder / "files" / name
            if last_writer[name] == place and target.resolve().is_relative_to(folder / "files"):
                with contextlib.suppress(OSError):
                    copy_regular(recording.folder / "files" / name, target)


def _stored_by(finished: list[ev.ActionFinished], store: CheckpointStore) -> tuple[set[str], dict[str, str]]:
    """The digests of all that these actions stored, and the files of their last checkpoint."""
    digests: set[str] = set()
    files: dict[str, str] = {}
    for event in finished:
        if event.outcome.table:
            digests.update((event.outcome.table.stored, event.outcome.table.for_user.stored))
        checkpoint = event.outcome.checkpoint
        if checkpoint:
            files = store.get(checkpoint.files) or {}
            variables = store.get(checkpoint.variables) or {}
            digests.update((checkpoint.files, checkpoint.variables))
            digests.update(files.values())
            digests.update(variables.get("saved", {}).values())
    return digests, files


def _copy_if_stored(store: CheckpointStore, digest: str, target: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        copy_regular(store.path(digest), target)
