"""What a chart shows of awkward tables, and the replies that choose it."""

import datetime
import io
from decimal import Decimal

import pytest

from orchestrator.plugin import BadReply, ResultTable
from orchestrator.workers.chart.drawing import CannotDraw, Chart, Column, draw, style
from orchestrator.workers.chart.lines import LineForm
from orchestrator.workers.chart.orders import chart_of, checked
from support.gbnf import accepts

pytestmark = pytest.mark.filterwarnings("error")


def table_of(columns, *rows):
    return ResultTable(tuple(columns.split()), rows, len(rows))


SALES = table_of("region revenue", ("North", 5), ("South", 7))
WIDE = table_of("year revenue costs", (2025, 5, 1), (2026, 7, 2))
LONG = table_of("month region revenue", ("2026-01", "N", 1), ("2026-01", "S", 2), ("2026-02", "N", 3))


@pytest.fixture
def drawn(monkeypatch):
    """Draws rows of x and y, and gives the last panel and the notes."""
    figures = []
    finished = style.Canvas.finished

    def keeping(canvas, *arguments):
        figures.append(canvas.figure)
        return finished(canvas, *arguments)

    monkeypatch.setattr(style.Canvas, "finished", keeping)

    def drawn(kind, rows, *, is_code=False, **more):
        result = draw(Chart(kind, "Title", Column(0, "X", is_code), (Column(1, "Y"),), **more), rows)
        return figures[-1].axes[-1], " ".join(result.notes)

    return drawn


def texts(labels):
    return [label.get_text() for label in labels]


def test_numbers_are_written_in_full_and_years_plain(drawn):
    axes, notes = drawn("line", [(2025, 3_000_100), (2024, Decimal(3_000_000)), (2026, 3_000_400)], is_code=True)
    assert {"2024", "2025", "2026"} <= set(texts(axes.get_xticklabels()))
    assert "3,000,200" in texts(axes.get_yticklabels()) and not axes.yaxis.get_offset_text().get_text()
    assert list(axes.lines[0].get_ydata()) == [3_000_000, 3_000_100, 3_000_400]
    assert not notes and not axes.figure.legends


def test_months_and_weekdays_are_put_in_order_and_thinned(drawn):
    axes, _ = drawn("bar", [("Friday", 1), ("Monday", 2), ("Tuesday", 3)], keeps_order=False)
    assert texts(axes.get_xticklabels()) == ["Monday", "Tuesday", "Friday"]
    axes, _ = drawn("line", [(f"{2026 - n // 12}-{n % 12 + 1:02}", n) for n in range(48)])
    assert texts(axes.get_xticklabels())[:2] == ["Jan\n2023", "Jul"]


def test_many_names_lie_flat_and_those_left_out_are_counted(drawn):
    axes, notes = drawn("bar", [(f"Customer {n}", n) for n in range(2000)])
    assert texts(axes.get_yticklabels())[0] == "Customer 1999" and "60 largest of 2,000" in notes


def test_rows_that_share_a_name_are_added_up_and_it_says_so(drawn):
    axes, notes = drawn("bar", [("a", 1), ("b", -5), ("a", 2), (None, 4), ("c", None)])
    bars = dict(zip(texts(axes.get_xticklabels()), (bar.get_height() for bar in axes.patches), strict=True))
    assert bars == {"a": 3, "b": -5, "c": 0, "(none)": 4} and "added up" in notes
    assert "\u2013" in texts(axes.texts)


def test_several_series_get_a_legend(drawn):
    axes, notes = drawn("line", [(1, 1, "_a"), (1, 2, "b"), (None, 2, "b")], series=Column(2, "Kind"))
    assert texts(axes.figure.legends[0].texts) == ["_a", "b"] and "1 row with no X" in notes


DAY = datetime.datetime(2026, 3, 2)
AWKWARD = {
    "one row": [("$x^{ and $", 0)],
    "one number": [(5, 5)],
    "one day": [(DAY.date(), 1e15)],
    "one moment": [(DAY.replace(hour=9, tzinfo=datetime.UTC), 1e-9)],
    "one month": [("2026-03", 1), (None, 2)],
    "hours": [(DAY + datetime.timedelta(minutes=37 * n), n) for n in range(600)],
    "other scripts": [("東京", 1), ("\x00\n", 2), ("", 3), (True, float("inf"))],
    "no names": [(None, 1)],
    "far apart": [("0001-01", 1), ("9999-12", 2)],
    "last day": [("2026-01-05", 1), ("9999-12-31", 2)],
}


@pytest.mark.parametrize("kind", ["bar", "line", "scatter"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_are_drawn(kind, case):
    from matplotlib.image import imread

    picture = imread(io.BytesIO(draw(Chart(kind, "$5 to $9", Column(0, "X"), (Column(1, "Y"),)), AWKWARD[case]).png))
    assert picture.shape[1] == 1350 and picture.min() < 0.5


@pytest.mark.parametrize(("kind", "rows"), [("pie", [("a", -1), ("b", 2)]), ("bar", [("a", None)]), ("line", [])])
def test_what_cannot_be_shown_is_refused(drawn, kind, rows):
    with pytest.raises(CannotDraw):
        drawn(kind, rows)


@pytest.mark.parametrize(
    "reply",
    [
        {"kind": "radar", "x": "region"},
        {"kind": "bar", "x": "revenue", "y": ["region"]},
        {"kind": "bar", "y": ["revenue"]},
        {"kind": "file", "name": "/tmp/a.csv"},
        {"kind": "file", "name": ".env.csv"},
        {"kind": "file", "name": "a.pdf"},
    ],
)
def test_a_reply_that_does_not_fit_is_sent_back(reply):
    with pytest.raises(BadReply):
        checked(reply, SALES)


@pytest.mark.parametrize(
    ("table", "line", "title"),
    [
        (SALES, "bar", "Revenue by region"),
        (SALES, "histogram", "Distribution of revenue"),
        (WIDE, "line Year; Revenue; Costs", "Revenue and costs by year"),
        (WIDE, "scatter Costs; Revenue", "Revenue against costs"),
        (LONG, "line Month; Revenue", "Revenue by month and region"),
        (table_of("low high", (1, 2)), "bar", "Low and high"),
        (table_of('a"b\\', ("x",), ("y",)), "pie", 'Number of rows by a"b\\'),
    ],
)
def test_a_line_under_the_grammar_is_a_chart(table, line, title):
    form = LineForm(table, "Draw it", set())
    assert accepts(form.grammar, line)
    assert chart_of(checked(form.read(line), table), table).title == title


def test_the_grammar_allows_only_what_fits():
    grammar = LineForm(LONG, "Draw it", set()).grammar
    assert accepts(grammar, "excel") and accepts(grammar, "csv")
    assert not any(accepts(grammar, line) for line in ("bar Month; Region", "bar Day; Revenue", "out.csv"))


def test_a_file_is_named_only_as_the_user_spelt_it_and_never_as_its_input():
    form = LineForm(SALES, "Save the returns in orders.csv as 'late returns.xlsx'.", {"orders.csv"})
    assert accepts(form.grammar, "late returns.xlsx") and not accepts(form.grammar, "orders.csv")
    assert checked(form.read("late returns.xlsx"), SALES) == {"kind": "file", "name": "late returns.xlsx"}


def test_a_chart_takes_the_name_that_the_user_gave_it():
    form = LineForm(SALES, "Draw it as q3.png", set())
    assert checked(form.read("pie"), SALES)["name"] == "q3.png" and not accepts(form.grammar, "q3.png")
