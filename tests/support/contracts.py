"""Contracts as people write them, each with its terms."""

import ctypes
import datetime
import io
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

SUPPLIERS = ("Acme Ltd", "Borealis GmbH", "Cedar & Finch LLP", "Delta Freight BV", "Everly Foods Inc")
LAWS = ("England and Wales", "Germany", "Scotland", "the Netherlands", "Ireland")


def terms(number):
    """Each field's value, and the sentence that states it."""
    supplier, law = SUPPLIERS[number % 5], LAWS[number % 5]
    start = datetime.date(2025, 1, 6) + datetime.timedelta(days=11 * number)
    fee, notice = 1200 + 350 * number, 30 * (1 + number % 3)
    return {
        "supplier": (supplier, f"This agreement is between {supplier} (the Supplier) and Northwind plc."),
        "start": (start.isoformat(), f"The services begin on {start.day} {start:%B %Y}."),
        "fee": (fee, f"Northwind pays EUR {fee:,} each month."),
        "notice": (notice, f"Either party may end it on {notice} days' written notice."),
        "law": (law, f"It is governed by the laws of {law}."),
    }


def pdf_of(*pages):
    """With a line of text for each line of a page. It takes a millisecond, where matplotlib takes a hundred."""
    with pypdfium2.PdfDocument.new() as document:
        for text in pages:
            page = document.new_page(595, 842)
            for number, line in enumerate(text.splitlines()):
                shape = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 11)
                letters = ctypes.create_string_buffer(f"{line}\0".encode("utf-16-le"))
                raw.FPDFText_SetText(shape, ctypes.cast(letters, raw.FPDF_WIDESTRING))
                raw.FPDFPageObj_Transform(shape, 1, 0, 0, 1, 50, 780 - 16 * number)
                raw.FPDFPage_InsertObject(page, shape)
            page.gen_content()
        document.save(file := io.BytesIO())
    return file.getvalue()


def write_contract(path, number):
    """A PDF of two pages. The fee, the notice and the law are on the second."""
    supplier, start, *rest = (sentence for _, sentence in terms(number).values())
    pages = [[supplier, "It was signed on 2 December 2024.", start], ["Invoices are due within 14 days.", *rest]]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(pdf_of(*map("\n".join, pages)))
