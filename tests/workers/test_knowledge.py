"""Knowledge bases, `rag` and `arxiv`, with the real embedding model."""

import itertools
import json
import shutil
import sqlite3
import threading
from pathlib import Path

import docx
import pytest
import yaml

from orchestrator import Transcript
from orchestrator.workers.knowledge.reading import PASSAGE, split
from support.arxiv_server import Arxiv, entry, feed, pdf_of
from support.home import ROOT, TESTS, until
from support.model_server import PATIENCE, Refusal, text_of


def stored(query="select source, page, text from passages join documents on documents.id = document", path="kb.sqlite"):
    with sqlite3.connect(path) as database:
        return database.execute(query).fetchall()


@pytest.fixture
def documents(home):
    Path("docs/deep").mkdir(parents=True)
    Path("docs/manual.pdf").write_bytes(pdf_of("Welcome aboard.", "The boiler must be serviced every six months."))
    Path("docs/deep/cats.md").write_text("# Cats\n\nFelines sleep for most of the day.")
    Path("docs/café.txt").write_bytes("Le café ouvre à sept heures. Part XK-4471.".encode("cp1252"))
    Path("docs/page.html").write_text("<script>var hidden</script><p>Trains leave</p><p>from platform nine.</p>")
    report = docx.Document()
    report.add_table(1, 1).cell(0, 0).text = "Holiday allowance is thirty days."
    report.save("docs/policy.docx")
    for name, data in {"broken.pdf": b"%PDF-1.4 x", "empty.md": b"", "scan.pdf": pdf_of(""), "bad.docx": b"x"}.items():
        Path("docs", name).write_bytes(data)
    return home.cli("ingest", "docs", "--index", "kb.sqlite")


@pytest.fixture
def arxiv():
    with Arxiv() as server:
        yield server
        server.shutdown()


def test_every_kind_is_ingested_and_found_and_bad_files_are_named(home, documents):
    assert documents.stdout.startswith("5 added") and "OCR" in documents.stderr and "hidden" not in str(stored())
    assert all(name in documents.stderr for name in ("broken.pdf", "empty.md", "scan.pdf", "bad.docx"))
    queries = 'heating maintenance\nsleepy kittens\nXK-4471\nwhich platform? "AND (*\nvacation\n\n'
    lines = [json.loads(line) for line in home.cli("search", "-", "-k", 1, "--json", input=queries).stdout.splitlines()]
    assert [Path(hit["source"]).stem for hits in lines for hit in hits] == ["manual", "cats", "café", "page", "policy"]
    assert (lines[0][0]["page"], "café ouvre" in lines[2][0]["text"], lines[5]) == (2, True, [])


def test_ingesting_again_updates_what_changed(home, documents):
    Path("docs/deep/cats.md").write_text("Dogs bark.")
    Path("docs/page.html").unlink()
    counts = json.loads(home.cli("ingest", "docs", "./docs/manual.pdf", "--json").stdout)
    assert [counts[name] for name in ("added", "updated", "unchanged", "removed")] == [0, 1, 3, 1]
    assert len(stored()) == 5 and stored("select rowid from words where words match 'felines OR trains'") == []


def embedded(request):
    return Refusal(200, {"data": [{"index": 0, "embedding": [1, len(text)]} for text in request["input"]]})


def test_a_killed_ingest_keeps_what_it_had_finished(home, server):
    for number in range(20):
        Path(f"note{number}.txt").write_text(f"Note {number}. " + "Some words. " * 8)
    killed = threading.Event()
    server.say(*[embedded] * 4, lambda request: killed.wait(PATIENCE) and embedded(request))
    server.default = embedded
    arguments = ("ingest", ".", "--team", home.team("Echo", embeddings={"base_url": server.url, "model": "other"}))
    process = home.spawn(*arguments)
    until(lambda: len(server.requests) == 5)
    process.kill()
    assert "20%" in process.communicate()[1]
    killed.set()
    counts = json.loads(home.cli(*arguments, "--json").stdout)
    assert (counts["unchanged"], counts["added"], len(stored())) == (4, 16, 20)


def test_another_model_format_or_database_is_detected(home, server):
    shutil.copy(TESTS / "cases/knowledge-1.sqlite", "kb.sqlite")
    assert "lighthouse" in home.cli("search", "coastal beacon", "-k", 1).stdout
    server.default = embedded
    team = home.team("Echo", embeddings={"base_url": server.url, "model": "other"})
    assert "built with the embedding model all-MiniLM-L6-v2" in home.cli("search", "x", "--team", team).stderr
    Path("a.txt").write_text("Words.")
    home.cli("ingest", "a.txt", "--index", "new.sqlite", "--team", team)
    assert "Words." in home.cli("search", "x", "--index", "new.sqlite", "--team", team).stdout
    stored("pragma user_version = 2")
    stored("create table mine (x)", "mine.db")
    for index, complaint in (
        ("kb.sqlite", "format 2"),
        ("mine.db", "not a knowledge base"),
        ("sales.csv", "not a knowledge base"),
    ):
        done = home.cli("ingest", "a.txt", "--index", index)
        assert (done.returncode, complaint in done.stderr) == (2, True)


