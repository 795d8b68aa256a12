"""What a list shows of a session. Only a few kinds of line are parsed, so that listing many sessions stays quick."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_KINDS = re.compile(rb'\{"type": ?"(SessionStarted|Turn[A-Z]\w+)"')
# It may be wrapped in the events of the steps that it is nested in. Within a string, a quote would be escaped.
_APPROVAL = re.compile(rb'"type": ?"Approval(Asked|Answered)"')
_HEAD = 600  # bytes of a line


@dataclass(slots=True)
class Outline:
    started: float = 0  # a fork has its original's
    origin: str = ""
    begins_as_rerun: bool = False
    requests: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    stop: str = ""  # of the last turn; or "Unfinished", or "Damaged"
    is_held: bool = False
    open_approvals: int = 0

    def add(self, event: dict[str, Any]) -> None:
        if event["type"] == "SessionStarted":
            self.started, self.origin = event.get("at", 0), str(event.get("origin", ""))
        else:
            self._add_to_turn(event)

    def _add_to_turn(self, event: dict[str, Any]) -> None:
        self.stop = event.get("stop", "Unfinished")
        self.is_held = bool(event.get("held"))
        self.open_approvals = 0
        if event["type"] == "TurnEnded":
            self.answers.append(_text_of(event["message"]))
        if event["type"] == "TurnStarted":
            if not self.requests:
                self.begins_as_rerun = bool(event.get("rerun"))
            self.requests.append(_text_of(event["message"]))


def outline_of(path: Path) -> Outline:
    outline = Outline()
    try:
        with path.open("rb") as file:
            for line in file:
                if _KINDS.match(line) and line.endswith(b"\n"):
                    outline.add(json.loads(line))
                approval = _APPROVAL.search(line, 0, _HEAD)
                if approval:
                    outline.open_approvals += 1 if approval[1] == b"Asked" else -1
    except (OSError, ValueError, LookupError, TypeError):
        outline.stop = "Damaged"
    return outline


def _text_of(stored: Any) -> str:
    return stored if isinstance(stored, str) else str(stored["excerpt"])
