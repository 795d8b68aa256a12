"""The events that a transcript stores, one on each line."""

from dataclasses import asdict, dataclass, field
from typing import Any

from orchestrator.core.events.calls import Message, Token, Usage
from orchestrator.core.events.changes import Changes
from orchestrator.core.events.jobs import Ending, Item, Job, Verdict
from orchestrator.core.events.opening import Overview, Pick, Skill
from orchestrator.core.events.outcome import Lesson, Outcome
from orchestrator.core.events.rules import Rules
from orchestrator.core.events.stream import StreamItem
from orchestrator.core.events.table_rule import TableRule
from orchestrator.core.plan import Node, Schema, Step, Stop

FORMAT = 1
ENGINE = 2  # rises when a replay can no longer work out the decisions that the one before took


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event(StreamItem):
    at: float = 0.0  # seconds since the epoch


@dataclass(frozen=True, slots=True)
class SessionStarted(_Event):
    format: int
    release: str
    origin: str = ""  # the session that this one was forked or rerun from


@dataclass(frozen=True, slots=True)
class Configured(_Event):
    """The team and workspace from here on."""

    team: dict[str, Any]
    team_source: str
    workspace: str
    rules: Rules
    model: str | None = None
    base_url: str | None = None
    templates: dict[str, str] = field(default_factory=dict)  # the team's own
    build: str = ""  # a digest of Orchestrator's own code and prompts
    embedded: str = ""  # the model that `embedded` names
    engine: int = ENGINE
    parts: str = ""  # a digest of the files of its `team` and `workflow` workers
    prefix: str = ""  # of a team that works for another: what its workers' full names begin with


@dataclass(frozen=True, slots=True)
class TurnStarted(_Event):
    message: str
    date: str
    system: str
    files: tuple[str, ...] | None  # None: as in the turn before
    more_files: int = 0
    skills: tuple[Skill, ...] = ()  # those that seem relevant
    rerun: bool = False  # its plan repeats another session's steps
    relevant_files: tuple[str, ...] = ()  # shown first, where the listing does not fit a prompt
    workers: tuple[str, ...] | None = None  # those that the Planner is shown, where not all fit
    plan_only: bool = False
    catalogue: Overview | None = None  # None: as in the turn before
    notes: str = ""  # the workspace's ORCHESTRATOR.md
    outside: tuple[str, ...] = ()  # files that the message names, and that are outside the workspace
    plan: tuple[Step, ...] = ()  # the user's own first plan
    context: str = ""  # what was said elsewhere before this message
    tables: tuple[TableRule, ...] = ()  # the entries of ORCHESTRATOR.yaml that bear on how files are read
    pick: Pick | None = None  # the message picks this, and no model has a part in the turn
    kept: str = ""  # the query that the workspace keeps for this very question
    is_consent: bool = False  # the message is a yes or a no to the lesson on offer, and code ends the turn
    show: tuple[int, ...] = ()  # of `plan`
    params: dict[str, Any] = field(default_factory=dict)  # of `plan`
    output: Schema | None = None  # what the turn's `data` must fit


@dataclass(frozen=True, slots=True)
class ModelCalled(_Event):
    """The request was the first `shared` messages of this role's previous exchange, then `messages`."""

    role: str
    job: Job | None
    model: str
    shared: int
    messages: tuple[Message, ...]
    reply: str
    complete: bool
    usage: Usage
    seconds: float
    schema: str = ""  # a digest
    tokens: tuple[Token, ...] = ()  # where their probabilities were asked for


@dataclass(frozen=True, slots=True)
class Planned(_Event):
    """`plan` replaces the steps not yet started. `kept` are the finished steps that it lists or builds on."""

    init_plan: tuple[Step, ...]
    plan: tuple[Node, ...]
    kept: tuple[int, ...] = ()
    reasoning: str = ""
    takes_over: int | None = None  # these are that step's fixed steps, and replace nothing
    review: bool = False  # the Planner asked to see the results, whatever the team's `review`
    direct: bool = False  # addressed to a worker, so that the Planner has no part in this turn
    shown: tuple[int, ...] = ()  # the ids of the steps whose results are the answer, if the Planner named them
    given: bool = False  # by the user
    lesson: Lesson | None = None  # its one step is to try this on the tables
    is_final: bool = False  # its author gave `shown`, so the turn ends with no Planner call, however the steps go


