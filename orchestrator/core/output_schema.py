"""The JSON Schema of a typed result: whether it is sound, and which fields it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrator.core.plan import Schema
from orchestrator.errors import did_you_mean
from orchestrator.text import one_line

Place = tuple[str | int, ...]

_ALTERNATIVES = ("allOf", "anyOf", "oneOf")
_VALUES = ("const", "default", "enum", "examples")  # what these hold is no schema
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")


@dataclass(frozen=True, slots=True)
class Mistake:
    path: Place  # the keys and indexes that lead to it
    message: str


def schema_mistake(schema: Any) -> Mistake | None:
    """Why results could not be held to `schema`."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        return Mistake((), "It must be a JSON Schema, such as {type: object, properties: {kind: {type: string}}}.")
    validator = validator_for(schema, default=Draft202012Validator)
    try:
        validator.check_schema(schema)
    except SchemaError as error:
        return Mistake(tuple(error.absolute_path), f"It is no valid JSON Schema: {one_line(error.message, 300)}.")
    if schema and schema.keys().isdisjoint(validator.VALIDATORS):
        name = next(iter(schema))
        hint = did_you_mean(str(name), validator.VALIDATORS) or " Put fields under `properties`, with `type: object`."
        return Mistake((name,), f"{name!r} is no rule of JSON Schema, so anything would fit.{hint}")
    for path, reference in _references(schema, ()):
        if _target(reference, schema) is None:
            return Mistake(path, f"{reference!r} is not in this schema, and none is fetched. Put it under `$defs`.")
    return None


def _references(part: Any, path: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(part, list):
        for index, inner in enumerate(part):
            yield from _references(inner, (*path, index))
    elif isinstance(part, dict):
        for key, inner in part.items():
            if key in ("$ref", "$dynamicRef") and isinstance(inner, str):
                yield (*path, key), inner
            elif key in _BY_NAME and isinstance(inner, dict):
                for name, named in inner.items():
                    yield from _references(named, (*path, key, name))
            elif key not in _VALUES:
                yield from _references(inner, (*path, key))


def _target(reference: str, root: Schema) -> Any:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
    try:
        return resolver.lookup(reference).contents
    except Unresolvable:
        return None


def fields_of(part: Any, root: Schema) -> dict[str, Any]:
    """The schema of each field that `part` names, itself or through its references and alternatives."""
    fields: dict[str, Any] = {}
    for each in _spelt_out(part, root):
        for name, inner in each.get("properties", {}).items():
            fields[name] = {"anyOf": [fields[name], inner]} if name in fields else inner
        for name in each.get("required", ()):
            fields.setdefault(name, {})
    return fields


def _spelt_out(part: Any, root: Schema) -> list[Schema]:
    found: list[Schema] = []
    waiting = [part]
    while waiting:
        each = waiting.pop(0)
        if not isinstance(each, dict) or any(each is seen for seen in found):
            continue
        found.append(each)
        if "$ref" in each:
            waiting.append(_target(each["$ref"], root))
        for key in _ALTERNATIVES:
            waiting += each.get(key, ())
    return found


def field_schema(root: Schema, name: str) -> Any:
    """None if there is no such field. Dots lead into a field that is an object."""
    fields = fields_of(root, root)
    while name not in fields:
        outer, _, name = name.partition(".")
        if outer not in fields:
            return None
        fields = fields_of(fields[outer], root)
    return fields[name]


def could_equal(value: Any, part: Any, root: Schema) -> bool:
    """Whether a field with the schema `part` can have this value."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    return bool(Draft202012Validator(root, registry=Registry()).evolve(schema=part).is_valid(value))
