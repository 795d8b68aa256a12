"""The report as a Word document. It uses Word's own styles, so a reader can restyle it, and holds no field or link."""

import base64
import datetime
import io
import re
from collections.abc import Sequence

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Cm, Emu, Pt, RGBColor
from docx.styles.style import ParagraphStyle
from docx.text.paragraph import Paragraph
from docx.text.run import Run
from markdown_it.tree import SyntaxTreeNode

from orchestrator.core.answer import Part
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.session.export import markup
from orchestrator.session.export.report import MOST_ROWS, Entry, Report, number_columns, row_count
from orchestrator.text import harmless

_TEXT_WIDTH, _TALLEST_PICTURE = Cm(17), Cm(11)
_MOST_COLUMNS = 7  # a wider table is set in several, each with the first column
_CHECK_COLOURS = {"confirmed": "17703F", "disputed": "B42424", "unchecked": "5D6675"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_NUMBER = re.compile(r"[-+−(]?[$€£]?\d[\d,.]*\s?%?\)?")
_FIXED_FONT = "Consolas"


def document(report: Report) -> bytes:
    word = _blank(report.title)
    word.add_heading(_clean(report.title), 0)
    word.add_paragraph(report.date, "Subtitle")
    for entry in report.entries:
        if report.has_headings:
            word.add_heading(_clean(entry.question), 1)
        _add_entry(word, entry)
    word.add_paragraph(_clean(report.closing), "Note").paragraph_format.space_before = Pt(18)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def _blank(title: str) -> Document:
    word = docx.Document()
    properties = word.core_properties
    properties.title = _clean(title)[:255]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)
    page = word.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm(2)
    word.styles["Normal"].font.name = "Calibri"
    _add_style(word, "Note", size=9, after=3).font.color.rgb = RGBColor.from_string("5D6675")
    _add_style(word, "Cell", size=9.5, after=1)
    _add_style(word, "Output", size=9, after=8).font.name = _FIXED_FONT
    return word


def _add_style(word: Document, name: str, size: float, after: float) -> ParagraphStyle:
    style: ParagraphStyle = word.styles.add_style(name, word.styles["Normal"].type)
    style.base_style = word.styles["Normal"]
    style.font.size = Pt(size)
    style.paragraph_format.space_after = Pt(after)
    return style


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", harmless(text))


def _add_entry(word: Document, entry: Entry) -> None:
    for part in entry.parts:
        _add_part(word, part)
    for name, picture in entry.pictures.items():
        _add_picture(word, name, base64.b64decode(picture.partition(",")[2]))
    verdict = word.add_paragraph()
    mark = verdict.add_run(f"{entry.check.capitalize()}. ")
    mark.bold = True
    mark.font.color.rgb = RGBColor.from_string(_CHECK_COLOURS[entry.check])
    verdict.add_run(entry.verdict)
    for warning in entry.warnings:
        word.add_paragraph(_clean(warning), "List Bullet")
    for note in (*entry.how, *entry.notes):
        word.add_paragraph(_clean(note), "Note")


def _add_part(word: Document, part: Part) -> None:
    if part.table:
        _add_result(word, part.table)
    elif part.kind == "prose" and len(part.text) <= markup.LONGEST_RENDERED:
        _add_blocks(word, SyntaxTreeNode(markup.parser().parse(_clean(part.text))).children)
    else:
        is_aligned = "  " in part.text or "\t" in part.text
        word.add_paragraph(_clean(part.text), "Output" if is_aligned else None)


def _add_picture(word: Document, name: str, data: bytes) -> None:
    from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError

    paragraph = word.add_paragraph()
    try:
        picture = paragraph.add_run().add_picture(io.BytesIO(data))
    except (UnrecognizedImageError, InvalidImageStreamError, UnexpectedEndOfFileError):
        paragraph.add_run(_clean(f"The picture {name} cannot be shown in Word."))
        return
    scale = min(1, _TEXT_WIDTH / max(1, picture.width), _TALLEST_PICTURE / max(1, picture.height))
    picture.width, picture.height = Emu(int(picture.width * scale)), Emu(int(picture.height * scale))
    paragraph.paragraph_format.keep_with_next = True
    word.add_paragraph(_clean(name), "Caption")


