"""Read a step's `output`, `when` and `run`, as a person writes them or in the lists that the Planner's schema has."""

import datetime
import json
from typing import Any

from orchestrator.core.json_schema import object_schema
from orchestrator.core.plan import FIELD, Schema, When
from orchestrator.errors import BadReply

_TEXT = {"type": "string"}
_FIELD = object_schema(
    name=_TEXT,
    type={"type": "string", "enum": ["string", "number", "boolean", "date"]},
    one_of={"type": "array", "items": _TEXT},
)
_CONDITION = object_schema(field=_TEXT, one_of={"type": "array", "items": {"type": ["string", "number", "boolean"]}})


def with_branching(schema: Schema) -> Schema:
    """A plan's schema whose steps have `output` and `when`. They are lists, as a strict schema has no free keys."""
    step = schema["properties"]["init_plan"]["items"]["properties"]
    step = step | {"for_each": {"type": ["integer", "string", "null"]}}
    step |= {"output": {"type": "array", "items": _FIELD}, "when": {"type": "array", "items": _CONDITION}}
    return object_schema(**schema["properties"] | {"init_plan": {"type": "array", "items": object_schema(**step)}})


def output_in(written: Any, step_id: int) -> Schema | None:
    """Raises BadReply. Whether the schema itself is sound is left to the plan's checks."""
    if written is None or written == []:
        return None
    if isinstance(written, list) and all(_is_field(entry) for entry in written):
        return object_schema(**{entry["name"]: _field_schema(entry) for entry in written})
    if not isinstance(written, dict):
        raise BadReply(f"The `output` of step {step_id} must be a JSON Schema, such as {{type: object, ...}}.")
    schema: Schema = _as_json(written, step_id)
    return schema


def _is_field(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("name"), str)


def _field_schema(entry: dict[str, Any]) -> Schema:
    kind = entry.get("type") or "string"
    if kind == "date":
        return {"type": "string", "format": "date"}
    if entry.get("one_of") and kind == "string":
        return {"type": kind, "enum": entry["one_of"]}
    return {"type": kind}


def when_in(written: Any, step_id: int) -> When | None:
    """Raises BadReply."""
    if written is None:
        return None
    if isinstance(written, list) and all(isinstance(entry, dict) and "field" in entry for entry in written):
        written = {str(entry["field"]): entry.get("one_of") for entry in written}
    if not isinstance(written, dict):
        raise BadReply(f"The `when` of step {step_id} must map fields to values, such as {{2.kind: [bug]}}.")
    when = {}
    for name, values in written.items():
        if not FIELD.fullmatch(str(name)):
            raise BadReply(f"The `when` of step {step_id} tests {name!r}. Write a step's id and a field, as in 2.kind.")
        if not isinstance(values, list | tuple):
            values = [values]
        if not values or any(isinstance(value, dict | list) for value in values):
            raise BadReply(f"In the `when` of step {step_id}, {name} needs a value, or a list of values, to equal.")
        when[str(name)] = _as_json(values, step_id)
    return when or None


def run_in(written: Any, step_id: int) -> str:
    """A chart may be written as a mapping. Raises BadReply."""
    if isinstance(written, dict):
        return json.dumps(_as_json(written, step_id), ensure_ascii=False)
    if not isinstance(written, str) or not written.strip():
        raise BadReply(f"The `run` of step {step_id} must be a query, a program or a chart.")
    return written


def _as_json(value: Any, step_id: int) -> Any:
    """As a transcript will give it back. YAML reads 2026-11-02 as a date, which is text in JSON."""
    try:
        return json.loads(json.dumps(value, default=datetime.date.isoformat, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        raise BadReply(f"Step {step_id} holds a value that JSON cannot express.") from None
