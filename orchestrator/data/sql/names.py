"""Who asks for the dearest product wants its name, and a query often gives only its price or its code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from orchestrator.core.answer import cell_text
from orchestrator.data.sql.query import Field, Query, unaliased
from orchestrator.data.sql.runner import Runner

_MOST_NAMED = 3


async def names_behind(runner: Runner, rows: Sequence[Sequence[Any]]) -> str:
    """For a result of one row: the names in the rows that hold its lone extreme, or that its code stands for."""
    query, select = runner.query, runner.query.tree
    if not (isinstance(select, exp.Select) and len(rows) == 1 and isinstance(rows[0][0], int | float | str)):
        return ""
    probe = _holders_of_extreme(query, select, rows[0][0]) or _bearer_of_code(query, select, rows[0][0])
    found = await runner.probe(probe.distinct().limit(_MOST_NAMED + 1), _MOST_NAMED + 1) if probe else None
    if not found or len(found) > _MOST_NAMED:
        return ""
    return "; ".join(filter(None, (", ".join(cell_text(c) for c in row if c not in rows[0]) for row in found)))


def _holders_of_extreme(query: Query, select: exp.Select, value: Any) -> exp.Select | None:
    shown, order = select.selects[0].unalias(), select.args.get("order")
    is_extreme = isinstance(shown, exp.Max | exp.Min)
    is_first = order and unaliased(select, order.expressions[0].this) == shown
    field = query.field(shown.this if is_extreme else shown)
    if len(select.selects) > 1 or select.args.get("group") or not (is_extreme or is_first):
        return None
    return query.rows_of(select, *names).where(field.node.eq(value)) if field and (names := _names(field)) else None


def _bearer_of_code(query: Query, select: exp.Select, value: Any) -> exp.Select | None:
    field = query.field(select.selects[0].unalias())
    for join in query.catalogue.joins if field else ():
        if field and (field.table, field.column.name) in join.ends and (column := join.target.column(join.key)):
            key = Field("named", join.target, column)
            if (names := _names(key)) and (
                join.target.name in query.tables or (join.target.path and not query.database)
            ):
                table = exp.table_(join.target.name, quoted=True, alias=key.alias)
                return exp.select(*names).from_(table).where(key.node.eq(value))
    return None


def _names(field: Field) -> list[exp.Column]:
    """The first other columns of its table that tell its rows apart in words."""
    table = field.table
    unique = (each for each in table.columns if each.type == "text" and table.is_key(each) and each is not field.column)
    return [replace(field, column=column).node for column in unique][:2]
