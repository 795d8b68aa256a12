"""What is uncertain about how a table was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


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
    is_about_order: bool = False  # each text is certain, and only its size or place in time is not
    spares_sums: bool = False  # the column's plain sum is certain, and only each row's share is not
    file: str = ""  # in a table of several files, the one that it is about, and that `others` read

    @property
    def why_in_whole(self) -> str:
        return f"in {self.file}, {self.why}" if self.file else self.why

    def with_options(self) -> str:
        sentences = [self.why]
        for other in self.others:
            options = ", ".join(f"{name}={value!r}" for name, value in other.options.items())
            sentences.append(f"read_table's {options} reads it {other.words}")
        return "; ".join(sentences)
