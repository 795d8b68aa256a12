"""Write a session's files among the user's. Earlier output is replaced, and an input never is."""

import contextlib
import filecmp
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from orchestrator.core.mentions import is_named
from orchestrator.errors import StorageError
from orchestrator.sandbox.backups import Backups
from orchestrator.transcript.checkpoints import CheckpointStore, copy_whole, digest_of
from orchestrator.transcript.load import Recording


def copy_artifacts(recording: Recording, output: Path) -> Iterator[tuple[Path, Path]]:
    """Copy the last turn's. Yields where each was meant to go, and where it went. What it replaces can be undone."""
    files, turn, backups = recording.folder / "files", recording.state.turn, Backups(recording.folder)
    workspace = Path(recording.state.config.workspace)
    for name in (name for name in turn.artifacts if (files / name).is_file()):
        source = files / name
        wanted = target = (output / name).resolve()
        try:
            may_be_users = wanted == (workspace / name).resolve() or _may_have_been_read(recording, wanted)
            if wanted.exists() and (
                was_read(recording, wanted) or (may_be_users and not _is_earlier_output(recording, name, wanted))
            ):
                beside = (wanted.with_stem(f"{wanted.stem}.new{n if n > 1 else ''}") for n in count(1))
                target = next(path for path in beside if not path.exists() or _is_earlier_output(recording, name, path))
            entry = backups.begin(turn.number, [target]) if target.exists() else None
            try:
                copy_whole(source, target)
            finally:
                if entry:
                    backups.end(entry, [target])
        except OSError as error:
            raise StorageError(
                f"Cannot write {target}: {error.strerror or error}. Anything that was there is unchanged, "
                f"and the new file is at {source}"
            ) from None
        yield wanted, target


def was_read(recording: Recording, path: Path) -> bool:
    """Whether it is on record as a file of the workspace that a query, Python code or the Reader used."""
    workspace, turns = Path(recording.state.config.workspace), recording.state.turns
    outcomes = [action.outcome for turn in turns for action in turn.actions if action.outcome]
    outcomes += (step.outcome for turn in turns for step in turn.graph.work())
    names = {source.path for outcome in outcomes for source in outcome.sources if source.path}
    names |= {name for outcome in outcomes for name, _ in outcome.read}
    return path.is_relative_to(workspace) and path.relative_to(workspace).as_posix() in names


def _may_have_been_read(recording: Recording, path: Path) -> bool:
    """Nothing records what a shell script or a child process opens."""
    workspace = Path(recording.state.config.workspace)
    if not path.is_relative_to(workspace):
        return False
    name = path.relative_to(workspace).as_posix()
    folder = name.rpartition("/")[0]
    spellings = (f"{folder}/", f"'{folder}'", f'"{folder}"') if folder else ()
    return any(
        action.kind == "bash" or is_named(name, action.text) or any(each in action.text for each in spellings)
        for turn in recording.state.turns
        for action in turn.actions
        if action.has_effects
    )


def _is_earlier_output(recording: Recording, name: str, path: Path) -> bool:
    """Whether it is, byte for byte, what this session or one beside it wrote under that name."""
    with contextlib.suppress(OSError):
        store, digest = CheckpointStore(recording.folder), digest_of(path)
        outcomes = (action.outcome for turn in recording.state.turns[:-1] for action in turn.actions if action.outcome)
        if any((store.get(each.checkpoint.files) or {}).get(name) == digest for each in outcomes if each.checkpoint):
            return True
        others = (session / "files" / name for session in recording.folder.parent.iterdir())
        return any(
            not each.is_symlink() and each.is_file() and filecmp.cmp(each, path, shallow=False) for each in others
        )
    return False
