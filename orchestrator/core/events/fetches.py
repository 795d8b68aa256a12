"""What a query took from database servers, so that an exported program can take it again."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fetch:
    table: str  # what DuckDB calls the rows
    url_env: str
    text: str  # in the server's dialect
    columns: tuple[str, ...]
    kinds: tuple[str, ...]  # of the columns
    zone: str = "UTC"  # the server's


@dataclass(frozen=True, slots=True)
class ServerPlan:
    asked: str  # the query, as it was written
    text: str  # what DuckDB runs over the files and the fetched rows
    fetches: tuple[Fetch, ...]
