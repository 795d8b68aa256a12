"""Which of the user's files a step's result rests on."""

import asyncio
import contextlib
import datetime
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import Job, Outcome
from orchestrator.core.mentions import files_named
from orchestrator.core.state import Turn
from orchestrator.data.readers.parts.names import matches
from orchestrator.engine.worker import Worker
from orchestrator.sandbox.copies import Copies, stamp_of
from orchestrator.sandbox.digests import digest_of
from orchestrator.sandbox.folders import Folders
from orchestrator.text import some

MOST_LISTED = 100
_MOST_DIGESTED = 50_000_000  # bytes for one step, so that no answer waits long for it


def files_read(turn: Turn, job: Job, worker: Worker, outcome: Outcome, workspace: Path) -> tuple[tuple[str, str], ...]:
    """Those that a query used, that code opened or named, or that an answer quoted, each with its last change."""
    names = [file for source in outcome.sources for file in source.files]
    if worker.reads == "documents":
        names += files_named(outcome.output, turn.known_files)
    if worker.runs_code:
        names += _read_by_code(turn, job, outcome)
    if worker.card.delegates:
        names += [name for name, _ in outcome.read]
    dates = {}
    for name in names[:MOST_LISTED]:
        with contextlib.suppress(OSError, ValueError):
            changed = datetime.datetime.fromtimestamp((workspace / name).stat().st_mtime)
            dates[name] = changed.astimezone().isoformat(timespec="seconds")
    return tuple(dates.items())


async def with_digests(outcome: Outcome, workspace: Path) -> Outcome:
    """So that a rerun can tell a file that has changed from one that was only saved again."""
    if not outcome.read:
        return outcome
    names = [name for name, _ in outcome.read]
    return replace(outcome, digests=await asyncio.to_thread(_digests, names, workspace))


def _digests(names: Sequence[str], workspace: Path) -> tuple[tuple[str, str], ...]:
    digests, room = [], _MOST_DIGESTED
    for name in names:
        with contextlib.suppress(OSError):
            size = (workspace / name).stat().st_size
            if size <= room:
                room -= size
                digests.append((name, digest_of(workspace / name)))
    return tuple(digests)


def with_stamps(outcome: Outcome, turn: Turn, workspace: Path) -> Outcome:
    """A new table notes the state of its files. One that is carried on from an earlier step is held against that."""
    if outcome.table is None:
        return outcome
    if not outcome.stamps:
        files = [file for source in outcome.sources for file in source.files]
        return replace(outcome, stamps=tuple((file, stamp_of(workspace / file)) for file in files))
    changed = changed_since(outcome, turn.files, workspace)
    if not changed:
        return outcome
    warning = f"This used a result from before {some(changed)} changed. Ask the question again for today's figures."
    return replace(outcome, warnings=(warning, *outcome.warnings), check="disputed")


def changed_since(outcome: Outcome, files: Sequence[str], workspace: Path) -> list[str]:
    """The files of its table that have changed, and the patterns that more of today's `files` match."""
    changed = [file for file, stamp in outcome.stamps if stamp_of(workspace / file) != stamp]
    for source in outcome.sources:
        added = set(files).difference(source.files) if source.places else ()
        if any(matches(file, source.path) for file in added):
            changed.append(source.path)
    return changed


def _read_by_code(turn: Turn, job: Job, outcome: Outcome) -> list[str]:
    names = []
    for action in turn.jobs.running[job].actions:
        if action.is_python and action.outcome:
            names += [name for name, _ in action.outcome.read]
        elif action.has_effects:
            named = files_named(action.text, turn.known_files)
            names += [name for name in named if name not in outcome.artifacts]
    return names


def with_versions_named(outcome: Outcome, worker: Worker, folders: Folders) -> Outcome:
    """Where code has changed its copy of a file, workers see two versions of it. Each says which one it used."""
    copies = Copies(folders.session, folders.workspace)
    names = [name for name, _ in outcome.read if name not in outcome.artifacts and copies.differs(name)]
    if not names or outcome.error:
        return outcome
    if worker.runs_code:
        warning = f"This used the session's changed copy of {some(names)}, and not your own."
        return replace(outcome, warnings=(*outcome.warnings, warning))
    warning = f"This used your own {some(names)}, and not the changed copy that code made in this session."
    return replace(outcome, warnings=(warning, *outcome.warnings), check="disputed" if outcome.table else outcome.check)
