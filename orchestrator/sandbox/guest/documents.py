"""`read_text`: a document's text, for the kernel, the catalogue and knowledge bases alike."""

import io
import os
import re
import threading
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .files import Refused, check_zip, existing, need, text_of

LARGEST_DOCUMENT = 200_000_000  # bytes

# Kinds that people expect to be read, with what to save them as.
UNSUPPORTED = {".doc": ".docx", ".rtf": ".docx", ".pages": ".docx", ".ppt": ".pptx", ".odp": ".pptx"}

_BLOCKS = ("p", "div", "li", "tr", "br", "pre", "title", "section", "caption", *(f"h{level}" for level in range(1, 7)))
_RAISED = 0.2  # of a character's height
_pdfium = threading.Lock()  # the library is not safe across threads


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a PDF, Word, PowerPoint, OpenDocument, HTML or plain text file."""
    file = existing(Path(path))
    try:
        return "\n\n".join(text for _, text in pages_of(file)).strip()
    except Refused as why:
        raise ValueError(f"{file} cannot be read: {why}.") from None


def pages_of(file: Path) -> list[tuple[int | None, str]]:
    if file.stat().st_size > LARGEST_DOCUMENT:
        raise Refused(f"it is over {LARGEST_DOCUMENT:,} bytes. Split it")
    return pages_in(file.read_bytes(), file.suffix.lower())


def pages_in(data: bytes, suffix: str) -> list[tuple[int | None, str]]:
    """Each page's number and text. A kind of file that has no pages gives one, with no number. Raises Refused."""
    if suffix in UNSUPPORTED:
        raise Refused(f"{suffix} files are not read. Save it as {UNSUPPORTED[suffix]} or PDF")
    if not data.strip():
        raise Refused("it is empty")
    try:
        if data.startswith(b"PK\x03\x04"):
            check_zip(zipfile.ZipFile(io.BytesIO(data)))
        found = READERS.get(suffix, text_of)(data)
    except (Refused, MemoryError):
        raise
    except Exception as error:  # each parser has its own kinds
        raise Refused(f"it is damaged or locked ({str(error)[:100]})") from None
    pages: list[tuple[int | None, str]] = [(None, found)] if isinstance(found, str) else list(enumerate(found, 1))
    if not any(text.strip() for _, text in pages):
        raise Refused("it has no text; if it is a scan, run OCR on it first" if suffix == ".pdf" else "it has no text")
    return [(number, re.sub(r"\r\n?", "\n", text)) for number, text in pages]


def _html(data: bytes) -> str:
    return _text_of_page(data if b"charset" in data[:2048].lower() else text_of(data))


def _text_of_page(markup: str | bytes) -> str:
    page = need("bs4", "beautifulsoup4").BeautifulSoup(markup, "html.parser")
    for tag in page(["script", "style", "template", "noscript", "nav"]):
        tag.decompose()
    for tag in page("sup"):
        if tag.get_text()[:1].isdigit():
            tag.insert(0, "^")
    for tag in page(["td", "th"]):
        tag.append(" | " if tag.find_next_sibling(["td", "th"]) else "")
    for tag in page(_BLOCKS):
        tag.append(" " if tag.parent and tag.parent.name in ("td", "th") else "\n\n")
    return re.sub(r"\n\s*\n", "\n\n", page.get_text())


def _word(data: bytes) -> str:
    """With tracked changes accepted, and with text boxes and notes."""
    mammoth = need("mammoth", "mammoth")
    page = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: [], include_embedded_style_map=False)
    return _text_of_page(page.value).replace(" ↑", "")  # the link back from a footnote


def _slides(data: bytes) -> list[str]:
    def texts(shapes: Any) -> Iterator[str]:
        for shape in shapes:
            yield from texts(getattr(shape, "shapes", ()))
            if shape.has_text_frame:
                yield shape.text_frame.text.replace("\v", "\n")
            if getattr(shape, "has_table", False):
                yield "\n".join(" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)

    pages = []
    for slide in need("pptx", "python-pptx").Presentation(io.BytesIO(data)).slides:
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        pages.append("\n\n".join(filter(None, [*texts(slide.shapes), notes and notes.text])))
    return pages


def _open_document(data: bytes) -> str:
    body = need("odfdo", "odfdo").Document(io.BytesIO(data)).body
    outermost = "not(ancestor::text:tracked-changes or ancestor::text:p or ancestor::text:h)"  # that holds deletions
    return "\n\n".join(
        block.inner_text for block in body.get_elements(f".//*[self::text:p or self::text:h][{outermost}]")
    )


def _pdf(data: bytes) -> list[str]:
    pdfium = need("pypdfium2", "pypdfium2")
    with _pdfium, pdfium.PdfDocument(data) as document:
        document.init_forms()
        return [_pdf_page(pdfium.raw, document, number) for number in range(len(document))]


def _pdf_page(raw: Any, document: Any, number: int) -> str:
    if document.formenv:  # what was filled in is not part of the page until it is flattened
        page = document[number]
        page.flatten()
        page.close()
    characters = document[number].get_textpage()

    def with_raised_digits_apart(run: re.Match[str]) -> str:
        indexes = (raw.FPDFText_GetCharIndexFromTextIndex(characters, place) for place in range(*run.span()))
        boxes = [characters.get_charbox(index, loose=True) for index in indexes if index >= 0]
        for place, (_, bottom, _, top) in enumerate(boxes[1:], 1):
            height = boxes[0][3] - boxes[0][1]
            if bottom - boxes[0][1] > height * _RAISED and top - bottom < height * 0.9:
                return f"{run[0][:place]}^{run[0][place:]}"
        return run[0]

    return re.sub(r"\d[\d.,]*\d", with_raised_digits_apart, characters.get_text_range()).replace("\ufffe", "")


READERS: dict[str, Callable[[bytes], str | list[str]]] = {
    ".pdf": _pdf,
    ".docx": _word,
    ".pptx": _slides,
    ".odt": _open_document,
    ".html": _html,
    ".htm": _html,
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), text_of),
}
