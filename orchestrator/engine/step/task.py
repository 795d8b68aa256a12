"""What a step is to do, and what its prerequisites give it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.core import events as ev
from orchestrator.core.branching import results_for
from orchestrator.core.events import Outcome
from orchestrator.core.mentions import outside_workspace
from orchestrator.core.plan import USER, Node, fill
from orchestrator.engine.step.host import Host, StepPart, StepWorker
from orchestrator.text import some


@dataclass(frozen=True, slots=True)
class Input:
    """A prerequisite of a step."""

    task: str
    result: str
    variable: str = ""  # what code calls it
    is_cut: bool = False  # the result is only a part of what the step gave


class StepTask(StepPart):
    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        turn = self._state.turn
        node = turn.graph.steps[job.key].node
        self.request = turn.request  # the user's own message
        self.item: str | None = getattr(turn.graph.part(job), "item", None)
        results: dict[Any, Any] = {**node.params}
        results.update(results_for(node, turn.graph.steps, job.index))
        self.task = fill(node.task, self.request, self.item, results)
        self.is_for_file = bool(node.pattern)  # its item is the name of a file in the workspace
        self.output = node.output  # the JSON Schema that its result must fit, if any
        card = self._state.cards.get(worker.name)
        # Whether a program's output has to end with a value that fits it.
        self.must_print_output = self.output is not None and card is not None and card.runs_code
        self.inputs = self._inputs_of(node)
        # Only the first worker that reads tables is given these two.
        self.lesson = turn.plans.latest.lesson if turn.plans.latest else None  # to be tried, in place of a task
        self.kept_query = turn.opening.kept  # the folder's query for this very question
        self._shortened: set[Input] = set()  # those of which a prompt held only a part

    def _inputs_of(self, node: Node) -> tuple[Input, ...]:
        inputs = {}  # by key, as two links may lead to one merged step
        for link in node.links:
            step = self._state.turn.graph.steps[link.key]
            if link.key == node.for_each or step.is_passed_over:
                continue
            task = fill(step.node.task, self.request, None, step.node.params)
            inputs[link.key] = Input(task, step.outcome.value, step.node.variable, step.outcome.is_cut)
        return tuple(inputs.values())

    def condense(self, given: Input, text: str) -> None:
        """Have `text` stand in for one of the inputs, in the task too."""
        self._shortened.discard(given)
        self.task = self.task.replace(given.result, text)
        self.inputs = tuple(replace(each, result=text) if each is given else each for each in self.inputs)

    @property
    def tables(self) -> dict[str, tuple[str, ev.ResultTable]]:
        """As `table_outcomes`, with only the tables."""
        return {name: (task, outcome.table) for name, (task, outcome) in self.table_outcomes.items() if outcome.table}

    @property
    def table_outcomes(self) -> dict[str, tuple[str, Outcome]]:
        """The task and outcome of each prerequisite that gave a table, by its name in a kernel.

        For a step with no prerequisite, in a turn that has made no table yet, it is the last one of the turn before.
        """
        return {name: given for name, given in self._offered().items() if not _is_all_private(given[1])}

    @property
    def has_private_table(self) -> bool:
        """Whether `table_outcomes` lacks a table because all of it is private."""
        return any(_is_all_private(outcome) for _, outcome in self._offered().values())

    def how_to_save_private(self) -> str:
        session = self._host.folders.session.name
        return f"No step is given private values. To save the whole table: orchestrator export {session} -o FILE.xlsx"

    def private_left_out(self, table: ev.ResultTable, files: Sequence[str]) -> tuple[str, ...]:
        """A warning, if these files were made from a table that had private columns."""
        if not (files and table.private):
            return ()
        lacking = f"{some(files)} was made without what is private: {some(table.private_columns)}."
        return (f"{lacking} {self.how_to_save_private()}",)

    def _offered(self) -> dict[str, tuple[str, Outcome]]:
        turn = self._state.turn
        steps = turn.graph.steps
        offered = [steps[link.key] for link in steps[self._job.key].node.links]
        has_made_table = any(step.outcome.table for step in steps.values())
        if len(self._state.turns) > 1 and not offered and not has_made_table:
            turn = self._state.turns[-2]
            with_table = [step for step in turn.graph.work() if step.outcome.table]
            offered = with_table[-1:]
        tables = {}
        for step in offered:
            if step.outcome.table:
                task = fill(step.node.task, turn.request, None, step.node.params)
                tables[step.node.variable] = (task, step.outcome)
        return tables

    @property
    def is_intermediate(self) -> bool:
        """Whether its result goes on to another worker's step, and so is not the whole answer."""
        return any(later.node.send_to != USER for later in self._state.turn.graph.steps[self._job.key].dependents)

    @property
    def is_whole_request(self) -> bool:
        """Whether a small Planner's steps for the session's first request were all merged into this one."""
        turn = self._state.turn
        is_first = turn.is_alone and turn.plans.rounds == 1 and not turn.is_given
        return is_first and bool(turn.plans.shown) and len(list(turn.graph.work())) == 1

    @property
    def is_only_step(self) -> bool:
        """Whether the turn's request is this step's alone to answer."""
        turn = self._state.turn
        if turn.is_given:
            return False
        others = [step for step in turn.graph.work() if step.node.key != self._job.key]
        return all(step.outcome.missing for step in others)

    @property
    def reworded(self) -> str:
        """The task as a small Planner put it, also where the step was given the user's own words instead."""
        turn = self._state.turn
        if turn.plans.shown and turn.plans.reasoning and self.request in self.task:
            return turn.plans.reasoning
        return self.task

    def out_of_reach(self) -> Outcome | None:
        """For a worker that sees only the workspace: what to say if the step is about a file outside it."""
        text = self.task
        if self.is_only_step:
            text += f"\n{self.request}"
        names = [name for name in self._state.turn.opening.outside if name in text]
        if not names:
            return None
        return Outcome(outside_workspace(names), missing=True)


def _is_all_private(outcome: Outcome) -> bool:
    return outcome.table is not None and not outcome.table.columns
