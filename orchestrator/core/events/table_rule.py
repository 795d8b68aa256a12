"""What ORCHESTRATOR.yaml says of one table, once its name has been traced to files."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class TableRule:
    table: str  # as the file spells it
    places: tuple[tuple[str, str], ...] = ()  # each file, with the sheet or table there; none on a server
    read: dict[str, Any] = field(default_factory=dict)  # options of `read_table`
    where: str = ""
    computed: tuple[tuple[str, str], ...] = ()  # each column with its SQL, after those that it uses
    private: tuple[str, ...] = ()  # also the columns that are computed from private ones
    day: str = ""  # set where the SQL asks for today's date, so that its results are not kept past it

    @property
    def bears_on_reading(self) -> bool:
        return bool(self.read or self.where or self.computed or self.private)
