"""What a transcript is made of. Field names are the file format: see docs/reference/transcripts.md first."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from orchestrator.core.plan import Node, Step, Stop, WorkerCard

FORMAT = 1
ENGINE = 2  # engine 1 also decided from the wording of requests and answers, which a replay cannot work out again

Ending = Literal["done", "failed", "cancelled", "interrupted", "skipped"]
# Failures that another attempt at the same step must not follow: it may have been done, or is sure to fail again.
Failure = Literal["timeout", "uncertain", "read_only", "missing_file", "cost", "too_large"]
Verdict = Literal["yes", "no", "always"]
# The kinds of action that only read. The warnings of a trial are its worker's to pass on or not.
READS = ("look", "trial")
Check = Literal["confirmed", "disputed", "unchecked"]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Usage:
    """Model calls, and the tokens that they took. `cached_tokens` is a part of `prompt_tokens`."""

    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # US dollars; None unless the price of every call is known

    def __add__(self, other: "Usage") -> "Usage":
        costs = [each.cost for each in (self, other) if each.calls]
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
            None if None in costs or not costs else round(sum(filter(None, costs), 0.0), 10),
        )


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


@dataclass(frozen=True, slots=True)
class Job:
    """One dispatch to a worker: a step, or with `index` one child of a forked step."""

    key: int
    index: int | None = None


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Digests of two manifests in the session's store: of its files, and of a worker's variables."""

    files: str
    variables: str = ""


@dataclass(frozen=True, slots=True)
class ResultTable:
    """A query's result. `rows` may be only the first of `total_rows`."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    total_rows: int
    stored: str = ""  # the digest of all the rows as Parquet, in the session's store
    server_query: str = ""  # the query in the dialect of the server that ran it


@dataclass(frozen=True, slots=True)
class Source:
    """Where a table that a query names is to be found."""

    name: str
    path: str = ""
    part: str = ""  # its sheet or table in that file
    url_env: str = ""  # in place of a path, the variable that holds its server's URL


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a job went. `error` is None if it succeeded."""

    output: str = ""
    error: str | None = None
    items: tuple[str, ...] | None = None  # the result as a list, for `for_each`
    artifacts: tuple[str, ...] = ()  # relative to the session's files
    warnings: tuple[str, ...] = ()
    memory: tuple[Message, ...] = ()  # what the worker wants to recall in its later steps
    checkpoint: Checkpoint | None = None
    steps: tuple[Step, ...] = ()  # fixed steps that take over from here
    question: bool = False  # the output asks the user something, and the task is not done
    failure: Failure | None = None  # the kind of `error`, if it is one that must not be retried
    line: int | None = None  # where the program failed; the lines above it ran
    missing: bool = False  # the output says what the data lacks, and the task is not done
    table: ResultTable | None = None
    sources: tuple[Source, ...] = ()
    check: Check = "unchecked"
    how: tuple[str, ...] = ()  # what was computed from what, in plain words
    whole: str = ""  # all of the output, where `output` is shortened for display
    is_cut: bool = False  # part of the output is kept nowhere
    read: tuple[tuple[str, str], ...] = ()  # the workspace's files that it used, each with when it was last changed

    @property
    def value(self) -> str:
        """What later steps are given."""
        return self.whole or self.output

    @property
    def text(self) -> str:
        return "\n".join(part for part in (self.output, self.error) if part)


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    task: str
    code: str


@dataclass(frozen=True, slots=True)
class Item:
    """An entry of a worker's own checklist."""

    task: str
    status: str


@dataclass(frozen=True, slots=True)
class TableSummary:
    source: str
    part: str
    rows: int
    names: tuple[str, ...]  # of its columns
    columns: str  # the same with their types, ranges and values


@dataclass(frozen=True, slots=True)
class Overview:
    """The part of the catalogue that the Planner is shown."""

    tables: tuple[TableSummary, ...] = ()
    more_tables: int = 0
    joins: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()  # each with its first words


@dataclass(frozen=True, slots=True)
class StreamItem:
    """An event or a signal, as `Session.stream` yields it."""

    @property
    def type(self) -> str:
        return self.__class__.__name__

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as in the transcript."""
        return {"type": self.type, **json.loads(json.dumps(asdict(self)))}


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
    # The defaults are those of the release that did not yet record these two.
    embedded: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"  # the model that `embedded` names
    engine: int = 1  # see ENGINE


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


@dataclass(frozen=True, slots=True)
class ReplyRejected(_Event):
    complaint: str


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


@dataclass(frozen=True, slots=True)
class TurnResumed(_Event):
    """An interrupted turn goes on, or one whose plan is held."""

    plan: tuple[Step, ...] = ()  # the user's, in place of the held one
    hold: bool = False  # whatever plan comes of this is held again


@dataclass(frozen=True, slots=True)
class Steered(_Event):
    """The user added to the request while the turn was open."""

    message: str


Event = (
    SessionStarted
    | Configured
    | TurnStarted
    | ModelCalled
    | Planned
    | ReplyRejected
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
)


@dataclass(frozen=True, slots=True)
class Streamed(StreamItem):
    """A model's text so far. It may yet be cut off, so it is for transient display only."""

    job: Job | None
    text: str


@dataclass(frozen=True, slots=True)
class Notice(StreamItem):
    text: str


@dataclass(frozen=True, slots=True)
class Progress(StreamItem):
    label: str
    done: int
    total: int


# Shown as they happen and never stored.
Signal = Streamed | Notice | Progress
