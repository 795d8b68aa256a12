"""Lists, numbers, margins, merged cells and charts come out as a person reads them."""

import datetime
import zipfile

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from orchestrator.data.readers.documents import read_text
from support.arxiv_server import pdf_of

MERGED = ["North | Q1 | 10", "North | Q2 | 20", "Total |  | 30"]


def lines(path):
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def fill_merged(table):
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(2, 0).merge(table.cell(2, 1))
    texts = {(0, 0): "North", (0, 1): "Q1", (0, 2): "10", (1, 1): "Q2", (1, 2): "20", (2, 0): "Total", (2, 2): "30"}
    for place, text in texts.items():
        table.cell(*place).text = text


def test_word(tmp_path):
    document = docx.Document()
    numbering = document.part.numbering_part.element
    level = '<w:lvl w:ilvl="{}"><w:start w:val="{}"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    levels = level.format(0, 7, "decimal", "Clause %1.") + level.format(1, 1, "lowerRoman", "%1(%2)")
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
    first, again = numbering.add_num(90), numbering.add_num(90)
    again.add_lvlOverride(0).add_startOverride(1)
    items = [(first, 0, "Fees"), (first, 1, "tier 1"), (first, 1, "250"), (first, 0, "Term"), (first, 1, "a year")]
    for instance, depth, text in [*items, (again, 0, "Annex"), (again, 0, "Rates")]:
        place = document.add_paragraph(text)._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_numId().val = instance.numId
        place.get_or_add_ilvl().val = depth
    document.add_paragraph("tier 1", "List Bullet")
    document.add_paragraph("250", "List Bullet 2").add_run("2").font.superscript = True
    document.add_paragraph("By its style", "List Number").add_run("unseen").font.hidden = True
    fill_merged(document.add_table(3, 3))
    section = document.sections[0]
    section.header.paragraphs[0].text = "Contract K-9"
    section.footer.paragraphs[0].text = "Draft"
    section.first_page_header.paragraphs[0].text = "Switched off"
    document.save(tmp_path / "a.docx")
    assert lines(tmp_path / "a.docx") == [
        *("Contract K-9", "Clause 7. Fees", "7(i) tier 1", "7(ii) 250", "Clause 8. Term", "8(i) a year"),
        *("Clause 1. Annex", "Clause 2. Rates", "tier 1", "250^2", "1. By its style", *MERGED, "Draft"),
    ]


def test_html(tmp_path):
    (tmp_path / "a.html").write_text(
        "<header>K-9</header>7<ul><li>tier 1<ul><li>250</ul></ul><ol start=7><li><p>Fees<ol type=a><li>low</ol>"
        "<li>Term</ol><table><tr><td rowspan=2>North<td><p>Q1<td>10<tr><td>Q2<td>20"
        "<tr><td colspan=2>Total<td>30</table>"
    )
    assert lines(tmp_path / "a.html") == ["K-9", "7", "tier 1", "250", "7. Fees", "a. low", "8. Term", *MERGED]


def test_open_document(tmp_path):
    def cell(text, span=""):
        return f"<t:table-cell {span}><t:p>{text}</t:p></t:table-cell>"

    covered = "<t:covered-table-cell/>"
    rows = [
        cell("North", 't:number-rows-spanned="2"') + cell("Q1") + cell(10),
        covered + cell("Q2") + cell(20),
        cell("Total", 't:number-columns-spanned="2"') + covered + cell(30),
    ]
    table = "".join(f"<t:table-row>{row}</t:table-row>" for row in rows)
    body = f"""<t:list t:style-name="L"><t:list-item><t:p>tier 1</t:p>
        <t:list><t:list-item><t:p>250<t:note><t:note-citation>1</t:note-citation><t:note-body><t:p>Net</t:p>
        </t:note-body></t:note></t:p></t:list-item></t:list></t:list-item></t:list><t:table>{table}</t:table>
        <t:list t:style-name="L" t:continue-numbering="true"><t:list-item><t:p>Term</t:p></t:list-item></t:list>"""
    styles = """<t:list-style t:name="L">
        <t:list-level-style-number t:level="1" t:num-format="1" t:num-prefix="Clause " t:start-value="7"/>
        <t:list-level-style-number t:level="2" t:num-format="a" t:num-suffix=")" t:display-levels="2"/>
        </t:list-style><t:master-page><t:header><t:p>K-9</t:p></t:header></t:master-page>"""
    with zipfile.ZipFile(tmp_path / "a.odt", "w") as archive:
        archive.writestr("content.xml", f'<t:content xmlns:t="urn:t"><t:body>{body}</t:body></t:content>')
        archive.writestr("styles.xml", f'<t:styles xmlns:t="urn:t">{styles}</t:styles>')
    assert lines(tmp_path / "a.odt") == ["K-9", "Clause 7 tier 1", "7.a) 250^1", *MERGED, "Clause 8 Term", "^1 Net"]


def test_slides(tmp_path):
    deck = pptx.Presentation()
    hidden, shown = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    hidden.shapes.title.text = "Old prices"
    hidden.element.set("show", "0")
    frame = shown.placeholders[1].text_frame
    frame.text = "Fees\nTerm"
    for paragraph in frame.paragraphs:
        properties = paragraph._p.get_or_add_pPr()
        tag = properties.tag.replace("pPr", "buAutoNum")
        properties.append(properties.makeelement(tag, type="alphaLcParenR", startAt="2"))
    fill_merged(shown.shapes.add_table(3, 3, 0, 0, 900, 900).table)
    shares, points = CategoryChartData(number_format="0%"), XyChartData()
    shares.categories = [datetime.date(2025, 1, 31), datetime.date(2025, 2, 28)]
    shares.add_series("Margin", [None, 0.07])
    points.add_series("Load").add_data_point(1.5, 1200)
    shown.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, shares).chart.chart_title.text_frame.text = "By month"
    shown.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, points)
    deck.save(tmp_path / "a.pptx")
    charts = ["Chart: By month", "Margin | 2025-02-28 | 7%", "Chart:", "Load | 1.5 | 1200"]
    assert lines(tmp_path / "a.pptx") == ["b) Fees", "c) Term", *MERGED, *charts]


@pytest.mark.parametrize(
    ("printed", "read"),
    [
        ("Order part AB-\n1200 today", "AB-1200"),
        ("Order part 1200-\nAB today", "1200-AB"),
        ("Write to Smith-\nJones today", "Smith-Jones"),
        ("It is an inter-\nnational order", "international"),
        ("They re-sign it. We re-\nsign it too", "We re-sign"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_in_a_pdf(tmp_path, printed, read):
    (tmp_path / "a.pdf").write_bytes(pdf_of(printed))
    assert read in read_text(tmp_path / "a.pdf")
