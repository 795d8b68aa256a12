"""One reading of a file: what the caller has settled, and what had to be assumed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# How programs write a gap. Among text they are values, such as a region called NA.
GAP_MARKS = frozenset(
    "NA N/A n/a #N/A #NA <NA> NULL null None NaN nan -NaN -nan 1.#IND -1.#IND 1.#QNAN -1.#QNAN".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class OtherReading:
    words: str  # a phrase that can follow "Read": "with the row 'Water' as a record"
    options: Mapping[str, Any]  # those of `read_table` that give it


@dataclass(frozen=True)
class Doubt:
    """A part of a table that may have been misread. It reaches only the answers that rest on it."""

    why: str  # a clause in the user's terms, which names no option and no code
    columns: Sequence[str] = ()  # all, if it is empty
    rows: Sequence[int] = ()  # their positions in the table as it was read; all, if it is empty
    others: Sequence[OtherReading] = ()  # empty if the file does not hold the answer at all
    is_about_days: bool = False  # the instants are certain, and only their calendar days and hours are not


@dataclass
class Reading:
    nrows: int | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    keep_totals: bool | None = None
    separator: str = ","
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    is_unusual: bool = False  # pandas alone would read it otherwise

    def note(self, text: str, *, changes_reading: bool = True) -> None:
        self.notes.append(text)
        self.is_unusual |= changes_reading


# A file's tables by name, each read on demand. A file that can hold only one calls it "".
Parts = dict[str, Callable[[Reading], Any]]
