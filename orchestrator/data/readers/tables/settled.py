"""Read a table as the user has settled it, wherever the caller has not said otherwise."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..withholding import FOLDER_FILE, RULES
from .reading import Reading

_OF_VALUES = ("decimal", "dayfirst", "encoding", "latest_year")
_OF_LAYOUT = ("keep_totals", "fill_merged", "keep_hidden", "header_line")


def apply(file: Path, part: str, reading: Reading, *, is_for_pandas: bool = False) -> None:
    """Where pandas does the reading, the caller's options for it decide the layout."""
    known = _OF_VALUES if is_for_pandas else _OF_VALUES + _OF_LAYOUT
    for options, words in _settled(file, part):
        for name, value in options.items():
            if name in known and getattr(reading, name) is None:
                setattr(reading, name, value)
                if f"it is read {words}" not in reading.notes:
                    reading.note(f"it is read {words}")


def encoding_of(file: Path) -> str | None:
    """It holds for all of a file's tables, and is needed to find them."""
    for options, _ in _settled(file, None):
        if "encoding" in options:
            return str(options["encoding"])
    return None


def _settled(file: Path, part: str | None) -> Iterator[tuple[Mapping[str, Any], str]]:
    """Options with their words, the strongest first."""
    for entry in RULES.settled_of(file):
        if part in (None, entry["part"]):
            yield entry["options"], f"{entry['words']}, as was picked"
    for entry in RULES.tables_of(file, part):
        options = ", ".join(f"{name}={value!r}" for name, value in entry["read"].items())
        yield entry["read"], f"with {options}, as {FOLDER_FILE} says"
