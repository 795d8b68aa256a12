"""Files as survey programs, statistics offices and Excel's binary formats write them."""

import struct
import zipfile

import pytest

from orchestrator.data.readers.tables import sources
from orchestrator.data.readers.tables.reading import Reading

ANSWERS = "2025-03-01 10:00:00,R_1a,34,4\n2025-03-02 11:00:00,R_2b,51,5\n2025-03-02 12:30:00,R_3c,29,2\n"
NAMES = "StartDate,ResponseId,Q1,Q2\n"
WORDING = "Start Date,Response ID,How old are you?,Rate our service\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("startDate", "_recordId", "QID1", "QID2")) + "\n"


def read(path, content=None, **options):
    if content:
        path.write_text(content)
    reading = Reading(**options)
    with sources.opened(path) as parts:
        return next(iter(parts.values()))(reading), reading


@pytest.mark.parametrize(
    "rows", [WORDING + IMPORT_IDS, WORDING, WORDING + "when,who,years,stars\n", "Begun,Person,Your age?,Happy?\n"]
)
def test_the_rows_that_describe_a_surveys_columns_are_not_answers(tmp_path, rows):
    frame, reading = read(tmp_path / "t.csv", NAMES + rows + ANSWERS)
    assert frame.equals(read(tmp_path / "clean.csv", NAMES + ANSWERS)[0]) and not reading.doubts


def test_a_question_with_several_columns_names_each(tmp_path):
    text = "Respondent ID,Your age,Pets,\n,Open-Ended Response,Cat,Dog\n101,34,Cat,\n102,51,,Dog\n"
    frame, _ = read(tmp_path / "t.csv", text)
    assert list(frame) == ["Respondent ID", "Your age", "Pets Cat", "Pets Dog"] and frame["Your age"].sum() == 85


def test_a_row_of_words_that_may_be_a_record_is_in_doubt(tmp_path):
    text = "name,oral,essay\nAnn Lee,was ill,not yet marked\nBo Li,4,3\nCy Day,5,2\n"
    _, reading = read(tmp_path / "t.csv", text)
    assert len(read(tmp_path / "t.csv", **reading.doubts[0].others[0].options)[0]) == 3


@pytest.mark.parametrize("first", ["Ann Lee,not yet marked", "Name,pending", "Ann Lee,4 of 5"])
def test_an_odd_first_record_is_kept(tmp_path, first):
    assert len(read(tmp_path / "t.csv", f"name,score\n{first}\nBo Li,4\nCy Day,5\n")[0]) == 3


@pytest.mark.parametrize(
    ("separator", "last", "is_in_doubt"),
    [(";", "3.517", True), ("\t", "3.517", True), ("|", "3.517", True), (",", "812", True), (",", "3.517", False)],
)
def test_three_decimals_are_in_doubt_where_they_may_be_thousands(tmp_path, separator, last, is_in_doubt):
    text = f"town,size\nAlba,126.949\nBrea,48.113\nCoria,{last}\n".replace(",", separator)
    assert bool(read(tmp_path / "t.csv", text)[1].doubts) == is_in_doubt


# A code that is shown as 00000, an amount that is merged over two rows, a percentage, and a hidden last row.
HEADINGS = ("code", "amount", "share")
ROWS = ((417, 90.5, 0.15), (28, None, 0.2), (10115, 30.25, 0.5))
FORMATS = (164, 0, 9)  # by column, and so by style


def numbers_in(row):
    return [(column, value) for column, value in enumerate(ROWS[row - 1]) if value is not None]


def write_xlsb(path):
    def record(kind, data=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, 3, 0, 2)) + record(145) + record(0, bytes(17))
    for column, heading in enumerate(HEADINGS):
        sheet += record(6, struct.pack("<II", column, 1) + text(heading))
    for row in (1, 2, 3):
        sheet += record(0, struct.pack("<I7xB5x", row, 0x10 * (row == 3)))
        sheet += b"".join(record(5, struct.pack("<IId", column, column, value)) for column, value in numbers_in(row))
    sheet += record(146) + record(176, struct.pack("<4I", 1, 2, 1, 1)) + record(130)
    styles = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + text("00000"))
    styles += record(47, bytes(16)) + record(617, struct.pack("<I", 3))
    styles += b"".join(record(47, struct.pack("<HH12x", 0, number)) for number in FORMATS)
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    with zipfile.ZipFile(path, "w") as archive:
        book = record(156, bytes(8) + text("rId1") + text("März")) + record(144) + record(132)
        archive.writestr("xl/workbook.bin", book)
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/styles.bin", styles)
        archive.writestr("xl/worksheets/sheet1.bin", sheet)


def write_xls(path):
    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def text(value):
        return struct.pack("<HB", len(value), 0) + value.encode("latin-1")

    def entry(name, kind, child, start, size):
        spelled = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", spelled, len(spelled), kind, 1, -1, -1, child, start, size)

    book = record(0x809, struct.pack("<HH12x", 0x600, 5)) + record(0x41E, struct.pack("<H", 164) + text("00000"))
    book += b"".join(record(0xE0, struct.pack("<HH16x", 0, number)) for number in FORMATS)
    book += record(0x85, struct.pack("<IHBB", len(book) + 20, 0, 4, 0) + b"Data") + record(0x0A)
    book += record(0x809, struct.pack("<HH12x", 0x600, 0x10)) + record(0x208, struct.pack("<H10xI", 3, 0x20))
    for column, heading in enumerate(HEADINGS):
        book += record(0x204, struct.pack("<3H", 0, column, 1) + text(heading))
    for row in (1, 2, 3):
        for column, value in numbers_in(row):
            book += record(0x203, struct.pack("<3Hd", row, column, column, value))
    book += record(0xE5, struct.pack("<5H", 1, 1, 2, 1, 1)) + record(0x0A)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9i", 1, 1, 0, 4096, -2, 0, -2, 0, 0).ljust(468, b"\xff")
    table = struct.pack("<10i", -3, -2, *range(3, 10), -2).ljust(512, b"\xff")
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    path.write_bytes(header + table + directory.ljust(512, b"\0") + book.ljust(4096, b"\0"))


@pytest.mark.parametrize(("name", "write"), [("t.xls", write_xls), ("t.xlsb", write_xlsb)])
def test_a_binary_workbook_shows_its_formats_merged_cells_and_hidden_rows(tmp_path, name, write):
    write(tmp_path / name)
    frame, reading = read(tmp_path / name)
    assert frame["code"].tolist() == ["00417", "00028", "10115"] and reading.units == {"share": "fraction"}
    assert read(tmp_path / name, fill_merged=True)[0]["amount"].tolist() == [90.5, 90.5, 30.25]
    assert read(tmp_path / name, keep_hidden=False)[0]["amount"].sum() == 90.5
