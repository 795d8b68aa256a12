"""Rewrite a reply's JSON Schema into the subsets that servers take. The reply is still held to the whole schema."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_NOT_STRICT = {"oneOf", "allOf", "not", "if", "default", "prefixItems", "uniqueItems"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_KEYWORDS_OF = {
    "object": ("properties", "required", "additionalProperties", "patternProperties", "minProperties", "maxProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
}
_CLASSES_OF: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}
_SHAPE = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const"}
_SHAPE |= {"$ref", "$defs", "title", "description"}


def is_strict(schema: Any) -> bool:
    """Whether a schema keeps to OpenAI's strict subset. One from a user's function or tool often does not."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict) or not schema.keys() & {"type", "anyOf", "$ref"} or schema.keys() & _NOT_STRICT:
        return False
    properties = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(properties)
    inner = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    inner += [schema.get("items")] if schema.get("type") == "array" else []
    return (schema.get("type") != "object" or closed) and is_strict(inner)


def with_single_types(schema: Schema) -> Schema:
    """With `anyOf` for each list of types, which LM Studio's MLX engine cannot read."""
    rewritten: Schema = _rewrite(schema, _split_types)
    return rewritten


def shape_only(schema: Schema) -> Schema:
    """Without bounds on values and lengths, which Anthropic refuses."""
    rewritten: Schema = _rewrite(schema, _drop_bounds)
    return rewritten


def _rewrite(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    if isinstance(schema, list):
        return [_rewrite(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties", "$defs", "definitions") and isinstance(value, dict):
            copy[keyword] = {name: _rewrite(inner, change) for name, inner in value.items()}
        elif keyword in ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"):
            copy[keyword] = _rewrite(value, change)
    return change(copy)


def _split_types(schema: Schema) -> Schema:
    if not isinstance(schema.get("type"), list) or "anyOf" in schema:
        return schema
    moved = {"type", "enum"}
    branches = []
    for kind in schema["type"]:
        own = [keyword for keyword in _KEYWORDS_OF.get(kind, ()) if keyword in schema]
        moved.update(own)
        branch = {"type": kind} | {keyword: schema[keyword] for keyword in own}
        if "enum" in schema:
            branch["enum"] = [value for value in schema["enum"] if type(value) in _CLASSES_OF.get(kind, ())]
        if branch.get("enum") != []:
            branches.append(branch)
    rest = {keyword: value for keyword, value in schema.items() if keyword not in moved}
    return rest | {"anyOf": branches}


def _drop_bounds(schema: Schema) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword in _SHAPE}
