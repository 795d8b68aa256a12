"""The shapes that the Planner is asked to reply in. Both keep to the strict subset that OpenAI enforces."""

from collections.abc import Iterable
from typing import Any, get_args

from orchestrator.core.json_schema import object_schema
from orchestrator.core.plan import PLANNER, REASONS, USER, Kind

IN_PROCESS = "InProcess"
STOPS = (IN_PROCESS, *REASONS)
KINDS = get_args(Kind)

_TEXT = {"type": "string"}


def plan_schema(workers: Iterable[str], *, over_files: bool = False) -> dict[str, Any]:
    step = written_step_schema(workers) if over_files else _step_schema(workers, {"type": ["integer", "null"]})
    steps = _list_of(step)
    return object_schema(plan_reasoning=_TEXT, stop=_one_of(STOPS), init_plan=steps, message=_TEXT)


def written_step_schema(workers: Iterable[str]) -> dict[str, Any]:
    """Such a step may also fork over files."""
    return _step_schema(workers, {"type": ["integer", "string", "null"]})


def _step_schema(workers: Iterable[str], for_each: dict[str, Any]) -> dict[str, Any]:
    dependency = object_schema(step={"type": "integer"}, kind=_one_of(KINDS))
    return object_schema(
        id={"type": "integer"},
        send_to=_one_of([*workers, USER]),
        task=_TEXT,
        depends_on=_list_of(dependency),
        for_each=for_each,
    )


def dispatch_schema(workers: Iterable[str]) -> dict[str, Any]:
    """One step and who gets its result, which a team's own prompt for a small model may ask for in place of a plan."""
    names = [*workers, USER]
    return object_schema(send_to=_one_of(names), message=_TEXT, stop=_one_of(STOPS), then=_one_of([*names, PLANNER]))


def _one_of(names: Iterable[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(names)}


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}
