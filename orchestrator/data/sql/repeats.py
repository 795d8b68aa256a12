"""Find the aggregates that take a row more than once because a join repeats it, in their own query or below it."""

import itertools
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from sqlglot import exp

from orchestrator.data.sql.query import Query, group_keys, own_nodes
from orchestrator.data.sql.runner import Runner

_CHANGED_BY_REPEATS = (
    *(exp.Sum, exp.Avg, exp.Median, exp.Mode, exp.Quantile, exp.PercentileCont, exp.PercentileDisc),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop),
)
_KEEPS_TERMS = (exp.Paren, exp.Neg, exp.Cast, exp.Round, exp.Coalesce, exp.Mul, exp.Div)  # if the rest is constant
_MOST_INLINED = 40  # uses of named subqueries, which can double with each level


@dataclass(frozen=True, slots=True)
class _Origin:
    """A table, or a subquery that makes rows of its own, from which an aggregate's value comes."""

    name: str
    column: str
    row: exp.Column  # tells its rows apart


async def multiplied_rows(runner: Runner, select: exp.Select) -> AsyncIterator[str]:
    if not runner.query.tree.find(exp.Join):
        return
    # Under a GROUP BY, COUNT(column) is the usual way to count the other table's rows.
    affected = _CHANGED_BY_REPEATS if select.args.get("group") else (*_CHANGED_BY_REPEATS, exp.Count)
    for aggregate in [node for node in own_nodes(select) if isinstance(node, affected)]:
        whole = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
        if not aggregate.this or isinstance(aggregate.this, exp.Distinct) or isinstance(whole.parent, exp.Window):
            continue
        for term in _terms(aggregate.this) if _adds_up_terms(runner.query, aggregate) else [aggregate.this]:
            finding = await _finding(runner, select, aggregate, term)
            if finding:
                yield finding
                break


def _adds_up_terms(query: Query, aggregate: exp.Expr) -> bool:
    """The days between two dates are one amount, as is a difference that is averaged."""
    fields = filter(None, map(query.field, _value_columns(aggregate.this)))
    return isinstance(aggregate, exp.Sum) and not any(field.column.type == "datetime" for field in fields)


def _terms(value: exp.Expr) -> list[exp.Expr]:
    """The parts that a sum adds up separately. In qty * (price - cost) there is only one."""
    if isinstance(value, exp.Add | exp.Sub):
        return [*_terms(value.left), *_terms(value.right)]
    if isinstance(value, exp.Case):
        return _terms_of_case(value)
    inner = [node for node in value.iter_expressions() if node.find(exp.Column)]
    if not isinstance(value, _KEEPS_TERMS) or len(inner) != 1:
        return [value]
    is_divisor = isinstance(value, exp.Div) and inner[0] is value.right
    return [value] if is_divisor else _terms(inner[0])


def _terms_of_case(case: exp.Case) -> list[exp.Expr]:
    """Each is the same CASE with one term of one branch, and no value in the others."""
    terms: list[exp.Expr] = []
    for index, branch in enumerate(_branches(case)):
        for term in _terms(branch):
            alone = case.copy()
            for place, other in enumerate(_branches(alone)):
                other.replace(term.copy() if place == index else exp.null())
            terms.append(alone)
    return terms


