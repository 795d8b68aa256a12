"""Find the stored values that a question spells out, so that a query can compare with them as they are stored."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from orchestrator.data.tables import Column, Table

_ENDING = 2  # letters that a word may add to a stored value, as a plural does
_BETWEEN_WORDS = r"[\s_'\u2019-]"
# Between two words, or where a capital starts one. Any other sign is a part of the value, as in "A-" and "C++".
_BREAK = re.compile(rf"(?<=[^\W_]){_BETWEEN_WORDS}+(?=[^\W\d_])|(?<=[a-z])(?=[A-Z])")
_ACCENTS = re.compile("[\u0300-\u036f]")

Span = tuple[int, int]
Match = tuple[Table, Column, str]


def stored_values_in(tables: Sequence[Table], question: str) -> Iterator[Match]:
    """The longest come first. Case, accents, the breaks between words and a final full stop do not count."""
    text = _without_accents(question).casefold()
    taken: list[Span] = []
    for table, column, value in sorted(_candidates(text, tables), key=lambda match: -len(match[2])):
        if _is_code(value) and value not in question:  # "are" and "and" are words, and ARE and AND are countries
            continue
        # "York" is not meant where the question says "New York", and that is stored too.
        free = [span for span in _mentions(value, text) if not _is_inside_any(span, taken)]
        if free:
            taken += free
            yield table, column, value


def _without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text))


def _words_of(value: str) -> list[str]:
    return [word.casefold() for word in _BREAK.split(_without_accents(value).rstrip(".!?"))]


def _is_code(value: str) -> bool:
    return len(value) <= 3 and value.isalpha() and value.isupper()


def _candidates(text: str, tables: Sequence[Table]) -> Iterator[Match]:
    for table in tables:
        for column in table.columns:
            if column.type != "text":
                continue
            for value in column.sketch or column.seen:
                words = _words_of(value)
                if len("".join(words)) > 2 and all(word in text for word in words):
                    yield table, column, value


def _mentions(value: str, text: str) -> Iterator[Span]:
    spelling = f"{_BETWEEN_WORDS}*".join(map(re.escape, _words_of(value)))
    ending = _ENDING if len(value) > 3 else 0
    for mention in re.finditer(rf"(?<!\w){spelling}\w{{0,{ending}}}(?!\w)", text):
        yield mention.span()


def _is_inside_any(span: Span, others: Sequence[Span]) -> bool:
    start, end = span
    return any(other != span and other[0] <= start and end <= other[1] for other in others)
