"""`read_text`: a document's text, for the kernel, the catalogue and knowledge bases alike."""

import io
import os
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from ..files import Refused, check_zip, existing, text_of
from ..withholding import PLAIN_DOCUMENTS, RULES, Screen, why_private
from . import open_document, pdf, slides, web_page, word

LARGEST_DOCUMENT = 200_000_000  # bytes

# Kinds that people expect to be read, with what to save them as.
UNSUPPORTED = {".doc": ".docx", ".rtf": ".docx", ".pages": ".docx", ".ppt": ".pptx", ".odp": ".pptx"}

_PACKED = (".docx", ".pptx", ".odt")

READERS: dict[str, Callable[[bytes], str | list[str]]] = {
    ".pdf": pdf.read,
    ".docx": word.read,
    ".pptx": slides.read,
    ".odt": open_document.read,
    ".html": web_page.read,
    ".htm": web_page.read,
    **dict.fromkeys(PLAIN_DOCUMENTS, text_of),
}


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
    if RULES.private_of(file):
        raise Refused(f"{why_private(RULES.private_of(file))}. Query its tables instead")
    pages = pages_in(file.read_bytes(), file.suffix.lower())
    # No such file is examined before generated code runs, so one that it can open may still hold a secret.
    screen = Screen(RULES.name_of(file), RULES.unhide) if file.suffix.lower() in _PACKED else Screen.of(file)
    if shows_tables(file):
        for _, text in pages:
            screen.check_text(text, may_be_prose=True)
    return pages


def shows_tables(file: Path) -> bool:
    """Whether a table can be told from prose in its text."""
    return file.suffix.lower() != ".pdf"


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
