"""The settings of a team that the engine follows."""

from dataclasses import dataclass, field
from typing import Literal

from orchestrator.core.plan import WorkerCard


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds on one turn."""

    parallel: int = field(default=8, metadata={"ge": 1})
    steps: int = field(default=200, metadata={"ge": 1})
    attempts: int = field(default=3, metadata={"ge": 1})
    rounds: int = field(default=12, metadata={"ge": 1})
    forks: int = field(default=1000, metadata={"ge": 1})
    seconds: float = field(default=3600, metadata={"gt": 0})
    tokens: int = field(default=1_000_000, metadata={"ge": 1})
    cost: float | None = field(default=None, metadata={"ge": 0})


@dataclass(frozen=True, slots=True)
class Rules:
    """The part of a team that decides how a turn unfolds."""

    cards: tuple[WorkerCard, ...]
    default_agent: str
    review: Literal["always", "auto"]
    user_code: Literal["refuse", "allow"]
    limits: Limits
