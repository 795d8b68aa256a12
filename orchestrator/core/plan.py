"""Steps, and the graph that they form."""

import heapq
import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, get_args

from orchestrator.errors import BadReply

USER = "User"
PLANNER = "Planner"
CRITIC = "Critic"
SHAPER = "Answer shaper"  # the role that puts an answer into a program's `output`. No worker's name has a space

Kind = Literal["sequential", "interactive"]
Reason = Literal["Completed", "Clarification", "AdditionalInformation", "SecurityRisks", "TaskFailure"]
Stop = Reason | Literal["Interrupted"]
REASONS: tuple[Reason, ...] = get_args(Reason)
QUESTIONS: tuple[Reason, ...] = ("Clarification", "AdditionalInformation")

Schema = dict[str, Any]  # a JSON Schema
When = dict[str, list[Any]]  # for each field, written as "2.kind", the values that let a step run

FIELD = re.compile(r"(\d{1,9})\.([^{}\n]+)")
_PLACEHOLDER = re.compile(r"\{(input|item|result:(\d{1,9})(?:\.([^{}\n]+))?|\w+)\}")


@dataclass(frozen=True, slots=True)
class Field:
    """One field of a step's typed result, or one column of its table."""

    step: int
    name: str

    def __str__(self) -> str:
        return f"{self.step}.{self.name}"


def conditions_in(when: When | None) -> dict[Field, list[Any]]:
    conditions = {}
    for written, values in (when or {}).items():
        step, _, name = written.partition(".")
        conditions[Field(int(step), name)] = values
    return conditions


def fields_in(task: str) -> list[Field]:
    return [Field(int(match[2]), match[3]) for match in _PLACEHOLDER.finditer(task) if match[3]]


@dataclass(frozen=True, slots=True)
class Dependency:
    step: int
    kind: Kind = "sequential"


@dataclass(frozen=True, slots=True)
class Step:
    """One entry of an `init_plan`, as its author wrote it."""

    id: int
    task: str
    send_to: str
    depends_on: tuple[Dependency, ...] = ()
    for_each: int | str | None = None  # a step's id, or a pattern of file names
    output: Schema | None = field(default=None, hash=False)
    when: When | None = field(default=None, hash=False)
    run: str | None = None  # the query, program or chart that stands in for a model's. Only an operator writes it

    def prerequisites(self) -> dict[int, Kind]:
        """Every step that this one waits for, including those that only `for_each`, `when` or a task names."""
        kinds: dict[int, Kind] = dict.fromkeys(self.named_steps(), "sequential")
        for dependency in self.depends_on:
            if kinds.get(dependency.step) != "interactive":
                kinds[dependency.step] = dependency.kind
        return kinds

    def named_steps(self) -> list[int]:
        named = [int(match[2]) for match in _PLACEHOLDER.finditer(self.task) if match[2]]
        named += [tested.step for tested in conditions_in(self.when)]
        return [self.for_each, *named] if isinstance(self.for_each, int) else named


@dataclass(frozen=True, slots=True)
class Plan:
    """Steps that a person wrote, with what holds for them all."""

    steps: tuple[Step, ...] = ()
    show: tuple[int, ...] = ()  # the ids of those whose results are the answer, with no Planner call
    params: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Link:
    """An edge of the merged plan: the prerequisite's key, and the id by which the step's author knew it."""

    key: int
    id: int
    kind: Kind = "sequential"


@dataclass(frozen=True, slots=True)
class Node:
    """One entry of the merged plan. Models reuse ids, so `key` is what identifies it within a session."""

    key: int
    send_to: str
    ids: tuple[int, ...]
    tasks: tuple[str, ...]
    links: tuple[Link, ...] = ()
    for_each: int | None = None  # a key
    pattern: str = ""  # it forks over the files that match this
    output: Schema | None = field(default=None, hash=False)  # the step's own, or else its worker's
    when: When | None = field(default=None, hash=False)  # by the ids of its links
    run: str | None = None
    params: dict[str, Any] = field(default_factory=dict, hash=False)  # those of its plan

    def __post_init__(self) -> None:
        if not self.ids or len(self.ids) != len(self.tasks):
            raise ValueError("a step needs one task for each of its ids")

    @property
    def id(self) -> int:
        return self.ids[0]

    @property
    def is_fork(self) -> bool:
        return self.for_each is not None or bool(self.pattern)

    @property
    def variable(self) -> str:
        """What code calls the table that it gave."""
        return f"result{self.id}"

    @property
    def task(self) -> str:
        *earlier, last = self.tasks
        parts = [*(task.rstrip(". ") for task in earlier), last]
        return ", then ".join([parts[0], *map(_as_clause, parts[1:])])


