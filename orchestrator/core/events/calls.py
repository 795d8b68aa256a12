"""What goes to a model, and what it takes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Token:
    """A piece of a reply. The one that ends the reply has the text "".

    A character that took several tokens is one piece, with the probability of the last of them.
    """

    text: str
    probability: float
    others: tuple[tuple[str, float], ...] = ()  # what else the model might have written there, the likeliest first


@dataclass(frozen=True, slots=True)
class Usage:
    """Model calls, and the tokens that they took. `cached_tokens` is a part of `prompt_tokens`."""

    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # US dollars; None unless the price of every call is known

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
            _total_cost(self, other),
        )


def _total_cost(*usages: Usage) -> float | None:
    costs = [usage.cost for usage in usages if usage.calls]
    if not costs or None in costs:
        return None
    return round(sum(filter(None, costs), 0.0), 10)
