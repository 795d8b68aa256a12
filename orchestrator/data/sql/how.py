"""What a query computed from what: in words where those are exact and brief, and otherwise as its SQL."""

import contextlib

import sqlglot
from sqlglot import exp

from orchestrator.data.sql.query import Field, Query, own_nodes
from orchestrator.data.sql.runner import Runner
from orchestrator.data.sql.shape import Link, Shape, shape_of
from orchestrator.data.sql.words import Unsayable, listed, name_of
from orchestrator.data.tables import Table
from orchestrator.text import counted

MOST_WORDS = 55  # of a sentence; a longer one is harder to read than the SQL
_PASS_GAPS_ON = (exp.Column, exp.Identifier, exp.Literal, exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Distinct)


async def how(runner: Runner) -> list[str]:
    with contextlib.suppress(Unsayable, RecursionError):
        return [await _in_words(runner, shape_of(runner.query))]
    return [_as_sql(runner.query)]


def _as_sql(query: Query) -> str:
    """On one line and without comments, but otherwise letter for letter."""
    text, end = "", 0
    for token in sqlglot.tokenize(query.text, read="duckdb"):
        if token.start > end:
            text += " "
        text += query.text[max(token.start, end) : token.end + 1]
        end = max(end, token.end + 1)
    sources = dict.fromkeys(table.source for table in query.tables.values())
    if not sources:
        return f"Ran this query: {text.strip()}"
    return f"Ran this query on {listed(sources)}: {text.strip()}"


async def _in_words(runner: Runner, shape: Shape) -> str:
    query = runner.query
    main, links, is_row_for_row = await _main_table(runner, shape)
    table = shape.tables[main]
    count = await _number(runner, query.rows_of(shape.select, "count(*)"))
    total, noun = None, "joined row"
    if is_row_for_row:
        total, noun = await _size(runner, table), "row"
    joins = [_joined(query, shape, link, table) for link in links]
    sentence = ", ".join([f"{shape.opening} {_rows(table, count, total, noun)}", *joins, *shape.clauses])
    if len(sentence.split()) > MOST_WORDS:
        raise Unsayable
    remarks = await _unmatched(runner, shape, total)
    remarks += await _unfiltered(runner, shape, noun)
    remarks += await _unmeasured(runner, shape, noun)
    return " ".join([f"{sentence}.", *remarks])


async def _main_table(runner: Runner, shape: Shape) -> tuple[str, list[Link], bool]:
    """The table that looks the others up, the joins as they lead from it, and whether they repeat none of its rows."""
    first = next(iter(shape.tables))
    for alias in shape.tables:
        if alias == first:
            links = shape.links
        elif _has_outer_join(shape):
            break
        else:
            links = _leading_from(alias, shape.links)
        are_lookups = [await _finds_one_row(runner, link) for link in links]
        if all(are_lookups):
            return alias, links, True
    return first, shape.links, False


def _has_outer_join(shape: Shape) -> bool:
    return any(link.keeps_unmatched for link in shape.links)


def _leading_from(alias: str, links: list[Link]) -> list[Link]:
    found = []
    for link in links:
        if alias in (link.start.alias, link.end.alias):
            outward = link if link.start.alias == alias else link.reversed()
            others = [other for other in links if other is not link]
            found += [outward, *_leading_from(outward.end.alias, others)]
    return found


async def _finds_one_row(runner: Runner, link: Link) -> bool:
    """The data is asked, as the catalogue's counts of distinct values may be estimates."""
    for start, end in link.pairs:
        if (start.column.type == "text") != (end.column.type == "text"):
            return False  # '7' and '07' both match 7
    keys = [end.node for _, end in link.pairs]
    source = exp.table_(link.end.table.name, quoted=True, alias=exp.to_identifier(link.end.alias, quoted=True))
    present = [key.is_(exp.null()).not_() for key in keys]
    repeated = exp.select("1").from_(source).where(*present).group_by(*keys).having("count(*) > 1")
    return await runner.probe(repeated.limit(1)) == []


async def _size(runner: Runner, table: Table) -> int | None:
    """A server's table may have changed since it was described, and a large one is slow to count."""
    if table.is_sampled:
        return None
    if table.path and not runner.readings_of(table):
        return table.rows
    return await _number(runner, exp.select("count(*)").from_(exp.table_(table.name, quoted=True)))


