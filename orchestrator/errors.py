"""Expected errors, named for who is at fault. Each message gives the cause and the fix."""

import difflib
from collections.abc import Iterable


class OrchestratorError(Exception):
    """Base of every error that Orchestrator raises on purpose."""


class UsageError(OrchestratorError):
    """An argument is wrong."""


class EditedSince(OrchestratorError):
    """Undoing a turn would overwrite what the user has done since."""


class TeamError(OrchestratorError):
    """A team file, or something that it names, is wrong."""


class OptionError(TeamError):
    """One of a worker's options is wrong. `place` leads to it from the worker."""

    def __init__(self, place: Iterable[str | int], message: str) -> None:
        super().__init__(message)
        self.place = tuple(place)


class TranscriptError(OrchestratorError):
    """A transcript cannot be found, read or locked."""


class StorageError(OrchestratorError):
    """The session's folder cannot be written."""


class ModelError(OrchestratorError):
    """A model could not be reached, or refused the request."""


class ContextOverflow(ModelError):
    """A prompt does not fit the model, whose window is at most `window` tokens."""

    def __init__(self, message: str, window: int) -> None:
        super().__init__(message)
        self.window = window


class CostLimit(ModelError):
    """A call would take the turn past `limits.cost`."""


class SandboxError(OrchestratorError):
    """A sandbox could not be tried, or let through what it must not."""


class StepError(OrchestratorError):
    """Raise this in a worker to fail the step with a plain message."""


class UnknownName(StepError):
    """A query names a table or column that is nowhere in the catalogue."""


class Unreadable(OrchestratorError):
    """A file cannot be read. The message is the reason, as a clause: "it is empty"."""


class NeedsModel(OrchestratorError):
    """A rerun cannot do this step, since it calls no model."""


class BadReply(OrchestratorError):
    """A model's reply cannot be used. The message is the complaint that goes back to the model."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the closest of `known`, with a leading space, or nothing."""
    spelling = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), spelling, n=1)
    return f" Did you mean {spelling[close[0]]!r}?" if close else ""
