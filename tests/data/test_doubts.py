"""A doubt about how a file was read reaches the answers that rest on it, and no others."""

import openpyxl
import pytest

from orchestrator import ScriptedModel, Session

FILES = {
    "scores.csv": "Ann,12\nBob,30\nCy,7\n",
    "prices.csv": "item,price,stock\na,$80,1\nb,€70,2\nc,¥9000,3\nd,£5,4\n",
    "visits.csv": "day,people\n01/02/2025,10\n03/01/2025,20\n02/03/2025,30\n",
    "shifts.csv": (
        "who,start,finish\n"
        "a,2025-03-30T00:30:00+01:00,2025-03-30T04:30:00+02:00\n"
        "b,2025-03-31T08:00:00+02:00,2025-03-31T09:00:00+02:00\n"
    ),
    "loans.csv": "term,month,lent\n36 months,Jan 2025,5\n6 months,Feb 2025,7\n36 months,Feb 2025,1\n",
    "tokyo.csv": "id,sent\n1,2025-03-01T01:00:00+09:00\n",
    "lima.csv": "id,seen\n1,2025-03-01T22:00:00-05:00\n",
    "staff.csv": "name,password,hired\nann,q8Zr41xkT0pw,01/02/2025\nbob,q8Zr41xkT0pw2,03/04/2025\n",
    "totals.csv": "Sales by town\n\ntown;amount\nEly;15,5\nRye;25\nUsk;60\nTotal;100,5\n",
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    book = openpyxl.Workbook()
    for row in [["k", "q", "amount"], ["a", 1, 10], ["b", 2, "=B3*10"], ["c", 4, 45]]:
        book.active.append(row)
    book.save(folder / "unsaved.xlsx")
    book = openpyxl.Workbook()
    for row in [["size", "price", "sold"], ["S", 9.5, 2], ["M", None, 3], ["L", 4.25, 4]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(folder / "shirts.xlsx")

    replies = []
    model = ScriptedModel([lambda _: replies[-1]] * 500)
    with Session(model=model, workspace=folder, sessions=tmp_path_factory.mktemp("sessions")) as session:

        def answer(text, worker="Analyst", language="sql"):
            replies.append(f"```{language}\n{text}\n```")
            return session.ask(f"@{worker} Answer from the files")

        yield answer


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("SELECT sum(stock) FROM prices", [10]),
        ("SELECT price FROM prices WHERE item = 'a'", ["$80"]),
        ("WITH every AS (SELECT * FROM prices) SELECT max(stock) FROM every", [4]),
        ("SELECT sum(people) FROM visits", [60]),
        ("SELECT count(DISTINCT day) FROM visits", [3]),
        ("SELECT sum(q) FROM unsaved", [7]),
        ("SELECT sum(amount) FROM unsaved WHERE k IN ('a', 'c')", [55]),
        ("SELECT date_diff('hour', start, finish) FROM shifts WHERE who = 'a'", [3]),
        ("SELECT who FROM shifts ORDER BY start LIMIT 1", ["a"]),
        ("SELECT sum(amount) FROM totals", [100.5]),
        ("SELECT term, sum(lent) AS lent FROM loans GROUP BY term ORDER BY 2 DESC LIMIT 1", ["6 months", 7]),
        ("SELECT count(DISTINCT month) FROM loans WHERE term = '36 months'", [2]),
        ("SELECT day(seen) FROM lima", [1]),
        ("SELECT sum(price) FROM shirts", [13.75]),
    ],
)
def test_an_answer_that_rests_on_no_doubt_has_no_warning(ask, query, row):
    result = ask(query)
    assert (result.tables[-1]["rows"], result.check, result.warnings) == ([row], "confirmed", ())


@pytest.mark.parametrize(
    ("query", "file"),
    [
        ("SELECT count(*) FROM scores", "scores.csv"),
        ("SELECT max(price) FROM prices", "prices.csv"),
        ("SELECT item, price FROM prices ORDER BY 2 DESC LIMIT 1", "prices.csv"),
        ("WITH costs AS (SELECT price AS cost FROM prices) SELECT min(cost) FROM costs", "prices.csv"),
        ("SELECT people FROM visits ORDER BY day LIMIT 1", "visits.csv"),
        ("SELECT sum(amount) FROM unsaved", "unsaved.xlsx"),
        ("SELECT count(*) FROM unsaved WHERE amount BETWEEN 5 AND 30", "unsaved.xlsx"),
        ("SELECT amount, k FROM unsaved WHERE q = 2", "unsaved.xlsx"),
        ("SELECT day(start) FROM shifts WHERE who = 'a'", "shifts.csv"),
        ("SELECT CAST(min(start) AS DATE) FROM shifts", "shifts.csv"),
    ],
)
def test_an_answer_that_rests_on_a_doubt_is_disputed(ask, query, file):
    result = ask(query)
    assert result.check == "disputed"
    assert any(file in warning for warning in result.warnings)
    assert not any("read_table" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("query", "answer", "other"),
    [("SELECT people FROM visits ORDER BY day LIMIT 1", 10, 20), ("SELECT sum(price * sold) FROM shirts", 36, 64.5)],
)
def test_the_answer_offers_the_result_of_the_other_reading(ask, query, answer, other):
    result = ask(query)
    assert result.tables[-1]["rows"] == [[answer]]
    assert [reading.tables[0]["rows"] for reading in result.readings] == [[[other]]]


def test_a_query_that_fails_on_a_doubted_column_names_the_cause(ask):
    result = ask("SELECT sum(price) FROM prices")
    assert result.stop == "TaskFailure"
    assert "In prices.csv" in result.message


@pytest.mark.parametrize(
    "code", ["len(read_table('visits.csv'))", "len(sql('FROM visits'))", "len(sql('FROM visits '))"]
)
def test_code_is_told_of_a_doubt_each_time_that_it_reads_the_file(ask, code):
    result = ask(code, "Coder", "python")
    assert result.message == "3"
    assert any("dayfirst" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT term, sum(lent) FROM loans GROUP BY term ORDER BY term", "compared as text"),
        ("SELECT term AS t, sum(lent) FROM loans GROUP BY 1 ORDER BY 1", "compared as text"),
        ("SELECT max(month) FROM loans", "compared as text"),
        ("SELECT day(sent), day(seen) FROM tokyo JOIN lima USING (id)", "another offset"),
        ("SELECT sum(price * sold) FROM shirts", "merged over several rows"),
        ("SELECT name FROM staff WHERE hired::date < '2025-01-15'", "day and month"),
    ],
)
def test_order_days_and_products_rest_on_doubts_that_labels_and_sums_do_not(ask, query, cause):
    result = ask(query)
    assert result.check != "confirmed"
    assert cause in " ".join([result.message, *result.warnings])


def test_code_can_settle_a_doubt_about_a_file_with_a_secret_column(ask):
    result = ask("print(read_table('staff.csv', dayfirst=True).to_csv())", "Coder", "python")
    assert "2025-04-03" in result.message
    assert "q8Zr41xkT0pw" not in str(result.to_dict())