def _branches(case: exp.Case) -> list[exp.Expr]:
    values = [*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default")]
    return [value for value in values if value]


async def _finding(runner: Runner, select: exp.Select, aggregate: exp.Expr, term: exp.Expr) -> str:
    """A quantity times a looked-up price is sound, so every origin of the term has to be repeated."""
    rows = runner.query.rows_of(select, *(key.as_(f"key{n}") for n, key in enumerate(group_keys(select))))
    _inline_named(rows)
    if not rows.find(exp.Join):
        return ""
    if isinstance(aggregate.parent, exp.Filter):
        rows = rows.where(aggregate.parent.expression.this.copy())
    rows = rows.where(exp.paren(term).is_(exp.null()).not_())
    findings = []
    for origin in _origins(runner.query, rows, list(_value_columns(term)), itertools.count()):
        joined, own = await _counts(runner, rows, origin, aggregate, term)
        if joined == own:
            return ""
        findings.append(
            f"The join repeats rows of {origin.name}: {own:,} become {joined:,}, "
            f"so {aggregate.key.upper()} takes {origin.column} more than once."
        )
    return findings[0] if findings else ""


async def _counts(
    runner: Runner, rows: exp.Select, origin: _Origin, aggregate: exp.Expr, term: exp.Expr
) -> tuple[int, int]:
    """How many of the origin's rows the aggregate takes, and how many different ones within their groups."""
    keys = [each.alias for each in rows.selects]
    numbered = rows.select(origin.row.as_("_row"))
    choices = [numbered]
    if isinstance(aggregate, exp.Sum):
        # A zero, as from ELSE 0, adds nothing however often it comes. Durations cannot be compared with it.
        choices.insert(0, numbered.where(exp.paren(term).neq(0)))
    for taken in choices:
        each = exp.select("count(*) AS n").from_(taken.subquery("joined")).where("_row IS NOT NULL")
        totals = exp.select("coalesce(sum(n), 0)", "count(*)").from_(each.group_by("_row", *keys).subquery("repeats"))
        if found := await runner.probe(totals):
            return found[0][0], found[0][1]
    return 0, 0


def _value_columns(node: exp.Expr) -> Iterator[exp.Column]:
    """Those that give it its value, unlike those that only decide whether a row counts."""
    if isinstance(node, exp.Column):
        yield node
    elif not isinstance(node, exp.Predicate | exp.Query):
        for inner in node.iter_expressions():
            if not (isinstance(node, exp.Case | exp.If) and inner is node.this):
                yield from _value_columns(inner)


def _origins(query: Query, select: exp.Select, columns: list[exp.Column], numbers: Iterator[int]) -> list[_Origin]:
    """Changes the sources of `select`, so that they number the rows that `columns` come from."""
    origins = []
    for source in _sources(select):
        names = [column.name for column in columns if column.table == source.alias]
        if not names:
            continue
        inner = source.this
        if not (isinstance(inner, exp.Select) and _hands_rows_on(inner, names)):
            origins.append(_numbered(query, source, names[0], f"_row{next(numbers)}"))
            continue
        used = [column for each in inner.selects if each.alias in names for column in _value_columns(each)]
        for origin in _origins(query, inner, used, numbers):
            inner.select(origin.row.as_(origin.row.name), copy=False)
            row = exp.column(origin.row.name, source.alias, quoted=True)
            origins.append(_Origin(origin.name, origin.column, row))
    return origins


def _sources(select: exp.Select) -> list[exp.Expr]:
    holders = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [holder.this for holder in holders if holder and isinstance(holder.this, exp.Table | exp.Subquery)]


def _hands_rows_on(select: exp.Select, names: list[str]) -> bool:
    if select.args.get("group") or select.args.get("distinct"):
        return False
    for each in select.selects:
        if each.find(exp.Window):
            if each.alias in names:
                return False
        elif any(isinstance(node, exp.AggFunc) for node in own_nodes(each)):
            return False
    return True


def _numbered(query: Query, source: exp.Expr, column: str, label: str) -> _Origin:
    alias = source.alias
    table = query.tables.get(source.name) if isinstance(source, exp.Table) else None
    kept: list[exp.Expr] = [exp.Star()]
    name = alias.lstrip("_")
    if table:  # by name, as a server spells them in its own way
        lower = [each.name.lower() for each in table.columns]
        kept = [exp.column(each, alias, quoted=True).as_(each, quoted=True) for each in lower]
        name = table.name
        column = next((each.name for each in table.columns if each.name.lower() == column), column)
    numbered = exp.select(*kept, f"row_number() OVER () AS {label}").from_(source.copy())
    source.replace(numbered.subquery(exp.to_identifier(alias, quoted=True)))
    return _Origin(name, column, exp.column(label, alias, quoted=True))


def _inline_named(select: exp.Select) -> None:
    """Put a copy of each named subquery where it is used, so that each use can be numbered by itself."""
    for _ in range(_MOST_INLINED):
        uses = ((table, _definition(table)) for table in select.find_all(exp.Table) if not _is_in_definition(table))
        table, named = next(((table, named) for table, named in uses if named), (None, None))
        if not (table and named):
            return
        table.replace(named.this.subquery(exp.to_identifier(table.alias_or_name, quoted=True)))


def _is_in_definition(table: exp.Table) -> bool:
    return table.find_ancestor(exp.CTE) is not None


def _definition(table: exp.Table) -> exp.CTE | None:
    """None too for one that uses its own name, be it for itself or for the table that it hides."""
    holder = table.parent
    while holder:
        for named in holder.ctes if isinstance(holder, exp.Query) else ():
            if named.alias == table.name:
                uses_itself = any(inner.name == table.name for inner in named.find_all(exp.Table))
                return None if uses_itself else named
        holder = holder.parent
    return None
