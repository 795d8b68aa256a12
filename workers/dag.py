"""A worker that draws the team's routes and the latest plan."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.plugin import StepContext, StepResult, Worker, one_line
from orchestrator.workers.router import RouterWorker

MOST_DRAWN = 50

Branch = tuple[str, Sequence["Branch"]]


class DagWorker(Worker):
    description = "Draws the team's routes and the latest plan."
    single_call = True
    repeatable = True
    uses_model = False

    def join(self, team: Mapping[str, Worker]) -> None:
        self._team = team

    async def run(self, step: StepContext) -> str:
        routes: list[Branch] = [(f"no tag -> {step.default_agent}", []), *map(_route, self._team.values())]
        if step.default_agent in self._team:
            routes.append(("@Planner", []))
        # A lone step, or an earlier drawing, says less than the last plan that had a shape.
        turns = [turn for turn in step.earlier_turns if turn.plan and not self._is_in(turn.plan)]
        latest = max(reversed(turns), key=lambda turn: len(turn.plan) > 1, default=None)
        plan = "There is no plan yet."
        if latest:
            plan = _tree(f"Latest plan: {one_line(latest.message, 64)}", [*map(_branch, latest.plan[:MOST_DRAWN])])
        return f"{_tree('Routes', routes)}\n\n{plan}"

    def _is_in(self, plan: Sequence[StepResult]) -> bool:
        return any(step.send_to == self.name for step in plan)


def _route(worker: Worker) -> Branch:
    branches: list[Branch] = []
    if isinstance(worker, RouterWorker):
        for intent in worker.options["intents"]:
            steps = [_fixed_step(step) for step in intent["steps"]]
            branches.append((f'"{intent["description"]}"', steps))
    return f"@{worker.name} ({worker.options['type']})", branches


def _fixed_step(step: Mapping[str, Any]) -> Branch:
    label = f"{step['id']} {step['send_to']}: {step['task']}"
    if "for_each" in step:
        label += f", for each of {step['for_each']}"
    return label, []


def _branch(step: StepResult) -> Branch:
    after = ""
    if step.links:
        after = ", after " + ", ".join(str(link.id) for link in step.links)
    children: list[Branch] = []
    for child in (step.children or ())[:MOST_DRAWN]:
        children.append((f"[{child.work_index}] {one_line(child.item, 50)} ({child.status})", []))
    return f"{step.id} {step.send_to}: {one_line(step.task, 40)} ({step.status}{after})", children


def _tree(title: str, branches: Sequence[Branch], indent: str = "") -> str:
    lines = [title]
    for number, (label, inner) in enumerate(branches, 1):
        joint, below = ("└── ", "    ") if number == len(branches) else ("├── ", "│   ")
        lines.append(indent + joint + _tree(label, inner, indent + below))
    return "\n".join(lines)
