"""How likely a model found each token of its reply, from the log probabilities that llama.cpp gives."""

import math
from dataclasses import dataclass
from typing import Any

from orchestrator.core.events import Token

MOST_OTHERS = 5
LEAST_PROBABILITY = 0.005  # of a token that was not written
LONGEST_REPLY = 160  # tokens

# A stream has no chunk for a token without text, so it would leave out the one that ends the reply.
REQUEST_FIELDS = {
    "logprobs": True,
    "top_logprobs": MOST_OTHERS + 1,
    "max_tokens": LONGEST_REPLY,
    "stream": None,
    "stream_options": None,
}


@dataclass(frozen=True, slots=True)
class Scored:
    """A reply with its probabilities, which are the model's own, before the grammar ruled anything out."""

    text: str  # with the opening
    is_complete: bool
    tokens: tuple[Token, ...]  # those after the opening; none if the server gives no probabilities


def token_in(entry: dict[str, Any]) -> Token:
    """From one entry of a choice's `logprobs.content`."""
    others = []
    for other in entry.get("top_logprobs") or ():
        if _is_same(other, entry) or _is_part_of_a_character(other):
            continue
        if _probability(other) >= LEAST_PROBABILITY:
            others.append((other["token"], _probability(other)))
    return Token(entry["token"], _probability(entry), tuple(others[:MOST_OTHERS]))


def _is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return bool(one.get("id", one["token"]) == other.get("id", other["token"]))


def _is_part_of_a_character(entry: dict[str, Any]) -> bool:
    """Its text is cut short, often to nothing, which would pass for the end of the reply."""
    return bool(entry.get("bytes")) and bytes(entry["bytes"]) != entry["token"].encode()


def _probability(entry: dict[str, Any]) -> float:
    """To four significant digits, and never 0, so that it has a logarithm."""
    logarithm = entry["logprob"]
    if logarithm is None:  # JSON has no minus infinity
        logarithm = -math.inf
    return float(f"{math.exp(max(logarithm, -50)):.4g}")
