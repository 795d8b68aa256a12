"""The workers that the line form gives a part of their own. Each is the first of its kind in the team."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestrator.core.plan import WorkerCard


@dataclass(frozen=True, slots=True)
class Roles:
    """Their names, which are empty where the team has no such worker."""

    analyst: str
    reader: str
    charter: str
    coder: str
    writer: str
    others: tuple[str, ...]


def roles_in(cards: Sequence[WorkerCard]) -> Roles:
    parts = {
        "analyst": _first(card for card in cards if card.reads == "tables"),
        "reader": _first(card for card in cards if card.reads == "documents"),
        "charter": _first(card for card in cards if card.presents),
        "coder": _first(card for card in cards if card.runs_code),
        "writer": _first(card for card in cards if card.writes),
    }
    return Roles(**parts, others=tuple(card.name for card in cards if card.name not in parts.values()))


def _first(cards: Iterable[WorkerCard]) -> str:
    return next((card.name for card in cards), "")