def _add_result(word: Document, table: ResultTable) -> None:
    _add_table(word, [table.headings, *shown_rows(table, MOST_ROWS)], number_columns(table), row_count(table))


def _add_table(word: Document, rows: Sequence[Sequence[str]], is_number: Sequence[bool], caption: str = "") -> None:
    others = range(1, len(is_number))
    for start in range(0, max(1, len(others)), _MOST_COLUMNS - 1):
        columns = [0, *others[start : start + _MOST_COLUMNS - 1]]
        _add_columns(word, rows, columns, is_number)
        word.add_paragraph(caption, "Note")  # it also keeps Word from joining two tables


def _add_columns(word: Document, rows: Sequence[Sequence[str]], columns: list[int], is_number: Sequence[bool]) -> None:
    table = word.add_table(0, len(columns), "Light List Accent 1")
    style = word.styles["Cell"].style_id
    for texts in rows:
        for cell, index in zip(table.add_row().cells, columns, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by its id, since a look-up by name for each cell takes seconds
            paragraph.add_run(_clean(texts[index]))
            if is_number[index]:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on each page


def _add_blocks(word: Document, blocks: Sequence[SyntaxTreeNode], depth: int = 0) -> None:
    for block in blocks:
        match block.type:
            case "paragraph":
                _add_inline(word.add_paragraph(style="List Continue" if depth else None), block)
            case "heading":
                _add_inline(word.add_heading(level=2), block)
            case "fence" | "code_block":
                word.add_paragraph(block.content.rstrip("\n"), "Output")
            case "bullet_list" | "ordered_list":
                _add_list(word, block, depth)
            case "table":
                _add_written_table(word, block)
            case _:
                _add_blocks(word, block.children, depth)


def _add_list(word: Document, block: SyntaxTreeNode, depth: int) -> None:
    """Numbers are written out, because Word would count on from the list before."""
    level = ("", " 2", " 3")[min(depth, 2)]
    for number, item in enumerate(block.children, int(block.attrs.get("start", 1))):
        if block.type == "ordered_list":
            paragraph = word.add_paragraph(f"{number}.\t", f"List{level}")
        else:
            paragraph = word.add_paragraph(style=f"List Bullet{level}")
        rest = item.children
        if rest and rest[0].type == "paragraph":
            _add_inline(paragraph, rest[0])
            rest = rest[1:]
        _add_blocks(word, rest, depth + 1)


def _add_written_table(word: Document, block: SyntaxTreeNode) -> None:
    rows = []
    for row in block.walk():
        if row.type == "tr":
            rows.append([_text_of(cell) for cell in row.children])
    is_number = [all(_NUMBER.fullmatch(text) for text in column[1:] if text) for column in zip(*rows, strict=True)]
    _add_table(word, rows, is_number)


def _text_of(node: SyntaxTreeNode) -> str:
    return "".join(each.content for each in node.walk() if each.type in ("text", "code_inline"))


def _add_inline(paragraph: Paragraph, node: SyntaxTreeNode, within: tuple[str, ...] = ()) -> None:
    for child in node.children:
        if child.type in ("softbreak", "hardbreak"):
            paragraph.add_run("\n")
        elif child.children:
            _add_inline(paragraph, child, (*within, child.type))
        else:
            _style(paragraph.add_run(child.content), (*within, child.type))


def _style(run: Run, within: tuple[str, ...]) -> None:
    run.bold = "strong" in within or None
    run.italic = "em" in within or None
    if "code_inline" in within:
        run.font.name = _FIXED_FONT