@dataclass(frozen=True, slots=True)
class ReplyRejected(_Event):
    complaint: str


@dataclass(frozen=True, slots=True)
class FilesMatched(_Event):
    """What the step with this key forks over. `files` is empty if `count` is more than a fork may have."""

    key: int
    files: tuple[str, ...]
    count: int


@dataclass(frozen=True, slots=True)
class StepStarted(_Event):
    job: Job


@dataclass(frozen=True, slots=True)
class ApprovalAsked(_Event):
    job: Job
    text: str


@dataclass(frozen=True, slots=True)
class ApprovalAnswered(_Event):
    job: Job
    verdict: Verdict
    correction: str = ""


@dataclass(frozen=True, slots=True)
class ActionStarted(_Event):
    """A worker reaches outside itself: it runs `python`, `bash` or `sql`, makes a `call`, or only reads."""

    job: Job
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class ActionFinished(_Event):
    job: Job
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class ChecklistChanged(_Event):
    job: Job
    items: tuple[Item, ...]


@dataclass(frozen=True, slots=True)
class StepFinished(_Event):
    job: Job
    status: Ending
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Compacted(_Event):
    """The first `dropped` entries of this role's history no longer go into its prompts, to fit `window` tokens."""

    role: str
    dropped: int
    window: int


@dataclass(frozen=True, slots=True)
class TurnEnded(_Event):
    stop: Stop
    message: str
    warnings: tuple[str, ...] = ()
    reasoning: str = ""
    forced: bool = False  # by something that the transcript does not hold: the user, the clock or an outage
    held: bool = False  # the plan has not run, and resuming the turn runs it
    ungrounded: bool = False  # the message gives a figure or a file that no step produced
    lesson: Lesson | None = None  # the message offers to save this
    saved: bool = False  # the turn wrote to ORCHESTRATOR.yaml or ORCHESTRATOR.md
    data: Any = None  # the answer in the shape of the turn's `output`
    changes: Changes | None = None  # of a rerun
    is_reshaped: bool = False  # a model made `data` out of the message


@dataclass(frozen=True, slots=True)
class TurnResumed(_Event):
    """An interrupted turn goes on, or one whose plan is held."""

    plan: tuple[Step, ...] = ()  # the user's, in place of the held one
    hold: bool = False  # whatever plan comes of this is held again
    show: tuple[int, ...] = ()  # of `plan`. With neither of these, those of the held plan still hold
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Steered(_Event):
    """The user added to the request while the turn was open."""

    message: str


@dataclass(frozen=True, slots=True)
class Nested(_Event):
    """An event of the turn that a team or a workflow takes inside `job`. Its own jobs are those of that turn."""

    job: Job
    event: "Event"

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type, "at": self.at, "job": asdict(self.job), "event": self.event.to_dict()}


Event = (
    SessionStarted
    | Configured
    | TurnStarted
    | ModelCalled
    | Planned
    | ReplyRejected
    | FilesMatched
    | StepStarted
    | ApprovalAsked
    | ApprovalAnswered
    | ActionStarted
    | ActionFinished
    | ChecklistChanged
    | StepFinished
    | Compacted
    | TurnEnded
    | TurnResumed
    | Steered
    | Nested
)


def innermost(event: Event) -> Event:
    while isinstance(event, Nested):
        event = event.event
    return event


def path_to(event: Event) -> tuple[Job, ...]:
    """The jobs in which it is nested, outermost first."""
    return (event.job, *path_to(event.event)) if isinstance(event, Nested) else ()
