"""Read a table as the user has settled it, wherever the caller has not said otherwise."""

from pathlib import Path

from ..withholding import RULES
from .reading import Reading

_OF_VALUES = ("decimal", "dayfirst", "encoding", "latest_year")
_OF_LAYOUT = ("keep_totals", "fill_merged", "keep_hidden", "header_line")


def apply(file: Path, part: str, reading: Reading, *, is_for_pandas: bool = False) -> None:
    """Where pandas does the reading, the caller's options for it decide the layout."""
    known = _OF_VALUES if is_for_pandas else _OF_VALUES + _OF_LAYOUT
    for entry in RULES.settled_of(file):
        if entry["part"] != part:
            continue
        for name, value in entry["options"].items():
            if name in known and getattr(reading, name) is None:
                setattr(reading, name, value)
                reading.note(f"it is read {entry['words']}, as was picked")


def encoding_of(file: Path) -> str | None:
    """It holds for all of a file's tables, and is needed to find them."""
    for entry in RULES.settled_of(file):
        if "encoding" in entry["options"]:
            return str(entry["options"]["encoding"])
    return None