@dataclass(frozen=True, slots=True)
class WorkerCard:
    """What planning needs to know about a worker."""

    name: str
    description: str
    serial: bool = False  # runs one thing at a time
    single_call: bool = False  # takes one task per call, so its steps never merge
    runs_code: bool = False
    writes: bool = False  # does whatever writing it is asked for
    repeatable: bool = False  # may be run again after a crash left its outcome unknown
    reads: Literal["", "tables", "documents"] = ""  # the part of the catalogue that it answers questions from
    presents: bool = False  # takes its prerequisite's table, and draws or saves it
    output: Schema | None = field(default=None, hash=False)  # what its results must fit
    gives_only_text: bool = False  # without `output`, its results have no fields
    delegates: bool = False  # it has a team or a workflow do its steps
    leads_to_code: bool = False  # and one of those runs code

    @property
    def summary(self) -> str:
        """What it is compared by, in a team too large to show whole."""
        return f"{self.name.replace('_', ' ')}: {self.description}"


def _as_clause(task: str) -> str:
    first_word = task.split(" ", 1)[0]
    plain_word = first_word.isalpha() and first_word.istitle() and " " in task and len(first_word) > 1
    return task[0].lower() + task[1:] if plain_word else task


def critic_of(worker: str) -> str:
    """The role of a worker's own critic."""
    return f"{worker} critic"


def in_order(steps: Sequence[Step], finished: Collection[int] = ()) -> list[Step]:
    """The steps with prerequisites first, otherwise as written. Raises BadReply unless they form a valid graph."""
    position: dict[int, int] = {}
    for index, step in enumerate(steps):
        if position.setdefault(step.id, index) != index:
            raise BadReply(f"Two steps have the id {step.id}. Give each step its own id.")

    graph: dict[int, list[int]] = defaultdict(list)
    for step in steps:
        graph[step.id] = [needed for needed in step.prerequisites() if needed in position]
        for needed in step.prerequisites():
            if needed not in position and needed not in finished:
                raise BadReply(f"Step {step.id} depends on step {needed}, which does not exist.")

    sorter = TopologicalSorter(graph)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(map(str, error.args[1]))
        raise BadReply(f"The steps depend on each other in a cycle: {cycle}.") from None

    ordered: list[Step] = []
    ready: list[int] = []
    while sorter.is_active():
        for step_id in sorter.get_ready():
            heapq.heappush(ready, position[step_id])
        ordered.append(steps[heapq.heappop(ready)])
        sorter.done(ordered[-1].id)
    return ordered


def as_task(words: str) -> str:
    """The user's own words as a task. Braces in them are no placeholders, so then the whole message stands in."""
    return "{input}" if "{" in words else words


def as_words(value: Any) -> str:
    """A parameter's value, as it stands in a task or a title."""
    return value if isinstance(value, str) else json.dumps(value)


def fill(task: str, message: str, item: str | None, results: Mapping[Any, Any]) -> str:
    """Replace the placeholders in one pass, so that text inside a result is never taken for one.

    `results` has a step's whole result under its id, a part of it under a `Field`, and a parameter under its name.
    """

    def value(match: re.Match[str]) -> str:
        if match[1] == "input":
            return message
        if match[1] == "item":
            return match[0] if item is None else item
        if match[3]:
            return str(results.get(Field(int(match[2]), match[3]), match[0]))
        if match[2]:
            return str(results.get(int(match[2]), match[0]))
        return as_words(results.get(match[1], match[0]))

    return _PLACEHOLDER.sub(value, task)
