"""The host's side of `sql` in generated code, for the queries that name a database's table."""

import json
from dataclasses import dataclass, field
from typing import Any

from orchestrator.core.events import ServerPlan, Source
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.views import MOST_JOINS, nearest_tables, table_view
from orchestrator.engine.step import StepContext
from orchestrator.errors import StepError
from orchestrator.models.relevance import Picker
from orchestrator.plugin.data import Data
from orchestrator.sandbox.kernel.kernel import Kernel

_MOST_SHOWN = 8  # tables
_SECONDS = 120  # for a query, where the code has no limit


def database_views(catalogue: Catalogue, task: str, picker: Picker) -> dict[str, Any]:
    """For a prompt: the databases' tables that are nearest to the task. It blocks."""
    tables = [table for table in catalogue.tables if table.source in catalogue.databases]
    nearest = nearest_tables(tables, task, _MOST_SHOWN, picker)
    joins = []
    for join in catalogue.joins:
        if join.table in nearest or join.target in nearest:
            joins.append(" = ".join(f"{table.name}.{column}" for table, column in join.ends))
    return {
        "database_tables": [table_view(table) | {"name": table.name} for table in nearest],
        "database_joins": joins[:MOST_JOINS],
    }


@dataclass(slots=True)
class ServerQueries:
    """For one run of code. Its queries are checked as a model's are, and it is given only their rows."""

    data: Data
    step: StepContext
    kernel: Kernel
    timeout: float | None
    sources: list[Source] = field(default_factory=list)
    plans: list[ServerPlan] = field(default_factory=list)

    async def answer(self, query: str) -> str:
        """As JSON, which is empty if the query is about the workspace's files alone."""
        try:
            async with self.data.rows(self.step, query, self.timeout or _SECONDS) as found:
                if found is None:
                    return "{}"
                outcome, file = found
                path = await self.kernel.hand(file)
        except (StepError, OSError) as error:
            return json.dumps({"error": str(error)})
        assert outcome.table
        self.sources += outcome.sources
        self.plans += outcome.server_plans
        return json.dumps({"path": path, "columns": outcome.table.columns})
