"""The report, and tables as spreadsheets."""

import datetime
import os
import re
from pathlib import Path

import openpyxl
import pytest
from bs4 import BeautifulSoup

from orchestrator import OrchestratorError, Transcript
from support.model_server import plan, python, sql, step, word

HOSTILE = "<script>x</script> [ok](http://h/) ![p](http://h/p.png) &#27;"


def test_a_report_holds_the_answer_its_basis_and_its_sources(home, server):
    os.utime("sales.csv", (0, datetime.datetime(2024, 3, 5, 9, 30).timestamp()))
    query, chart = sql("SELECT region, amount FROM sales"), python("result1.plot.bar(x='region')")
    server.say(plan(step(1, "List", "Analyst"), step(2, "Chart", after=[1])), query, query, chart)
    server.say(word(f"**South** leads. {HOSTILE}\n```sql\nSELECT 1 < 2\n```"))
    home.session("Analyst", "Coder").ask("Who <b>leads</b>?")
    assert home.cli("export", "last", "--format", "report", "-o", "r.html").returncode == 0
    page = BeautifulSoup(Path("r.html").read_text(), "lxml")
    assert page.h1.text == "Who <b>leads</b>?" and page.strong.text == "South" and HOSTILE in page.text
    assert not page.select("script, a, link") and [image["src"][:14] for image in page("img")] == ["data:image/png"]
    assert [cell.text for cell in page("td")] == ["north", "10", "south", "32"] and "2 rows" in page.text
    assert re.search(r"sales\.csv\D+5 March 2024, 09:30", page.text) and "rows of sales.csv" in page.text
    assert page.select_one(".prose code").text == "SELECT 1 < 2"
    assert "SELECT" in page.details.text and not page.details.has_attr("open")


def test_printed_output_is_never_taken_for_markdown(home, server):
    server.say(python("print('2*3*4 and __init__')"), "*Well* done.")
    session = home.session("Coder", "Writer")
    assert [session.ask(f"@{name} go").parts[0].kind for name in ("Coder", "Writer")] == ["output", "prose"]


def test_a_table_is_saved_whole_and_its_text_stays_text(home, server):
    rows = "".join(f"{n},x,2024-01-02\n" for n in range(1500))
    Path("notes.csv").write_text(f"n,=note,day\n-1,=1+1,2024-01-02\n{rows}")
    server.default = sql("SELECT * FROM notes")
    home.session("Analyst").ask("@Analyst all")
    for name in ("t.csv", "t.xlsx"):
        assert home.cli("export", "last", "-o", name).returncode == 0
    lines = Path("t.csv").read_text("utf-8-sig").splitlines()
    assert lines[:2] == ["n,'=note,day", "-1,'=1+1,2024-01-02"] and len(lines) == 1502
    sheet = openpyxl.load_workbook("t.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:2]] == [(-1, "n"), ("=1+1", "s")]
    assert sheet["B1"].data_type == "s" and sheet["C2"].is_date and sheet.max_row == 1502


def test_a_session_with_no_table_says_so(home):
    home.session("Echo").ask("@Echo hi")
    with pytest.raises(OrchestratorError, match="No query"):
        Transcript("last").save("t.csv")
