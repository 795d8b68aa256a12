"""What the clauses of a SELECT ask for."""

from sqlglot import exp

from orchestrator.data.engines.translation.values import Untranslatable, only, whole_number
from orchestrator.data.sql.query import own_nodes

NO_LIMIT = 2**62  # MySQL has no OFFSET without a LIMIT


def selected(select: exp.Select, node: exp.Expr) -> exp.Expr:
    """What `node` stands for, if it is the name of one of the result's columns."""
    if isinstance(node, exp.Column) and not node.table:
        named = [each.unalias() for each in select.selects if each.alias_or_name == node.name]
        if len(named) == 1:
            return named[0]
    return node


def has_other_window(window: exp.Window) -> bool:
    for other in own_nodes(window.parent_select):
        if not isinstance(other, exp.Window):
            continue
        if any(other.args.get(key) != window.args.get(key) for key in ("partition_by", "order")):
            return True
    return False


def _has_aggregate(node: exp.Expr) -> bool:
    """Of its own query, and not just over a window."""
    for inner in own_nodes(exp.paren(node)):
        call = inner.parent if isinstance(inner.parent, exp.Filter) else inner
        is_windowed = isinstance(call.parent, exp.Window) and call.arg_key == "this"
        if isinstance(inner, exp.AggFunc) and not is_windowed:
            return True
    return False


def keys_of_groups(select: exp.Select) -> list[exp.Expr] | None:
    """None if its rows are not grouped, and empty if they are all one group."""
    group = select.args.get("group")
    if group is None:
        return [] if select.args.get("having") or any(map(_has_aggregate, select.selects)) else None
    only(group, "expressions", "all")
    if not group.args.get("all"):
        return [selected(select, key).unnest() for key in group.expressions]
    keys = [each.unalias().unnest() for each in select.selects if not _has_aggregate(each)]
    if not keys and not any(map(_has_aggregate, select.selects)):
        raise Untranslatable(group)
    return keys


def row_count(clause: exp.Expr | None) -> int | None:
    if clause is None:
        return None
    count = whole_number(clause.args.get("expression"))
    if count is None or not 0 <= count < NO_LIMIT or clause.args.get("limit_options") or clause.args.get("offset"):
        raise Untranslatable(clause)
    return count
