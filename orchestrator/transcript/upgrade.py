"""All that is known of the transcripts of earlier releases. Their events become today's as they load."""

import json
import re
from typing import Any

from orchestrator.core import events as ev
from orchestrator.core.schedule import Command, Consult
from orchestrator.core.state import State

# What held in the releases that did not yet record these.
_UNRECORDED_CONFIG = {"embedded": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "engine": 1}
_UNRECORDED_LOOK: dict[str, Any] = {"changed": {}, "example": "", "is_named": True, "joins": [], "libraries": []}

_FAILURES = {"Timed out": "timeout", "The user's files are read-only here": "read_only"}  # by how the error starts
_FAILED_LINE = re.compile(r"Line (\d{1,9}):")

_Move = Command | ev.ReplyRejected


def upgrade(record: dict[str, Any], state: State) -> None:
    """Bring a stored line up to date, in place. `state` is the fold of the lines before it."""
    if record["type"] == "Configured":
        for key, value in _UNRECORDED_CONFIG.items():
            record.setdefault(key, value)
    elif record["type"] == "ActionFinished":
        if "failure" not in record["outcome"]:
            _add_failure(record["outcome"])
        if _is_coders_look(record["job"], state):
            _complete_look(record["outcome"])


def _add_failure(outcome: dict[str, Any]) -> None:
    """Engine 1 said only in the error's text what kind of failure it was, and on which line."""
    error = outcome.get("error") or ""
    for start, kind in _FAILURES.items():
        if error.startswith(start):
            outcome["failure"] = kind
    line = _FAILED_LINE.match(error)
    if line:
        outcome["line"] = int(line[1])


def _is_coders_look(job: dict[str, Any], state: State) -> bool:
    """The `code` worker begins each step with a look that has no name."""
    action = state.turn.jobs.running[ev.Job(job["key"], job.get("index"))].actions[-1]
    if action.kind != "look" or action.text:
        return False
    return bool(state.config.team["workers"][action.worker]["type"] == "code")


def _complete_look(outcome: dict[str, Any]) -> None:
    try:
        seen = json.loads(outcome.get("output", ""))
    except ValueError:
        return  # the look failed, or only an excerpt of it is here
    if not _UNRECORDED_LOOK.keys() <= seen.keys():
        outcome["output"] = json.dumps(_UNRECORDED_LOOK | seen, ensure_ascii=False)


def has_todays_guard(recorded: State) -> bool:
    """Whether the user's code was kept from workers as it is today. Engine 1 went by the request's wording."""
    return recorded.config.engine > 1 or recorded.rules.user_code != "refuse"


def is_retired_decision(recorded: _Move, now: _Move, state: State, *, is_unasked: bool) -> bool:
    """Whether `recorded` came of a rule that is gone, so that a replay cannot work it out again.

    `now` is what today's engine does in its place. `is_unasked` says that it would first ask the Planner, with the
    recorded team too.
    """
    went_by_wording = state.config.engine == 1
    match recorded, now:
        case ev.TurnEnded(), Consult():
            return went_by_wording and is_unasked
        case ev.TurnEnded(stop="SecurityRisks"), ev.Planned():
            has_fence = "```" in state.turn.request or "~~~" in state.turn.request  # data was once refused too
            return (went_by_wording or has_fence) and state.rules.user_code == "refuse"
        case ev.ReplyRejected() | ev.TurnEnded(stop="Clarification"), ev.TurnEnded(stop="Completed"):
            return went_by_wording and not state.turn.jobs.steps_started  # the answer seemed to claim work
    return False
