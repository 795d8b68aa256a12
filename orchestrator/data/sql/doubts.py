"""Which doubts about how its files were read bear on a query's result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from orchestrator.data.readers.doubts import Doubt, OtherReading
from orchestrator.data.sql.day_order import how_to_settle, is_about_day_order
from orchestrator.data.sql.query import Query, quoted_name
from orchestrator.data.sql.runner import Runner
from orchestrator.data.tables import Column, Table

_MOST_COMPARED = 20_000  # rows; a longer result is taken to differ

# Values far from any real one. A result that stays the same under both does not depend on the cell.
_EXTREMES = {
    "int": ("1000000000000000", "-1000000000000000"),
    "float": ("1e15", "-1e15"),
    "datetime": ("'2999-01-01'", "'1000-01-01'"),
    "bool": ("true", "false"),
    "text": ("''", "chr(1114109)"),
}
_UNITS_OF_TIME = ("hour", "minute", "second", "millisecond", "microsecond")

Result = dict[str, Any]


@dataclass(slots=True)
class Doubts:
    """Those that a result rests on."""

    sentences: list[str]
    other_readings: list[tuple[Table, str, OtherReading]]  # which change the result, each with its doubt's `file`


async def doubts_about(runner: Runner) -> Doubts:
    found = Doubts([], [])
    candidates = list(_candidates(runner.query))
    if not candidates:
        return found
    own = await runner.execute(runner.statement, _MOST_COMPARED)
    for table, doubt in candidates:
        if doubt.others and not doubt.is_about_days:
            others = await _with_other_results(runner, table, doubt, own)
            readings = [(table, doubt.file, other) for other in others]
            found.other_readings += [each for each in readings if each not in found.other_readings]
            matters = bool(others)
        else:
            matters = not doubt.rows or await _depends_on_rows(runner, table, doubt, own)
        if matters and _sentence(table, doubt) not in found.sentences:
            found.sentences.append(_sentence(table, doubt))
    return found


def possible_causes(query: Query) -> list[str]:
    """For a query that failed: the doubts about the columns that it computes with."""
    return [_sentence(table, doubt) for table, doubt in _candidates(query) if doubt.columns]


async def open_day_order(runner: Runner) -> str:
    """For a query that failed: the cause and the fix, if it would run with the order of day and month settled."""
    options: dict[str, Any] = {}
    sentences, fixes = [], []
    for table, doubt in _candidates(runner.query):
        if not is_about_day_order(doubt):
            continue
        settled = table.options_for(doubt.file, doubt.others[0])[table.name]
        options.setdefault(table.name, {}).update(settled)
        sentences.append(_sentence(table, doubt))
        fixes.append(how_to_settle(table))
    if not options or "error" in await runner.execute(runner.statement, 1, options=options):
        return ""
    cause = "So those values are text, where the query needs dates."
    return " ".join(dict.fromkeys([*sentences, cause, *fixes]))


def _sentence(table: Table, doubt: Doubt) -> str:
    return f"In {table.holder_of(doubt.file).place}, {doubt.why}."


def _candidates(query: Query) -> Iterator[tuple[Table, Doubt]]:
    """The doubts that the parse tree cannot rule out."""
    for table in query.tables.values():
        for doubt in (*table.doubts, *_doubts_about_zones(query, table)):
            columns = [column for column in table.columns if column.name in doubt.columns]
            if not columns or any(_bears_on(query, table, column, doubt) for column in columns):
                yield table, doubt


def _doubts_about_zones(query: Query, table: Table) -> Iterator[Doubt]:
    """A query counts days in one zone, which may be that of another table's column."""
    named = {node.name.lower() for node in query.tree.find_all(exp.Column)}
    offsets: set[str] = set()
    for other in query.tables.values():
        if other is not table:
            offsets.update(column.offset for column in other.columns if column.name.lower() in named)
    for column in table.columns:
        own = column.offset
        if own and table.path and offsets - {own, ""}:
            why = (
                f"column {column.name!r} has another offset from UTC than the times of another table in the query, "
                "so its days and hours may not be those written"
            )
            yield Doubt(why, [column.name], is_about_days=True)


def _bears_on(query: Query, table: Table, column: Column, doubt: Doubt) -> bool:
    if _takes_whole_rows(query):
        return True
    mentions = _mentions(query, table, column)
    computed = [node for node in mentions if not _is_passed_on(node)]
    if doubt.is_about_days:
        return not all(map(_is_used_as_instant, computed))
    if doubt.is_about_order:
        return not all(_is_used_as_label(node, column) for node in computed)
    if doubt.spares_sums:
        return not all(isinstance(node.parent, exp.Sum) for node in computed)
    if computed:
        return True
    # Text that is only shown is what the file says, whatever it means.
    return column.type != "text" and any(node.parent_select is query.tree for node in mentions)


def _takes_whole_rows(query: Query) -> bool:
    """Whether it reaches columns without naming them."""
    for star in query.tree.find_all(exp.Star):
        if not isinstance(star.parent, exp.Count):
            return True
    if query.tree.find(exp.Columns, exp.TableColumn, exp.Pivot):
        return True
    return any(alias.columns for alias in query.tree.find_all(exp.TableAlias))


def _mentions(query: Query, table: Table, column: Column) -> list[exp.Column]:
    """Wherever the column appears, under its own name or one that the query gives it."""
    names = {column.name.lower()}
    while True:
        mentions = []
        for node in query.tree.find_all(exp.Column):
            field = query.field(node)
            if node.name.lower() in names and (field is None or field.table is table):
                mentions.append(node)
        holders = [_without_extremes(node).parent for node in mentions]
        aliases = {holder.alias.lower() for holder in holders if isinstance(holder, exp.Alias)}
        if aliases <= names:
            return mentions
        names |= aliases


