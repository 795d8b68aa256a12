"""One reading of a file: what the caller has settled, and what had to be assumed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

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
    separator: str = ","
    notes: list[str] = field(default_factory=list)
    is_unusual: bool = False  # pandas alone would read it otherwise

    def note(self, text: str, *, changes_reading: bool = True) -> None:
        self.notes.append(text)
        self.is_unusual |= changes_reading


# A file's tables by name, each read on demand. A file that can hold only one calls it "".
Parts = dict[str, Callable[[Reading], Any]]
