"""What a manager is handed: the answers that still stand, in Word, Markdown and a workbook."""

from pathlib import Path

import docx
import openpyxl
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from orchestrator import OrchestratorError, Transcript
from orchestrator.core.events import ResultTable
from orchestrator.data.spreadsheets import Sheet, workbook_of
from support.model_server import plan, sql, step, word

HOSTILE = "<b>x</b> | [a](http://h/) *y* \\<i>"
QUESTION = "Revenue by *region*: 2026/27?"


def test_the_report_and_the_workbook_hold_only_the_answers_that_stand(home, server):
    Path("orders.csv").write_text(f"region,year,amt\nnorth,2026,1234567.5\n{HOSTILE},2026,20\nnorth,2025,1\n")
    session = home.session("Analyst", workers={"Charter": {"type": "chart"}})
    server.say(word("Good morning!"))
    session.ask("hello there")
    query = sql("SELECT region, SUM(amt) AS revenue FROM orders GROUP BY 1 ORDER BY 2 DESC")
    server.say(plan(step(1, "Revenue by region", "Analyst"), step(2, "Draw it", "Charter", after=[1])), query, query)
    server.say('{"kind": "bar", "x": "region", "y": ["revenue"], "title": "Revenue"}')
    server.say(word(f"**North** leads with 1234568.5.\n\n- {HOSTILE}\n\n| Who | Sum |\n|---|---|\n| rest | 20 |"))
    result = session.ask(QUESTION)
    assert result.stop == "Completed", result.message
    server.say(*(sql(f"SELECT SUM(amt) FROM orders{where}") for where in ("", " WHERE year = 2025", " WHERE amt = 20")))
    session.ask("@Analyst and in all?")
    picked = session.pick(1).tables[0]["rows"][0][0]
    server.say(word("North is ahead by 1,234,548.50."), word("You are welcome, 365 days a year."))
    session.ask("sum it up")
    session.ask("thanks")
    server.say(plan(step(1, "Count the refunds", "Analyst")))
    session.ask("refunds next", plan_only=True)

    assert home.cli("export", "last", "-o", "r.docx").returncode == 0
    document = docx.Document("r.docx")
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    headings = [each.text for each in document.paragraphs if each.style.name in ("Title", "Heading 1")]
    assert headings == [QUESTION, QUESTION, "and in all?", "sum it up"]
    assert "North leads with 1,234,568.50." in text and "<b>x</b> | [a](http://h/)" in text
    assert "picked" in text and "Source: orders.csv" in text
    assert not any(words in text for words in ("morning", "welcome", "refunds", "1,234,588"))
    cells = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    assert ["north", "1,234,568.50"] in cells and [HOSTILE, "20.00"] in cells and ["rest", "20"] in cells
    assert len(document.inline_shapes) == 1

    transcript = Transcript(session.id)
    transcript.save("r.md", "report")
    page = BeautifulSoup(MarkdownIt().enable("table").render(Path("r.md").read_text()), "lxml")
    assert page.h1.text == QUESTION and HOSTILE in [cell.text for cell in page("td")]
    assert not page.select("a, b, i") and page.strong.text == "North" and len(page("img")) == 1

    transcript.save("r.xlsx")
    latest, first = openpyxl.load_workbook("r.xlsx")
    assert (latest.title, latest["A2"].value) == ("and in all", picked)
    assert (first.title, first["B2"].value, first["B2"].number_format) == (
        "Revenue by region 2026 27",
        1234568.5,
        "#,##0.00",
    )
    with pytest.raises(OrchestratorError, match="Word could not open"):
        transcript.save("other.docx", "md")


def test_a_question_asked_again_is_reported_once_and_a_reply_stays_with_its_question(home, server):
    session = home.session("Echo")
    server.say(word("Which year?", "Clarification"), plan(step(1, "x", "Echo")), word("Fine."))
    for message in ("Revenue?", "2026", "@Echo again", "@Echo  Again"):
        session.ask(message)
    assert home.cli("sessions", "rename", session.id, "For the board").returncode == 0
    page = BeautifulSoup(Transcript(session.id).export("report"), "lxml")
    assert page.h1.text == "For the board"
    assert [heading.text.strip() for heading in page("h2")] == ["Revenue? — 2026", "Again"]


def test_sheets_get_names_that_excel_takes_and_an_earlier_table_that_is_too_long_stops_nothing(tmp_path):
    small, huge = ResultTable(("year",), ((2026,),), 1), ResultTable(("n",), ((1,),), 2_000_000)
    sheets = [Sheet(small, name) for name in ("x" * 40, "X" * 40, "'[?]'", "History")]
    (tmp_path / "b.xlsx").write_bytes(workbook_of([*sheets, Sheet(huge, "all")], tmp_path))
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert book.sheetnames == ["x" * 31, "X" * 27 + " (2)", "Result", "History (2)", "all"]
    assert book.active["A2"].number_format == "General" and "2,000,000 rows" in book["all"]["A1"].value
