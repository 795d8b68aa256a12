"""Try a lesson on the tables, and put it in the form in which it would be saved."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import sqlglot
from sqlglot import exp

from orchestrator.core.events import Lesson, Outcome
from orchestrator.core.lessons import offer_of, options_of
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.folder_file import TableEntry
from orchestrator.data.sql.short.names import Names, plain
from orchestrator.data.tables import Table
from orchestrator.errors import StepError, did_you_mean
from orchestrator.text import counted, one_line, some

Run = Callable[[str], Awaitable[Outcome]]  # a query, checked as a model's is


def table_meant(lesson: Lesson, catalogue: Catalogue) -> Table:
    """By its name or its file's. Raises StepError."""
    table = Names(catalogue).table(lesson.table)
    if table:
        return table
    in_file = [table for table in catalogue.every_table if table.source == lesson.table]
    if len(in_file) == 1:
        return in_file[0]
    known = [table.name for table in catalogue.tables]
    raise StepError(f"There is no table {lesson.table!r}.{did_you_mean(lesson.table, known)}")


async def column_offer(lesson: Lesson, table: Table, entry: TableEntry, names: Names, run: Run) -> Outcome:
    """Raises StepError."""
    expression = _expression(lesson.value, table, names)
    name = plain(lesson.name)
    findings = []
    earlier = next((column for column in entry.columns if column.sql and column.name.lower() == name), None)
    if earlier:
        expression = _with_definition(expression, name, _expression(earlier.sql, table, names))
        findings.append(f"It replaces the definition {earlier.sql}.")
    elif names.column(table, name):
        name = f"adjusted_{name}"  # the file's own column stays what it is
    is_filled = exp.paren(expression).is_(exp.null()).not_()
    filled, warnings = await _count(table, is_filled, run)
    rows, _ = await _count(table, exp.true(), run)
    if rows and filled == 0:
        raise StepError(f"{lesson.value} has no value in any row of {table.name}.")
    if rows and filled:
        findings.append(f"It has a value in {filled:,} of the {counted(rows, 'row')}.")
    return _offer(replace(lesson, table=table.name, name=name, value=expression.sql("duckdb")), *findings, *warnings)


async def filter_offer(lesson: Lesson, table: Table, entry: TableEntry, names: Names, run: Run) -> Outcome:
    """Raises StepError."""
    condition = _keeping_gaps(_expression(lesson.value, table, names), table)
    kept, warnings = await _count(table, condition, run)
    rows, _ = await _count(table, exp.true(), run)
    if rows and kept == 0:
        raise StepError(f"No row of {table.name} meets {lesson.value}.")
    findings = []
    if rows and kept:
        findings.append(f"Every query then leaves out {rows - kept:,} of the {counted(rows, 'row')} of {table.name}.")
    if entry.where:
        earlier = _expression(entry.where, table, names)
        condition = exp.and_(*dict.fromkeys([*_parts(earlier), *_parts(condition)]))
        findings.append("The filter that it has already stays.")
    return _offer(replace(lesson, table=table.name, name="", value=condition.sql("duckdb")), *findings, *warnings)


def reading_offer(lesson: Lesson, read_so: Catalogue) -> Outcome:
    """`read_so` is the catalogue as it would be. Raises StepError."""
    table = table_meant(lesson, read_so)
    if not table.path:
        raise StepError(f"{table.name} is on a server, and is not read from a file.")
    if lesson.name == "dayfirst":  # `true` or `false` alone does not show whether the model understood
        day = "1 February" if options_of(lesson)["dayfirst"] else "2 January"
        return _offer(lesson, f"In {table.place}, a date such as 01/02/2026 is then {day} 2026.")
    columns = some([one_line(column.name, 40) for column in table.columns])
    return _offer(lesson, f"{table.place} then has {counted(table.rows, 'row')}, and the columns {columns}.")


def _offer(lesson: Lesson, *findings: str) -> Outcome:
    return Outcome(offer_of(lesson, *findings), question=True, lesson=lesson)


def _expression(text: str, table: Table, names: Names) -> exp.Expr:
    """With the real names of the table's columns."""
    try:
        parsed = sqlglot.parse(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        parsed = []
    expression = parsed[0] if len(parsed) == 1 else None
    if not isinstance(expression, exp.Condition) or expression.find(exp.Query, exp.AggFunc, exp.Window):
        raise StepError(
            f"{one_line(text, 200)} is not one SQL expression about a single row of {table.name}, "
            "with no SELECT or aggregate. What needs more can only be a note."
        )
    for node in expression.find_all(exp.Column):
        column = names.column(table, node.name)
        if column and node.table.lower() in ("", table.name):
            node.set("this", exp.to_identifier(column.name, quoted=plain(column.name) != column.name.lower()))
            node.set("table", None)
    return expression


def _with_definition(expression: exp.Expr, name: str, definition: exp.Expr) -> exp.Expr:
    """A column that is defined anew may build on what it meant so far."""

    def spelt_out(node: exp.Expr) -> exp.Expr:
        is_itself = isinstance(node, exp.Column) and node.name.lower() == name
        return exp.paren(definition) if is_itself else node

    return expression.transform(spelt_out)


def _keeping_gaps(condition: exp.Expr, table: Table) -> exp.Expr:
    """In SQL, `status <> 'test'` also drops each row that has no status, which nobody means."""

    def widened(node: exp.Expr) -> exp.Expr:
        test = node.this if isinstance(node, exp.Not) else node
        excludes = isinstance(node, exp.NEQ) or (isinstance(node, exp.Not) and not isinstance(test, exp.Is))
        excludes = excludes or (isinstance(node, exp.Like | exp.ILike) and bool(node.args.get("negate")))
        if not excludes or node.find_ancestor(exp.Not):
            return node
        columns = list(test.find_all(exp.Column))
        column = table.column(columns[0].name) if len(columns) == 1 else None
        if column is None or not column.missing:
            return node
        either = exp.or_(node.copy(), columns[0].copy().is_(exp.null()))
        return exp.paren(either) if node.parent else either

    return condition.transform(widened)


def _parts(condition: exp.Expr) -> list[exp.Expr]:
    """All of which must hold."""
    return list(condition.flatten()) if isinstance(condition, exp.And) else [condition]


async def _count(table: Table, condition: exp.Expr, run: Run) -> tuple[int | None, tuple[str, ...]]:
    """With the checks' objections. There is no count where it rests on a private column, as models see the offer."""
    source = ".".join(f'"{part}"' for part in table.name.split("."))
    outcome = await run(f"SELECT COUNT(*) FROM {source} WHERE {condition.sql('duckdb')}")
    if outcome.table is None:
        raise StepError(outcome.error or outcome.output)
    rows = outcome.table.rows
    return int(rows[0][0]) if rows else None, outcome.warnings
