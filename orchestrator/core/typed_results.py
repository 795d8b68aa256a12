"""Find, in what a step gave, the value that fits its `output`. Nothing here guesses or rewords."""

import ast
import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from orchestrator.core.events import Outcome, ResultTable
from orchestrator.core.json_schema import check_json
from orchestrator.core.output_schema import fields_of
from orchestrator.core.plan import Schema
from orchestrator.errors import BadReply


def with_data(outcome: Outcome, schema: Schema) -> Outcome:
    """Raises BadReply, with the complaint about the likeliest value."""
    if outcome.added_fields and "required" in schema:  # what the worker adds is not missing, though it may be empty
        schema = schema | {"required": [name for name in schema["required"] if name not in outcome.added_fields]}
    data = data_in(outcome, schema) if outcome.data is None else checked(outcome.data, schema)
    if isinstance(data, dict):
        data |= as_json(outcome.added_fields)
    return replace(outcome, data=data, added_fields={})


def data_in(outcome: Outcome, schema: Schema) -> Any:
    """Raises BadReply."""
    complaints = []
    for candidate in _candidates(outcome, schema):
        try:
            return checked(candidate, schema)
        except BadReply as error:
            complaints.append(error)
    raise complaints[0] if complaints else BadReply(f"It holds no JSON value with the fields {_names(schema)}.")


def checked(value: Any, schema: Schema) -> Any:
    """Raises BadReply."""
    value = as_json(value)
    try:
        check_json(value, schema)
    except BadReply as error:
        raise BadReply(str(error).removeprefix("In the reply: ")) from None
    return value


def as_json(value: Any) -> Any:
    """As a transcript will give it back. Raises BadReply."""
    from pydantic_core import to_jsonable_python

    try:
        return json.loads(json.dumps(value, default=to_jsonable_python, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadReply(f"It is no JSON value: {error}.") from None


def is_object(schema: Schema) -> bool:
    return schema.get("type") == "object" or ("type" not in schema and bool(fields_of(schema, schema)))


def _names(schema: Schema) -> str:
    return ", ".join(fields_of(schema, schema)) or "that it asks for"


def _candidates(outcome: Outcome, schema: Schema) -> Iterator[Any]:
    if outcome.table:
        yield from _in_table(outcome.table, schema)
        return
    fields = fields_of(schema, schema)
    for value in _spelt_out(outcome.value):
        # With no required field, any object at all would fit.
        is_other = isinstance(value, dict) and value and fields and fields.keys().isdisjoint(value)
        if is_other and not schema.get("required"):
            continue
        if isinstance(value, dict) or not is_object(schema):
            yield value
    if not is_object(schema):
        yield outcome.value.strip() if outcome.items is None else list(outcome.items)


def _spelt_out(text: str) -> Iterator[Any]:
    """What the whole text spells out, or else its last line, in JSON or in Python."""
    lines = [line for line in text.strip().split("\n") if not line.startswith("```")]
    for part in dict.fromkeys(["\n".join(lines), *lines[-1:]]):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                yield parse(part)
                break


def why_private(table: ResultTable) -> str:
    """Steps and models are given typed results, so none holds a private value."""
    return f"A typed result cannot hold what is private: {', '.join(table.private_columns)}. The answer's table has it."


def _in_table(table: ResultTable, schema: Schema) -> Iterator[Any]:
    if table.private:  # what is left of it must not stand in for what was taken out
        wanted = fields_of(schema if is_object(schema) else schema.get("items"), schema)
        if not wanted or not wanted.keys() <= set(table.columns):
            raise BadReply(why_private(table))
    if len(table.rows) < table.total_rows:
        raise BadReply(f"Only {len(table.rows):,} of its {table.total_rows:,} rows are at hand. Query fewer.")
    if is_object(schema):
        if table.total_rows != 1:
            raise BadReply(f"Its table has {table.total_rows:,} rows, and one object takes exactly one.")
        yield _records(table, list(fields_of(schema, schema)))[0]
        return
    if len(table.columns) == 1:
        cells = [row[0] for row in table.rows]
        yield from cells if len(cells) == 1 else ()
        if not fields_of(schema.get("items"), schema):
            yield cells
    yield _records(table, list(fields_of(schema.get("items"), schema)))


def _records(table: ResultTable, fields: list[str]) -> list[dict[str, Any]]:
    """The only column fills the only field, whatever its name. Otherwise each field needs a column of its name."""
    columns = fields if len(fields) == len(table.columns) == 1 else table.columns
    absent = [name for name in fields if name not in columns]
    if absent:
        raise BadReply(f"Its table has no column {', '.join(absent)}. It has: {', '.join(columns)}.")
    records = []
    for row in table.rows:
        record = dict(zip(columns, row, strict=True))
        records.append({name: record[name] for name in fields or columns})
    return records
