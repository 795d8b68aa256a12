"""The engine for a team that has databases.

A statement runs on its server if it can have exactly DuckDB's meaning there. Otherwise the rows that it needs are
fetched here, and the sandboxed DuckDB is handed those rows and never a URL.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sqlglot
from sqlglot import exp

from orchestrator.core.events import Fetch, ServerPlan
from orchestrator.data.engines import Statement
from orchestrator.data.engines.databases import Database
from orchestrator.data.engines.files import FileEngine
from orchestrator.data.readers import servers
from orchestrator.data.sql.pushdown import Need, needs_of, qualified
from orchestrator.data.sql.query import as_written
from orchestrator.data.sql.ruled import as_stored, under_rules
from orchestrator.data.tables import Column, Table
from orchestrator.errors import StepError

MOST_COPIED = 1_000_000  # rows of one table
MOST_CELLS = 10_000_000  # its rows times its columns
_OFFSET = re.compile(r"[+-]\d\d:\d\d$")
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentTime, exp.Localtimestamp, exp.Localtime)


class _TooMany(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Fetched:
    need: Need
    rows: Any  # an Arrow table
    record: Fetch


@dataclass(slots=True)
class CombinedEngine:
    """For one query and its checks, which share what has been fetched. A result has its `plan`."""

    databases: Mapping[str, Database]
    files: FileEngine
    shows_private: bool = True  # if not, no table has its private columns
    _fetched: list[_Fetched] = field(default_factory=list)

    async def run(self, statement: Statement) -> dict[str, Any]:
        if not any(table.source in self.databases for table in statement.query.tables.values()):
            return await self.files.run(statement)
        try:
            return await self._run(statement)
        except sqlglot.errors.SqlglotError as error:
            return {"error": str(error)}

    async def _run(self, statement: Statement) -> dict[str, Any]:
        tree = sqlglot.parse_one(statement.text, read="duckdb")
        named = {node.name for node in tree.find_all(exp.Table)}
        tables = {table.name: table for table in statement.query.catalogue.every_table if table.name in named}
        ruled = under_rules(tree, tables, shows_private=self.shows_private)
        if ruled != tree:
            tree, statement = ruled, replace(statement, text=ruled.sql("duckdb"))
        if all(table.path for table in tables.values()):
            found = await self.files.run(statement)
            return found | {"plan": ServerPlan("", statement.text, ())}

        tables = {name: as_stored(table) for name, table in tables.items()}
        deadline = time.monotonic() + statement.timeout
        why = "it joins tables from several places"
        if len({table.source for table in tables.values()}) == 1:
            found = await self._on_server(statement, tree, tables)
            if "obstacle" not in found:
                return found
            why = f"the server cannot work out {found['obstacle']} exactly"
        try:
            fetched = await self._fetch_all(tree, tables, deadline)
        except TimeoutError:
            return {"error": "The server took too long.", "is_late": True}
        except _TooMany as error:
            return {"error": f"The query is worked out here, as {why}. {error}"}
        except StepError as error:
            return {"error": str(error)}
        found = await self.files.run(statement, {each.record.table: each.rows for each in fetched})
        return found | {"plan": ServerPlan("", statement.text, tuple(each.record for each in fetched))}

    async def _on_server(self, statement: Statement, tree: exp.Expr, tables: Mapping[str, Table]) -> dict[str, Any]:
        database = self.databases[next(iter(tables.values())).source]
        select = qualified(tree, tables)
        found = await database.run(replace(statement, text=select.sql("duckdb")))
        if "error" in found or statement.target is None:
            return found
        record = _record(database, servers.RESULT, select, tables)
        return found | {"plan": ServerPlan("", f'FROM "{servers.RESULT}"', (record,))}

    async def _fetch_all(self, tree: exp.Expr, tables: Mapping[str, Table], deadline: float) -> list[_Fetched]:
        zoned = self._zoned_columns(tree, tables)

        def is_exact(table: Table, condition: exp.Expr) -> bool:
            if not _is_in_same_zone(table, condition, zoned):
                return False
            return self.databases[table.source].obstacle(condition, {table.name: table}) is None

        fetched = []
        for need in needs_of(tree, tables, is_exact):
            earlier = next((each for each in self._fetched if each.need.covers(need)), None)
            fetched.append(earlier or await self._fetch(need, deadline))
        return fetched

    def _zoned_columns(self, tree: exp.Expr, tables: Mapping[str, Table]) -> list[tuple[Table, str]]:
        """The times with a zone that a query names. DuckDB counts days in the zone of the first."""
        named = {node.name.lower() for node in tree.find_all(exp.Column)}
        zoned = []
        for table in sorted(tables.values(), key=lambda table: bool(table.path)):
            for column in table.columns:
                if column.name.lower() in named and self._has_zone(table, column):
                    zoned.append((table, column.name.lower()))
        return zoned

    def _has_zone(self, table: Table, column: Column) -> bool:
        if table.path:
            return column.type == "datetime" and bool(_OFFSET.search(column.example))
        return self.databases[table.source].has_zone(table, column.name)

    async def _fetch(self, need: Need, deadline: float) -> _Fetched:
        table, select = need.table, need.select()
        database, tables = self.databases[table.source], {table.name: table}
        most = min(MOST_COPIED, MOST_CELLS // len(need.columns))
        if table.is_sampled:  # counting moves no rows, so a refusal is quick
            some = select.select(exp.alias_(exp.Literal.number(1), "one"), append=False).limit(most + 1)
            counting = exp.select("count(*) AS n").from_(some.subquery("some_rows"))
            count = await database.fetch(counting, tables, 1, _left_until(deadline))
            if count[0][0].as_py() > most:
                raise _TooMany(_how_to_narrow(need, most))
        rows = await database.fetch(select, tables, most, _left_until(deadline))
        if len(rows) > most:
            raise _TooMany(_how_to_narrow(need, most))
        record = replace(_record(database, table.name, select, tables), columns=need.columns)
        self._fetched.append(_Fetched(need, rows.rename_columns(need.columns), record))
        return self._fetched[-1]


def _record(database: Database, name: str, select: exp.Expr, tables: Mapping[str, Table]) -> Fetch:
    sent = database.translate(select, tables)
    return Fetch(name, database.url_env, sent.text, tuple(sent.names), tuple(sent.kinds), database.zone)


def _left_until(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _is_in_same_zone(table: Table, condition: exp.Expr, zoned: list[tuple[Table, str]]) -> bool:
    """Whether the server would take a day or an hour in `condition` to begin when DuckDB does."""
    if any((table, node.name) in zoned for node in condition.find_all(exp.Column)):
        return table.source == zoned[0][0].source
    return not (zoned and condition.find(*_CLOCKS))


def _how_to_narrow(need: Need, most: int) -> str:
    name = need.table.name
    rows = f"It needs more than {most:,} rows of {name}, which is the limit"
    if most < MOST_COPIED:
        rows += f" for {len(need.columns)} columns. Name fewer columns, or narrow it"
    else:
        rows += ". Narrow it"
    columns = [column for column in need.table.columns if column.type == "datetime" or column.seen]
    example = f", such as one on {' or '.join(column.name for column in columns[:3])}" if columns else ""
    used = " AND ".join(map(as_written, need.conditions))
    so_far = f" So far the server applies only {used}." if used else ""
    return f"{rows} with a plain comparison on that table's own columns{example}.{so_far}"
