"""Write JSON Schemas, and hold values to them."""

import contextlib
import re
from typing import Any

from orchestrator.errors import BadReply
from orchestrator.text import one_line


def object_schema(**properties: Any) -> dict[str, Any]:
    """The schema of an object that has exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def check_json(value: Any, schema: dict[str, Any]) -> None:
    """Raises BadReply, naming the place, if `value` does not fit `schema`.

    A schema that cannot be applied here, such as one with JavaScript's patterns, is left for its owner to judge by.
    """
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import UnknownType, best_match
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a reference in a tool's schema is never fetched.
    validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    errors = []
    with contextlib.suppress(re.error, AttributeError, TypeError, UnknownType, Unresolvable):
        for error in validator.iter_errors(value):
            errors.append(error)
    if error := best_match(errors):
        place = error.json_path.removeprefix("$").removeprefix(".") or "the reply"
        raise BadReply(f"In {place}: {one_line(error.message, 300)}.")
