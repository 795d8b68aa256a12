"""Cut a long document down to the sentences that bear on some fields."""

import itertools
from collections.abc import Iterator, Sequence

from orchestrator.plugin import Embedder
from orchestrator.workers.knowledge.backing import share
from orchestrator.workers.knowledge.fields import Field, amounts_in, dates_of
from orchestrator.workers.knowledge.folder import Sentence

_MOST_EMBEDDED = 250  # sentences of one document
_OPENING = 5  # a fifth of the room goes to the start, which says what the document is and who made it
_FOR_WORDS, _FOR_KIND = 0.3, 0.2  # added to a sentence's similarity


def excerpts(
    sentences: Sequence[Sentence], fields: Sequence[Field], room: int, embedder: Embedder
) -> list[list[Sentence]]:
    """Runs of unbroken text, of `room` characters in all. The fields take turns, so none crowds out another."""
    kept: set[int] = set()
    used = 0
    for index, sentence in enumerate(sentences):
        if used + len(sentence.text) > room // _OPENING:
            break
        kept.add(index)
        used += len(sentence.text)
    for index in _by_turns(_rankings(sentences, fields, embedder)):
        if index not in kept and 0 <= index < len(sentences) and used + len(sentences[index].text) <= room:
            kept.add(index)
            used += len(sentences[index].text)
    runs: list[list[Sentence]] = []
    for index in sorted(kept):
        if index - 1 not in kept:
            runs.append([])
        runs[-1].append(sentences[index])
    return runs


def _by_turns(rankings: Sequence[Sequence[int]]) -> Iterator[int]:
    """Each field's best sentence, then those after them, since the best may be a heading, and so on."""
    for best in zip(*rankings, strict=True):
        yield from best
        yield from (index + 1 for index in best)


def _rankings(sentences: Sequence[Sentence], fields: Sequence[Field], embedder: Embedder) -> list[list[int]]:
    hints = [[_hint(field, sentence.text) for sentence in sentences] for field in fields]
    by_hint = [sorted(range(len(sentences)), key=each.__getitem__, reverse=True) for each in hints]
    first_of_text: dict[str, int] = {}  # a line that is on every page counts once
    for index in itertools.chain.from_iterable(zip(*by_hint, strict=True)):
        first_of_text.setdefault(sentences[index].text, index)
        if len(first_of_text) == _MOST_EMBEDDED:
            break
    similarity = embedder.embed([field.words for field in fields]) @ embedder.embed(list(first_of_text)).T
    rankings = []
    for hint, similar in zip(hints, similarity, strict=True):
        scores = {index: hint[index] + similar[place] for place, index in enumerate(first_of_text.values())}
        rankings.append(sorted(scores, key=scores.__getitem__, reverse=True))
    return rankings


def _hint(field: Field, text: str) -> float:
    """What can be told with no embedding: it has the field's words, or a value of its kind."""
    has_kind = False
    if field.kind == "date":
        has_kind = bool(dates_of(text))
    elif field.kind == "number":
        has_kind = any(figure.unit for figure in amounts_in(text))
    return _FOR_WORDS * share(field.words, text) + _FOR_KIND * has_kind
