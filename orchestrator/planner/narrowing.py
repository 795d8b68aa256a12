"""Narrow a small local model's first choice to what the request's own words leave open."""

import difflib
import re
from collections.abc import Sequence

from orchestrator.honesty import is_vague
from orchestrator.plan import PLANNER, REASONS, USER
from orchestrator.planner.schema import dispatch_grammar
from orchestrator.relevance import terms
from orchestrator.state import State
from orchestrator.text import FILE_NAME

_MAKES_A_FILE = re.compile(r"\b(save|write|create|export|store|make|put|generate|download|into)\b")
_ATTACHED = re.compile(r"\b(?:the attach(?:ed|ment)|i(?:'ve| have)? (?:attached|uploaded))\b")
_ORDERS_CODE = re.compile(r"(?:^|\band |\bthen )(?:please )?(?:calculate|compute|plot|print)\b")
_PROSE = (
    r"(?:(?:write|draft|compose|tell|make|turn|put) (?:[\w-]+ ){0,5}(?:advert|announcement|e-?mail|essay|haiku|headline"
    r"|joke|letter|limerick|memo|message|note|paragraph|poem|post|rhyme|sentences?|slogan|song|speech|story|tweet)\b"
    r"(?!.*\b(?:to|in|into|as) \S+\.\w)|translate|rewrite|rephrase|reword|proofread)"
)
_STARTS_WITH_PROSE = re.compile(rf"(?:please |(?:can|could|would) you )*{_PROSE}", re.IGNORECASE)
_ENDS_WITH_PROSE = re.compile(rf"(?:\b(?:and|then|also)|[.?]) {_PROSE}", re.IGNORECASE)


def before_prose(request: str) -> str | None:
    """The part that comes first, if the request goes on to ask for prose."""
    found = _ENDS_WITH_PROSE.search(request)
    return request[: found.start()].rstrip(" ,") if found else None


def grammar_for(state: State) -> str:
    workers, stops = left_open(state)
    writers = state.writers
    others = [name for name in workers if name not in writers]
    if writers and others and not state.turn.rounds and before_prose(state.turn.request):
        return dispatch_grammar(others, writers, stops)  # left to itself, it never passes a result on
    return dispatch_grammar(workers, [*state.cards, USER, PLANNER], stops)


def left_open(state: State) -> tuple[Sequence[str], Sequence[str]]:
    """The workers that may get the request, and the reason codes with which it may be answered at once."""
    turn, cards = state.turn, state.rules.cards
    if turn.rounds:
        return list(state.cards), REASONS
    if turn.number == 1 and is_vague(turn.request):
        return [], ["Clarification"]
    request, asked = turn.request.casefold(), terms(turn.request)
    is_present = any("." in name and name.rpartition("/")[2].casefold() in request for name in turn.files)
    if is_present or FILE_NAME.search(request):
        may_exist = is_present or turn.opening.more_files or any(earlier.artifacts for earlier in state.turns)
        if not (may_exist or _MAKES_A_FILE.search(request) or _has_near_match(request, turn.files)):
            return [], ["AdditionalInformation"]
        # Its own answer about a file could only be invented.
        return [card.name for card in cards if not card.writes] or list(state.cards), []
    if _ATTACHED.search(request) and "\n" not in request:
        return [], ["AdditionalInformation"]
    if _STARTS_WITH_PROSE.match(request) and state.writers:
        return state.writers, REASONS
    if _ORDERS_CODE.search(request) and [card.runs_code for card in cards if not card.writes] == [True]:
        return [card.name for card in cards if card.runs_code], []
    # It gives a coder whatever it is unsure of, even when another worker's description speaks of the very thing.
    shared = {card.name: len(asked & terms(f"{card.name} {card.description}")) for card in cards}
    best = max((shared[card.name] for card in cards if not card.writes), default=0)
    return [card.name for card in cards if not card.runs_code or shared[card.name] == best], REASONS


def _has_near_match(request: str, files: Sequence[str]) -> bool:
    return any(difflib.get_close_matches(name, files, n=1, cutoff=0.8) for name in FILE_NAME.findall(request))
