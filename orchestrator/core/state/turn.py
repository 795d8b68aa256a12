"""One turn, and the entries of the Planner's view of a session."""

from dataclasses import dataclass, field, replace

from orchestrator.core import events as ev
from orchestrator.core.addressing import split_tag
from orchestrator.core.graph import Graph, StepState
from orchestrator.core.plan import USER, Plan, Step, fill
from orchestrator.core.state.jobs import Action, Jobs
from orchestrator.core.state.planning import Consultation, Plans
from orchestrator.core.state.repetition import Repetition
from orchestrator.core.state.spending import Spending


@dataclass(slots=True, eq=False)
class Turn:
    number: int
    opening: ev.TurnStarted
    files: tuple[str, ...]
    graph: Graph
    catalogue: ev.Overview
    ending: ev.TurnEnded | None = None

    # What the user wants:
    steers: list[str] = field(default_factory=list)
    intent: str = ""  # the request, or the tasks of the user's own plan
    restated: str = ""  # shown to a small Planner in place of the message

    # How it is planned:
    written: Plan = field(default_factory=Plan)  # the latest that the user gave
    plans: Plans = field(default_factory=Plans)
    consultation: Consultation = field(default_factory=Consultation)
    planned_in: dict[int, int] = field(default_factory=dict)  # the round, by key
    last_held: "HeldPlan | None" = None  # until a step starts or another plan takes its place
    is_released: bool = False  # its plan was held, and may now run

    # How it runs:
    jobs: Jobs = field(default_factory=Jobs)
    spending: Spending = field(default_factory=Spending)
    repetition: Repetition = field(default_factory=Repetition)
    obstacle: str | None = None  # why nothing more may start
    refusal: str | None = None  # why a team refused its step, which ends the turn
    inner: dict[ev.Job, list["Turn"]] = field(default_factory=dict)  # taken by a team or workflow, one an attempt

    # What it has to show:
    actions: list[Action] = field(default_factory=list)
    artifacts: dict[str, None] = field(default_factory=dict)  # dicts as ordered sets
    warnings: dict[str, None] = field(default_factory=dict)

    @property
    def request(self) -> str:
        """The user's message without its @name, and what they added to it. For a pick, it is the question."""
        if self.opening.pick:
            return self.opening.pick.task
        return "\n".join([split_tag(self.opening.message)[1], *self.steers])

    @property
    def is_alone(self) -> bool:
        """Whether nothing was said before it, so that the request cannot refer to anything."""
        return self.number == 1 and not self.opening.context

    @property
    def is_given(self) -> bool:
        """Whether the user wrote the latest plan, whose tasks then say more than the request."""
        return self.plans.latest is not None and self.plans.latest.given

    @property
    def known_files(self) -> list[str]:
        """Those picked for this request, then the rest of the listing."""
        return list(dict.fromkeys([*self.opening.relevant_files, *self.files]))

    @property
    def direct(self) -> bool:
        return self.plans.first is not None and self.plans.first.direct

    @property
    def must_hold_plan(self) -> bool:
        return self.opening.plan_only and not self.is_released

    @property
    def is_held(self) -> bool:
        return self.ending is not None and self.ending.held

    @property
    def init_plan(self) -> tuple[Step, ...]:
        return self.plans.first.init_plan if self.plans.first else ()

    def inner_turn(self, job: ev.Job) -> "Turn | None":
        turns = self.inner.get(job)
        return turns[-1] if turns else None

    def inner_turns(self) -> list["Turn"]:
        return [turn for turns in self.inner.values() for turn in turns]

    def delegated(self, key: int) -> bool:
        """Whether a team or a workflow did this step."""
        return any(job.key == key for job in self.inner)

    def collect(self, outcome: ev.Outcome) -> None:
        self.artifacts.update(dict.fromkeys(outcome.artifacts))
        self.warnings.update(dict.fromkeys(outcome.warnings))

    def give(self, plan: Plan) -> None:
        """An edit of the steps alone keeps the parameters, and shows those steps that are left."""
        ids = {step.id for step in plan.steps}
        still_shown = tuple(step_id for step_id in self.written.show if step_id in ids)
        self.written = Plan(plan.steps, plan.show or still_shown, plan.params or self.written.params)
        self.consultation.given = self.written

    def take_up(self, plan: ev.Planned) -> None:
        self.graph.revise(plan.plan, plan.kept)
        self.plans = self.plans.followed_by(plan)
        self.consultation = Consultation()
        self.last_held = None
        if plan.given:
            params = self.written.params
            tasks = [fill(step.task, self.intent, None, params) for step in plan.init_plan if step.send_to != USER]
            self.intent = _as_sentences(tasks)

    def restate(self) -> None:
        """Make one new request of the old one and what was added, as if no plan had been made for it."""
        graph = self.graph
        graph.unseen.clear()
        graph.by_id = {number: step for number, step in graph.by_id.items() if step.node.key in graph.inherited}
        self.plans = replace(self.plans, rounds=0)
        self.restated = _as_sentences([self.intent, *self.steers])

    def hold(self, dialogue: list["Entry"]) -> None:
        self.last_held = HeldPlan(self.graph, self.plans, tuple(self.steers), self.restated, tuple(dialogue))

    def take_back(self, held: "HeldPlan") -> None:
        """Forget a change that came to nothing, though not what it cost."""
        self.graph = held.graph
        self.plans = held.plans
        self.steers = list(held.steers)
        self.restated = held.restated
        self.consultation = Consultation()
        self.is_released = False


def _as_sentences(parts: list[str]) -> str:
    return ". ".join(part.rstrip(". ") for part in parts)


@dataclass(frozen=True, slots=True)
class HeldPlan:
    """A turn as it stood with its plan held, to go back to if the plan cannot be changed."""

    graph: Graph
    plans: Plans
    steers: tuple[str, ...]
    restated: str
    dialogue: tuple["Entry", ...]


@dataclass(frozen=True, slots=True)
class ResultsShown:
    """Results, as they stood when the Planner was shown them."""

    steps: tuple[StepState, ...]


@dataclass(frozen=True, slots=True)
class Closed:
    """A turn that ended without the Planner's say."""

    ending: ev.TurnEnded


Entry = Turn | ev.ModelCalled | ev.ReplyRejected | ev.Planned | ev.Steered | ResultsShown | Closed
