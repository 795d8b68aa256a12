"""Look for secret columns in a file, and write its stand-in if it has any."""

from pathlib import Path
from typing import Any

from . import stand_ins
from .files import Refused
from .tables import sources
from .tables.reading import Reading
from .withholding import Screen, Withheld

SAMPLED_ROWS = 1000


def examine(file: Path, folder: Path) -> dict[str, Any]:
    """The file's account, as `stand_ins` reads it."""
    screen = Screen.of(file)
    parts: dict[str, Any] = {}
    try:
        with sources.opened(file, screen=screen) as readers:
            for read in readers.values():
                _attempt(read, Reading(nrows=SAMPLED_ROWS))
            for number, (part, read) in enumerate(readers.items() if screen.columns else ()):
                reading = Reading()
                frame, why = _attempt(read, reading)
                if not why:
                    stand_ins.keep(folder, number, frame)
                parts[part] = {"notes": reading.remarks(), "withheld": reading.withheld, "why": why}
    except Withheld as refusal:
        return {"withheld": refusal.columns, "parts": {}, "why": str(refusal)}
    except Refused:
        pass
    return {"withheld": screen.columns, "parts": parts, "why": "", "kind": sources.kind_of(file)}


def _attempt(read: Any, reading: Reading) -> tuple[Any, str]:
    try:
        return read(reading), ""
    except Refused as why:
        return None, str(why)
