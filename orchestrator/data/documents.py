"""Find documents, and get their text."""

import io
import os
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import Unreadable, UsageError, did_you_mean
from orchestrator.sandbox.guest.layout import encoding_of
from orchestrator.sandbox.listing import is_private

SUFFIXES = (".pdf", ".md", ".markdown", ".txt", ".text", ".rst", ".html", ".htm", ".docx")

_BLOCKS = ("p", "div", "li", "tr", "br", "td", "th", "pre", "title", "section", *(f"h{level}" for level in range(1, 7)))
_pdfium = threading.Lock()  # the library is not safe across threads


def documents_in(paths: Sequence[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            nearby = (other.name for other in path.parent.glob("*"))
            raise UsageError(f"{path} does not exist.{did_you_mean(path.name, nearby) or ' Check the path.'}")
    return list(dict.fromkeys(file for path in paths for file in (_walk(path) if path.is_dir() else [path])))


def pages_in(data: bytes, suffix: str) -> list[tuple[int | None, str]]:
    """Each page's number and text. A kind of file that has no pages gives one, with no number. Raises Unreadable."""
    if suffix not in SUFFIXES:
        raise Unreadable(f"only {', '.join(SUFFIXES)} files are read")
    if not data.strip():
        raise Unreadable("it is empty")
    try:
        if suffix == ".pdf":
            return list(enumerate(_pdf(data), 1))
        read = {".docx": _docx, ".html": _html, ".htm": _html}.get(suffix, _text)
        return [(None, read(data))]
    except Unreadable:
        raise
    except Exception as error:  # each parser has its own kinds
        raise Unreadable(f"it is damaged or locked ({str(error)[:100]})") from None


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "transcript.jsonl" in names or "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_private(name))
        yield from (
            Path(parent, name) for name in sorted(names) if name.lower().endswith(SUFFIXES) and not is_private(name)
        )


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
