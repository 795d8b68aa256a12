"""Look for secret and private columns in a file, and write its stand-in if it has any."""

from pathlib import Path
from typing import Any

from . import documents, stand_ins
from .files import Locked, Refused
from .tables import delimited, sources
from .tables.reading import Reading
from .withholding import PLAIN_DOCUMENTS, RULES, Screen, Withheld

SAMPLED_ROWS = 1000


def examine(file: Path, folder: Path) -> dict[str, Any]:
    """The file's account, as `stand_ins` reads it."""
    screen = Screen.of(file)
    private = RULES.private_of(file)
    parts: dict[str, Any] = {}
    try:
        if _is_prose(file) and not private:
            documents.pages_of(file)  # which refuses one with such a table
            return {"withheld": [], "parts": {}, "why": ""}
        with sources.opened(file, screen=screen) as readers:
            for read in readers.values():
                _attempt(read, Reading(nrows=SAMPLED_ROWS))
            for number, (part, read) in enumerate(readers.items() if screen.columns or private else ()):
                reading = Reading()
                frame, why = _attempt(read, reading)
                if not why:
                    stand_ins.keep(folder, number, frame.drop(columns=reading.private))
                parts[part] = {"notes": reading.remarks(), "withheld": reading.withheld, "why": why}
                parts[part]["private"] = reading.private
                parts[part]["others"] = [] if why else _keep_others(read, reading, folder, number)
    except Withheld as refusal:
        return {"withheld": refusal.columns, "parts": {}, "why": str(refusal)}
    except Locked as refusal:
        return {"withheld": [], "parts": {}, "why": str(refusal), "is_locked": True}
    except Refused:
        pass
    return {"withheld": screen.columns, "private": private, "parts": parts, "why": "", "kind": sources.kind_of(file)}


def _is_prose(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix not in PLAIN_DOCUMENTS or sources.kind_of(file) != "delimited":
        return False
    is_table = suffix == ".txt" and delimited.is_regular(file)
    return not is_table and file.stat().st_size <= documents.LARGEST_DOCUMENT


def _keep_others(read: Any, usual: Reading, folder: Path, number: int) -> list[dict[str, Any]]:
    """A stand-in for each reading that the notes and doubts offer, so that code can settle them."""
    offered = [dict(other.options) for doubt in usual.doubts for other in doubt.others]
    if any("keep_totals=True" in note for note in usual.notes):
        offered.append({"keep_totals": True})
    others: list[dict[str, Any]] = []
    for options in offered:
        if any(other["options"] == options for other in others):
            continue
        reading = Reading(**options)
        frame, why = _attempt(read, reading)
        # Under another header, a secret column may not be known for one.
        if not why and reading.withheld == usual.withheld:
            name = f"{number}-{len(others)}"
            stand_ins.keep(folder, name, frame.drop(columns=reading.private))
            others.append({"options": options, "name": name, "notes": reading.remarks()})
    return others


def _attempt(read: Any, reading: Reading) -> tuple[Any, str]:
    try:
        return read(reading), ""
    except Refused as why:
        return None, str(why)
