"""Finding the one highest row needs no GROUP BY, so a query that has one may have meant the highest total."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from orchestrator.core.answer import cell_text
from orchestrator.data.sql.query import Query, as_written, limit_of, own_nodes, select_of, unaliased
from orchestrator.data.sql.runner import Runner
from orchestrator.text import one_line


@dataclass(frozen=True, slots=True)
class Peak:
    """A ranking by MAX or MIN that SUM would lead differently."""

    warning: str
    with_total: str  # the query with SUM in its place; empty if it cannot be written


async def doubtful_peaks(runner: Runner) -> list[Peak]:
    """For the user alone. Told of another reading, a small model takes it, whether it is right or not."""
    found = []
    for scope in runner.query.scopes:
        select = select_of(scope)
        peak = _peak_of(select)
        if peak is None:
            continue
        total = exp.Sum(this=peak.this.copy())
        by_peak = await _leader(runner, select, peak)
        by_total = await _leader(runner, select, total)
        if by_peak is not None and by_total is not None and by_peak != by_total:
            warning = (
                f"{as_written(peak)} finds one single row, which is of {one_line(by_peak, 100)}. "
                f"If all rows are to count, {as_written(total)} gives {one_line(by_total, 100)}."
            )
            found.append(Peak(warning, _with_total(runner.query, peak)))
    return found


def _peak_of(select: exp.Select) -> exp.Expr | None:
    """The MAX or MIN by which it takes one group."""
    order = select.args.get("order")
    if not (select.args.get("group") and order and limit_of(select) == 1):
        return None
    first = order.expressions[0]
    measure = unaliased(select, first.this)
    if measure.is_int and 0 < int(measure.name) <= len(select.selects):
        measure = select.selects[int(measure.name) - 1].unalias()
    return measure if isinstance(measure, exp.Max if first.args.get("desc") else exp.Min) else None


async def _leader(runner: Runner, select: exp.Select, measure: exp.Expr) -> str | None:
    """The group that comes first by `measure`."""
    keys = [unaliased(select, key) for key in select.args["group"].expressions]
    ranked = select.select(*(key.as_(f"key{number}") for number, key in enumerate(keys)))
    ranked.args["order"].expressions[0].set("this", measure.copy())
    rows = await runner.probe(runner.query.standing_alone(ranked))
    if not rows:
        return None
    return " ".join(map(cell_text, rows[0][-len(keys) :]))


def _with_total(query: Query, peak: exp.Expr) -> str:
    """From the query's text, since its tree has every name spelt out."""
    tree = sqlglot.parse_one(query.text, read="duckdb")
    for select in tree.find_all(exp.Select):
        written = _peak_of(select)
        if written is None or not _is_same(written, peak):
            continue
        total = exp.Sum(this=written.this.copy())
        select.args["order"].expressions[0].set("this", total.copy())
        for column in list(select.selects):
            if _is_same(column.unalias(), peak):
                # A name such as "highest" would be false of a total, but other parts of the query may need it.
                is_name_needed = select is not tree or _is_referred_to(select, column.alias)
                (column.unalias() if is_name_needed else column).replace(total.copy())
        return tree.sql("duckdb")
    return ""


def _is_same(one: exp.Expr, other: exp.Expr) -> bool:
    return as_written(one).lower() == as_written(other).lower()


def _is_referred_to(select: exp.Select, alias: str) -> bool:
    columns = [node for node in own_nodes(select) if isinstance(node, exp.Column)]
    return any(column.name.lower() == alias.lower() and not column.find_ancestor(exp.AggFunc) for column in columns)
