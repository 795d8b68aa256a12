"""Rank short descriptions by the words that they share with a request. It needs no model, so it replays exactly."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(ations?|ing|ies|ed|es|ly|[esy])$")
_COMMON = """a about all an and any are as at be been by can csv did do does for from has have how i if in into is
it its me my of on or so such than that the their there these they this to was were what when where which who why
will with"""
COMMON_WORDS = frozenset(_COMMON.split())


def terms(text: str) -> set[str]:
    words = {word.casefold() for word in _WORD.findall(text)} - COMMON_WORDS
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
