"""What every form of Planner does, and what its replies amount to."""

from dataclasses import dataclass
from typing import Protocol

from orchestrator.core.events import Lesson
from orchestrator.core.plan import Reason, Step
from orchestrator.core.state import State
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.models.base import Request


@dataclass(frozen=True, slots=True)
class Proposal:
    steps: tuple[Step, ...]
    reasoning: str
    outline: tuple[Step, ...] = ()  # TaskWeaver's init_plan, which is recorded but not run
    review: bool = False
    shown: tuple[int, ...] = ()
    lesson: Lesson | None = None


@dataclass(frozen=True, slots=True)
class FinalMessage:
    stop: Reason
    message: str
    reasoning: str
    lesson: Lesson | None = None


class Planner(Protocol):
    @property
    def dialogue(self) -> Dialogue:
        """What the model is shown of the session."""

    def request(self, state: State, window: int, dropped: int) -> Request:
        """The request without the first `dropped` entries of the dialogue, for which a digest stands in."""

    @staticmethod
    def read(state: State, reply: str) -> Proposal | FinalMessage:
        """Raises BadReply. It needs no model and no team, so that a replay can read any recorded reply."""

    @staticmethod
    def is_own_answer(reply: str) -> bool:
        """Whether the model worded this final reply, and did not just point to results."""
