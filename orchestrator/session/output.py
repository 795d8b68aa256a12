"""Write a session's files among the user's. Earlier output is replaced, and an input never is."""

import contextlib
import filecmp
from collections.abc import Iterator
from pathlib import Path

from orchestrator.core.mentions import is_named
from orchestrator.errors import StorageError
from orchestrator.sandbox.backups import Backups
from orchestrator.sandbox.listing import is_folder_file
from orchestrator.transcript.checkpoints import CheckpointStore, copy_whole, digest_of
from orchestrator.transcript.load import Recording


def copy_artifacts(recording: Recording, output: Path) -> Iterator[tuple[Path, Path]]:
    """Copy the last turn's. Yields where each was meant to go, and where it went. What it replaces can be undone."""
    turn = recording.state.turn
    backups = Backups(recording.folder)
    for name in turn.artifacts:
        source = recording.folder / "files" / name
        if not source.is_file():
            continue
        wanted = target = (output / name).resolve()
        try:
            if _must_be_kept(recording, name, wanted):
                target = _place_beside(recording, name, wanted)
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


def _must_be_kept(recording: Recording, name: str, path: Path) -> bool:
    """Whether there is a file at `path` that is, or may be, one of the user's inputs."""
    if is_folder_file(path.name):  # it would bind that folder, and code must never write one
        return True
    if not path.exists():
        return False
    if was_read(recording, path):
        return True
    in_workspace = Path(recording.state.config.workspace, name).resolve()
    may_be_users = path == in_workspace or _may_have_been_read(recording, path)
    return may_be_users and not _is_earlier_output(recording, name, path)


def _place_beside(recording: Recording, name: str, wanted: Path) -> Path:
    """The first of `x.new.csv`, `x.new2.csv` and so on that is free, or holds earlier output."""
    path = wanted.with_stem(f"{wanted.stem}.new")
    number = 1
    while path.exists() and not _is_earlier_output(recording, name, path):
        number += 1
        path = wanted.with_stem(f"{wanted.stem}.new{number}")
    return path


def was_read(recording: Recording, path: Path) -> bool:
    """Whether it is on record as a file of the workspace that a query, Python code or the Reader used."""
    workspace = Path(recording.state.config.workspace)
    if not path.is_relative_to(workspace):
        return False
    return path.relative_to(workspace).as_posix() in _names_read(recording)


def _names_read(recording: Recording) -> set[str]:
    names: set[str] = set()
    for turn in recording.state.turns:
        outcomes = [action.outcome for action in turn.actions if action.outcome]
        outcomes += [step.outcome for step in turn.graph.work()]
        for outcome in outcomes:
            names.update(file for source in outcome.sources for file in source.files)
            names.update(name for name, _ in outcome.read)
    return names


def _may_have_been_read(recording: Recording, path: Path) -> bool:
    """Nothing records what a shell script or a child process opens."""
    workspace = Path(recording.state.config.workspace)
    if not path.is_relative_to(workspace):
        return False
    name = path.relative_to(workspace).as_posix()
    for turn in recording.state.turns:
        for action in turn.actions:
            if not action.has_effects:
                continue
            if action.kind == "bash" or is_named(name, action.text) or _names_its_folder(action.text, name):
                return True
    return False


def _names_its_folder(code: str, name: str) -> bool:
    folder = name.rpartition("/")[0]
    if not folder:
        return False
    return f"{folder}/" in code or f"'{folder}'" in code or f'"{folder}"' in code


def _is_earlier_output(recording: Recording, name: str, path: Path) -> bool:
    """Whether it is, byte for byte, what this session or one beside it wrote under that name."""
    with contextlib.suppress(OSError):
        if digest_of(path) in _earlier_digests(recording, name):
            return True
        for session in recording.folder.parent.iterdir():
            written = session / "files" / name
            if not written.is_symlink() and written.is_file() and filecmp.cmp(written, path, shallow=False):
                return True
    return False


def _earlier_digests(recording: Recording, name: str) -> Iterator[str | None]:
    """Of the file with that name, at each checkpoint before the last turn."""
    store = CheckpointStore(recording.folder)
    for turn in recording.state.turns[:-1]:
        for action in turn.actions:
            if action.outcome and action.outcome.checkpoint:
                files = store.get(action.outcome.checkpoint.files) or {}
                yield files.get(name)
