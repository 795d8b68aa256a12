"""What a query takes from private columns goes to the user, and to no model or code.

The outcome itself is cut down, so whatever reads it is safe without knowing. The rest lies in its table's `private`.
"""

import contextlib
import hashlib
import string
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.pushdown_projections import pushdown_projections

from orchestrator.core.events import Outcome, Private, Reading, ResultTable
from orchestrator.core.privacy import OBJECTION
from orchestrator.data.folder_file.entries import folded
from orchestrator.data.folder_file.expressions import names_in
from orchestrator.data.sql.display import as_data, as_message
from orchestrator.data.sql.query import Query
from orchestrator.transcript.checkpoints import CheckpointStore

# These reach columns without naming them.
_SWEEPING = (exp.Columns, exp.PositionalColumn, exp.Pivot, exp.Summarize, exp.Describe, exp.TableColumn)
_UNNAMED_ROW = "unnamed_subquery"  # what DuckDB calls a row of one
_BEFORE_ANY_ROW = ("Binder Error", "Parser Error", "Catalog Error")
_FAILED = "The query failed, and the reason could show a private value. Check its casts, or use TRY_CAST."


def private_places(query: Query, width: int) -> set[int]:
    """Of a result's columns, those that are derived from a private one.

    That is all of them if one decides which rows there are, or their order, and also wherever there is any doubt.
    """
    names = private_names(query)
    if not names:
        return set()
    if _sweeps(query.tree, query):
        return set(range(width))
    tree = query.tree.copy()
    with contextlib.suppress(sqlglot.errors.SqlglotError):  # so that `*` in a subquery brings only what is used
        tree = pushdown_projections(query.tree.copy())
    if not names & names_in(tree):
        return set()
    if not isinstance(tree, exp.Select) or len(tree.selects) != width or _has_unnamed_keys(tree):
        return set(range(width))
    places: set[int] = set()
    for _ in tree.selects:  # a column may use the name of another
        for place, select in enumerate(tree.selects):
            if names & names_in(select):
                places.add(place)
                names.add(folded(select.alias_or_name))
    tree.set("expressions", [])
    return set(range(width)) if names & names_in(tree) else places


def private_names(query: Query) -> set[str]:
    return {folded(column.name) for table in query.tables.values() for column in table.columns if column.is_private}


def _sweeps(tree: exp.Expr, query: Query) -> bool:
    """Whether it can use a column that it does not name, as in a whole row or under a list of new names."""
    if tree.find(*_SWEEPING) or any(join.method for join in tree.find_all(exp.Join)):
        return True
    if any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star)):
        return True
    for table in tree.find_all(exp.Table):
        if table.name in query.tables and table.alias_column_names:
            return True
    rows = {folded(alias.name) for alias in tree.find_all(exp.TableAlias)}
    for node in tree.find_all(exp.Column, exp.Var):
        if folded(node.name).startswith(_UNNAMED_ROW) or (isinstance(node, exp.Var) and folded(node.name) in rows):
            return True
    for node in tree.find_all(exp.Identifier):
        is_place = isinstance(node.parent, exp.Table | exp.TableAlias) or node.arg_key in ("table", "alias")
        is_column = isinstance(node.parent, exp.Column) and bool(node.parent.table)
        if folded(node.name) in rows and not (is_place or is_column):
            return True
    return False


def _has_unnamed_keys(select: exp.Select) -> bool:
    """Whether its columns bear on its rows without being named again."""
    if select.args.get("distinct") or select.find(exp.Unnest, exp.Explode):
        return True
    group, order = select.args.get("group"), select.args.get("order")
    if group and group.args.get("all"):
        return True
    keys = [*(group.expressions if group else ()), *(each.this for each in (order.expressions if order else ()))]
    return any(key.is_number or key.name.lower() == "all" for key in keys)


def with_safe_error(query: Query, found: dict[str, Any]) -> dict[str, Any]:
    """An engine quotes the value that it could not use."""
    if "error" not in found or found.get("is_late") or found.get("is_too_large"):
        return found
    if found["error"].startswith(_BEFORE_ANY_ROW) or not private_places(query, 1):
        return found
    return found | {"error": _FAILED}


def for_models(query: Query, outcome: Outcome, session: Path) -> Outcome:
    """It blocks."""
    readings = tuple(reading_for_models(query, reading) for reading in outcome.readings)
    outcome = replace(outcome, readings=readings)
    places = private_places(query, len(outcome.table.columns)) if outcome.table else set()
    if not (outcome.table and places):
        return outcome
    table = _without(outcome.table, places)
    if table.columns and outcome.table.stored:
        table = replace(table, stored=_stored_without(outcome.table, places, session))
    note = _note(query.text, outcome.table, places)
    output = f"{as_message(table)}\n{note}" if table.columns else note
    whole = f"{as_data(table)}\n{note}" if table.columns and outcome.whole else ""
    table = replace(table, private=Private(output, outcome.output, outcome.table, outcome.warnings, outcome.how))
    warnings = (OBJECTION,) if outcome.warnings else ()
    is_cut = outcome.is_cut and bool(table.columns)
    return replace(outcome, output=output, whole=whole, table=table, warnings=warnings, how=(), is_cut=is_cut)


def reading_for_models(query: Query, reading: Reading) -> Reading:
    """`query` gives the catalogue."""
    if not any(column.is_private for table in query.catalogue.tables for column in table.columns):
        return reading
    given = Outcome(reading.output, table=reading.table, warnings=reading.warnings, how=reading.how)
    safe = for_models(Query(reading.query, query.catalogue), given, Path())
    return replace(reading, output=safe.output, table=safe.table or reading.table, warnings=safe.warnings, how=safe.how)


def _without(table: ResultTable, places: set[int]) -> ResultTable:
    def kept(cells: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(cell for place, cell in enumerate(cells) if place not in places)

    if not kept(table.columns):  # even the number of rows could answer a question about a value
        return replace(table, columns=(), rows=(), total_rows=0, stored="", labels=(), forms=())
    rows = tuple(map(kept, table.rows))
    return replace(
        table, columns=kept(table.columns), rows=rows, stored="", labels=kept(table.labels), forms=kept(table.forms)
    )


def _stored_without(table: ResultTable, places: set[int], session: Path) -> str:
    from pyarrow import parquet

    store = CheckpointStore(session)
    rows = parquet.read_table(store.path(table.stored))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.parquet")
        parquet.write_table(rows.select([place for place in range(rows.num_columns) if place not in places]), file)
        return store.put_file(file)


def _note(text: str, table: ResultTable, places: set[int]) -> str:
    """Its mark tells it from another query's, so that the right result is put in its place."""
    digest = hashlib.sha256(text.encode(errors="replace")).digest()
    mark = "".join(string.ascii_uppercase[byte % 26] for byte in digest[:4])  # digits would pass for a figure
    if len(places) == len(table.columns):
        return f"(Result {mark} is ready. It is private: it is shown to the user with the answer, and only there.)"
    names = ", ".join(table.columns[place] for place in sorted(places))
    return f"(Result {mark} also has {names}, which is private: it is shown to the user with the answer.)"
