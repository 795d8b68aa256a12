"""PDF, with what was filled into its forms."""

import re
import threading
from typing import Any

from ..files import need

_RAISED = 0.2  # of a character's height
_BREAK = "\ufffe"  # what the library gives for a hyphen at a line's end
_BROKEN = re.compile(rf"(?<![\w@/-])([\w@/-]+)(?:{_BREAK}|-\r?\n)([\w@/-]+)")
_pdfium = threading.Lock()  # the library is not safe across threads


def read(data: bytes) -> list[str]:
    pdfium = need("pypdfium2", "pypdfium2")
    with _pdfium, pdfium.PdfDocument(data) as document:
        document.init_forms()
        pages = [_page(pdfium.raw, document, number) for number in range(len(document))]
    words = set(re.findall(r"[\w-]+", " ".join(pages).casefold()))
    return [_BROKEN.sub(lambda found: _rejoined(found, words), page).replace(_BREAK, "-") for page in pages]


def _rejoined(found: re.Match[str], words: set[str]) -> str:
    """The hyphen goes only from a plain word. Where the document has that word elsewhere, its spelling decides."""
    head, tail = found[1], found[2]
    whole, hyphenated = head + tail, f"{head}-{tail}"
    if whole.isdigit() and _BREAK not in found[0]:  # perhaps two amounts, the first with a minus after it
        return found[0]
    if not whole.isalpha() or hyphenated.casefold() in words:
        return hyphenated
    is_plain = len(head) > 1 and whole[1:].islower()
    return whole if is_plain or whole.casefold() in words else hyphenated


def _page(raw: Any, document: Any, number: int) -> str:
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

    return re.sub(r"\d[\d.,]*\d", with_raised_digits_apart, characters.get_text_range())
