import json
import shutil

import odfdo
import pptx
import pytest

from orchestrator.data.readers.documents import read_text
from support.home import TESTS
from support.model_server import python

FILES = TESTS / "cases/files"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tracked.docx", "due in 45 days"),
        ("control.docx", "Northwind Tiles"),
        ("text-box.docx", "under 2 bar"),
        ("footnote.docx", "sale items"),
        ("nested-table.docx", "18 euros"),
        ("filled-form.pdf", "Tromso"),
        ("footnote-mark.pdf", "250,000^1"),
    ],
)
def test_text_that_is_easily_lost(name, text):
    assert read_text(FILES / name).count(text) == 1


def test_slides_open_documents_and_bare_returns(tmp_path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Growth", "Say it slowly"
    deck.save(tmp_path / "a.pptx")
    (letter := odfdo.Document("text")).body.append(odfdo.Paragraph("Dear  all"))
    letter.save(tmp_path / "a.odt")
    (tmp_path / "a.txt").write_bytes("one\rtwo é".encode("utf-16"))
    texts = [read_text(tmp_path / name) for name in ("a.pptx", "a.odt", "a.txt")]
    assert texts == ["Growth\n\nSay it slowly", "Dear  all", "one\ntwo é"]


def test_ingest_names_what_it_passes_over_and_search_finds_text_with_no_spaces(home):
    for name in ("zh1.txt", "zh2.txt", "zh3.txt"):
        shutil.copy(FILES / name, ".")
    (home.workspace / "old.rtf").write_text(r"{\rtf1 words}")
    told = home.cli("ingest", ".").stderr
    assert any("old.rtf" in line and ".docx" in line for line in told.splitlines())
    assert json.loads(home.cli("search", "报销", "--json").stdout)[0]["source"].endswith("zh2.txt")


def test_the_kernel_and_an_exported_script_read_documents(home, server):
    shutil.copy(FILES / "tracked.docx", ".")
    server.say(python("print('45 days' in read_text('tracked.docx'))"))
    assert home.session("Coder").ask("@Coder check tracked.docx").message == "True"
    assert "read_text opens, which starts" in server.last and "45 days" in server.last
    exec(home.cli("export", "last", "--format", "py").stdout, namespace := {})
    assert "45 days" in namespace["read_text"]("tracked.docx")
