"""One reading of a file: what the caller has settled, and what had to be assumed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..doubts import Doubt as Doubt
from ..doubts import OtherReading as OtherReading

# How programs write a gap. Among text they are values, such as a region called NA.
GAP_MARKS = frozenset(
    "NA N/A n/a #N/A #NA <NA> NULL null None NaN nan -NaN -nan 1.#IND -1.#IND 1.#QNAN -1.#QNAN".split()  # noqa: SIM905
)


@dataclass
class Reading:
    nrows: int | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    keep_totals: bool | None = None
    latest_year: int | None = None
    fill_merged: bool | None = None
    keep_hidden: bool | None = None
    header_line: int | None = None  # from 1; 0 if there is no header
    stated_separator: str | None = None
    stated_gaps: list[str] = field(default_factory=list)
    keeps_text: bool = False  # whether `written` is wanted
    written: Any = None  # the table's cells before they were given types
    separator: str = ","
    titles: list[list[str]] = field(default_factory=list)  # the rows above the header that are not blank
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)  # by column: "%", "fraction", a currency or a measure
    withheld: list[str] = field(default_factory=list)  # the secret columns that were left out
    private: list[str] = field(default_factory=list)  # the columns whose values no model may see
    is_unusual: bool = False  # pandas alone would read it otherwise

    def note(self, text: str, *, changes_reading: bool = True) -> None:
        self.notes.append(text)
        self.is_unusual |= changes_reading

    def remarks(self) -> list[str]:
        """For the author of code, who can choose another reading."""
        return [*self.notes, *(doubt.with_options() for doubt in self.doubts)]


# A file's tables by name, each read on demand. A file that can hold only one calls it "".
Parts = dict[str, Callable[[Reading], Any]]
