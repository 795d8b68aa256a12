"""What the records of an .xlsb file say about its cells, beyond their values. The format is [MS-XLSB]."""

import posixpath
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from .markup import PERCENT_FORMATS, Markup, Place, marked_styles

_BOOK = "xl/workbook.bin"
_ROW, _FORMAT, _STYLE, _SHEET, _MERGED, _CELL_STYLES = 0, 44, 47, 156, 176, 617
_NUMBERS = (2, 5, 9)  # a short one, a float, and a formula's
_HIDDEN = 0x10


def is_xlsb(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return _BOOK in archive.namelist()


def of_sheet(file: Path, name: str) -> tuple[list[tuple[Place, Place]], Markup]:
    """Its merged ranges, and the rest."""
    with zipfile.ZipFile(file) as archive:
        sheet = archive.read(_member_of(archive, name))
        percentages, paddings = marked_styles(_formats(archive))
    ranges = []
    marks = Markup()
    row = 0
    for kind, data in _records(sheet):
        if kind == _ROW:
            row, flags = struct.unpack_from("<I7xB", data)
            if flags & _HIDDEN:
                marks.hidden_rows.append(row)
        elif kind in _NUMBERS:
            column, style = struct.unpack_from("<IH", data)
            if style in percentages:
                marks.percentages.add((row, column))
            if style in paddings:
                marks.paddings[row, column] = paddings[style]
        elif kind == _MERGED:
            top, bottom, left, right = struct.unpack_from("<4I", data)
            ranges.append(((top, left), (bottom, right)))
    return ranges, marks


def _member_of(archive: zipfile.ZipFile, name: str) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for kind, data in _records(archive.read(_BOOK)):
        if kind == _SHEET:
            link, end = _text(data, 8)
            if _text(data, end)[0] == name:
                return posixpath.join("xl", targets[link]).lstrip("/")
    raise KeyError(name)


def _formats(archive: zipfile.ZipFile) -> dict[int, str]:
    """Each style's number format."""
    if "xl/styles.bin" not in archive.namelist():
        return {}
    codes = dict(PERCENT_FORMATS)
    used: list[int] = []
    for kind, data in _records(archive.read("xl/styles.bin")):
        if kind == _FORMAT:
            codes[int.from_bytes(data[:2], "little")] = _text(data, 2)[0]
        elif kind == _CELL_STYLES:  # the named styles came before these
            used.clear()
        elif kind == _STYLE:
            used.append(int.from_bytes(data[2:4], "little"))
    return {style: codes.get(number, "") for style, number in enumerate(used)}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    place = 0
    while place < len(data):
        kind, place = _number(data, place)
        size, place = _number(data, place)
        yield kind, data[place : place + size]
        place += size


def _number(data: bytes, start: int) -> tuple[int, int]:
    """One that is written seven bits to a byte, and where it ends."""
    number, end = 0, start
    for byte in data[start : start + 4]:
        number |= (byte & 0x7F) << 7 * (end - start)
        end += 1
        if byte < 0x80:
            break
    return number, end


def _text(data: bytes, start: int) -> tuple[str, int]:
    """It, and where it ends."""
    end = start + 4 + 2 * int.from_bytes(data[start : start + 4], "little")
    return data[start + 4 : end].decode("utf-16-le", errors="replace"), end
