"""A plan that the user gives: read from a file or from Python's values, and written out to be edited."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from orchestrator.core.plan import USER, Dependency, Step, as_task, fill
from orchestrator.core.result import Result
from orchestrator.data import yaml_file
from orchestrator.engine.planner.consult import LARGEST_PLAN
from orchestrator.engine.planner.reader import read_steps
from orchestrator.errors import BadReply, TeamError, UsageError, did_you_mean

Plan = str | os.PathLike[str] | Result | Mapping[str, Any] | Sequence[Step | Mapping[str, Any]]
LARGEST_FILE = 50_000_000  # bytes; a whole result holds its tables too


def read_plan(plan: Plan, workers: Collection[str], finished: Collection[int] = ()) -> tuple[Step, ...]:
    """Validated as a model's plan is. Raises UsageError."""
    source = "The plan"
    try:
        if isinstance(plan, str | os.PathLike):
            source = os.fspath(plan)
            plan = _load(Path(source).expanduser())
        listed = _listed(plan)
        steps = read_steps(listed, workers, finished)
        ids = {step.id for step in steps}
        if not any(step.send_to != USER and ids.isdisjoint(step.prerequisites()) for step in steps):
            raise BadReply("No step can start. Give a worker one that waits for no other.")
    except BadReply as error:
        raise UsageError(f"{source}: {error}".replace("In the reply: ", "")) from None
    except TeamError as error:
        raise UsageError(str(error).replace("team file", "plan")) from None
    return steps


def as_yaml(steps: Sequence[Step], request: str) -> str:
    """With only the keys that say something, and the request itself in place of `{input}`."""
    listed = []
    for step in steps:
        task = fill(step.task, as_task(request), None, {})
        entry: dict[str, Any] = {"id": step.id, "task": task, "send_to": step.send_to}
        if step.depends_on:
            entry["depends_on"] = [_written(edge) for edge in step.depends_on]
        if step.for_each is not None:
            entry["for_each"] = step.for_each
        listed.append(entry)
    text: str = yaml.dump(listed, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return text


def _written(edge: Dependency) -> int | dict[str, Any]:
    if edge.kind == "sequential":
        return edge.step
    return asdict(edge)


class _Dumper(yaml.SafeDumper):
    """A list of ids stays on one line."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, all(isinstance(each, int) for each in sequence))


def _load(path: Path) -> Any:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadReply(f"The file is over {LARGEST_FILE:,} bytes. Is it a plan?")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise BadReply(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        return yaml_file.read(path).data


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Result):
        value = value.init_plan
    elif isinstance(value, Mapping):
        value = value.get("init_plan")
    if not isinstance(value, list | tuple) or not value:
        raise BadReply("It holds no steps. Give a list of steps, or the --json result of a turn that had a plan.")
    if len(value) > LARGEST_PLAN:
        raise BadReply(f"It has {len(value):,} steps, and the limit is {LARGEST_PLAN:,}. Use `for_each` for lists.")
    listed = []
    for number, step in enumerate(value, 1):
        if isinstance(step, Step):
            listed.append(json.loads(json.dumps(asdict(step))))
            continue
        if isinstance(step, dict):
            _check_keys(number, step)
        listed.append(step)
    return listed


def _check_keys(number: int, step: dict[Any, Any]) -> None:
    keys = list(Step.__dataclass_fields__)
    for key in step:
        if key not in keys:
            hint = did_you_mean(str(key), keys) or f" Use: {', '.join(keys)}."
            raise BadReply(f"Entry {number} has the unknown key {key!r}.{hint}")
