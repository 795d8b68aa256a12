"""Find where the table is in a file: its encoding, its separator and its header row."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SAMPLE_BYTES = 1 << 18
MOST_TITLE_ROWS = 30
ONE_COLUMN = "\x1f"  # a separator that never occurs
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FIGURE = re.compile(r"[-+]?[\d.,/: -]+")


@dataclass(frozen=True)
class Layout:
    encoding: str
    separator: str
    skipped_lines: int
    regular: bool  # whether nearly every row is as wide as the header


def start_of(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The first part of a file as text, and its encoding."""
    with path.open("rb") as file:
        data = file.read(SAMPLE_BYTES)
    encoding = encoding or encoding_of(data)
    text = data.decode(encoding, errors="replace")
    return (text.rpartition("\n")[0] or text if len(data) == SAMPLE_BYTES else text), encoding


def encoding_of(data: bytes) -> str:
    for mark, name in _BOMS:
        if data.startswith(mark):
            return name
    for offset, name in ((1, "utf-16-le"), (0, "utf-16-be")):
        if data[offset::2].count(0) > len(data) / 3 and not data[1 - offset :: 2].count(0):
            return name
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        # Western text has an accent here and there. Detectors misjudge that, but do well on whole foreign words.
        if re.search(rb"[\x80-\xff]{4}", data):
            from charset_normalizer import from_bytes

            if guess := from_bytes(data).best():
                return guess.encoding
        return "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", data) else "cp1252"
    return "utf-8"


def layout_of(path: Path, encoding: str | None = None) -> Layout:
    text, encoding = start_of(path, encoding)
    declared = re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', text)
    body = text[declared.end() :] if declared else text
    parsed = {separator: _rows(body, separator) for separator in ([declared[1]] if declared else SEPARATORS)}
    separator = max(parsed, key=lambda candidate: _fit([row for row, _ in parsed[candidate]]))
    rows = [row for row, _ in parsed[separator]]
    fit = _fit(rows)
    if not fit:
        return Layout(encoding, ONE_COLUMN, int(bool(declared)), regular=False)
    header = header_index(rows)
    skipped = (parsed[separator][header - 1][1] if header else 0) + bool(declared)
    return Layout(encoding, separator, skipped, regular=fit > 0.7)


def header_index(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is not blank, a title or a note."""
    width = max(map(_filled, rows), default=0)
    first = next((index for index, row in enumerate(rows) if _filled(row)), 0)
    for index, row in enumerate(rows[: first + MOST_TITLE_ROWS]):
        is_title = _filled(row) * 2 <= width and (not row or bool(row[0].strip()) or width > 2)
        # "Exported:, 1 May" can be nearly as wide as a narrow table, but a blank row sets it apart.
        set_apart = _filled(row) < width and any(
            not _filled(rows[gap]) and _filled(rows[gap + 1]) == width and _is_header(rows[gap + 1])
            for gap in range(index + 1, min(index + 4, len(rows) - 1))
            if all(_filled(above) < width for above in rows[index:gap])
        )
        if _filled(row) and not is_title and not set_apart:
            return index if index == first or _is_header(row) else first
    return first


def _rows(text: str, separator: str) -> list[tuple[list[str], int]]:
    """Each row, with the number of the line on which it ends."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            rows.append((row, reader.line_num))
            if len(rows) == 500:
                break
    except csv.Error:
        pass
    return rows


def _fit(rows: Sequence[Sequence[str]]) -> float:
    """The share of rows that this way of splitting gives the header's width; 0 if it gives no table."""
    table = [row for row in rows[header_index(rows) :] if _filled(row)]
    if not table or len(table[0]) < 2:
        return 0
    widths = Counter(len(row) for row in table)
    agreeing = widths[len(table[0])] + sum(count for width, count in widths.items() if 1 < width != len(table[0])) / 2
    return agreeing / len(table) * (1 if len(table) > 1 or len(rows) == 1 else 0.1) * min(1, len(table) * 4 / len(rows))


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_header(row: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    figures = [cell for cell in cells if _FIGURE.fullmatch(cell)]
    return len(figures) < len(cells) and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in figures)
