"""The results of a fork's children as one result. Typed ones form a table."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestrator.core.elements import as_text
from orchestrator.core.events import Outcome, ResultTable
from orchestrator.core.output_schema import fields_of
from orchestrator.core.plan import Schema
from orchestrator.text import some

ITEM = "item"
EVIDENCE = ("_quote", "_page")  # a Reader adds a field with each ending to each of those that it was asked for


def joined(results: Sequence[tuple[str, Outcome]], schema: Schema | None) -> Outcome:
    """`results` has each child that succeeded, with its item."""
    outcomes = [outcome for _, outcome in results]
    output = "\n".join(outcome.output for outcome in outcomes)
    values = tuple(outcome.value for outcome in outcomes)
    whole = "\n".join(values) if any(outcome.whole for outcome in outcomes) else ""
    plain = Outcome(output, items=values, whole=whole)
    if schema is None or any(outcome.data is None for outcome in outcomes):
        return plain

    records = []
    for item, outcome in results:
        records += _records(item, outcome.data)
    table = _table(records, schema)
    evidence = evidence_in(table.columns)
    shown = [name for name in table.columns if name not in evidence]
    lines = []
    for record in records:
        lines.append(as_text({name: record[name] for name in shown if name in record}))
    warnings = [warning for outcome in outcomes for warning in outcome.warnings]
    return replace(
        plain,
        output="\n".join(lines),
        warnings=tuple(dict.fromkeys(warnings)),
        whole="",
        data=[outcome.data for outcome in outcomes],
        table=table,
    )


def evidence_in(columns: Sequence[str]) -> set[str]:
    """The quotes and pages. They are several times as long as the values, so a summary leaves them to the table."""
    evidence: set[str] = set()
    for name in columns:
        added = {name + ending for ending in EVIDENCE}
        if added <= set(columns):
            evidence |= added
    return evidence


def doubts_about_units(table: ResultTable, query: str) -> list[str]:
    """A query that uses `fee` and not `fee_unit` takes pounds for euros, if the rows differ in that."""
    words = set(re.findall(r"\w+", query.casefold()))
    doubts = []
    for index, column in enumerate(table.columns):
        name = column.removesuffix("_unit")
        if name == column or name not in table.columns or name.casefold() not in words or column.casefold() in words:
            continue
        units = sorted({str(row[index]) for row in table.rows if row[index] is not None})
        if len(units) > 1:
            doubts.append(f"The values of {name} are in different units ({some(units)}), and {column} was not used.")
    return doubts


def _records(item: str, data: Any) -> list[dict[str, Any]]:
    """A list gives a row for each of its elements."""
    records = []
    for element in data if isinstance(data, list) else [data]:
        fields = element if isinstance(element, dict) else {"value": element}
        records.append({ITEM: item} | {_column_for(name): value for name, value in fields.items()})
    return records


def _column_for(field: str) -> str:
    return f"result_{field}" if field == ITEM else field


def _table(records: list[dict[str, Any]], schema: Schema) -> ResultTable:
    named = fields_of(schema.get("items", schema), schema)
    columns = dict.fromkeys([ITEM, *map(_column_for, named)])
    for record in records:
        columns.update(dict.fromkeys(record))
    rows = []
    for record in records:
        rows.append(tuple(_cell(record.get(column)) for column in columns))
    digest = hashlib.sha256(ascii((list(columns), rows)).encode()).hexdigest()
    return ResultTable(tuple(columns), tuple(rows), len(rows), digest, is_joined=True)


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, dict | list) else value
