"""From a query to its outcome: the rows, what the checks found, and how it was worked out."""

import json
from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import Outcome, ResultTable, Source, TableRule
from orchestrator.core.events.outcome import MOST_PASSED_ON
from orchestrator.data.folder_file.entries import NAME, folded
from orchestrator.data.folder_file.expressions import names_in, without_private_values
from orchestrator.data.sql.checks import bad_joins, findings
from orchestrator.data.sql.display import as_data, as_message
from orchestrator.data.sql.doubts import open_day_order, possible_causes
from orchestrator.data.sql.how import how
from orchestrator.data.sql.labels import described
from orchestrator.data.sql.names import names_behind
from orchestrator.data.sql.query import Query
from orchestrator.data.sql.ranges import constants_out_of_range
from orchestrator.data.sql.runner import Runner
from orchestrator.data.tables import Table
from orchestrator.errors import StepError
from orchestrator.text import one_line


async def answered(runner: Runner, rows: int, timeout: float, target: Path | None) -> Outcome:
    """Only a final query has a `target`. Raises StepError if the query is at fault."""
    found = await runner.execute(runner.statement, rows, target)
    if found.get("is_late"):
        late = f"The query timed out after {timeout:g} s. Raise the worker's `timeout` to allow more."
        return Outcome(error=late, failure="timeout")
    if found.get("is_too_large"):
        return Outcome(error=found["error"], failure="too_large")
    if "error" in found:
        cause = await open_day_order(runner)
        raise StepError(cause) if cause else _fault_of(runner.query, found["error"])

    warnings = await findings(runner, found["rows"])
    if found["has_infinity"]:
        warnings.insert(0, "A division by zero gave no number, and is shown as a gap.")
    columns = tuple(runner.query.labels(found["columns"]))
    table = described(runner.query, ResultTable(columns, tuple(map(tuple, found["rows"])), found["total_rows"]))
    table = replace(table, server_query=found.get("server_query", ""))
    return Outcome(
        as_message(table),
        table=table,
        warnings=tuple(warnings),
        check="disputed" if warnings else "unchecked",
        server_plans=(found["plan"],) if "plan" in found else (),
    )


async def stored_whole(runner: Runner, target: Path) -> Outcome:
    """For a program, which gets every row or an error, and no checks. Raises StepError."""
    found = await runner.execute(runner.statement, 0, target)
    if found.get("is_late"):
        raise StepError("The query timed out. Raise the worker's `timeout` to allow more.")
    if "error" in found:
        raise _fault_of(runner.query, found["error"])
    if not target.exists() or found["total_rows"] > MOST_PASSED_ON:
        raise StepError(f"The query gives {found['total_rows']:,} rows, which is too many. Filter or add them up.")
    columns = tuple(runner.query.labels(found["columns"]))
    table = ResultTable(columns, (), found["total_rows"])
    return Outcome(table=table, sources=_sources_of(runner), server_plans=(found["plan"],))


async def explained(runner: Runner, outcome: Outcome, table: ResultTable) -> Outcome:
    """With its sources and its `how`."""
    whose = await names_behind(runner, table.rows)
    return replace(
        outcome,
        output=as_message(table, whose),
        table=table,
        sources=_sources_of(runner),
        whole=as_data(table, whose),
        is_cut=len(table.rows) < table.total_rows,
        how=(*await how(runner), *_how_read(runner)),
    )


def _sources_of(runner: Runner) -> tuple[Source, ...]:
    sources = []
    for table in runner.query.tables.values():
        url_env = runner.query.catalogue.databases.get(table.source, {}).get("url_env", "")
        sources.append(replace(table.as_source, url_env=url_env))
    return tuple(sources)


def _how_read(runner: Runner) -> list[str]:
    sentences = []
    for table in runner.query.tables.values():
        sentences += [
            f"Read {table.holder_of(reading.path).place} {reading.words}." for reading in runner.readings_of(table)
        ]
        for rule in table.rules:
            sentences += _how_ruled(runner.query, table, rule)
    return list(dict.fromkeys(sentences))


def _how_ruled(query: Query, table: Table, rule: TableRule) -> list[str]:
    sentences = []
    if rule.read:
        options = ", ".join(f"{name}: {json.dumps(value)}" for name, value in rule.read.items())
        sentences.append(f"Read {table.place} with {options}, as {NAME} says.")
    if rule.where:
        condition = _as_shown(rule.where, table)
        sentences.append(f"The filter in {NAME} keeps only the rows of {table.place} where {condition}.")
    used = names_in(query.tree)
    for name, text in rule.computed:
        if folded(name) in used:
            sentences.append(f"{NAME} defines {name} as {_as_shown(text, table)}.")
    return sentences


def _as_shown(text: str, table: Table) -> str:
    text = without_private_values(text, (column.name for column in table.columns if column.is_private))
    return " ".join(line.strip() for line in text.strip().splitlines())


def _fault_of(query: Query, error: str) -> StepError:
    """The engine's complaint, with what the catalogue can add to it."""
    wrong_column = query.wrong_column()
    if wrong_column:
        return wrong_column
    sentences: list[str] = []
    for scope in query.scopes:
        sentences += bad_joins(query, scope)
        sentences += constants_out_of_range(query, scope)
    cause = error.partition("\n\nLINE")[0].partition("Candidate functions")[0]
    return StepError(" ".join([*sentences, one_line(cause, 400), *possible_causes(query)]))
