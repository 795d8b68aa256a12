"""The workers that the line form gives a part of their own. Each is the first of its kind in the team."""

from orchestrator.core.state import State


def coder_of(state: State) -> str | None:
    for card in state.rules.cards:
        if card.runs_code:
            return card.name
    return None


def worker_that_reads(kind: str, state: State) -> str | None:
    for card in state.rules.cards:
        if card.reads == kind:
            return card.name
    return None
