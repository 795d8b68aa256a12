"""An answer reads like one: its headings are words, and its numbers are written for people."""

import random

import pytest

from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.core.headings import as_words
from support.model_server import sql

GIFTS = """Gift ID,donor,Amount (£),given,built,rate
10001,Ada,50000.125,2026-01-05 09:30,1999,1.0845
10002,Bo,3700.5,2026-02-06 10:00,2004,1.1
10003,Bo,1.005,2026-02-07 11:00,2004,1.2
"""
AMOUNT = '"Amount (£)"'


@pytest.fixture(scope="module")
def ask(shared_home):
    (shared_home.workspace / "gifts.csv").write_text(GIFTS)
    (shared_home.workspace / "orders.csv").write_text("order_id,item\n1,pen\n1,ink\n2,pen\n")
    session = shared_home.shared_session(workers={"Analyst": {"type": "sql", "attempts": 1}})

    def ask(query):
        shared_home.server.default = sql(query)
        return session.ask("@Analyst go")

    return ask


@pytest.mark.parametrize(
    ("select", "answer"),
    [
        (f"SUM({AMOUNT})", "Total amount (£): 53,701.63"),
        (f"ROUND(AVG({AMOUNT}), 3)", "Average amount (£): 17,900.543"),
        (f"SUM({AMOUNT}) AS raised_this_year", "Raised this year: 53,701.63"),
        (f"SUM({AMOUNT} * 2)", "Total amount (£) \u00d7 2: 107,403.26"),
        ("COUNT(*)", "Number of gifts: 3"),
        ("COUNT(DISTINCT donor)", "Number of different donor values: 2"),
        ("COUNT(*) FILTER (WHERE donor = 'Bo')", "Number of gifts where donor is Bo: 2"),
        ("MIN(given)", "Earliest given: 2026-01-05 09:30:00"),
        ("MAX(built)", "Highest built: 2004"),
        ("MIN(rate)", "Lowest rate: 1.0845"),
        ('MAX("Gift ID")', "Highest gift ID: 10003"),
        ("MAX(YEAR(given))", "Highest year: 2026"),
        (f"MAX({AMOUNT}) - MIN({AMOUNT})", "Difference: 49,999.12"),
        ("100.0 * COUNT(*) / (SELECT COUNT(*) FROM gifts)", "Percentage of gifts: 100"),
        ("100.0 * COUNT(*) FILTER (WHERE donor = 'Bo') / COUNT(*)", "Percentage of gifts: 66.67"),
        ("100 * AVG(CASE WHEN donor = 'Bo' THEN 1 ELSE 0 END)", "Percentage: 66.67"),
        ("BIT_XOR(built)", "Result: 1,999"),
    ],
)
def test_one_value(ask, select, answer):
    assert ask(f"SELECT {select} FROM gifts").message.startswith(answer)


@pytest.mark.parametrize(
    ("group", "heading"),
    [
        ("STRFTIME(given, '%Y-%m')", "Month"),
        ("YEAR(given)", "Year"),
        ("DAYNAME(given)", "Weekday"),
        ("MONTHNAME(given)", "Month"),
        ("HOUR(given)", "Hour"),
        ("DATE_TRUNC('week', given)", "Week"),
        ("CAST(given AS DATE)", "Date"),
    ],
)
def test_a_part_of_a_date_is_named(ask, group, heading):
    assert heading in ask(f"SELECT {group}, COUNT(*) FROM gifts GROUP BY 1").message.splitlines()[0]


def test_rows_are_not_called_orders_where_an_order_has_several(ask):
    assert ask("SELECT COUNT(*) FROM orders").message == "Count: 3"


def test_programs_get_every_digit_and_the_columns_own_names(ask):
    result = ask(f"SELECT SUM({AMOUNT}) / 7 AS per_day FROM gifts")
    assert result.message == "Per day: 7,671.66"
    assert result.tables[0]["columns"] == ["per_day"]
    assert result.tables[0]["rows"] == [[pytest.approx(53701.63 / 7, abs=1e-9)]]


def test_a_later_step_is_given_plain_numbers(home, server):
    server.say(sql("SELECT SUM(amount) * 1000.5 AS total FROM sales"), "Thanks.")
    steps = [{"id": 1, "send_to": "Analyst", "task": "Sum"}, {"id": 2, "send_to": "Writer", "task": "Say {result:1}"}]
    workers = {"Analyst": {"type": "sql", "attempts": 1}, "Writer": {"type": "llm"}}
    result = home.session(workers=workers, planner={"review": "auto"}).ask("go", plan=steps)
    assert result.plan[0].result == "Total: 42,021" and "Say total: 42021" in server.last


def shown(name, *cells):
    return [text for [text] in shown_rows(ResultTable((name,), tuple((cell,) for cell in cells), len(cells)), 100)]


def test_cells():
    assert shown("amount", 1234.5, 7, None, -0.001) == ["1,234.50", "7.00", "", "-0.001"]
    assert shown("share", 0.25, 1 / 3) == ["0.2500", "0.3333"]
    assert shown("p", 0.000012345, 1.5e-9) == ["0.0000123", "1.5e-09"]
    assert shown("n", 2**63 + 1, 3.0, True) == ["9,223,372,036,854,775,809", "3", "True"]
    for name in ("year", "customer_id", "CustomerID", "Zip code", "Invoice No", "fiscal_year"):
        assert shown(name, 20260) == ["20260"]
    for name in ("paid", "sales_per_year", "Number of orders"):
        assert shown(name, 20260) == ["20,260"]


def test_what_is_shown_is_never_off_by_more_than_half_a_cent():
    generator = random.Random(0)
    for _ in range(300):
        cells = [generator.uniform(-1, 1) * 10 ** generator.randint(-9, 11) for _ in range(3)]
        for cell, text in zip(cells, shown("x", *cells), strict=True):
            number = float(text.replace(",", ""))
            assert number and abs(number - cell) <= 0.00501


def test_names_as_words():
    names = ["total_revenue", "unitPrice", "order_id", "Amount (£)", "GDP", "pH", "price_eur", "売上"]
    assert [*map(as_words, names)] == [
        *("Total revenue", "Unit price", "Order ID", "Amount (£)", "GDP", "pH", "Price EUR", "売上")
    ]
