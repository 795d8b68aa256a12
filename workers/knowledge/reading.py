"""Cut a document into passages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.plugin import Unreadable, pages_in

READER = 2  # part of each stored document's version. Raise it when the same file would give another text.
PASSAGE = 1200  # characters: about what the embedding model reads

_BREAKS = (r"\n\s*\n", r"(?<=[.!?。])\s+", r"\s+")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    page: int | None = None


def passages_in(data: bytes, suffix: str) -> list[Passage]:
    """Raises Unreadable."""
    passages = [Passage(piece, page) for page, text in pages_in(data, suffix) for piece in split(text)]
    if not passages:
        raise Unreadable("it has no text")
    return passages


def split(text: str) -> list[str]:
    """Pieces of about equal size, cut between paragraphs where possible, or else between sentences."""
    text = re.sub(
        r"[^\S\n]+", " ", re.sub("[\0\ud800-\udfff\ufffe]", "", text).replace("\r\n", "\n").replace("\r", "\n")
    ).strip()
    if len(text) <= PASSAGE * 1.5:
        return [text] if re.search(r"\w", text) else []
    size = len(text) / round(len(text) / PASSAGE)
    pieces = [""]
    for part in _parts(text, 0):
        if len(pieces[-1]) + len(part) / 2 > size:
            pieces.append("")
        pieces[-1] += part
    return [piece.strip() for piece in pieces if piece.strip()]


def _parts(text: str, level: int) -> Iterator[str]:
    if len(text) <= PASSAGE / 2:
        yield text
    elif level == len(_BREAKS):
        yield from (text[start : start + PASSAGE // 4] for start in range(0, len(text), PASSAGE // 4))
    else:
        ends = [found.end() for found in re.finditer(_BREAKS[level], text)]
        for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
            yield from _parts(text[start:end], level + 1)
