"""Do a recorded turn's steps again, with no model."""

from dataclasses import replace

from orchestrator.core.events import Job, Outcome, Planned
from orchestrator.core.mentions import is_named
from orchestrator.core.plan import Dependency, Link, Node, Step
from orchestrator.core.state import Turn
from orchestrator.engine.executor import Executor
from orchestrator.engine.step import StepContext
from orchestrator.errors import NeedsModel, TeamError
from orchestrator.session.recipe import Recipe, RecordedAction, item_of
from orchestrator.text import some


class Rerun:
    """A plan made of the steps that succeeded, and a way to perform them."""

    def __init__(self, executor: Executor, turn: Turn, recorded: Recipe) -> None:
        self._executor = executor
        self._actions: dict[int, dict[str | None, list[RecordedAction]]] = {}
        self._stale: set[int] = set()  # steps whose recorded actions a model wrote from results that may have changed
        self._seen: dict[int, dict[int, str]] = {}  # the results, by key, that each step's author could have read
        for step, _ in recorded:
            if step.node.send_to not in executor.workers:
                raise TeamError(f"The session used the worker {step.node.send_to}, which the team no longer has.")
        keys = {step.node.key: key for key, (step, _) in enumerate(recorded, executor.state.next_key)}
        model_only = {
            step.node.key for step, actions in recorded if self._uses_model(step.node) and not any(actions.values())
        }

        nodes = []
        for step, actions in recorded:
            node, key = step.node, keys[step.node.key]
            named = Step(0, node.task, "").named_steps()
            # Recorded code does not wait for a step that cannot be rerun. A task that quotes its result must.
            quoted = [link for link in node.links if link.id in named and not self._uses_model(node)]
            needed = [
                link for link in node.links if link in quoted or link.key == node.for_each or link.key not in model_only
            ]
            if any(link.key not in keys for link in quoted) or (node.for_each and node.for_each not in keys):
                nodes.append(replace(node, key=key, links=(), for_each=None))  # it built on an earlier turn's result
                continue
            links = tuple(Link(keys[link.key], link.id) for link in needed if link.key in keys)
            nodes.append(replace(node, key=key, links=links, for_each=node.for_each and keys[node.for_each]))
            self._actions[key] = actions
            words = "\n".join(action.text for each in actions.values() for action in each).replace(".", " ")
            earlier_steps = (turn.graph.steps[link.key].node for link in node.links)
            inputs = (each for each in earlier_steps if not is_named(each.variable, words))  # a table is made anew
            is_code = executor.workers[node.send_to].runs_code
            if any(not (is_code and earlier.send_to == node.send_to) for earlier in inputs):
                self._stale.add(key)
            self._seen[key] = {
                keys[earlier.node.key]: earlier.outcome.value
                for earlier, _ in (recorded if self._uses_model(node) and node.for_each is None else ())
                if _came_before(turn, earlier.node, node) and not is_named(earlier.node.variable, words)
            }
        outline = (Step(n.id, n.task, n.send_to, tuple(Dependency(link.id) for link in n.links)) for n in nodes)
        self.plan = Planned(tuple(outline), tuple(nodes), direct=True)

    async def perform(self, job: Job) -> Outcome:
        executor = self._executor
        node = executor.state.turn.graph.steps[job.key].node
        if job.key not in self._actions:
            raise NeedsModel("it needs a result from an earlier turn.")
        if not self._uses_model(node):
            return await executor.perform(job)
        actions = self._actions[job.key].get(item_of(executor.state.turn, job))
        if not actions:
            raise NeedsModel("it needs a model.")

        worker, outcomes = executor.workers[node.send_to], []
        for action in actions:
            outcomes.append(await worker.redo(StepContext(executor, worker, job), action.kind, action.text))
            if outcomes[-1].error:
                break
        warnings = outcomes[-1].warnings
        if job.key in self._stale and job.index is None:
            warnings += (
                f"Step {node.id} was repeated as recorded: any value that it took from an earlier step is the old one.",
            )
        elif changed := self._changed_since(job.key):
            warnings += (
                f"Step {node.id} was written from the result of step {changed}, which has changed. "
                "Any value that it took from there is the old one.",
            )
        whole = "\n".join(outcome.value for outcome in outcomes) if any(outcome.whole for outcome in outcomes) else ""
        output = "\n".join(outcome.output for outcome in outcomes)
        return replace(outcomes[-1], output=output, whole=whole, warnings=warnings)

    def _changed_since(self, key: int) -> str:
        steps = self._executor.state.turn.graph.steps
        done = ((steps[earlier], old) for earlier, old in self._seen[key].items() if steps[earlier].status == "done")
        return some([str(step.node.id) for step, old in done if step.outcome.value != old])

    def _uses_model(self, node: Node) -> bool:
        return self._executor.workers[node.send_to].uses_model


def _came_before(turn: Turn, earlier: Node, node: Node) -> bool:
    """Whether it is a prerequisite, or had been shown to the Planner that planned `node`."""
    planned_in = turn.planned_in
    return any(link.key == earlier.key for link in node.links) or planned_in.get(earlier.key, 0) < planned_in.get(
        node.key, 0
    )
