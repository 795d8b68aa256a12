"""Which of the user's files a step's result rests on."""

import contextlib
import datetime
from pathlib import Path

from orchestrator.core.events import Job, Outcome
from orchestrator.core.mentions import files_named
from orchestrator.core.state import Turn
from orchestrator.engine.worker import Worker

MOST_LISTED = 100


def files_read(turn: Turn, job: Job, worker: Worker, outcome: Outcome, workspace: Path) -> tuple[tuple[str, str], ...]:
    """Those that a query used, that code opened or named, or that an answer quoted, each with its last change."""
    names = [source.path for source in outcome.sources if source.path]
    if worker.reads == "documents":
        names += files_named(outcome.output, turn.known_files)
    for action in turn.running[job].actions if worker.runs_code else ():
        if action.kind == "python" and action.outcome:
            names += (name for name, _ in action.outcome.read)
        elif action.has_effects:
            names += (name for name in files_named(action.text, turn.known_files) if name not in outcome.artifacts)
    dates = {}
    for name in names[:MOST_LISTED]:
        with contextlib.suppress(OSError, ValueError):
            changed = datetime.datetime.fromtimestamp((workspace / name).stat().st_mtime)
            dates[name] = changed.astimezone().isoformat(timespec="seconds")
    return tuple(dates.items())
