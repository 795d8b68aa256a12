"""Where a query runs: over the files of the workspace, or on a server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from orchestrator.data.sql.query import Query


@dataclass(frozen=True, slots=True)
class Statement:
    """A query, or one of the smaller ones that check it, in DuckDB's dialect."""

    text: str
    query: "Query"  # which says what tables it may read
    rows: int  # how many are wanted as JSON
    timeout: float  # seconds
    target: Path | None = None  # a Parquet file for all of the rows
    options: Mapping[str, Any] = field(default_factory=dict)  # of `read_table`, by each table to be read in another way


class Engine(Protocol):
    async def run(self, statement: Statement) -> dict[str, Any]:
        """What `readers.cells.result_of` gives, or an `error`, which may be marked `is_late` or `is_too_large`.

        A server adds the `server_query` that it ran, or the `obstacle` that kept it from giving DuckDB's result.

        It changes nothing, and stops when it is cancelled. Raises StepError if the engine itself cannot be used.
        """
