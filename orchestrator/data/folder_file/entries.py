"""What ORCHESTRATOR.yaml says, as values."""

import fnmatch
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from orchestrator.data.yaml_file import Document, Place
from orchestrator.sandbox.listing import FOLDER_FILE

NAME = FOLDER_FILE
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

    def has_file(self, path: str) -> bool:
        """As in a shell, `*` stays within one folder, and `**/` is any folders."""
        return any(_fits(folded(path).split("/"), folded(pattern).split("/")) for pattern in self.files)


@dataclass(frozen=True, slots=True)
class JoinEntry:
    """`table.column = target.key`"""

    table: str
    column: str
    target: str
    key: str

    @property
    def ends(self) -> tuple[tuple[str, str], tuple[str, str]]:
        return (self.table, self.column), (self.target, self.key)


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


def _fits(parts: list[str], patterns: list[str]) -> bool:
    if not parts or not patterns:
        return parts == patterns
    if patterns[0] == "**":
        return len(patterns) == 1 or _fits(parts, patterns[1:]) or _fits(parts[1:], patterns)
    is_same = parts[0] == patterns[0] or fnmatch.fnmatchcase(parts[0], patterns[0])
    return is_same and _fits(parts[1:], patterns[1:])


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
