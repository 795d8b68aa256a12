"""Find in a document the words that a model says it quoted."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.workers.knowledge.folder import Sentence

_LONGEST = 2000  # characters
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
_LEAST_LIKENESS = 0.85  # of a sentence to a quote that was copied with a slip


@dataclass(frozen=True, slots=True)
class Quote:
    text: str  # in the document's own spelling
    sentences: tuple[Sentence, ...]  # those that it lies in

    @property
    def context(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)


def whole(sentence: Sentence) -> Quote:
    return Quote(sentence.text, (sentence,))


def occurrences(words: str, runs: Sequence[Sequence[Sentence]]) -> Iterator[Quote]:
    """Whatever their case, spacing and punctuation. Each of `runs` is unbroken text, and no quote spans two."""
    words = unicodedata.normalize("NFKC", words[:_LONGEST]).strip()
    pattern = _pattern(words)
    if pattern is None:
        return
    for run in runs:
        texts = [unicodedata.normalize("NFKC", sentence.text) for sentence in run]
        for found in pattern.finditer(" ".join(texts)):
            yield Quote(found[0].strip(), tuple(_within(found.span(), run, texts)))
    for run in runs:
        yield from (whole(sentence) for sentence in run if _is_alike(words, sentence.text))


def _pattern(words: str) -> re.Pattern[str] | None:
    parts = [r"\W*+".join(re.findall(r"\w+", part)) for part in _ELLIPSIS.split(words)[:3]]
    if not any(parts):
        return None
    marks = re.split(r"\w(?:.*\w)?", words, flags=re.DOTALL)
    before, after = (f"(?:{re.escape(each)})?" for each in (marks[0], marks[-1]))
    return re.compile(before + ".{0,300}?".join(filter(None, parts)) + after, re.IGNORECASE)


def _within(span: tuple[int, int], run: Sequence[Sentence], texts: Sequence[str]) -> Iterator[Sentence]:
    start = 0
    for sentence, text in zip(run, texts, strict=True):
        if start < span[1] and start + len(text) > span[0]:
            yield sentence
        start += len(text) + 1


def _is_alike(words: str, sentence: str) -> bool:
    matcher = difflib.SequenceMatcher(None, words.casefold(), sentence.casefold(), autojunk=False)
    return matcher.quick_ratio() >= _LEAST_LIKENESS and matcher.ratio() >= _LEAST_LIKENESS