@pytest.mark.parametrize("text", ["A sentence here. " * 500, "x" * 9000, "word " * 3000, "Short.\n\n" * 900])
def test_passages_are_bounded_and_lose_nothing(text):
    pieces = split(text)
    assert "".join("".join(pieces).split()) == "".join(text.split()) and max(map(len, pieces)) <= PASSAGE * 1.5


def test_citations_resolve_and_what_is_not_there_is_said(home, server, documents):
    session = home.session(workers={"rag": {"type": "rag", "index": "workspace/kb.sqlite"}}, default_agent="rag")
    server.say(
        "Every six months [1][7].", "It is serviced every six months.", "NOT FOUND", "Napoleon invented plumbing."
    )
    cited, uncited, *unanswered = (session.ask("How often is the boiler serviced?") for _ in range(4))
    assert (
        cited.message.startswith("Every six months [1].\n") and "manual.pdf, page 2" in cited.message and cited.warnings
    )
    assert "months. [1]" in uncited.message
    unanswered.append(session.ask("Who composed Tosca?"))
    assert {result.message for result in unanswered} == {"The documents do not hold the answer."} and len(
        server.requests
    ) == 4


def test_the_research_conversation(home, server, arxiv):
    team = yaml.safe_load((ROOT / "configs/research.yaml").read_text())
    team["workers"]["Papers"] |= {"base_url": arxiv.url, "interval": 0.2}
    session = home.session(**team)
    server.say('{"topics": ["black holes", "quasars"]}')
    learned = session.ask("@system I want you to learn about black holes and quasars")
    assert [(child.item, child.status) for child in learned.plan[2].children] == [
        ("black holes", "done"),
        ("quasars", "done"),
    ]
    assert all(later - earlier >= 0.2 for earlier, later in itertools.pairwise(arxiv.arrivals))
    assert len(stored(path=home.root / "kb.sqlite")) == 4 and len(server.requests) == 1

    server.say("Regions of spacetime that light cannot escape [1].")
    assert "[1] arXiv:2501.00001, Horizons" in session.ask("What are black holes?").message
    assert "outdated" not in text_of(server.requests[1])
    drawn = session.ask("@system I want to see the current dag").message
    assert all(part in drawn for part in ("no tag -> rag", "for each of 1", "[1] quasars (done)"))
    assert Transcript("last").replay().matches


def test_the_model_says_what_the_topics_are(home, server):
    server.say('{"topics": ["Pride and Prejudice"]}')
    session = home.session(workers={"K": {"type": "keywords"}})
    assert session.ask("@K learn about Pride and Prejudice").message == "Pride and Prejudice"
    server.say('{"topics": ["tides", "Tides ", "moons"]}')
    assert session.ask("@K why tides, and what of moons?").message == "Tides\nmoons"


def test_a_mention_of_pdfs_fetches_none(home, arxiv):
    arxiv.pdfs = {"2501.00001v2": pdf_of("First.", "Second page.")}
    worker = {"type": "arxiv", "index": "workspace/kb.sqlite", "base_url": arxiv.url, "interval": 0}
    assert home.session(workers={"P": worker}).ask("@P black holes, no PDFs please").warnings == ()
    assert not any(page for _, page, _ in stored())


def test_arxivs_faults(home, arxiv):
    session = home.session(
        workers={"P": {"type": "arxiv", "index": "workspace/kb.sqlite", "base_url": arxiv.url, "interval": 0}}
    )
    arxiv.faults += [(429, "", {"Retry-After": "1"}), None, (200, feed(4), {}), (200, "<html", {}), (503, "", {})]
    arxiv.pdfs = {"2501.00001v2": pdf_of("First.", "Second page."), "2501.00002v1": b"<html>not yet"}
    result = session.ask("@P black holes with PDFs")
    assert (
        all(fact in result.message for fact in ("black holes", "3 papers", "3 added"))
        and arxiv.arrivals[1] - arxiv.arrivals[0] >= 1
    )
    assert len(result.warnings) == 2 and ("arXiv:2501.00001", 2, "Second page.") in stored()
    assert session.ask("@P black holes").message.endswith("0 added or updated.") and len(stored()) == 5

    refusal = entry("x", "Error", "malformed id").replace("/abs/x", "/api/errors#bad")
    arxiv.faults.append((400, feed(1, refusal), {}))
    assert session.ask("@P anything").message == "arXiv refused the search: malformed id"
