"""Which of the user's files a step's result rests on."""

import contextlib
import datetime
from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import Job, Outcome
from orchestrator.core.mentions import files_named
from orchestrator.core.state import Turn
from orchestrator.engine.worker import Worker
from orchestrator.sandbox.copies import Copies
from orchestrator.sandbox.folders import Folders
from orchestrator.text import some

MOST_LISTED = 100


def files_read(turn: Turn, job: Job, worker: Worker, outcome: Outcome, workspace: Path) -> tuple[tuple[str, str], ...]:
    """Those that a query used, that code opened or named, or that an answer quoted, each with its last change."""
    names = [source.path for source in outcome.sources if source.path]
    if worker.reads == "documents":
        names += files_named(outcome.output, turn.known_files)
    if worker.runs_code:
        names += _read_by_code(turn, job, outcome)
    dates = {}
    for name in names[:MOST_LISTED]:
        with contextlib.suppress(OSError, ValueError):
            changed = datetime.datetime.fromtimestamp((workspace / name).stat().st_mtime)
            dates[name] = changed.astimezone().isoformat(timespec="seconds")
    return tuple(dates.items())


def _read_by_code(turn: Turn, job: Job, outcome: Outcome) -> list[str]:
    names = []
    for action in turn.jobs.running[job].actions:
        if action.kind == "python" and action.outcome:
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
