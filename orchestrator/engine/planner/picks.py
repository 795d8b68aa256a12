"""Which files and workers the Planner sees, where not all of them fit."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.core.events import TurnStarted
from orchestrator.core.mentions import MOST_FILES, files_named
from orchestrator.core.plan import WorkerCard
from orchestrator.core.state import State
from orchestrator.models.relevance import Picker


def with_picks(
    opening: TurnStarted, files: Sequence[str], cards: Sequence[WorkerCard], window: int, picker: Picker
) -> TurnStarted:
    """With the files and workers that are nearest to the message. It blocks."""
    message = opening.message
    if len(files_that_fit(opening.files or (), window)) < len(files):
        relevant = files_named(message, files)
        if not relevant:
            relevant = picker.pick("files", message, {name: name for name in files}, MOST_FILES)
        opening = replace(opening, relevant_files=tuple(relevant))

    size = sum(len(card.summary) for card in cards)
    if size > window:  # in characters, which makes about a quarter of the window
        summaries = {card.name: card.summary for card in cards}
        count = max(1, len(cards) * window // size)
        opening = replace(opening, workers=tuple(picker.pick("workers", message, summaries, count)))
    return opening


def workers_shown(state: State) -> list[WorkerCard]:
    picked = state.turn.opening.workers
    return [card for card in state.rules.cards if picked is None or card.name in picked]


def files_that_fit(files: Sequence[str], window: int) -> list[str]:
    characters = window // 16
    names = []
    for name in files:
        characters -= len(name) + 2
        if characters < 0:
            break
        names.append(name)
    return names
