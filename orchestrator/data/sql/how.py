"""What a query computed from what, from its parse tree and from counts of its rows."""

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from orchestrator.data.sql.query import Field, aggregates_in, equalities, select_of
from orchestrator.data.sql.runner import Runner
from orchestrator.data.sql.words import clauses, listed, words
from orchestrator.data.tables import Table
from orchestrator.text import counted, one_line

_LONGEST = 900  # characters of a sentence


async def how(runner: Runner) -> list[str]:
    """A subquery that stands for a value is described where it is used. Every other has its own sentence."""
    query, sentences = runner.query, []
    if isinstance(query.tree, exp.SetOperation):
        files = listed(table.source for table in query.tables.values())
        sentences.append(f"Listed {words(query, query.tree)}{f', from {files}' if files else ''}.")
    for scope in query.scopes:
        is_a_source = scope.is_cte or scope.is_derived_table
        if is_a_source or scope.is_root:
            sentence = await _sentence(runner, scope)
            name = holder.alias if is_a_source and (holder := scope.expression.parent) else ""
            sentences.append(f"As {name.lstrip('_')}: {sentence}" if name else sentence)
    return [one_line(sentence, _LONGEST) for sentence in sentences]


async def _sentence(runner: Runner, scope: Scope) -> str:
    query, select = runner.query, select_of(scope)
    tables, aggregates = query.tables_in(scope), aggregates_in(select)
    taken = listed(words(query, each) for each in select.selects)
    if not scope.selected_sources:
        return f"Worked out {taken}."
    inputs = list({str(field): field for aggregate in aggregates for field in query.fields(aggregate)}.values())
    found = await runner.probe(query.rows_of(select, "count(*)", *(exp.Count(this=f.node) for f in inputs)))
    count, *present = found[0] if found else [None]

    is_outer = any(join.side for join in select.args.get("joins", ()))
    pairs = list(equalities(query, select))
    # The rows that are counted are those of the table that looks the others up.
    looked_up = {field.alias for pair in pairs for field in pair if field.table.is_key(field.column)}
    ranked = sorted(tables, key=lambda alias: (alias in looked_up, -tables[alias].rows))
    main = next(iter(tables if is_outer else ranked), None)
    source = _rows(tables[main], count) if main else listed(alias.lstrip("_") for alias in scope.selected_sources)
    shown = [each for each in select.selects if each.find(exp.AggFunc)]
    if shown and all(isinstance(each.unalias(), exp.Count) and not each.find(exp.Column) for each in shown):
        opening = f"Counted {source}"
    elif shown:
        opening = f"Took {listed(words(query, each) for each in shown)} over {source}"
    else:
        opening = f"Listed {'each different ' if select.args.get('distinct') else ''}{taken} from {source}"

    parts = [opening]
    for alias in (alias for alias in scope.selected_sources if main and alias != main):
        keys = [_key(*pair) for pair in pairs if alias in (pair[0].alias, pair[1].alias)]
        key = next((key for key in keys if not any(part.endswith(f" on {key}") for part in parts)), None)
        place = _place(tables[alias], tables[main or alias]) if alias in tables else alias.lstrip("_")
        parts.append(f"joined to {place}" + (f" on {key or keys[0]}" if keys else ""))
    parts += ["keeping rows with no match"] if is_outer else []

    gaps = {field.column.name: count - there for field, there in zip(inputs, present, strict=False) if count}
    gaps |= {} if is_outer else {field.column.name: field.column.missing for pair in pairs for field in pair}
    gaps |= await _unfiltered(runner, select)
    left_out = (f"Left out {counted(number, 'row')} with no {name}." for name, number in gaps.items() if number)
    return " ".join([f"{', '.join([*parts, *clauses(query, select)])}.", *left_out])


async def _unfiltered(runner: Runner, select: exp.Select) -> dict[str, int]:
    """The rows that the filter could say nothing about, by the names of the columns that have gaps."""
    where = select.args.get("where")
    names = [
        field.column.name for field in runner.query.fields(where) if field.column.missing or field.table.is_sampled
    ]
    if not (where and names) or any(not join.args.get("on") for join in select.args.get("joins", ())):
        return {}
    unknown = runner.query.rows_of(select, "count(*)").where(exp.paren(where.this).is_(exp.null()), append=False)
    found = await runner.probe(unknown)
    return {listed(names, "or"): found[0][0]} if found else {}


def _rows(table: Table, count: int | None) -> str:
    if count is None:
        return table.place
    if count == table.rows:
        return f"{'all ' if count > 1 else 'the '}{counted(count, 'row')} of {table.place}"
    if count > table.rows or table.is_sampled:
        return f"{counted(count, 'row')} from {table.place}"
    return f"{count:,} of the {counted(table.rows, 'row')} of {table.place}"


def _place(table: Table, main: Table) -> str:
    return table.part if table.source == main.source and table.part else table.place


def _key(left: Field, right: Field) -> str:
    return left.column.name if left.column.name == right.column.name else f"{left.column.name} = {right.column.name}"
