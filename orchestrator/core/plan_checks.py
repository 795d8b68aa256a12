"""Find a plan's mistakes about schemas and fields before any of it runs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from orchestrator.core.output_schema import Mistake, Place, could_equal, field_schema, fields_of, schema_mistake
from orchestrator.core.plan import USER, Field, Plan, Schema, Step, WorkerCard, conditions_in, fields_in
from orchestrator.errors import did_you_mean


def mistakes_in(plan: Plan, cards: Mapping[str, WorkerCard]) -> list[Mistake]:
    """Each path is as in a plan file, such as ("steps", 2, "when", "1.kind") or ("show", 0)."""
    mistakes = list(_bad_schemas(plan))
    if mistakes:
        return mistakes
    checker = _Checker({step.id: step for step in plan.steps}, cards)
    for index, step in enumerate(plan.steps):
        for path, message in checker.faults_of(step):
            mistakes.append(Mistake(("steps", index, *path), message))
    return mistakes + list(_bad_show(plan))


def _bad_schemas(plan: Plan) -> Iterator[Mistake]:
    for index, step in enumerate(plan.steps):
        mistake = None if step.output is None else schema_mistake(step.output)
        if mistake:
            message = f"The `output` of step {step.id} cannot be used. {mistake.message}"
            yield Mistake(("steps", index, "output", *mistake.path), message)


def _bad_show(plan: Plan) -> Iterator[Mistake]:
    work = [step.id for step in plan.steps if step.send_to != USER]
    for index, step_id in enumerate(plan.show):
        if step_id not in work:
            yield Mistake(("show", index), f"`show` names {step_id!r}, which is the id of no worker's step.")
    for index, step in enumerate(plan.steps if plan.show else ()):
        if step.send_to != USER and "interactive" in step.prerequisites().values():
            message = f"Step {step.id} waits for the Planner, which a plan with `show` never calls. Make it sequential."
            yield Mistake(("steps", index, "depends_on"), message)


@dataclass(frozen=True, slots=True)
class _Checker:
    steps: Mapping[int, Step]
    cards: Mapping[str, WorkerCard]

    def faults_of(self, step: Step) -> Iterator[tuple[Place, str]]:
        if isinstance(step.for_each, str) and _leaves_workspace(step.for_each):
            yield ("for_each",), f"Step {step.id} goes over {step.for_each}, which is outside the workspace."
        if step.send_to == USER and (step.when or step.output is not None):
            yield ("send_to",), f"Step {step.id} is the User's, so it can have no `when` or `output`."
        for field in fields_in(step.task):
            fault = self._why_absent(field)
            if fault:
                yield ("task",), f"Step {step.id} uses {{result:{field}}}, but {fault}"
        for field, values in conditions_in(step.when).items():
            fault = self._why_absent(field) or self._why_untestable(step, field, values)
            if fault:
                yield ("when", str(field)), f"Step {step.id} tests {field}, but {fault}"

    def _schema_of(self, step_id: int) -> Schema | None:
        step = self.steps.get(step_id)
        if step is None:
            return None
        if step.output is None and step.send_to in self.cards:
            return self.cards[step.send_to].output
        return step.output

    def _why_absent(self, field: Field) -> str:
        """A table's columns are known only once its step has run."""
        source, schema = self.steps.get(field.step), self._schema_of(field.step)
        if source is None:
            return ""
        if schema is None:
            card = self.cards.get(source.send_to)
            if card is None or card.gives_only_text:
                return f"step {field.step} gives plain text. Give it an `output` with the field {field.name!r}."
            return ""
        if field_schema(schema, field.name) is not None:
            return ""
        names = list(fields_of(schema, schema))
        hint = did_you_mean(field.name, names) or f" It has: {', '.join(names) or 'none'}."
        return f"the `output` of step {field.step} has no field {field.name!r}.{hint}"

    def _why_untestable(self, step: Step, field: Field, values: list[object]) -> str:
        source, schema = self.steps.get(field.step), self._schema_of(field.step)
        if source and source.for_each is not None and step.for_each != source.id:
            return f"step {source.id} has a result for each element. Add `for_each: {source.id}` to test each."
        if schema is None:
            return ""
        part = field_schema(schema, field.name)
        for value in values:
            if value is not None and not could_equal(value, part, schema):
                return f"that is never {json.dumps(value)}. Its schema is {json.dumps(part)}."
        return ""


def _leaves_workspace(pattern: str) -> bool:
    path = PurePosixPath(pattern)
    return path.is_absolute() or ".." in path.parts or pattern.startswith("~")
