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
    turn = count if turn is None else turn
    if not 1 <= turn <= count:
        raise UsageError(f"Session {recording.id} has {counted(count, 'turn')}. Choose from 1 to {count}.")
    return copy_turns(recording, turn, sessions)


def copy_turns(recording: Recording, turn: int, sessions: Path) -> Path:
    """The first so many, which may be none."""
    starts = [index for index, event in enumerate(recording.events) if isinstance(event, ev.TurnStarted)]
    events = recording.events[: starts[turn]] if turn < len(starts) else recording.events

    folder = new_folder(sessions)
    draft = sessions / ".partial" / folder.name  # so that a fork that is cut short never passes for a session
    try:
        with contextlib.closing(Writer(draft)) as writer:
            for event in events:
                writer.append(replace(event, origin=recording.id) if isinstance(event, ev.SessionStarted) else event)
            writer.sync()
        _copy_checkpoints(events, CheckpointStore(recording.folder), draft)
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
    outcomes = [event.outcome for event in events if isinstance(event, ev.ActionFinished)]
    digests = {outcome.table.stored for outcome in outcomes if outcome.table}
    files: dict[str, str] = {}
    for checkpoint in (outcome.checkpoint for outcome in outcomes if outcome.checkpoint):
        files = source.get(checkpoint.files) or {}
        variables = (source.get(checkpoint.variables) or {}).get("saved", {})
        digests.update((checkpoint.files, checkpoint.variables), files.values(), variables.values())

    copies = {CheckpointStore(folder).folder / digest: digest for digest in digests}
    inside = [name for name in files if (folder / "files" / name).resolve().is_relative_to(folder / "files")]
    copies |= {folder / "files" / name: files[name] for name in inside}
    for target, digest in copies.items():
        with contextlib.suppress(FileNotFoundError):
            copy_regular(source.path(digest), target)

    finished = [event for event in events if isinstance(event, ev.ActionFinished)]
    written_at = {name: event.at for event in finished for name in event.outcome.artifacts}
    carry_over(source.folder.parent, folder, {name: files[name] for name in inside}, written_at)
