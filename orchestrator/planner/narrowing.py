"""Narrow a small local model's first choice to what the request's own words leave open."""

import difflib
import re
from collections.abc import Sequence

from orchestrator.honesty import is_vague
from orchestrator.planner.schema import dispatch_grammar
from orchestrator.relevance import terms
from orchestrator.state import State
from orchestrator.text import FILE_NAME

_MAKES_A_FILE = re.compile(r"\b(save|write|create|export|store|make|put|generate|download|into)\b")


def grammar_for(state: State) -> str:
    turn, cards = state.turn, state.rules.cards
    if turn.rounds:
        return dispatch_grammar(state.cards, state.cards)
    if turn.number == 1 and is_vague(turn.request):
        return dispatch_grammar([], state.cards, stops=["Clarification"])
    request, asked = turn.request.casefold(), terms(turn.request)
    is_present = any("." in name and name.rpartition("/")[2].casefold() in request for name in turn.files)
    if is_present or FILE_NAME.search(request):
        may_exist = is_present or turn.opening.more_files or any(earlier.artifacts for earlier in state.turns)
        if not (may_exist or _MAKES_A_FILE.search(request) or _has_near_match(request, turn.files)):
            return dispatch_grammar([], state.cards, stops=["AdditionalInformation"])
        # Its own answer about a file could only be invented.
        readers = [card.name for card in cards if not card.writes] or list(state.cards)
        return dispatch_grammar(readers, state.cards, stops=[])
    # It gives a coder whatever it is unsure of, even when another worker's description speaks of the very thing.
    shared = {card.name: len(asked & terms(f"{card.name} {card.description}")) for card in cards}
    best = max((shared[card.name] for card in cards if not card.writes), default=0)
    return dispatch_grammar(
        [card.name for card in cards if not card.runs_code or shared[card.name] == best], state.cards
    )


def _has_near_match(request: str, files: Sequence[str]) -> bool:
    return any(difflib.get_close_matches(name, files, n=1, cutoff=0.8) for name in FILE_NAME.findall(request))
