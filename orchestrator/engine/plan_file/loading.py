"""Read a plan file. Every mistake is a TeamError that names its line, and is found before any step runs."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from orchestrator.core.plan import USER, Plan, Step, in_order
from orchestrator.core.plan_checks import mistakes_in
from orchestrator.data import yaml_file
from orchestrator.data.yaml_file import Document, Place
from orchestrator.engine.plan_file import parameters
from orchestrator.engine.plan_file.binding import IN_BRACES, names_used
from orchestrator.engine.planner.consult import LARGEST_PLAN
from orchestrator.engine.planner.reader import read_step
from orchestrator.engine.worker import Worker
from orchestrator.errors import BadReply, StepError, TeamError

FORMAT = 1
LARGEST_FILE = 50_000_000  # bytes; a whole result holds its tables too

_KIND = "plan"
_NO_STEPS = "It holds no steps. Give `steps`, a list of steps, or the --json result of a turn that had a plan."
_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "format": {"type": "integer"},
        "params": {"type": ["object", "null"]},
        "steps": {},
        "show": {"type": ["array", "null"], "items": {"type": "integer"}},
    },
    "additionalProperties": False,
}
_STEP_KEYS = {
    "type": "object",
    "properties": {key: {} for key in Step.__dataclass_fields__},
    "additionalProperties": False,
}


class Unwritten(Document):
    """A plan that a program holds as values, so that it has no lines to point at."""

    def fail(self, place: Place, problem: str) -> NoReturn:
        path = ".".join(map(str, place))
        raise TeamError(": ".join(filter(None, [self.name, path, problem]))) from None


@dataclass(frozen=True, slots=True)
class PlanFile:
    document: Document
    plan: Plan  # its `params` are the defaults, with None for one that must be given

    def with_params(self, given: Mapping[str, Any]) -> Plan:
        """The plan, ready to run. Raises TeamError."""
        values = dict(self.plan.params)
        for name, value in given.items():
            if name not in values:
                self.document.fail(self._place_of_params(), parameters.unknown(str(name), values))
            try:
                values[name] = parameters.like_default(name, value, values[name])
            except ValueError as error:
                self.document.fail(self._place_of_params(name), str(error))
        for name, value in values.items():
            if value is None:
                problem = f"It has no default. Give it with --set {name}=VALUE, or in `params`."
                self.document.fail(self._place_of_params(name), problem)
        return replace(self.plan, params=values)

    def _place_of_params(self, *name: str) -> Place:
        return ["params", *name] if self.plan.params else []


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise TeamError(f"{path}: The file is over {LARGEST_FILE:,} bytes. Is it a plan?")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise TeamError(f"{path}: It cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        return parse_document(str(path), yaml_file.text_in(path, _KIND))
    document = Unwritten(str(path), data)
    with contextlib.suppress(TeamError):  # JSON is YAML too, unless it is very large or indented with tabs
        return Document(str(path), data, yaml_file.read(path).lines)
    return document


def parse_document(name: str, text: str) -> Document:
    """A default is a number only if JSON would spell it so. YAML alone reads 007 as 7, and NO as false."""
    document = yaml_file.parse(name, text, _KIND)
    defaults = document.data.get("params") if isinstance(document.data, dict) else None
    if not isinstance(defaults, dict):
        return document
    spellings = yaml.load(text, yaml.BaseLoader).get("params", {})
    for key, value in defaults.items():
        spelling = spellings.get(key)
        if isinstance(value, int | float) and isinstance(spelling, str):
            number = parameters.number_or_truth(spelling.lower())
            defaults[key] = spelling if number is None else number
    return document


def plan_in(
    document: Document,
    workers: Mapping[str, Worker],
    finished: Collection[int] = (),
    inherited: Mapping[str, Any] | None = None,
) -> PlanFile:
    """`finished` are the ids of earlier steps that it may build on, and `inherited` the parameters of a held plan."""
    reader = _Reader(document, workers)
    return PlanFile(document, reader.read(finished, inherited or {}))


class _Reader:
    def __init__(self, document: Document, workers: Mapping[str, Worker]) -> None:
        self._document, self._workers = document, workers
        data = document.data
        self._is_mapping = isinstance(data, dict) and "init_plan" not in data
        self._settings: dict[str, Any] = data if self._is_mapping else {}
        self._root: list[str | int] = []  # where its steps are
        if isinstance(data, dict):
            self._root = ["steps" if self._is_mapping else "init_plan"]

    def read(self, finished: Collection[int], inherited: Mapping[str, Any]) -> Plan:
        listed = self._listed()
        params = self._defaults() or dict(inherited)
        steps = tuple(self._step([*self._root, index], written) for index, written in enumerate(listed))
        self._check_graph(steps, finished)
        for index, step in enumerate(steps):
            self._check_task([*self._root, index, "task"], step, params)
            self._check_run([*self._root, index, "run"], step, params)
        plan = Plan(steps, tuple(self._settings.get("show") or ()), params)
        for mistake in mistakes_in(plan, {name: worker.card for name, worker in self._workers.items()}):
            first, *rest = mistake.path
            self._document.fail([*self._root, *rest] if first == "steps" else mistake.path, mistake.message)
        return plan

    def _listed(self) -> list[Any]:
        document, listed = self._document, self._document.data
        format = self._settings.get("format", FORMAT)
        if format != FORMAT:
            document.fail(["format"], f"This release reads format {FORMAT}, not {format!r}. Upgrade Orchestrator.")
        if self._settings.keys() & _SCHEMA["properties"]:
            document.check([], self._settings, _SCHEMA)
        if self._root:
            listed = listed.get(self._root[0])
        if not isinstance(listed, list) or not listed:
            document.fail([], _NO_STEPS)
        if len(listed) > LARGEST_PLAN:
            problem = f"It has {len(listed):,} steps, and the limit is {LARGEST_PLAN:,}. Use `for_each` for lists."
            document.fail(self._root, problem)
        return listed

    def _defaults(self) -> dict[str, Any]:
        defaults = {}
        for name, value in (self._settings.get("params") or {}).items():
            problem = parameters.name_problem(str(name))
            if problem:
                self._document.fail(["params", name], problem)
            try:
                defaults[name] = None if value is None else parameters.like_default(name, value, None)
            except ValueError as error:
                self._document.fail(["params", name], str(error))
        return defaults

    def _step(self, place: list[str | int], written: Any) -> Step:
        if not isinstance(written, dict) or written.keys() - Step.__dataclass_fields__:
            self._document.check(place, written, _STEP_KEYS)
        with self._errors_at(place, written):
            return read_step(written, self._workers, may_run=True)

    @contextlib.contextmanager
    def _errors_at(self, place: list[str | int], written: Mapping[str, Any]) -> Iterator[None]:
        """At the first of the step's keys that the complaint names."""
        try:
            yield
        except BadReply as error:
            named = re.match(r"(?:In |The )?`?(\w+)", str(error))
            key = [named[1]] if named and named[1] in written else []
            self._document.fail([*place, *key], str(error).removeprefix("In a step: "))

    def _check_graph(self, steps: tuple[Step, ...], finished: Collection[int]) -> None:
        ids = {step.id for step in steps}
        seen = set()
        for index, step in enumerate(steps):
            with self._errors_at([*self._root, index], {}):
                if step.id in seen:
                    in_order([step, step])
                if not all(needed in ids or needed in finished for needed in step.prerequisites()):
                    in_order([step], {*ids, *finished})
            seen.add(step.id)
        with self._errors_at(self._root, {}):
            in_order(steps, finished)
        if not any(step.send_to != USER and ids.isdisjoint(step.prerequisites()) for step in steps):
            self._document.fail(self._root, "No step can start. Give a worker one that waits for no other.")

    def _check_task(self, place: Place, step: Step, params: Mapping[str, Any]) -> None:
        """In a bare list of steps, a word in braces is only text."""
        for name in IN_BRACES.findall(step.task) if self._is_mapping else ():
            if name not in params and name not in ("input", "item"):
                advice = f"For the text itself, write {{ {name} }} with spaces."
                self._document.fail(place, f"{parameters.unknown(name, params)} {advice}")

    def _check_run(self, place: Place, step: Step, params: Mapping[str, Any]) -> None:
        if step.run is None:
            return
        worker = self._workers.get(step.send_to)
        if worker is None or not worker.language:
            able = ", ".join(name for name, each in self._workers.items() if each.language) or "nobody"
            self._document.fail(place, f"{step.send_to} runs no query, code or chart. In this team, {able} can.")
        known = [*params, "item"] if step.for_each is not None else list(params)
        try:
            names = names_used(worker.language, step.run, known)
        except StepError as error:
            self._document.fail(place, str(error))
        for name in names:
            if name not in known:
                self._document.fail(place, parameters.unknown(name, params))
