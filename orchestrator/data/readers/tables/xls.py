"""What the records of an .xls file say about its cells, beyond their values. The formats are [MS-XLS] and [MS-CFB]."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from .markup import PERCENT_FORMATS, Markup, marked_styles

_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_END, _SHEET, _NUMBER_RUN, _STYLE, _ROW, _FORMAT = 0x0A, 0x85, 0xBD, 0xE0, 0x208, 0x41E
_NUMBERS = (0x06, 0x203, 0x27E)  # a formula's, a float, and a short one
_HIDDEN = 0x20
_ENTRY = 128  # bytes, in the container's directory
_SMALL_SECTOR = 64
_SMALL_STREAM = 4096


def is_xls(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_SIGNATURE)) == _SIGNATURE


def of_sheet(file: Path, name: str) -> Markup:
    """Empty for a workbook from before Excel 97."""
    book = _workbook_in(file.read_bytes())
    codes = dict(PERCENT_FORMATS)
    used = []
    start = len(book)
    for kind, data in _records(book, 0):
        if kind == _FORMAT:
            number, length = struct.unpack_from("<HH", data)
            codes[number] = _text(data[4:], length)
        elif kind == _STYLE:
            used.append(int.from_bytes(data[2:4], "little"))
        elif kind == _SHEET and _text(data[7:], data[6]) == name:
            start = int.from_bytes(data[:4], "little")
    percentages, paddings = marked_styles({style: codes.get(number, "") for style, number in enumerate(used)})

    marks = Markup()
    for kind, data in _records(book, start):
        if kind == _ROW and data[12] & _HIDDEN:
            marks.hidden_rows.append(int.from_bytes(data[:2], "little"))
        for row, column, style in _numbers(kind, data):
            if style in percentages:
                marks.percentages.add((row, column))
            if style in paddings:
                marks.paddings[row, column] = paddings[style]
    return marks


def _numbers(kind: int, data: bytes) -> Iterator[tuple[int, ...]]:
    """The row, column and style of each number in a record."""
    if kind in _NUMBERS:
        yield struct.unpack_from("<3H", data)
    elif kind == _NUMBER_RUN:
        row, first = struct.unpack_from("<2H", data)
        for column, (style,) in enumerate(struct.iter_unpack("<H4x", data[4:-2]), first):
            yield row, column, style


def _records(book: bytes, place: int) -> Iterator[tuple[int, bytes]]:
    """Up to the end of the part that starts at `place`."""
    while place + 4 <= len(book):
        kind, size = struct.unpack_from("<HH", book, place)
        if kind == _END:
            return
        yield kind, book[place + 4 : place + 4 + size]
        place += 4 + size


def _text(data: bytes, length: int) -> str:
    """Its first byte says whether a character takes two."""
    if data[0] & 1:
        return data[1 : 1 + 2 * length].decode("utf-16-le", errors="replace")
    return data[1 : 1 + length].decode("latin-1")


def _workbook_in(container: bytes) -> bytes:
    """The container is a small file system, with tables that give each sector's successor."""
    size = 1 << container[30]
    sectors = _split(container[size:], size)
    successors = _integers(b"".join(sectors[number] for number in _table_sectors(container, sectors)))
    directory_start, small_table_start = struct.unpack_from("<i8xi", container, 48)
    entries = _split(_chain(sectors, successors, directory_start), _ENTRY)
    for entry in entries:
        if not entry.lower().startswith("workbook\0".encode("utf-16-le")):
            continue
        start, length = struct.unpack_from("<iI", entry, 116)
        if length >= _SMALL_STREAM:
            return _chain(sectors, successors, start)
        (small_start,) = struct.unpack_from("<i", entries[0], 116)
        small_sectors = _split(_chain(sectors, successors, small_start), _SMALL_SECTOR)
        return _chain(small_sectors, _integers(_chain(sectors, successors, small_table_start)), start)
    return b""


def _table_sectors(container: bytes, sectors: Sequence[bytes]) -> list[int]:
    """The header lists the first of them, and further sectors list the rest."""
    numbers = _integers(container[76:512])
    following, count = struct.unpack_from("<iI", container, 68)
    for _ in range(min(count, len(sectors))):
        *more, following = _integers(sectors[following])
        numbers += more
    return [number for number in numbers if 0 <= number < len(sectors)]


def _chain(sectors: Sequence[bytes], successors: Sequence[int], number: int) -> bytes:
    parts: list[bytes] = []
    while 0 <= number < len(sectors) and len(parts) < len(sectors):  # a damaged one may be a circle
        parts.append(sectors[number])
        number = successors[number]
    return b"".join(parts)


def _split(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _integers(data: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(data) // 4}i", data))
