"""The conversation as a model that plans in lines sees it: only the files that its request is about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestrator.core.events import Message, Overview
from orchestrator.core.graph import StepState
from orchestrator.core.mentions import files_named
from orchestrator.core.state import Closed, Entry, ResultsShown, Turn
from orchestrator.data.tables import is_table
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.engine.planner.lines.syntax import LONGEST_TASK
from orchestrator.text import one_line


class FocusedDialogue(Dialogue):
    def listing(self, turn: Turn) -> list[str]:
        """Shown other files beside those that were named, the model drags them into the plan."""
        files = super().listing(turn)
        return files_named(turn.request, files) or files

    def catalogue(self, turn: Turn) -> Overview | None:
        """The model needs it only to find the file, and waits for every line that it is shown."""
        named = files_named(turn.request, turn.known_files)
        if named and all(map(is_table, named)):
            return None
        return turn.catalogue

    def abridged(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Results that went straight to the user matter only as what a follow-up refers to, so their start will do."""
        kept: list[Entry] = []
        for entry in _without_offers(entries):
            is_answer = isinstance(entry, Closed) and entry.ending.stop == "Completed"
            if is_answer and kept and isinstance(kept[-1], ResultsShown):
                kept[-1] = ResultsShown(tuple(map(_start_of, kept[-1].steps)))
            else:
                kept.append(entry)
        return kept

    def opening(self, **values: Any) -> list[Message]:
        """The request stands alone, as those of the examples do. Beside a list of columns it draws a plan."""
        folder = self.say("folder", **values)
        request = Message("user", values["message"])
        if not folder.content:
            return [request]
        return [folder, Message("assistant", self.say("ready").content), request]


def _without_offers(entries: Sequence[Entry]) -> list[Entry]:
    """A lesson's text and the user's yes would be taken for the start of the next request."""
    kept: list[Entry] = []
    is_consent = False
    for entry in entries:
        if isinstance(entry, Turn):
            is_consent = entry.opening.is_consent
        is_offer = isinstance(entry, Closed) and entry.ending.lesson is not None
        if isinstance(entry, ResultsShown):
            is_offer = all(step.outcome.lesson for step in entry.steps)
        if not (is_consent or is_offer):
            kept.append(entry)
    return kept


def _start_of(step: StepState) -> StepState:
    outcome = replace(step.outcome, output=one_line(step.outcome.output, LONGEST_TASK))
    return replace(step, outcome=outcome)
