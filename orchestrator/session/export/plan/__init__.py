"""A session's successful steps as a plan file, which repeats its queries, code and charts with no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.engine.plan_file.loading import FORMAT
from orchestrator.engine.plan_file.writing import dump, entry_of
from orchestrator.errors import UsageError
from orchestrator.session.export.plan.steps import Draft, drafts_of, shown_of
from orchestrator.session.export.plan.values import fixed_dates, parameterise
from orchestrator.text import one_line, some
from orchestrator.transcript.load import Recording


@dataclass(frozen=True, slots=True)
class ExportedPlan:
    text: str  # YAML
    notes: tuple[str, ...]  # what will not follow new data or parameters. The text has them as comments


def export_plan(recording: Recording, params: Mapping[str, Any] | None = None) -> ExportedPlan:
    """Each literal that equals one of the values in `params` becomes that parameter. Raises UsageError."""
    drafts = drafts_of(recording.state)
    if not drafts:
        raise UsageError("No step of this session succeeded, so there is nothing to put in a plan file.")
    defaults = _inherited(drafts)
    for name, value in (params or {}).items():
        defaults[name] = parameterise(drafts, name, value, defaults)

    head: dict[str, Any] = {"format": FORMAT}
    if defaults:
        head["params"] = defaults
    lines = [f"# The steps that succeeded in session {recording.id}.", f"{dump(head)}steps:"]
    notes = []
    for draft in drafts:
        own = [f"Step {draft.step.id} {note}" for note in (*draft.notes, *_dates_note(draft))]
        notes += own
        lines += [f"# {_printable(note)}" for note in own]
        lines.append(dump([entry_of(draft.step)]).removesuffix("...\n"))
    lines.append(dump({"show": shown_of(drafts)}))
    return ExportedPlan("\n".join(lines), tuple(notes))


def _inherited(drafts: list[Draft]) -> dict[str, Any]:
    """The parameters of the plans that the session itself ran."""
    defaults: dict[str, Any] = {}
    for draft in drafts:
        for name, value in draft.recorded.node.params.items():
            if defaults.setdefault(name, value) != value:
                raise UsageError(
                    f"This session ran plans with different values of {name}, and one file can hold only one. "
                    "Export a session that ran one of them."
                )
    return defaults


def _dates_note(draft: Draft) -> list[str]:
    dates = fixed_dates(draft)
    if not dates:
        return []
    return [f"holds a fixed date, which will be the same in every run: {some(dates)}."]


def _printable(note: str) -> str:
    """Nothing in it may end its comment."""
    return "".join(filter(str.isprintable, one_line(note, 400)))
