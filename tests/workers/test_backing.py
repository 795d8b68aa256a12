"""An answer from documents stands only if what it quotes holds its figures, dates and names."""

import hashlib
import json
import sqlite3
from pathlib import Path

import pytest

from orchestrator.workers.knowledge.backing import unbacked
from support.model_server import text_of


@pytest.mark.parametrize(
    ("quote", "right", "wrong"),
    [
        ("The warranty lasts two years.", "2 years", "3 years"),
        ("The warranty lasts two years.", "24 months.", "Two months."),
        ("Clause 3. The term is 2 years.", "Two years, under Clause 3.", "Three years"),
        ("Pay within thirty (30) business days.", "30 days", "13 days"),
        ("It takes 2 to 3 weeks.", "At least 2 weeks", "At least 2 days"),
        ("Notice is a month.", "One month", "One week"),
        ("It costs one hundred and twenty-five euros.", "€125", "€120"),
        ("The fee is EUR 1.250,50.", "1,250.50 euros", "$1,250.50"),
        ("The fee is 1,200.", "1 200", "1.2"),
        ("The cap is $1.5 million.", "USD 1,500,000", "$1.5bn"),
        ("It is capped at 250,000^1.", "250000", "1"),
        ("Interest is 4.50 per cent.", "4.5%", "45%"),
        ("We open at 9:00.", "At 9", "At 9:30"),
        ("It ends on 3 March 2026.", "2026-03-03", "3 May 2026"),
        ("From 2025-04-01 to 2026-03-31.", "March 31st, 2026", "1 March 2026"),
        ("Signed 14/02/2025.", "In February.", "In June."),
        ("Die Frist endet am 3. März 2026, nach zwei Jahren.", "3 March 2026, after 2 years", "After 3 years"),
        ("Ann Johnson signs for Müller GmbH.", "It is Ann Johnson, of Muller.", "It is Ann Johnston."),
        ("Ann Johnson signs.", "Ann Johnson", "Tom Johnson"),
        ("German law applies, in Hamburg.", "The law of Germany.", "Berlin."),
        ("It ships from the United Kingdom.", "Yes, from the UK.", "From the US."),
        ("Order part AB-1200.", "AB-1200, says page 4 of contract_02.md", "AC-1200"),
    ],
)
def test_figures_dates_and_names(quote, right, wrong):
    assert unbacked(right, quote, "", ["contract_02.md"]) == []
    assert unbacked(wrong, quote, "", ["contract_02.md"])


def test_a_figure_of_the_question_may_be_repeated_but_is_no_answer():
    quote, question = "It lasts two years.", "Does Acme's warranty last 3 years?"
    assert unbacked("No, for Acme it is 2 years, not 3 years.", quote, question, []) == []
    assert unbacked("Yes, 3 years.", quote, question, []) == ["3 years"]


@pytest.mark.parametrize("options", [{}, {"index": "workspace/kb.sqlite"}])
def test_an_answer_that_its_quote_contradicts_is_set_aside(home, server, options):
    Path("terms.txt").write_text("Clause 7. The warranty lasts two years.\nGift cards expire after 36 days.")
    if options:
        home.cli("ingest", "terms.txt")
    session = home.session(workers={"R": {"type": "rag", **options}})
    server.say("[1] 3 years.", "[1] 2 years.")
    wrong, right = (session.ask("@R How long does the warranty last?") for _ in range(2))
    assert "3 years" not in wrong.message and "set aside" in str(wrong.warnings)
    assert "2 years" in right.message and "Clause 7. The warranty" in right.message and not right.warnings


def test_another_sentence_with_the_wrong_figure_does_not_save_it(home, server):
    Path("terms.txt").write_text("Returns are taken for 14 days.\nInvoices are due in 30 days.")
    server.say("[1] 30 days.")
    assert home.session("Reader").ask("@Reader How long for returns?").stop == "AdditionalInformation"


def test_each_item_of_a_fork_reads_its_own_document(home, server):
    names = [f"contract_{number:02}.md" for number in range(1, 18)]
    for number, name in enumerate(names, 1):
        Path(name).write_text(f"The parties agree.\nThe fee is {number}00 euros.")
    server.say(json.dumps({"topics": names[1:3]}))
    server.default = "[2] The fee."
    steps = [
        {"id": 1, "send_to": "K", "task": "List them"},
        {"id": 2, "send_to": "Reader", "task": "From {item}, give the fee", "for_each": 1},
    ]
    session = home.session("Reader", workers={"K": {"type": "keywords"}}, default_agent="K")
    session.ask("Give the fee of each contract, as in contract_09.md", plan=steps)
    prompts = [text_of(request) for request in server.requests[1:3]]
    fees = sorted([number for number in range(1, 18) if f"is {number}00 euros" in prompt] for prompt in prompts)
    assert fees == [[2], [3]]


def test_every_document_that_is_named_is_read(home, server):
    for number in range(9):
        Path(f"note{number}.md").write_text(f"Room {number} is free.")
    server.say("NOT FOUND")
    home.session("Reader").ask(f"@Reader Which is free? {' '.join(f'note{number}.md' for number in range(8))}")
    assert server.last.count("is free.") == 8


def test_what_an_earlier_reader_stored_is_read_anew(home):
    Path("a.html").write_text("<ul><li>tier 1<ul><li>250</li></ul></li></ul>")
    home.cli("ingest", "a.html")
    with sqlite3.connect("kb.sqlite") as database:
        database.execute("update documents set version = ?", [hashlib.sha256(Path("a.html").read_bytes()).hexdigest()])
    assert json.loads(home.cli("ingest", "a.html", "--json").stdout)["updated"] == 1
