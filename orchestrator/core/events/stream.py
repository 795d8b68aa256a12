"""What a stream of a turn is made of, besides the recorded events."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from orchestrator.core.events.jobs import Job


@dataclass(frozen=True, slots=True)
class StreamItem:
    """An event or a signal, as `Session.stream` yields it."""

    @property
    def type(self) -> str:
        return self.__class__.__name__

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as in the transcript."""
        return {"type": self.type, **json.loads(json.dumps(asdict(self)))}


@dataclass(frozen=True, slots=True)
class Streamed(StreamItem):
    """A model's text so far. It may yet be cut off, so it is for transient display only."""

    job: Job | None  # None for the Planner
    text: str


@dataclass(frozen=True, slots=True)
class Notice(StreamItem):
    text: str


@dataclass(frozen=True, slots=True)
class Progress(StreamItem):
    label: str
    done: int
    total: int


# Shown as they happen and never stored.
Signal = Streamed | Notice | Progress
