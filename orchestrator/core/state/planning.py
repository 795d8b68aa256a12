"""A turn's plans so far, and where its exchange with the Planner stands."""

from dataclasses import dataclass, field

from orchestrator.core import events as ev
from orchestrator.core.plan import Plan


@dataclass(frozen=True, slots=True)
class Plans:
    first: ev.Planned | None = None
    latest: ev.Planned | None = None
    rounds: int = 0
    reasoning: str = ""  # the first that the Planner gave

    @property
    def wants_review(self) -> bool:
        return self.latest is not None and self.latest.review

    @property
    def shown(self) -> tuple[int, ...]:
        """The ids of the steps whose results are the answer, if the latest plan names them."""
        return self.latest.shown if self.latest else ()

    def followed_by(self, plan: ev.Planned) -> "Plans":
        return Plans(self.first or plan, plan, self.rounds + 1, self.reasoning or plan.reasoning)


@dataclass(slots=True)
class Consultation:
    """All that has come up since the turn last took up a plan."""

    reply: ev.ModelCalled | None = None  # the Planner's: yet to be acted on, or the one that ended the turn
    complaints: list[str] = field(default_factory=list)  # about replies that could not be used
    given: Plan | None = None  # a plan of the user's that is yet to be taken up
    is_steered: bool = False  # the user has added to the request

    def reject(self, complaint: str) -> None:
        self.reply = None
        self.complaints.append(complaint)

    def steer(self) -> None:
        self.is_steered = True
        self.reply = None  # it did not know of the addition, so it is not acted on
        self.complaints.clear()
