"""Do a recorded turn's steps again, with no model. A rerun never looks better than what it repeats."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.core.events import Job, Outcome, Planned, TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.plan import Dependency, Link, Node, Step, fields_in, fill
from orchestrator.core.state import Turn
from orchestrator.engine.executor import Executor
from orchestrator.engine.provenance import files_read, with_digests, with_stamps
from orchestrator.engine.step import StepContext
from orchestrator.errors import NeedsModel, TeamError
from orchestrator.sandbox.digests import digest_of
from orchestrator.session.borrowed import Borrowing, Seen, could_be_read, is_as_read, is_input
from orchestrator.session.branches import with_branches
from orchestrator.session.comparison import changes_in
from orchestrator.session.needed import names_bound, names_needed
from orchestrator.session.recipe import Recipe, RecordedAction, all_actions, item_of
from orchestrator.session.shortfalls import WHEN_RECORDED, failed_steps, unfinished
from orchestrator.text import some


@dataclass(slots=True)
class Drift:
    """What has come out differently so far, in all the turns of a rerun."""

    results: list[tuple[Seen, str | None]] = field(default_factory=list)  # each with today's, if there is one
    unmade: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # variables, by worker


class Rerun:
    """A plan made of the steps that succeeded and the branches beside them, and a way to perform them."""

    def __init__(self, executor: Executor, turn: Turn, recorded: Recipe, drift: Drift, files: list[str]) -> None:
        """`files` are those of the workspace today."""
        self._executor, self._turn, self._drift = executor, turn, drift
        self._files = files
        self._check_workers(recorded)
        self._model_only = set()  # by the recorded key
        for step, actions in recorded:
            if self._uses_model(step.node) and not any(actions.values()):
                self._model_only.add(step.node.key)
        recorded = with_branches(turn, recorded, self._model_only)
        self._check_workers(recorded)
        self._recorded = dict(enumerate(recorded, executor.state.next_key))  # by the key in this session
        self._new_keys = {step.node.key: key for key, (step, _) in self._recorded.items()}
        self._uncompared = list(self._recorded)
        self._cut_off: set[int] = set()  # steps that built on an earlier turn's result
        self.plan = self._planned()

    def _check_workers(self, recorded: Recipe) -> None:
        for step, _ in recorded:
            if step.node.send_to not in self._executor.workers:
                raise TeamError(f"The session used the worker {step.node.send_to}, which the team no longer has.")

    def _planned(self) -> Planned:
        nodes = []
        for key, (step, _) in self._recorded.items():
            node = self._relinked(self._without_lost_branches(step))
            if node is None:
                self._cut_off.add(key)
                node = replace(step.node, key=key, links=(), for_each=None)
            nodes.append(node)
        return Planned(tuple(map(_as_step, nodes)), tuple(nodes), direct=True)

    def _without_lost_branches(self, step: StepState) -> Node:
        """A skipped step that the rerun leaves out still stands for nothing in the task."""
        node, steps = step.node, self._turn.graph.steps
        skipped = [link for link in node.links if steps[link.key].is_passed_over]
        lost = [link for link in skipped if link.key not in self._new_keys]
        others = [link.key for link in node.links if link not in skipped]
        if step.status == "done" and all(key in self._model_only or key not in self._new_keys for key in others):
            lost = skipped  # with no other prerequisite left, they would have it skipped too
        links = tuple(link for link in node.links if link not in lost)
        ids = {link.id for link in lost} - {link.id for link in links}
        blanks: dict[Any, str] = dict.fromkeys(ids, "")
        blanks |= {named: "" for named in fields_in(node.task) if named.step in ids}
        return replace(node, links=links, tasks=tuple(fill(task, "{input}", None, blanks) for task in node.tasks))

    def _relinked(self, node: Node) -> Node | None:
        """The node under this session's keys. None if it needs a step that is not part of the rerun."""
        new_keys = self._new_keys
        if node.for_each and node.for_each not in new_keys:
            return None
        named = _ids_in(node)
        links = []
        for link in node.links:
            is_quoted = link.id in named and not self._uses_model(node)
            if link.key not in new_keys:
                if is_quoted:
                    return None
                continue
            # Recorded code does not wait for a step that cannot be rerun. A task that quotes its result must.
            if is_quoted or link.key == node.for_each or link.key not in self._model_only:
                links.append(Link(new_keys[link.key], link.id))
        for_each = node.for_each and new_keys[node.for_each]
        return replace(node, key=new_keys[node.key], links=tuple(links), for_each=for_each)

    async def perform(self, job: Job) -> Outcome:
        if job.key in self._cut_off:
            raise NeedsModel("it needs a result from an earlier turn.")
        step, by_item = self._recorded[job.key]
        item = item_of(self._executor.state.turn, job)
        self._compare(is_over=False)
        refusal = self._branch_refusal(step, job.key)
        if refusal:
            return refusal
        if step.node.run is not None:  # a person wrote it, so it holds nothing that a model had read
            outcome = await self._executor.perform(job)
        elif self._uses_model(step.node):
            outcome = await self._redo(job, step, by_item.get(item), item)
        else:
            task = RecordedAction("task", fill(step.node.task, "", "", dict.fromkeys(_ids_in(step.node), "")))
            outcome = self._refusal(step, task, item, []) or await self._executor.perform(job)
        return self._with_old_doubts(outcome, step, item)

    def conclude(self, ending: TurnEnded) -> TurnEnded:
        """Add what has changed, and what had gone wrong in the recorded turn, as only its successes were repeated."""
        self._compare(is_over=True)
        now = self._executor.state.turn.graph.steps
        pairs = [(step, now[key]) for key, (step, _) in self._recorded.items()]
        changes = changes_in(pairs, self._turn, self._files, self._executor.folders.workspace)
        warnings = [*ending.warnings, *failed_steps(self._turn)]
        if changes.unread:
            warnings.append(f"New in the workspace, and read by no step of this turn: {some(changes.unread)}.")
        ending = replace(ending, warnings=tuple(warnings), changes=changes)
        shortfall = unfinished(self._turn)
        if shortfall is None:
            return ending
        stop = shortfall.stop if ending.stop == "Completed" else ending.stop
        return replace(ending, stop=stop, message=f"{shortfall.message}\n\n{ending.message}")

    def _branch_refusal(self, step: StepState, key: int) -> Outcome | None:
        """What a model wrote for one way through the plan does not hold for another."""
        uses_model = self._uses_model(step.node)
        if step.is_passed_over and uses_model:
            return _not_run("Today's data leads to this step, which was skipped when recorded, and it needs a model.")
        if step.is_passed_over or step.node.key in self._model_only:
            return None
        steps = self._executor.state.turn.graph.steps
        given = {link.key for link in steps[key].node.links}
        for link in step.node.links:
            new_key = self._new_keys.get(link.key)
            if new_key is None or steps[new_key].is_passed_over == self._turn.graph.steps[link.key].is_passed_over:
                continue
            if uses_model or new_key not in given:
                return _not_run(f"It builds on step {link.id}, whose condition has come out differently today.")
        return None

    async def _redo(self, job: Job, step: StepState, actions: list[RecordedAction] | None, item: str | None) -> Outcome:
        if self._turn.delegated(step.node.key):
            raise NeedsModel(f"{step.node.send_to} needs a model, and a rerun does not go inside its steps.")
        if not actions:
            raise NeedsModel("it needs a model.")
        worker = self._executor.workers[step.node.send_to]
        outcomes: list[Outcome] = []
        changed: list[tuple[Seen, str | None]] = []  # an agent fills each call in from the results of those before
        for action in actions:
            outcome = self._refusal(step, action, item, changed)
            if outcome is None:
                outcome = await worker.redo(StepContext(self._executor, worker, job), action.kind, action.text)
            outcomes.append(outcome)
            if outcome.error:
                break
            if action.kind == "python":
                self._drift.unmade[worker.name] -= names_bound(action.text)
            if outcome.value != action.result:
                changed.append((Seen(self._turn.number, step, (action,), action.result), outcome.value))
        output = "\n".join(outcome.output for outcome in outcomes)
        has_whole = any(outcome.whole for outcome in outcomes)
        whole = "\n".join(outcome.value for outcome in outcomes) if has_whole else ""
        outcome = replace(outcomes[-1], output=output, whole=whole)
        turn, workspace = self._executor.state.turn, self._executor.folders.workspace
        outcome = replace(outcome, read=files_read(turn, job, worker, outcome, workspace))
        return with_stamps(await with_digests(outcome, workspace), turn, workspace)

    def _refusal(
        self, step: StepState, action: RecordedAction, item: str | None, within: list[tuple[Seen, str | None]]
    ) -> Outcome | None:
        """It comes before the action, which might otherwise write or send the old value."""
        if action.kind == "python":
            unmade = self._drift.unmade[step.node.send_to] & names_needed(action.text)
            if unmade:
                return _not_run(f"It uses `{min(unmade)}`, which an earlier step could not make again.")
        borrowing = Borrowing(action, self._turn, item)
        for seen, today in (*within, *reversed(self._drift.results)):
            if not could_be_read(self._turn, seen, step):
                continue
            builds_on_it = seen.step is step or is_input(self._turn, seen, step)
            value = borrowing.taken_from(seen, today, is_input=builds_on_it)
            if value:
                verb = "may have changed" if today is None else "has changed"
                return _not_run(f"It holds {value}, and was written from the result of {seen.name}, which {verb}.")
        return None

    def _compare(self, *, is_over: bool) -> None:
        """Note which of the steps that have ended no longer give their recorded result."""
        steps = self._executor.state.turn.graph.steps
        for key in list(self._uncompared):
            now, (step, by_item) = steps[key], self._recorded[key]
            if now.status in ("pending", "running") and not is_over:
                continue
            self._uncompared.remove(key)
            if step.is_passed_over:  # nothing was written from its result
                continue
            seen = Seen(self._turn.number, step, all_actions(by_item), step.outcome.value)
            if now.status == "done":
                if now.outcome.value != seen.text:
                    self._drift.results.append((seen, now.outcome.value))
                continue
            if now.status in UNSUCCESSFUL or now.is_passed_over or self._has_new_inputs(step):
                self._drift.results.append((seen, None))
            for action in seen.actions:
                if action.kind == "python":
                    self._drift.unmade[step.node.send_to] |= names_bound(action.text)

    def _has_new_inputs(self, step: StepState) -> bool:
        """For a step that was not rerun: whether a result or a file that it rested on has changed."""
        if any(is_input(self._turn, seen, step) for seen, _ in self._drift.results):
            return True
        workspace = self._executor.folders.workspace
        for part in (step, *(step.children or ())):
            digests = dict(part.outcome.digests)
            for name, date in part.outcome.read:
                path = workspace / name
                is_same = digest_of(path) == digests[name] if name in digests else is_as_read(path, date)
                if not is_same:
                    return True
        return False

    def _with_old_doubts(self, outcome: Outcome, step: StepState, item: str | None) -> Outcome:
        """No model is there to settle a dispute, over this step or over one that it built on."""
        if outcome.error:
            return outcome
        disputed = [old for old in self._old_outcomes(step, item) if old.check == "disputed"]
        if not disputed:
            return outcome
        added = []
        for old in disputed:
            for warning in old.warnings:
                reason = warning.removeprefix(WHEN_RECORDED)
                if reason not in outcome.warnings:
                    added.append(WHEN_RECORDED + reason)
        return replace(outcome, check="disputed", warnings=(*outcome.warnings, *added))

    def _old_outcomes(self, step: StepState, item: str | None) -> Iterator[Outcome]:
        yield step.outcome
        for child in step.children or ():
            if child.item == item:
                yield child.outcome
        for link in step.node.links:
            if self._is_left_out(link.key):
                yield self._turn.graph.steps[link.key].outcome

    def _is_left_out(self, old_key: int) -> bool:
        steps = self._executor.state.turn.graph.steps
        for key, (step, _) in self._recorded.items():
            if step.node.key == old_key and steps[key].status in ("running", "done"):
                return False
        return True

    def _uses_model(self, node: Node) -> bool:
        return node.run is None and self._executor.workers[node.send_to].uses_model


def _as_step(node: Node) -> Step:
    edges = tuple(Dependency(link.id) for link in node.links)
    return Step(node.id, node.task, node.send_to, edges)


def _ids_in(node: Node) -> list[int]:
    return Step(0, node.task, "").named_steps()


def _not_run(why: str) -> Outcome:
    return Outcome(error=f"{why} So it was not run. Ask the question again to have the step written anew.")
