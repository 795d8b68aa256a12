"""Where not everything fits a prompt, pick by exact name and then by embedding. The caller records the pick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from orchestrator.core.events import Notice
from orchestrator.core.mentions import is_named
from orchestrator.errors import ModelError, UsageError
from orchestrator.models.embeddings import Embedder
from orchestrator.models.spec import ModelSpec
from orchestrator.text import one_line

MOST_COMPARED = 500  # embedding takes about 5 ms a text


@dataclass(frozen=True, slots=True)
class Picker:
    """Its methods block, so call them in a thread."""

    embedder: Embedder

    def pick(self, what: str, text: str, choices: Mapping[str, str], count: int, least: float = -1) -> list[str]:
        """At most `count` names of `choices`, in their own order so that a prompt changes as little as it can.

        `choices` maps each name to its description. One that `text` does not name needs a similarity of `least`.
        """
        if len(choices) <= count and least == -1:
            return list(choices)
        picked = [name for name in choices if is_named(name, text)][:count]
        others = [name for name in choices if name not in picked][:MOST_COMPARED]
        if others and len(picked) < count:
            found = self.similarities(what, text, [choices[name] for name in others])
            if found:
                others = _nearest_first(dict(zip(others, found, strict=True)), least)
            picked += others[: count - len(picked)]
        return [name for name in choices if name in picked]

    def similarities(self, what: str, text: str, descriptions: Sequence[str]) -> list[float] | None:
        """Of `text` to each description. With no embedder, the user is told and there are none."""
        try:
            vector = self.embedder.embed([text])[0]
            vectors = _embedded(self.embedder.spec, tuple(descriptions))
        except (ModelError, UsageError) as error:
            cause = one_line(str(error), 200)
            self.embedder.report(Notice(f"The {what} are not ranked by meaning, so those that fit are shown. {cause}"))
            return None
        return [float(similarity) for similarity in vectors @ vector]


def _nearest_first(similarity: Mapping[str, float], least: float) -> list[str]:
    near_enough = [name for name in similarity if similarity[name] >= least]
    return sorted(near_enough, key=lambda name: -similarity[name])


@lru_cache(maxsize=8)
def _embedded(spec: ModelSpec | None, descriptions: tuple[str, ...]) -> Any:
    return Embedder(spec, lambda _: None).embed(descriptions)
