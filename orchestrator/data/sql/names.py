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
    if probe is None:
        return ""
    found = await runner.probe(probe.distinct().limit(_MOST_NAMED + 1), _MOST_NAMED + 1)
    if not found or len(found) > _MOST_NAMED:
        return ""
    names = []
    for row in found:
        name = ", ".join(cell_text(cell) for cell in row if cell not in rows[0])
        if name:
            names.append(name)
    return "; ".join(names)


def _holders_of_extreme(query: Query, select: exp.Select, value: Any) -> exp.Select | None:
    shown, order = select.selects[0].unalias(), select.args.get("order")
    is_extreme = isinstance(shown, exp.Max | exp.Min)
    is_first = order and unaliased(select, order.expressions[0].this) == shown
    field = query.field(shown.this if is_extreme else shown)
    if field is None or len(select.selects) > 1 or select.args.get("group") or not (is_extreme or is_first):
        return None
    names = _names(field)
    if not names:
        return None
    return query.rows_of(select, *names).where(field.node.eq(value))


def _bearer_of_code(query: Query, select: exp.Select, value: Any) -> exp.Select | None:
    field = query.field(select.selects[0].unalias())
    if field is None:
        return None
    for join in query.catalogue.joins:
        if (field.table, field.column.name) not in join.ends:
            continue
        column = join.target.column(join.key)
        if column is None:
            continue
        key = Field("named", join.target, column)
        names = _names(key)
        is_in_reach = join.target.name in query.tables or join.target.path
        if names and is_in_reach:
            table = exp.table_(join.target.name, quoted=True, alias=key.alias)
            return exp.select(*names).from_(table).where(key.node.eq(value))
    return None


def _names(field: Field) -> list[exp.Column]:
    """The first other columns of its table that tell its rows apart in words."""
    names = []
    for column in field.table.columns:
        if column.is_private:
            continue
        if column.type == "text" and field.table.is_key(column) and column is not field.column:
            names.append(replace(field, column=column).node)
    return names[:2]
