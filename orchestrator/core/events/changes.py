"""How a rerun's turn differs from the turn that it repeats."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    change: Literal["changed", "added", "dropped"]  # added: it is read now and was not then; dropped: the reverse


@dataclass(frozen=True, slots=True)
class FigureChange:
    """One cell of a table, or one line of other output. `before` or `after` is None where there was or is none."""

    step: int
    label: str  # the row and the column; empty for a line
    before: Any = None
    after: Any = None
    is_code: bool = False  # its numbers name things, as years do. For display, and not part of a result's JSON


@dataclass(frozen=True, slots=True)
class Changes:
    files: tuple[FileChange, ...] = ()
    figures: tuple[FigureChange, ...] = ()
    more_figures: int = 0  # those that changed too, and are not listed
    unread: tuple[str, ...] = ()  # files that are new in the workspace, and that no step read
