"""Rank short descriptions by the words that they share with a request. It needs no model, so it replays exactly."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(ations?|ing|ies|ed|es|ly|[esy])$")
_COMMON = "a all an and are as at be by csv do for from how i in is it me my of on or that the this to what which with"


def terms(text: str) -> set[str]:
    words = {word.casefold() for word in _WORD.findall(text)}.difference(_COMMON.split())
    return {_ENDING.sub("", word) for word in words}


def most_relevant(request: str, descriptions: Sequence[str], count: int, *, least_shared: int = 0) -> list[int]:
    """The positions of the best `count`, in their own order so that a prompt changes as little as it can."""
    wanted = terms(request)
    own = [terms(description) for description in descriptions]
    spread = Counter(term for found in own for term in found)

    def score(index: int) -> float:
        rarity = sum(math.log(1 + len(own) / spread[term]) for term in sorted(own[index] & wanted))
        return rarity / math.sqrt(len(own[index]) + 10)

    eligible = [index for index, found in enumerate(own) if len(found & wanted) >= min(least_shared, len(found) or 1)]
    return sorted(sorted(eligible, key=score, reverse=True)[:count])
