"""What the XML of an .xlsx file says about its cells, beyond their values."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from . import summed

Place = tuple[int, int]  # row and column, from 0

PERCENT_FORMATS = {9: "0%", 10: "0.00%"}  # built in
_LITERAL = r'"[^"]*"|\\.'
_PADDING = re.compile(rf"(?:{_LITERAL}|[-() ])*0(?:{_LITERAL}|[-() ])*0(?:{_LITERAL}|[-() 0])*")
_CELL = rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")'
_FORMULA = re.compile(_CELL + rb"([^>]*)><(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)(?:<(?:\w+:)?v>([^<]*)<)?")
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')


@dataclass(frozen=True)
class Markup:
    percentages: set[Place] = field(default_factory=set)
    paddings: dict[Place, str] = field(default_factory=dict)  # number formats such as 00000
    uncalculated: list[Place] = field(default_factory=list)  # formulas with no stored value
    hidden_rows: list[int] = field(default_factory=list)
    summed_rows: set[int] = field(default_factory=set)  # their formulas add up other rows


def of_sheet(file: Path, name: str) -> Markup:
    """Empty for a workbook of another format."""
    if not zipfile.is_zipfile(file):
        return Markup()
    with zipfile.ZipFile(file) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            xml = archive.read(_member_of(archive, book, name))
            formats = _formats(archive)
        except (KeyError, ElementTree.ParseError):
            return Markup()
    percentages, paddings = marked_styles(formats)
    return Markup(
        percentages={place for place, _ in _styled(xml, percentages)},
        paddings=dict(_styled(xml, paddings)),
        uncalculated=_uncalculated(xml, book),
        hidden_rows=[int(row) - 1 for row in _HIDDEN_ROW.findall(xml)],
        summed_rows=summed.rows_in(xml),
    )


def marked_styles(formats: Mapping[int, str]) -> tuple[dict[int, str], dict[int, str]]:
    """The styles that show a percentage and those that pad with zeros, each with its format for positive numbers."""
    positive = {style: code.partition(";")[0] for style, code in formats.items()}
    percentages = {style: code for style, code in positive.items() if "%" in re.sub(_LITERAL, "", code)}
    paddings = {style: code for style, code in positive.items() if _PADDING.fullmatch(code)}
    return percentages, paddings


def padded(number: int, code: str) -> str:
    """As a format such as 00000 or 000-00-0000 shows it."""
    parts = re.findall(rf"{_LITERAL}|.", code)
    digits = list(str(number).zfill(parts.count("0")))
    first = parts.index("0")
    for index in reversed(range(first + 1, len(parts))):
        if parts[index] == "0":
            parts[index] = digits.pop()
    parts[first] = "".join(digits)
    return "".join(part.strip('"').removeprefix("\\") for part in parts)


def _member_of(archive: zipfile.ZipFile, book: ElementTree.Element, name: str) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        for key, value in sheet.items():
            if sheet.get("name") == name and key.endswith("}id"):
                return posixpath.join("xl", targets[value]).lstrip("/")
    raise KeyError(name)


def _formats(archive: zipfile.ZipFile) -> dict[int, str]:
    """Each style's number format."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {str(number): code for number, code in PERCENT_FORMATS.items()}
    for each in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[each.attrib["numFmtId"]] = each.attrib["formatCode"]
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return {index: codes.get(style.get("numFmtId", ""), "") for index, style in enumerate(used)}


def _styled(xml: bytes, codes: Mapping[int, str]) -> Iterator[tuple[Place, str]]:
    if not codes:
        return
    styles = "|".join(map(str, codes)).encode()
    for letters, row, style in re.findall(_CELL + rb'[^>]*\bs="(' + styles + rb')"', xml):
        yield _place(letters, row), codes[int(style)]


def _uncalculated(xml: bytes, book: ElementTree.Element) -> list[Place]:
    formulas = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >]", xml) else []
    # Some programs store 0 for every formula, and ask the spreadsheet to work them out when it opens the file.
    is_left_to_spreadsheet = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    has_placeholders = is_left_to_spreadsheet and all(value in (b"", b"0") for *_, value in formulas)
    places = []
    for letters, row, attributes, value in formulas:
        is_empty_text = not value and b't="str"' in attributes
        if not is_empty_text and (has_placeholders or not value):
            places.append(_place(letters, row))
    return places


def _place(letters: bytes, row: bytes) -> Place:
    column = 0
    for letter in letters:
        column = column * 26 + letter - ord("A") + 1
    return int(row) - 1, column - 1
