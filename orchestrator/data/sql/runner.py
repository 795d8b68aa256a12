"""Run one query, and the smaller ones that check it, on its files or on its server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from sqlglot import exp

from orchestrator.core.events import FileReading
from orchestrator.data.sql.query import Query
from orchestrator.data.tables import Table


class Execute(Protocol):
    async def __call__(
        self, statement: str, rows: int, target: Path | None = None, options: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The first `rows` as JSON, or an error. All are written to `target`. `options` read some tables otherwise."""


@dataclass(slots=True)
class Runner:
    query: Query
    execute: Execute
    read: Sequence[FileReading] = ()  # how `execute` reads files that leave something open
    was_late: bool = False  # a check ran out of time

    @property
    def statement(self) -> str:
        return self.query.text

    def readings_of(self, table: Table) -> list[FileReading]:
        return [reading for reading in self.read if (reading.path, reading.part) in table.places]

    async def probe(self, tree: exp.Expr, rows: int = 1) -> list[list[Any]] | None:
        """None if it cannot be run, as a subquery that refers to its outer query cannot."""
        if self.was_late:
            return None
        found = await self.execute(tree.sql("duckdb"), rows, None)
        self.was_late = found.get("is_late", False)
        return found.get("rows")
