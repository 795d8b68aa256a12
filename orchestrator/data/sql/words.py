"""A query's expressions in plain words, so that someone who reads no SQL can catch a wrong reading."""

from collections.abc import Iterable

from sqlglot import exp

from orchestrator.data.sql.query import Query, aggregates_in, as_written, limit_of, unaliased

_BETWEEN_TWO: dict[type, str] = {
    exp.EQ: "is",
    exp.NEQ: "is not",
    exp.GT: "is above",
    exp.GTE: "is at least",
    exp.LT: "is below",
    exp.LTE: "is at most",
    exp.Like: "matches",
    exp.ILike: "matches",
    exp.And: "and",
    exp.Or: "or",
    exp.Add: "plus",
    exp.Sub: "minus",
    exp.Mul: "times",
    exp.Div: "divided by",
}
_OF_ONE = {
    exp.Sum: "the total of {}",
    exp.Avg: "the average of {}",
    exp.Min: "the lowest {}",
    exp.Max: "the highest {}",
    exp.Median: "the median of {}",
    exp.Year: "the year of {}",
    exp.Month: "the month of {}",
    exp.Quarter: "the quarter of {}",
    exp.Day: "the day of {}",
    exp.DayOfWeek: "the weekday of {} (0 is Sunday)",
    exp.DayOfWeekIso: "the weekday of {} (1 is Monday)",
    exp.Abs: "the size of ({})",
    exp.Paren: "({})",
    exp.Lower: "{}",
    exp.Upper: "{}",
    exp.Round: "{}",
    exp.Cast: "{}",
    exp.TryCast: "{}",
    exp.Alias: "{}",
    exp.Where: "{}",
    exp.Having: "{}",
    exp.Exists: "there is {}",
}
_SETS = {exp.Union: "together with", exp.Intersect: "that are also", exp.Except: "except"}


def words(query: Query, node: exp.Expr, negated: bool = False) -> str:
    def said(inner: exp.Expr) -> str:
        return words(query, inner)

    is_ = "is not" if negated or node.args.get("negate") else "is"
    match node:
        case exp.Not(this=exp.In() | exp.Is() | exp.Between() | exp.Like() | exp.ILike()):
            return words(query, node.this, negated=True)
        case exp.Not(this=exp.Exists()):
            return f"there is not {said(node.this.this)}"
        case exp.Not():
            return f"not ({said(node.this)})"
        case exp.Column():
            if field := query.field(node):
                is_shared = sum(bool(table.column(node.name)) for table in query.tables.values()) > 1
                return str(field) if is_shared else field.column.name
            select = node.parent_select
            if select and node.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Qualify):
                return node.name if (meant := unaliased(select, node)) is node else said(meant)
            return node.name
        case exp.Literal():
            return str(node.name)
        case exp.TimeToStr() if node.text("format") == "%Y-%m":
            return f"month of {said(node.this)}"
        case exp.Is(expression=exp.Null()):
            return f"{said(node.this)} {is_} empty"
        case exp.In():
            among = node.args.get("query")
            choices = f"among {said(among)}" if among else listed(map(said, node.expressions), "or")
            return f"{said(node.this)} {is_} {choices}"
        case exp.Between():
            return f"{said(node.this)} {is_} from {said(node.args['low'])} to {said(node.args['high'])}"
        case exp.Like() | exp.ILike() if is_ != "is":
            return f"{said(node.this)} does not match {said(node.expression)}"
        case exp.Count(this=exp.Distinct()):
            return f"the number of different {listed(map(said, node.this.expressions))}"
        case exp.Count():
            return f"the number of {said(node.this)}" if node.find(exp.Column) else "the number of rows"
        case exp.Filter():
            return f"{said(node.this)} where {said(node.expression)}"
        case exp.Extract():
            return f"the {node.name.lower()} of {said(node.expression)}"
        case exp.Case(this=None):
            cases = [f"{said(case.args['true'])} if {said(case.this)}" for case in node.args["ifs"]]
            return f"({', '.join(cases)}{f', else {said(other)}' if (other := node.args.get('default')) else ''})"
        case exp.Subquery():
            return said(node.this)
        case exp.Select():
            places = [table.name for table in node.find_all(exp.Table) if table.parent_select is node]
            source = f" in {listed(places)}" if places else ""
            return f"({', '.join([listed(map(said, node.selects)) + source, *clauses(query, node)])})"
    if isinstance(node, exp.SetOperation):
        return f"{said(node.this)} {_SETS[type(node)]} {said(node.expression)}"
    if between := _BETWEEN_TWO.get(type(node)):
        return f"{said(node.this)} {between} {said(node.expression)}"
    if form := _OF_ONE.get(type(node)):
        return form.format(said(node.this))
    return as_written(node)


def clauses(query: Query, select: exp.Select) -> list[str]:
    """Which rows it takes, how it groups them, and which of the results it keeps."""
    found = []
    if where := select.args.get("where"):
        found.append(f"where {words(query, where)}")
    if group := select.args.get("group"):
        plain = [each for each in select.selects if not each.find(exp.AggFunc)]
        found.append(f"for each {listed(words(query, key) for key in group.expressions or plain)}")
    found += (
        f"keeping those where {words(query, select.args[key].this)}"
        for key in ("having", "qualify")
        if select.args.get(key)
    )
    order, limit = select.args.get("order"), limit_of(select)
    if order:
        first = order.expressions[0]
        end, key = "highest" if first.args.get("desc") else "lowest", words(query, first.this)
        skipped = f" after the first {offset.expression.name}" if (offset := select.args.get("offset")) else ""
        kept = f"keeping the {'one' if limit == 1 else limit}{skipped} with the {end} {key.removeprefix('the ')}"
        found.append(kept if limit else f"ordered by {key}, {end} first")
    elif limit and (group or not aggregates_in(select)):
        found.append(f"keeping only the first {limit}")
    return found


def listed(parts: Iterable[str], last: str = "and") -> str:
    *others, final = list(dict.fromkeys(parts)) or [""]
    if len(others) > 8:
        others, final = others[:8], f"{len(others) - 7} more"
    return f"{', '.join(others)} {last} {final}" if others else final
