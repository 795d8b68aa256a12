"""What a turn is told of its surroundings as it starts."""

from dataclasses import dataclass

from orchestrator.core.events.outcome import Reading


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    task: str
    code: str


@dataclass(frozen=True, slots=True)
class TableSummary:
    source: str
    part: str
    rows: int
    names: tuple[str, ...]  # of its columns
    columns: str  # the same with their types, ranges and values
    meanings: str = ""  # what ORCHESTRATOR.yaml says of it and of its columns


@dataclass(frozen=True, slots=True)
class Overview:
    """The part of the catalogue that the Planner is shown."""

    tables: tuple[TableSummary, ...] = ()
    more_tables: int = 0
    joins: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()  # each with its first words


@dataclass(frozen=True, slots=True)
class Pick:
    """A reading that the user made the answer, with the step that offered it."""

    worker: str
    task: str
    reading: Reading
    left_undone: tuple[str, ...] = ()  # the tasks of the steps that built on the result which it replaces
    written_in: tuple[int, int] = (0, 0)  # the number of the turn, and the id of the step, that wrote its query
