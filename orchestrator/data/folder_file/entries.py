"""What ORCHESTRATOR.yaml says, as values."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from orchestrator.data.yaml_file import Document, Place

NAME = "ORCHESTRATOR.yaml"
FORMAT = 1


@dataclass(frozen=True, slots=True)
class ColumnEntry:
    name: str
    description: str = ""
    sql: str = ""  # set for a computed column
    private: bool = False


@dataclass(frozen=True, slots=True)
class TableEntry:
    name: str
    files: tuple[str, ...] = ()  # patterns, relative to the workspace
    read: Mapping[str, Any] = field(default_factory=dict)  # options of read_table
    description: str = ""
    where: str = ""
    columns: tuple[ColumnEntry, ...] = ()

    @property
    def place(self) -> tuple[str, str]:
        return ("tables", self.name)


@dataclass(frozen=True, slots=True)
class JoinEntry:
    """`table.column = target.key`"""

    table: str
    column: str
    target: str
    key: str


@dataclass(frozen=True, slots=True)
class KeptQuestion:
    ask: str
    sql: str


@dataclass(frozen=True, slots=True)
class FolderFile:
    """A workspace that has no such file has the empty value."""

    tables: tuple[TableEntry, ...] = ()
    joins: tuple[JoinEntry, ...] = ()
    hide: tuple[str, ...] = ()
    questions: tuple[KeptQuestion, ...] = ()
    document: Document = field(default_factory=lambda: Document(NAME), compare=False, repr=False)

    def table(self, name: str) -> TableEntry | None:
        return next((entry for entry in self.tables if folded(entry.name) == folded(name)), None)

    def question(self, ask: str) -> KeptQuestion | None:
        """The same question, whatever its case and spacing."""
        return next((kept for kept in self.questions if folded(kept.ask) == folded(ask)), None)

    def fail(self, place: Place, problem: str) -> NoReturn:
        """Raises TeamError with the line of `place`, such as `("tables", "orders", "where")`."""
        self.document.fail(place, problem)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