def _without_extremes(node: exp.Expr) -> exp.Expr:
    """The outermost expression that still has one of the column's own values."""
    while isinstance(node.parent, exp.Min | exp.Max | exp.Paren):
        node = node.parent
    return node


def _is_passed_on(node: exp.Expr) -> bool:
    """Whether it is only listed, for the reader or for an outer query that names it again."""
    item = node.parent if isinstance(node.parent, exp.Alias) else node
    select = item.parent
    if not isinstance(select, exp.Select) or item.arg_key != "expressions":
        return False
    if select.args.get("distinct") or _has_all(select):
        return False
    holder = select.parent
    if isinstance(holder, exp.Subquery):
        return isinstance(holder.parent, exp.From | exp.Join) and holder.arg_key == "this"
    return holder is None or isinstance(holder, exp.CTE)


def _has_all(select: exp.Select) -> bool:
    """GROUP BY ALL and ORDER BY ALL use every listed column."""
    group, order = select.args.get("group"), select.args.get("order")
    if group and group.args.get("all"):
        return True
    return bool(order and order.expressions[0].this.name.upper() == "ALL")


def _is_used_as_label(node: exp.Expr, column: Column) -> bool:
    """Whether the query only tells its values apart: it groups, counts or lists them, or picks some that are stored."""
    user = node.parent
    if isinstance(user, exp.EQ | exp.NEQ | exp.In):
        others = [each for each in user.iter_expressions() if each is not node]
        return all(_is_stored(each, column) for each in others)
    if isinstance(user, exp.Distinct):
        return isinstance(user.parent, exp.Count)
    if isinstance(user, exp.Group | exp.Count | exp.Is):
        return True
    item = user if isinstance(user, exp.Alias) else node
    select = item.parent
    if not isinstance(select, exp.Select) or item.arg_key != "expressions":
        return False
    order = select.args.get("order")
    return select.parent is None and not (order and order.expressions[0].this.name.upper() == "ALL")


def _is_stored(node: exp.Expr, column: Column) -> bool:
    """Of a column with many values, only some are known."""
    return node.is_string and node.name in (*column.values, *column.sketch)


def _is_used_as_instant(node: exp.Expr) -> bool:
    node = _without_extremes(node)
    user = node.parent
    if isinstance(user, exp.DateDiff):
        return user.text("unit").lower().removesuffix("s") in _UNITS_OF_TIME
    if isinstance(user, exp.Sub | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.EQ | exp.NEQ):
        return not user.find(exp.Literal, exp.CurrentDate)
    return isinstance(user, exp.Ordered | exp.Count | exp.Is | exp.TimeToUnix) or _is_passed_on(node)


async def _with_other_results(runner: Runner, table: Table, doubt: Doubt, own: Result) -> list[OtherReading]:
    """The readings under which the query gives another result, or does not run."""
    others = []
    for other in doubt.others:
        theirs = await runner.execute(runner.statement, _MOST_COMPARED, options=table.options_for(doubt.file, other))
        if not _are_equal(runner.query, own, theirs):
            others.append(other)
    return others


async def _depends_on_rows(runner: Runner, table: Table, doubt: Doubt, own: Result) -> bool:
    """Tried out, by running the query with those cells changed or those rows gone."""
    query = runner.query
    columns = [column for column in table.columns if column.name in doubt.columns]
    for column in columns:
        if any(node.find_ancestor(exp.Predicate) for node in _mentions(query, table, column)):
            return True  # two extremes do not show what the true value would match
    for stand_in in _stand_ins(table, columns, doubt.rows):
        changed = await runner.execute(_reading_from(query, table, stand_in), _MOST_COMPARED)
        if not _are_equal(query, own, changed):
            return True
    return False


def _stand_ins(table: Table, columns: Sequence[Column], rows: Sequence[int]) -> Iterator[str]:
    is_doubted = f"row_number() OVER () - 1 IN ({', '.join(map(str, rows))})"
    if not columns:
        yield f"SELECT * FROM {quoted_name(table.name)} QUALIFY NOT ({is_doubted})"
        return
    for side in (0, 1):
        replacements = []
        for column in columns:
            name = quoted_name(column.name)
            replacements.append(f"CASE WHEN {is_doubted} THEN {_EXTREMES[column.type][side]} ELSE {name} END AS {name}")
        yield f"SELECT * REPLACE ({', '.join(replacements)}) FROM {quoted_name(table.name)}"


def _reading_from(query: Query, table: Table, stand_in: str) -> str:
    tree = query.tree.copy()
    for node in list(tree.find_all(exp.Table)):
        if node.name == table.name:
            alias = node.args.get("alias") or exp.TableAlias(this=node.this.copy())
            node.replace(exp.Subquery(this=exp.var(stand_in), alias=alias.copy()))
    return tree.sql("duckdb")


def _are_equal(query: Query, one: Result, other: Result) -> bool:
    if "error" in one or "error" in other:
        return False
    if one["total_rows"] != other["total_rows"] or one["total_rows"] > _MOST_COMPARED:
        return False
    first, second = _comparable(one), _comparable(other)
    if query.tree.args.get("order"):
        return first == second
    return sorted(first) == sorted(second)


def _comparable(result: Result) -> list[list[str]]:
    """The last digits of a sum depend on the order in which it was added up."""
    return [[_digits(cell) for cell in row] for row in result["rows"]]


def _digits(cell: Any) -> str:
    return f"{cell:.12g}" if isinstance(cell, float) else str(cell)
