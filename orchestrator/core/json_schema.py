"""Write JSON Schemas, and hold values to them."""

from typing import Any

from orchestrator.errors import BadReply
from orchestrator.text import one_line


def object_schema(**properties: Any) -> dict[str, Any]:
    """The schema of an object that has exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def check_json(value: Any, schema: dict[str, Any]) -> None:
    """Raises BadReply, naming the place, if `value` does not fit `schema`."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    # With an empty registry, a reference in a tool's schema is never fetched.
    if error := best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value)):
        place = error.json_path.removeprefix("$").removeprefix(".") or "the reply"
        raise BadReply(f"In {place}: {one_line(error.message, 300)}.")
