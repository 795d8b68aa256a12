"""A value is kept only if the document, at the place quoted, says so."""

import pytest

from orchestrator.workers.knowledge.claims import Claim
from orchestrator.workers.knowledge.extraction import finding_for
from orchestrator.workers.knowledge.fields import fields_in, values_in
from orchestrator.workers.knowledge.folder import Sentence

PAGES = {
    1: ["This is between Müller & Söhne GmbH and Northwind plc.", "It begins on 1st March 2025, for two years."],
    2: [
        "4. The fee is EUR 1,200 a month.",
        "Late sums bear 5% interest.",
        "7. Either party may give three (3) months\u2019 notice.",
        "It is governed by German law, and is renewed yearly.",
        "Prices are reviewed on 03/04/2026.",
    ],
}
RUN = [Sentence("a.pdf", page, text) for page, texts in PAGES.items() for text in texts]
FEE, NOTICE = PAGES[2][0], PAGES[2][2]
NUMBER, TEXT, DATE = {"type": "number"}, {"type": "string"}, {"type": "string", "format": "date"}
RENEWAL = {"enum": ["monthly", "yearly"]}


def found(name, schema, value, quote, run=RUN, *, is_copied=False):
    [field] = fields_in({"properties": {name: schema}})
    return finding_for(field, Claim(value, values_in(value, field) if is_copied else [value], quote), [run])


@pytest.mark.parametrize(
    ("name", "schema", "value", "quote", "page"),
    [
        ("fee", NUMBER, 1200, FEE, 2),
        ("fee", NUMBER, 1200, "the  fee is\nEUR 1,200", 2),
        ("fee", NUMBER, 1200, "The fee ... a month", 2),
        ("fee", NUMBER, 1200, "4. The fee is EUR 1,200 per month.", 2),
        ("fee", NUMBER, 1200, "", 2),
        ("fee_eur", {"anyOf": [NUMBER, {"type": "null"}]}, 1200, FEE, 2),
        ("interest", NUMBER, 0.05, "5% interest", 2),
        ("notice_months", {"type": "integer"}, 3, "three (3) months' notice", 2),
        ("term_months", NUMBER, 24, "for two years", 1),
        ("start", DATE, "2025-03-01", "It begins on 1st March 2025", 1),
        ("start", TEXT, "2025-03-01", "It begins on 1st March 2025", 1),
        ("supplier", TEXT, "Müller & Söhne GmbH", "between Müller & Söhne GmbH", 1),
        ("law", TEXT, "Germany", "governed by German law", 2),
        ("renewal", RENEWAL, "yearly", "is renewed yearly", 2),
        ("renews", {"type": "boolean"}, True, "is renewed yearly", 2),
        ("parties", {"type": "array"}, ["Müller & Söhne GmbH", "Northwind plc"], PAGES[1][0], 1),
    ],
)
def test_a_value_that_its_quote_backs_is_kept_with_the_documents_words(name, schema, value, quote, page):
    finding = found(name, schema, value, quote)
    assert (finding.value, finding.page) == (value, page) and finding.quote.text in " ".join(PAGES[page])


@pytest.mark.parametrize(
    ("name", "schema", "value", "quote"),
    [
        ("fee", NUMBER, 9000, FEE),
        ("fee", NUMBER, 9000, "4. The fee is EUR 9,000 a month."),
        ("fee", NUMBER, 1200, "A sum of 1,200 falls due at Easter."),
        ("fee", NUMBER, 200, "200 a month"),
        ("fee", NUMBER, 4, FEE),
        ("fee", NUMBER, 14400, FEE),
        ("fee", NUMBER, -1200, FEE),
        ("fee", NUMBER, 2025, PAGES[1][1]),
        ("fee_usd", NUMBER, 1200, FEE),
        ("notice_days", NUMBER, 3, NOTICE),
        ("start", DATE, "2025-01-03", PAGES[1][1]),
        ("start", DATE, "2025-02-30", PAGES[1][1]),
        ("supplier", TEXT, "Acme Ltd", PAGES[1][0]),
        ("law", TEXT, "France", "governed by German law"),
        ("renewal", RENEWAL, "monthly", "is renewed yearly"),
        ("renews", {"type": "boolean"}, True, ""),
        ("parties", {"type": "array"}, ["Northwind plc", "Acme Ltd"], PAGES[1][0]),
    ],
)
def test_a_value_with_no_backing_is_empty_and_says_why(name, schema, value, quote):
    finding = found(name, schema, value, quote)
    assert (finding.value, finding.quote, finding.page) == (None, None, None) and finding.why_empty


def test_copied_words_become_numbers_and_dates_unless_they_can_be_read_in_two_ways():
    assert found("fee", NUMBER, "EUR 1,200 a month", FEE, is_copied=True).value == 1200
    assert found("term_months", NUMBER, "two years", PAGES[1][1], is_copied=True).value == 24
    assert found("start", DATE, "1st March 2025", PAGES[1][1], is_copied=True).value == "2025-03-01"
    assert "2026-03-04 or 2026-04-03" in found("review", DATE, "03/04/2026", PAGES[2][4], is_copied=True).why_empty
    for other, review in (("25/12/2025", "2026-04-03"), ("12/25/2025", "2026-03-04")):
        run = [*RUN, Sentence("a.pdf", 3, f"Signed on {other}.")]
        assert found("review", DATE, "03/04/2026", PAGES[2][4], run, is_copied=True).value == review
