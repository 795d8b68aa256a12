"""Run one query, and the smaller ones that check it, on its files or on its server."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlglot import exp

from orchestrator.data.sql.query import Query

# From a statement, how many rows to give and where to write them all, to a result or an error as JSON.
Execute = Callable[[str, int, Path | None], Awaitable[dict[str, Any]]]


@dataclass(slots=True)
class Runner:
    query: Query
    execute: Execute
    was_late: bool = False  # a check ran out of time

    @property
    def statement(self) -> str:
        return self.query.for_server(self.query.tree) if self.query.database else self.query.text

    async def probe(self, tree: exp.Expr, rows: int = 1) -> list[list[Any]] | None:
        """None if it cannot be run, as a subquery that refers to its outer query cannot."""
        if self.was_late:
            return None
        found = await self.execute(
            self.query.for_server(tree) if self.query.database else tree.sql("duckdb"), rows, None
        )
        self.was_late = found.get("is_late", False)
        return found.get("rows")
