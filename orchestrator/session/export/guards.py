"""Cells that keep an exported program from looking better than the session that it came from."""

import hashlib
from pathlib import Path

from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.session.borrowed import Borrowing, Seen, could_be_read, is_as_read, is_input
from orchestrator.session.recipe import RecordedAction, all_actions
from orchestrator.session.shortfalls import failed_steps, unfinished

_CHECK = """\
import hashlib as _hashlib, pathlib as _pathlib
for _name, _digest in {digests!r}.items():
    if _hashlib.sha256(_pathlib.Path(_name).read_bytes()).hexdigest() != _digest:
        raise SystemExit(_name + {complaint!r})"""


def warnings_cell(turn: Turn) -> str:
    """Code that says what the turn had left undone or in dispute. Empty if there was nothing."""
    shortfall = unfinished(turn)
    notes = failed_steps(turn)
    if shortfall:
        notes.insert(0, shortfall.message)
    for step in turn.graph.work():
        for part in (step, *(step.children or ())):
            if part.outcome.check == "disputed":
                notes.append(" ".join([f"Step {step.node.id} was disputed.", *part.outcome.warnings]))
    lines = [f"print({f'Turn {turn.number}: {note}'!r}, file=_sys.stderr)" for note in dict.fromkeys(notes)]
    return "\n".join(["import sys as _sys", *lines]) if lines else ""


class Guards:
    """Given each step in order. A program cannot compare results as a rerun does, so it compares the files."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._earlier: list[tuple[Seen, dict[str, str]]] = []  # each with the dates of the files behind it
        self._read: dict[str, dict[str, str]] = {}  # by worker, whose variables carry on from step to step

    def cell_before(self, turn: Turn, step: StepState, by_item: dict[str | None, list[RecordedAction]]) -> str:
        """Code that stops the program if the step holds a value from files that have changed. Empty if it has none."""
        cell = self._guard(turn, step, by_item)
        files = self._read.setdefault(step.node.send_to, {})
        for seen, behind in self._earlier:
            if is_input(turn, seen, step):
                files.update(behind)
        for part in (step, *(step.children or ())):
            files.update(part.outcome.read)
        self._earlier.append((Seen(turn.number, step, all_actions(by_item), step.outcome.value), dict(files)))
        return cell

    def _guard(self, turn: Turn, step: StepState, by_item: dict[str | None, list[RecordedAction]]) -> str:
        borrowings: list[Borrowing] = []
        for item, actions in by_item.items():
            borrowings += (Borrowing(action, turn, item) for action in actions if action.kind in ("python", "sql"))
        checks = []
        for seen, files in self._earlier:
            if not files or not could_be_read(turn, seen, step):
                continue
            values = (each.taken_from(seen, None, is_input=is_input(turn, seen, step)) for each in borrowings)
            value = next(filter(None, values), None)
            if value:
                digests = {name: self._digest(name, date) for name, date in files.items()}
                complaint = (
                    f" has changed. The next step holds {value}, and was written from the result of {seen.name}. "
                    "Bring that value up to date, and delete this check."
                )
                checks.append(_CHECK.format(digests=digests, complaint=complaint))
        return "\n".join(checks)

    def _digest(self, name: str, date: str) -> str:
        """One that fits no file, if this one has changed since the session."""
        path = self._workspace / name
        if not is_as_read(path, date):
            return ""
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return ""
