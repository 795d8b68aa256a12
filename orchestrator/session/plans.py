"""A plan that the user gives: from a file, from Python's values, or as an edit of the one that is held."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.core.plan import USER, Plan, Step, as_task, fill
from orchestrator.core.result import Result
from orchestrator.core.state import Turn
from orchestrator.data.yaml_file import Document
from orchestrator.engine.plan_file.loading import Unwritten, parse_document, plan_in, read_document
from orchestrator.engine.plan_file.writing import dump, entry_of
from orchestrator.engine.worker import Worker
from orchestrator.errors import TeamError, UsageError

_UNNAMED = "The plan"


@dataclass(frozen=True, slots=True)
class Edit:
    """A held plan as someone other than the operator sent it back. It can keep or drop a `run` step, and no more."""

    plan: str | list[dict[str, Any]]  # YAML, or steps


GivenPlan = str | os.PathLike[str] | Result | Mapping[str, Any] | Sequence[Step | Mapping[str, Any]] | Plan | Edit
Params = Mapping[str, Any]


def read_plan(given: GivenPlan | None, workers: Mapping[str, Worker], params: Params | None) -> Plan:
    """A turn's first plan. Raises UsageError."""
    if given is None:
        if params:
            raise UsageError("Parameters belong to a plan. Name its file too.")
        return Plan()
    if isinstance(given, Plan) and not params:  # it has been through this
        return given
    with _as_misuse():
        document = _document_of(given)
        plan = plan_in(document, workers).with_params(params or {})
    if isinstance(given, Edit):
        _check_edit(plan, [])
    return _ending_by_itself(plan)


def read_replacement(given: GivenPlan, workers: Mapping[str, Worker], params: Params | None, held: Turn) -> Plan:
    """A plan to take the place of a held one, whose parameters it keeps unless it has its own. Raises UsageError."""
    finished: set[int] = set()
    for step in held.graph.inherited.values():
        finished.update(step.node.ids)
    with _as_misuse():
        plan = plan_in(_document_of(given), workers, finished, held.written.params).with_params(params or {})
    if isinstance(given, Edit):
        _check_edit(plan, [*held.init_plan, *_as_shown(held.init_plan, held.request)])
        if plan.params != held.written.params and any(step.run for step in plan.steps):
            raise UsageError("An edit cannot change the parameters of a step with `run`. Leave `params` out.")
        return _with_held_show(plan, held)
    return plan


def request_for(given: GivenPlan | None, plan: Plan) -> str:
    """What stands for the message where a plan is run without one. Raises UsageError if a step needs a real one."""
    for step in plan.steps:
        if "{input}" in step.task and step.run is None and step.send_to != USER:
            raise UsageError(f"Step {step.id} of the plan uses {{input}}, so it needs a request. Give one.")
    if isinstance(given, str | os.PathLike):
        return f"Run {Path(given).name}"
    return "Run the plan"


def needs_model(plan: Plan, workers: Mapping[str, Worker]) -> bool:
    """Whether any of its steps does."""
    return any(step.run is None and workers[step.send_to].uses_model for step in plan.steps if step.send_to != USER)


def as_yaml(steps: Sequence[Step], request: str) -> str:
    return dump([entry_of(step) for step in _as_shown(steps, request)])


def _ending_by_itself(plan: Plan) -> Plan:
    """Where every step holds `run`, no Planner is wanted either: the last results are the answer."""
    work = [step for step in plan.steps if step.send_to != USER]
    if plan.show or any(step.run is None or "interactive" in step.prerequisites().values() for step in work):
        return plan
    needed: set[int] = set()
    for step in work:
        needed.update(step.prerequisites())
    return replace(plan, show=tuple(step.id for step in work if step.id not in needed))


def _with_held_show(plan: Plan, held: Turn) -> Plan:
    """An edit shows only steps. So unless it adds one, the results that were to be the answer still are."""
    ids = {step.id for step in plan.steps}
    if plan.show or not ids <= {step.id for step in held.init_plan}:
        return plan
    return replace(plan, show=tuple(id for id in held.written.show if id in ids))


def _as_shown(steps: Sequence[Step], request: str) -> list[Step]:
    """With the request itself in place of `{input}`."""
    return [replace(step, task=fill(step.task, as_task(request), None, {}).strip()) for step in steps]


def _check_edit(plan: Plan, held: Sequence[Step]) -> None:
    for step in plan.steps:
        if step.run is not None and step not in held:
            raise UsageError(
                f"Step {step.id} holds `run`, so an edit can keep it or drop it, but cannot add or change it. "
                "Put it in a plan file, and give that to `orchestrator run --plan`."
            )


@contextmanager
def _as_misuse() -> Iterator[None]:
    try:
        yield
    except TeamError as error:
        raise UsageError(str(error)) from None


def _document_of(given: GivenPlan) -> Document:
    if isinstance(given, Edit):
        if isinstance(given.plan, str):
            return parse_document(_UNNAMED, given.plan.encode(errors="replace").decode())
        return Unwritten(_UNNAMED, given.plan)
    if isinstance(given, str | os.PathLike):
        return read_document(Path(given).expanduser())
    if isinstance(given, Plan):
        return _document_of({"steps": given.steps, "show": list(given.show), "params": given.params})
    if isinstance(given, Result):
        return Unwritten(_UNNAMED, _plain_steps(given.init_plan))
    if isinstance(given, Mapping) and "steps" in given:
        return Unwritten(_UNNAMED, {**given, "steps": _plain_steps(given["steps"])})
    if isinstance(given, Mapping):
        return Unwritten(_UNNAMED, dict(given))
    return Unwritten(_UNNAMED, _plain_steps(given))


def _plain_steps(steps: Any) -> Any:
    if not isinstance(steps, list | tuple):
        return steps
    return [json.loads(json.dumps(asdict(step))) if isinstance(step, Step) else step for step in steps]
