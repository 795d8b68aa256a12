"""Get the text out of a document, and cut it into passages."""

import io
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.sandbox.guest.layout import encoding_of

SUFFIXES = (".pdf", ".md", ".markdown", ".txt", ".text", ".rst", ".html", ".htm", ".docx")
PASSAGE = 1200  # characters: about what the embedding model reads

_BREAKS = (r"\n\s*\n", r"(?<=[.!?。])\s+", r"\s+")
_BLOCKS = ("p", "div", "li", "tr", "br", "td", "th", "pre", "title", "section", *(f"h{level}" for level in range(1, 7)))
_pdfium = threading.Lock()  # the library is not safe across threads


class Unreadable(Exception):
    """Why a document is skipped."""


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    page: int | None = None


def passages_in(data: bytes, suffix: str) -> list[Passage]:
    """Raises Unreadable."""
    if not data.strip():
        raise Unreadable("it is empty")
    pages: list[tuple[int | None, str]]
    try:
        if suffix == ".pdf":
            pages = list(enumerate(_pdf(data), 1))
        else:
            pages = [
                (None, _docx(data) if suffix == ".docx" else _html(data) if suffix.startswith(".htm") else _text(data))
            ]
    except Unreadable:
        raise
    except Exception as error:  # each parser has its own kinds
        raise Unreadable(f"it is damaged or locked ({str(error)[:100]})") from None
    passages = [Passage(piece, page) for page, text in pages for piece in split(text)]
    if not passages:
        raise Unreadable(
            "it has no text; if it is a scan, run OCR on it first" if suffix == ".pdf" else "it has no text"
        )
    return passages


def split(text: str) -> list[str]:
    """Pieces of about equal size, cut between paragraphs where possible, or else between sentences."""
    text = re.sub(r"[^\S\n]+", " ", re.sub("[\0\ud800-\udfff\ufffe]", "", text).replace("\r", "")).strip()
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


def _text(data: bytes) -> str:
    text = data.decode(encoding_of(data), errors="replace")
    if "\0" in text[:4096]:
        raise Unreadable("it is not text")
    return text


def _html(data: bytes) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(data if b"charset" in data[:2048].lower() else _text(data), "html.parser")
    for tag in page(["script", "style", "template", "noscript", "nav"]):
        tag.decompose()
    for tag in page(_BLOCKS):
        tag.append(" " if tag.name in ("td", "th") else "\n\n")
    return re.sub(r"\n\s*\n", "\n\n", page.get_text())


def _docx(data: bytes) -> str:
    import docx
    from docx.table import Table

    return "\n\n".join(
        "\n".join(" | ".join(cell.text for cell in row.cells) for row in block.rows)
        if isinstance(block, Table)
        else block.text
        for block in docx.Document(io.BytesIO(data)).iter_inner_content()
    )


def _pdf(data: bytes) -> list[str]:
    import pypdfium2

    with _pdfium, pypdfium2.PdfDocument(data) as document:
        return [page.get_textpage().get_text_bounded().replace("\x02", "") for page in document]
