"""The progress of one turn's plan. Each change costs time in proportion to the edges that it touches."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.core.branching import why_skipped
from orchestrator.core.elements import as_list
from orchestrator.core.events import Ending, Job, Outcome
from orchestrator.core.joining import joined
from orchestrator.core.plan import USER, Node
from orchestrator.core.step_state import Child, Status, StepState, pass_over
from orchestrator.errors import StepError

__all__ = ["UNSUCCESSFUL", "Child", "Graph", "Status", "StepState"]

Priority = tuple[int, int, int]
UNSUCCESSFUL: tuple[Status, ...] = ("failed", "interrupted", "cancelled")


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
        self.awaiting_files: dict[int, None] = {}  # ready, once it is known which files their pattern matches
        self._most_children = most_children

    def revise(self, plan: Iterable[Node], kept: Iterable[int]) -> None:
        for step in self.steps.values():
            step.dependents = []
            if step.status == "pending":
                step.status = "skipped"
        self.by_id = {step_id: step for step_id, step in self.by_id.items() if not _is_replaced(step)}
        self.ready.clear()
        self.awaiting_files.clear()
        for key in kept:
            if key not in self.steps:
                self.steps[key] = self.inherited[key]

        added = self._add(plan)
        for step in added:
            self.by_id.update(dict.fromkeys(step.node.ids, step))
        self._advance(added)

    def hand_over(self, key: int, plan: Iterable[Node]) -> None:
        """Add a step's fixed steps. Whatever waited for it now waits for those that stand in for it."""
        parent = self.steps[key]
        added = self._add(plan)
        first = added[0]
        parent.stand_ins = _stand_ins(added, parent.outcome.show)
        self.handing_over.remove(key)
        for dependent in parent.dependents:
            dependent.relink(key, [step.node.key for step in parent.stand_ins])
        for step in parent.stand_ins:
            step.dependents += parent.dependents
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
                if not self.steps[link.key].is_settled and link.key not in step.waits_for:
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

    def fork_over_files(self, key: int, files: Sequence[str], count: int) -> None:
        """`count` is how many match, of which `files` has only the first if they are too many."""
        del self.awaiting_files[key]
        step = self.steps[key]
        if count > self._most_children:
            most = self._most_children
            self._fail(step, f"{count:,} files match {step.node.pattern}, and limits.forks allows {most:,}.")
        else:
            self._advance(self._give_children(step, files, None))

    def requeue(self, job: Job) -> None:
        self.part(job).status = "interrupted"
        self._enqueue(job)

    def part(self, job: Job) -> StepState | Child:
        step = self.steps[job.key]
        if job.index is None or step.children is None:
            return step
        return step.children[job.index]

    def work(self) -> Iterator[StepState]:
        """The steps that are meant for workers and were neither replaced nor passed over."""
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
            if step.status != "pending" or node.send_to == USER or self._must_wait(step):
                continue
            try:
                why = why_skipped(node, self.steps)
            except StepError as error:
                self._fail(step, str(error))
                continue
            if why:
                pass_over(step, why)
                self.unseen.add(node.key)
                queue.extend(self._released_by(step))
            elif any(link.kind == "interactive" for link in node.links):
                continue
            elif node.pattern:
                self.awaiting_files[node.key] = None
            elif node.for_each is None:
                self._enqueue(Job(node.key))
            else:
                queue.extend(self._fork(step, self.steps[node.for_each]))

    def _must_wait(self, step: StepState) -> bool:
        """A fork need not wait for the whole of the fork that it follows."""
        key = step.node.for_each
        if key is None or step.waits_for != {key}:
            return bool(step.waits_for)
        return self.steps[key].status != "running" or self.steps[key].children is None

    def _fail(self, step: StepState, error: str) -> None:
        step.status, step.outcome = "failed", Outcome(error=error)
        self.unseen.add(step.node.key)

    def _released_by(self, step: StepState) -> list[StepState]:
        if not step.is_settled or step.outcome.missing:
            return []
        for dependent in step.dependents:
            dependent.waits_for.discard(step.node.key)
        return [dependent for dependent in step.dependents if dependent.waits_for <= {dependent.node.for_each}]

    def _fork(self, step: StepState, source: StepState) -> list[StepState]:
        """Give `step` its children. Returns the steps that may be able to move as a result."""
        items = _items_from(source)
        error = self._why_not_fork(source, len(items))
        if error:
            self._fail(step, error)
            return []
        if source.children is not None:
            step.rank = source.rank
        return self._give_children(step, items, source.children)

    def _give_children(
        self, step: StepState, items: Sequence[str | None], leaders: list[Child] | None
    ) -> list[StepState]:
        """`leaders` are the children of the fork that it follows."""
        step.children = [Child(item) for item in items]
        step.status, step.open_children = "running", len(items)
        if not items:
            return self._join(step)
        moved = [follower for follower in step.dependents if follower.node.for_each == step.node.key]
        for index in range(len(items)):
            if leaders is None:
                self._enqueue(Job(step.node.key, index))
            elif leaders[index].status not in ("pending", "running"):
                moved += self._follow(step, leaders[index], index)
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
        if leader.is_passed_over:
            pass_over(child, leader.outcome.output)
        elif leader.status != "done":
            child.status = "skipped"
        else:
            child.item = leader.outcome.value
            self._start_or_skip(step, child, index)
        return [] if child.status == "pending" else self._child_ended(step, index)

    def _start_or_skip(self, step: StepState, child: Child, index: int) -> None:
        try:
            why = why_skipped(step.node, self.steps, index)
        except StepError as error:
            child.status, child.outcome = "failed", Outcome(error=str(error))
            return
        if why:
            pass_over(child, why)
        else:
            self._enqueue(Job(step.node.key, index))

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
        done = [(child.item or "", child.outcome) for child in children if child.status == "done"]
        errors = [child.outcome.error for child in children if child.outcome.error]
        if done or not children:
            step.status, step.outcome = "done", joined(done, step.node.output)
        elif not errors and any(child.is_passed_over for child in children):
            first = next(child for child in children if child.is_passed_over)
            pass_over(step, f"Every element was skipped. The first: {first.outcome.output}")
        elif not errors:
            step.status, step.children = "pending", None  # it followed a step that failed as a whole
            return []
        elif all(child.status == "skipped" for child in children):
            step.status, step.outcome = "skipped", Outcome(error=errors[0])
        else:
            step.status, step.outcome = "failed", Outcome(error=f"Every element failed. The first: {errors[0]}")
        self.unseen.add(step.node.key)
        return self._released_by(step)


def _is_replaced(step: StepState) -> bool:
    return step.status == "skipped" and not step.is_passed_over


def _stand_ins(steps: list[StepState], show: Sequence[int]) -> list[StepState]:
    """Those that are shown, or else the last. Where the steps branch, each branch has a last one."""
    if show:
        by_id = {step.node.id: step for step in steps}
        return [by_id[step_id] for step_id in dict.fromkeys(show)]
    if any(step.node.when for step in steps):
        return [step for step in steps if not step.dependents]
    return steps[-1:]


def _items_from(source: StepState) -> Sequence[str | None]:
    if source.children is None:
        return as_list(source.outcome)
    return [None] * len(source.children)  # each is known once the child that it follows is done
