"""The progress of one turn's plan. Each change costs time in proportion to the edges that it touches."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from orchestrator.core.elements import as_list
from orchestrator.core.events import Ending, Item, Job, Outcome
from orchestrator.core.plan import USER, Node

Status = Ending | Literal["pending", "running"]
Priority = tuple[int, int, int]
UNSUCCESSFUL: tuple[Status, ...] = ("failed", "interrupted", "cancelled")


@dataclass(slots=True)
class Child:
    item: str | None  # None until the child that this one follows is done
    status: Status = "pending"
    outcome: Outcome = field(default_factory=Outcome)


@dataclass(slots=True)
class StepState:
    node: Node
    status: Status = "pending"
    outcome: Outcome = field(default_factory=Outcome)
    children: list[Child] | None = None
    checklist: tuple[Item, ...] | None = None
    open_children: int = 0
    has_begun: bool = False
    rank: int = 0  # its key, or for a fork that follows another, that one's rank
    waits_for: set[int] = field(default_factory=set)
    dependents: list["StepState"] = field(default_factory=list, repr=False, compare=False)

    def relink(self, old: int, new: int) -> None:
        """Have it depend on the step with the key `new`, in place of `old`."""
        links = tuple(replace(link, key=new) if link.key == old else link for link in self.node.links)
        self.node = replace(self.node, links=links)
        if self.node.for_each == old:
            self.node = replace(self.node, for_each=new)
        self.waits_for = (self.waits_for - {old}) | {new}


class Graph:
    def __init__(self, most_children: int, inherited: Iterable[StepState] = ()) -> None:
        self.steps: dict[int, StepState] = {}  # by key, in plan order
        self.inherited = {step.node.key: step for step in inherited}  # finished before the user was asked something
        self.by_id: dict[int, StepState] = {}
        for step in self.inherited.values():
            self.by_id.update(dict.fromkeys(step.node.ids, step))
        self.ready: dict[str, list[tuple[Priority, Job]]] = defaultdict(list)  # a heap for each worker
        self.unseen: set[int] = set()  # ended since the Planner's last call
        self.handing_over: list[int] = []  # done, with fixed steps that are not yet in the plan
        self._most_children = most_children

    def revise(self, plan: Iterable[Node], kept: Iterable[int]) -> None:
        for step in self.steps.values():
            step.dependents = []
            if step.status == "pending":
                step.status = "skipped"
        self.by_id = {step_id: step for step_id, step in self.by_id.items() if step.status != "skipped"}
        self.ready.clear()
        for key in kept:
            if key not in self.steps:
                self.steps[key] = self.inherited[key]

        added = self._add(plan)
        for step in added:
            self.by_id.update(dict.fromkeys(step.node.ids, step))
        self._advance(added)

    def hand_over(self, key: int, plan: Iterable[Node]) -> None:
        """Add a step's fixed steps. Whatever waited for it now waits for the last of them."""
        parent = self.steps[key]
        added = self._add(plan)
        first, last = added[0], added[-1]
        self.handing_over.remove(key)
        for dependent in parent.dependents:
            dependent.relink(key, last.node.key)
        last.dependents = parent.dependents
        parent.dependents = added
        for step in list(self.steps.values()):
            if step.status == "pending" and step.node.key < first.node.key:
                self.steps[step.node.key] = self.steps.pop(step.node.key)  # to the end, to keep the plan in order
        self._advance(added)

    def _add(self, plan: Iterable[Node]) -> list[StepState]:
        added = [StepState(node, rank=node.key) for node in plan]
        for step in added:
            self.steps.pop(step.node.key, None)
            self.steps[step.node.key] = step
            for link in step.node.links:
                if self.steps[link.key].status != "done" and link.key not in step.waits_for:
                    step.waits_for.add(link.key)
                    self.steps[link.key].dependents.append(step)
        return added

    def start(self, job: Job) -> None:
        queue = self.ready[self.steps[job.key].node.send_to]
        if queue[0][1] == job:
            heapq.heappop(queue)
        else:
            queue.remove((self._priority(job), job))
            heapq.heapify(queue)
        self.part(job).status = "running"
        self.steps[job.key].has_begun = True

    def take_back_forks(self) -> None:
        """Those of which no child has started count as not started, so that a new plan replaces them."""
        for step in self.steps.values():
            if step.status == "running" and not step.has_begun:
                step.status, step.children = "pending", None

    def finish(self, job: Job, status: Ending, outcome: Outcome) -> None:
        step, part = self.steps[job.key], self.part(job)
        part.status, part.outcome = status, outcome
        if job.index is None:
            self.unseen.add(job.key)
            if status == "done" and outcome.steps:
                self.handing_over.append(job.key)
            else:
                self._advance(self._released_by(step))
        else:
            self._advance(self._child_ended(step, job.index))

    def requeue(self, job: Job) -> None:
        self.part(job).status = "interrupted"
        self._enqueue(job)

    def part(self, job: Job) -> StepState | Child:
        step = self.steps[job.key]
        if job.index is None or step.children is None:
            return step
        return step.children[job.index]

    def work(self) -> Iterator[StepState]:
        """The steps that are meant for workers and were not replaced."""
        return (step for step in self.steps.values() if step.node.send_to != USER and step.status != "skipped")

    def is_ready(self, job: Job) -> bool:
        return any(queued == job for _, queued in self.ready[self.steps[job.key].node.send_to])

    def _enqueue(self, job: Job) -> None:
        heapq.heappush(self.ready[self.steps[job.key].node.send_to], (self._priority(job), job))

    def _priority(self, job: Job) -> Priority:
        """Plan order, except that each element's sub-graph is finished before the next element is begun."""
        return self.steps[job.key].rank, job.index or 0, job.key

    def _advance(self, candidates: Iterable[StepState]) -> None:
        # A queue, not recursion: forks over an empty list end at once, and a chain of them can be long.
        queue = deque(candidates)
        while queue:
            step = queue.popleft()
            node = step.node
            gated = node.send_to == USER or any(link.kind == "interactive" for link in node.links)
            if step.status != "pending" or gated:
                continue
            if node.for_each is None:
                if not step.waits_for:
                    self._enqueue(Job(node.key))
                continue
            source = self.steps[node.for_each]
            source_is_open = source.status == "running" and source.children is not None
            if not step.waits_for or (source_is_open and step.waits_for == {node.for_each}):
                queue.extend(self._fork(step, source))

    def _released_by(self, step: StepState) -> list[StepState]:
        if step.status != "done" or step.outcome.missing:
            return []
        for dependent in step.dependents:
            dependent.waits_for.discard(step.node.key)
        return [dependent for dependent in step.dependents if dependent.waits_for <= {dependent.node.for_each}]

    def _fork(self, step: StepState, source: StepState) -> list[StepState]:
        """Give `step` its children. Returns the steps that may be able to move as a result."""
        items = _items_from(source)
        error = self._why_not_fork(source, len(items))
        if error:
            step.status, step.outcome = "failed", Outcome(error=error)
            self.unseen.add(step.node.key)
            return []
        step.children = [Child(item) for item in items]
        step.status, step.open_children = "running", len(items)
        if source.children is not None:
            step.rank = source.rank
        if not items:
            return self._join(step)
        moved = [follower for follower in step.dependents if follower.node.for_each == step.node.key]
        for index in range(len(items)):
            if source.children is None:
                self._enqueue(Job(step.node.key, index))
            elif source.children[index].status not in ("pending", "running"):
                moved += self._follow(step, source.children[index], index)
        return moved

    def _why_not_fork(self, source: StepState, count: int) -> str | None:
        if source.outcome.table and not source.outcome.table.columns:
            return f"The result of step {source.node.id} is private, so no step can be given its rows."
        if source.outcome.table:
            count = source.outcome.table.total_rows
        if count > self._most_children:
            return f"The list has {count:,} elements, and limits.forks allows {self._most_children:,}."
        if source.outcome.is_cut and source.outcome.items is None:
            return f"Step {source.node.id} printed only part of its list. Have it give a shorter one, as its value."
        return None

    def _follow(self, step: StepState, leader: Child, index: int) -> list[StepState]:
        child = self.part(Job(step.node.key, index))
        assert isinstance(child, Child)
        if leader.status == "done":
            child.item = leader.outcome.value
            self._enqueue(Job(step.node.key, index))
            return []
        child.status = "skipped"
        return self._child_ended(step, index)

    def _child_ended(self, step: StepState, index: int) -> list[StepState]:
        assert step.children is not None
        moved: list[StepState] = []
        for follower in step.dependents:
            if follower.node.for_each == step.node.key and follower.children is not None:
                moved += self._follow(follower, step.children[index], index)
        step.open_children -= 1
        if not step.open_children:
            moved += self._join(step)
        return moved

    def _join(self, step: StepState) -> list[StepState]:
        children = step.children or []
        done = [child.outcome for child in children if child.status == "done"]
        errors = [child.outcome.error for child in children if child.outcome.error]
        if done or not children:
            step.status, step.outcome = "done", _joined(done)
        elif not errors:
            step.status, step.children = "pending", None  # it followed a step that failed as a whole
            return []
        elif all(child.status == "skipped" for child in children):
            step.status, step.outcome = "skipped", Outcome(error=errors[0])
        else:
            step.status, step.outcome = "failed", Outcome(error=f"Every element failed. The first: {errors[0]}")
        self.unseen.add(step.node.key)
        return self._released_by(step)


def _items_from(source: StepState) -> Sequence[str | None]:
    if source.children is None:
        return as_list(source.outcome)
    return [None] * len(source.children)  # each is known once the child that it follows is done


def _joined(outcomes: list[Outcome]) -> Outcome:
    output = "\n".join(outcome.output for outcome in outcomes)
    values = tuple(outcome.value for outcome in outcomes)
    if any(outcome.whole for outcome in outcomes):
        return Outcome(output, items=values, whole="\n".join(values))
    return Outcome(output, items=values)