async def _number(runner: Runner, select: exp.Select) -> int | None:
    found = await runner.probe(select)
    return found[0][0] if found else None


def _rows(table: Table, count: int | None, total: int | None, noun: str) -> str:
    if count is None:
        return f"the {noun}s of {table.place}"
    if total is None:
        return f"{counted(count, noun)} from {table.place}"
    if count == total and count > 1:
        return f"all {counted(count, noun)} of {table.place}"
    if count == total:
        return f"the {counted(count, noun)} of {table.place}"
    return f"{count:,} of the {counted(total, noun)} of {table.place}"


def _joined(query: Query, shape: Shape, link: Link, main: Table) -> str:
    table = link.end.table
    place = table.place
    if table.source == main.source and table.part:
        place = table.part
    keys = listed(_key(query, shape, start, end) for start, end in link.pairs)
    if link.keeps_unmatched:
        return f"joined to {place} on {keys} (keeping rows with no match)"
    return f"joined to {place} on {keys}"


def _key(query: Query, shape: Shape, start: Field, end: Field) -> str:
    holders = [table for table in shape.tables.values() if table.column(end.column.name)]
    if start.column.name == end.column.name and len(holders) == 2:
        return end.column.name
    return f"{name_of(query, start)} = {name_of(query, end)}"


async def _unmatched(runner: Runner, shape: Shape, total: int | None) -> list[str]:
    """The rows of the main table that a join drops."""
    if total is None or all(link.keeps_unmatched for link in shape.links):
        return []
    joined = runner.query.rows_of(shape.select, "count(*)")
    joined.set("where", None)
    count = await _number(runner, joined)
    if count is None or count == total:
        return []
    return [f"Left out {counted(total - count, 'row')} with no match."]


async def _unfiltered(runner: Runner, shape: Shape, noun: str) -> list[str]:
    """The rows that the filter could say nothing about, for want of a value."""
    where = shape.select.args.get("where")
    fields = [field for field in runner.query.fields(where) if field.column.missing or not field.table.path]
    if not (where and fields):
        return []
    undecided = exp.paren(where.this).is_(exp.null())
    rows = runner.query.rows_of(shape.select).where(undecided, append=False)
    count, names = await _gaps(runner, rows, fields)
    if not count:
        return []
    return [f"Left out {counted(count, noun)} with no {names}."]


async def _unmeasured(runner: Runner, shape: Shape, noun: str) -> list[str]:
    """The rows that an aggregate skips. They are left out of the answer only if every aggregate skips them."""
    query = runner.query
    different = {}  # the fields of each aggregate, with each set of them once
    for node in own_nodes(shape.select):
        if isinstance(node, exp.AggFunc):
            fields = _skipped_fields(query, node)
            different[frozenset(map(str, fields))] = fields
    remarks = []
    for fields in filter(None, different.values()):
        count, names = await _gaps(runner, query.rows_of(shape.select), fields)
        if count and len(different) == 1 and not _has_outer_join(shape):
            remarks.append(f"Left out {counted(count, noun)} with no {names}.")
        elif count:
            verb = "has" if count == 1 else "have"
            remarks.append(f"{counted(count, noun)} {verb} no {names}.")
    return list(dict.fromkeys(remarks))


def _skipped_fields(query: Query, aggregate: exp.Expr) -> list[Field]:
    """The columns in which a gap is sure to make it skip the row."""
    if isinstance(aggregate.parent, exp.Filter):
        return []
    if not all(isinstance(node, _PASS_GAPS_ON) for node in own_nodes(aggregate.this)):
        return []
    return query.fields(aggregate)


async def _gaps(runner: Runner, rows: exp.Select, fields: list[Field]) -> tuple[int, str]:
    """How many of `rows` have a gap in any of the fields, and the names of those that have one."""
    fields = list({str(field): field for field in fields}.values())
    has_gap = exp.or_(*(field.node.is_(exp.null()) for field in fields))
    counts = [exp.Count(this=field.node) for field in fields]
    found = await runner.probe(rows.select("count(*)", *counts).where(has_gap))
    if not (found and found[0][0]):
        return 0, ""
    count, *present = found[0]
    names = []
    for field, filled in zip(fields, present, strict=True):
        if filled < count:
            names.append(name_of(runner.query, field))
    return count, listed(names, "or")
