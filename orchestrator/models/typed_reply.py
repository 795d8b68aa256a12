"""Ask a model for a value of any JSON Schema, and read its reply."""

import contextlib
import json
from typing import Any

from orchestrator.core.json_schema import object_schema
from orchestrator.core.output_schema import fields_of
from orchestrator.core.plan import Schema
from orchestrator.core.typed_results import checked, is_object
from orchestrator.models.json_reply import json_in

_VALUE = "value"
_OF_THE_ROOT = ("$defs", "definitions", "$schema")


def reply_schema(schema: Schema) -> Schema:
    """Servers enforce only the schema of an object, so any other value is asked for inside one."""
    if is_object(schema):
        return schema
    inner = {key: rule for key, rule in schema.items() if key not in _OF_THE_ROOT}
    return object_schema(**{_VALUE: inner}) | {key: schema[key] for key in _OF_THE_ROOT if key in schema}


def value_in(reply: str, schema: Schema) -> Any:
    """Raises BadReply unless it fits `schema`."""
    if is_object(schema):
        return checked(json_in(reply, fields_of(schema, schema)), schema)
    with contextlib.suppress(ValueError, RecursionError):
        bare = json.loads(reply)
        if not isinstance(bare, dict):
            return checked(bare, schema)
    written = json_in(reply, (_VALUE,))
    return checked(written.get(_VALUE, written), schema)
