"""What every kind of server provides, and how it holds its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from orchestrator.data.readers.server_rows import Kind as Kind


@dataclass(frozen=True, slots=True)
class StoredColumn:
    name: str
    declared: str
    kind: Kind
    reading: str = "{0}"  # SQL that makes the stored value one of that kind, which compares as it does in DuckDB
    family: str = ""  # Two columns of one family can be compared as they are stored, which lets an index help.
    comment: str = ""
    references: Sequence[str] = ()  # the schema, table and column of its foreign key


@dataclass(slots=True)
class StoredTable:
    schema: str
    name: str
    is_in_default_schema: bool
    estimate: float  # of its rows
    comment: str
    may_read: bool = True
    columns: list[StoredColumn] = field(default_factory=list)
    key: list[str] = field(default_factory=list)

    @property
    def part(self) -> str:
        return self.name if self.is_in_default_schema else f"{self.schema}.{self.name}"

    def column(self, name: str) -> StoredColumn | None:
        return next((column for column in self.columns if column.name == name), None)


class ServerError(Exception):
    """The server refused a statement, or stopped it. The text may hold a secret."""


class TimedOut(ServerError):
    pass


class DividedByZero(ServerError):
    """DuckDB would have gone on, with an infinity."""


class Dialect(Protocol):
    """How one server spells what has the same meaning on all of them."""

    @property
    def title(self) -> str: ...

    @property
    def forms(self) -> Mapping[str, str]:
        """Templates of SQL, by their purpose."""

    @property
    def mixes_windows(self) -> bool:
        """Whether a window can be trusted beside another, or over groups."""

    def name(self, name: str) -> str: ...

    def text(self, text: str) -> str:
        """A string literal that no setting of the server reads in another way."""


class Link(Protocol):
    """A connection, within a read-only transaction whose statements have a time limit."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def zone(self) -> str:
        """That in which the server counts the days of `zoned` columns."""

    def rows(self, statement: str) -> list[Sequence[Any]]:
        """Raises ServerError, after which the link can still be used."""

    def tables(self) -> list[StoredTable]: ...

    def cancel(self) -> None:
        """Stop its statement, from another thread."""


def place_of(table: StoredTable, dialect: Dialect) -> str:
    return f"{dialect.name(table.schema)}.{dialect.name(table.name)}"
