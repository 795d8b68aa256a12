"""The workers that have others do a step, as a turn inside it: another team, or a plan file."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from orchestrator.core.events import Configured, Outcome
from orchestrator.core.plan import USER, Plan, WorkerCard
from orchestrator.data.yaml_file import Document
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.plan_file.loading import plan_in
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.errors import OptionError

# Options that do not bear on what a worker can do.
_MANNERS = ("approve", "critic", "description", "examples", "instructions", "model", "output", "timeout")


class Delegate(Worker):
    single_call = True
    repeatable = True  # a second run goes on with the turn inside, whose own steps know whether they may be repeated
    reached: tuple[Worker, ...] = ()  # all that its steps may go to, at any depth

    @property
    def card(self) -> WorkerCard:
        leads_to_code = any(worker.runs_code for worker in self.reached)
        return replace(super().card, delegates=True, leads_to_code=leads_to_code)

    @property
    def is_safe_to_repeat(self) -> bool:
        return all(worker.is_safe_to_repeat for worker in self.reached if not isinstance(worker, Delegate))

    async def run(self, step: StepContext) -> Outcome:
        return await step.delegate()


@dataclass(frozen=True, slots=True)
class Staff:
    """A team that is ready to work for another."""

    workers: dict[str, Worker]
    roles: list[str]
    config: EngineConfig
    configured: Configured


class TeamWorker(Delegate):
    options_schema: ClassVar[dict[str, Any]] = {"team": {"type": "string"}}
    required_options = ("team",)
    staff: Staff

    def hire(self, staff: Staff) -> None:
        self.staff = staff
        self.reached = tuple(everyone(staff.workers.values()))
        self.description = self.description or f"A team of {', '.join(staff.workers)}."
        self.is_portable = all(worker.is_portable for worker in self.reached)
        for worker in staff.workers.values():
            self.secrets += worker.secrets

    def join(self, team: Mapping[str, Worker]) -> None:
        """What needs approval in the calling team needs it here too."""
        guarded = [worker for worker in team.values() if worker.approve]
        for member in self.reached:
            if any(_does_the_same(member, worker) for worker in guarded):
                member.approve = True

    async def check(self) -> list[str]:
        lines = []
        for name, worker in self.staff.workers.items():
            lines.append(f"{name}: {worker.description}")
            lines += [f"  {line}" for line in await worker.check()]
        return lines

    async def close(self) -> None:
        for worker in self.staff.workers.values():
            with contextlib.suppress(Exception):
                await worker.close()


class WorkflowWorker(Delegate):
    options_schema: ClassVar[dict[str, Any]] = {"plan": {"type": "string"}, "params": {"type": "object"}}
    required_options = ("plan",)
    document: Document
    plan: Plan

    def join(self, team: Mapping[str, Worker]) -> None:
        plan = plan_in(self.document, team).with_params(self.options.get("params", {}))
        for step in plan.steps:
            if step.send_to != USER and "interactive" in step.prerequisites().values():
                problem = f"Step {step.id} waits for the Planner, which a workflow never calls. Make it sequential."
                raise OptionError(["plan"], problem)
        self.plan = replace(plan, show=plan.show or final_ids(plan))
        tasks = "; ".join(step.task for step in plan.steps if step.send_to != USER)
        self.description = self.description or f"Does these steps: {tasks}"

    def trace(self, team: Mapping[str, Worker]) -> None:
        """Find whom its steps lead to, once every worker has joined. Raises OptionError if that is itself."""
        reached: dict[str, Worker] = {}
        paths = [[self.name]]
        while paths:
            path = paths.pop()
            for name in _sends_to(team[path[-1]]):
                if name == self.name:
                    circle = " -> ".join([*path, name])
                    raise OptionError(["plan"], f"These workflows form a cycle: {circle}. Remove one of its links.")
                if name in team and name not in reached:
                    reached[name] = team[name]
                    paths.append([*path, name])
        self.reached = tuple(everyone(reached.values()))
        self.uses_model = _needs_model(self, team, set())

    async def check(self) -> list[str]:
        return [f"{step.id} {step.send_to}: {step.task}" for step in self.plan.steps]


def everyone(workers: Iterable[Worker]) -> Iterator[Worker]:
    """These workers, and those of the teams among them."""
    for worker in workers:
        yield worker
        if isinstance(worker, TeamWorker):
            yield from worker.reached


def final_ids(plan: Plan) -> tuple[int, ...]:
    """The steps that report to the user, or that no other step builds on."""
    needed: set[int] = set()
    reported: set[int] = set()
    for step in plan.steps:
        (reported if step.send_to == USER else needed).update(step.prerequisites())
    work = [step.id for step in plan.steps if step.send_to != USER]
    return tuple(step_id for step_id in work if step_id in reported or step_id not in needed)


def _sends_to(worker: Worker) -> list[str]:
    if isinstance(worker, WorkflowWorker):
        return [step.send_to for step in worker.plan.steps]
    return list(worker.hands_over_to)


def _needs_model(worker: Worker, team: Mapping[str, Worker], seen: set[str]) -> bool:
    if worker.name in seen:
        return False
    seen.add(worker.name)
    if isinstance(worker, WorkflowWorker):
        names = [step.send_to for step in worker.plan.steps if step.run is None and step.send_to != USER]
    elif worker.uses_model:
        return True
    else:
        names = _sends_to(worker)
    return any(_needs_model(team[name], team, seen) for name in names)


def _does_the_same(one: Worker, other: Worker) -> bool:
    if one.runs_code or other.runs_code:
        return one.runs_code and other.runs_code
    return _powers(one) == _powers(other)


def _powers(worker: Worker) -> dict[str, Any]:
    """A file goes by its last name, since two team files may reach it by different paths."""
    powers = {key: value for key, value in worker.options.items() if key not in _MANNERS}
    for key in ("type", "function"):
        powers[key] = str(powers.get(key)).rpartition("/")[2]
    return powers
