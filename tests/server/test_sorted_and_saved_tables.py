"""Tables as the page sorts and saves them."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from orchestrator.core.events import ResultTable
from orchestrator.data.spreadsheets import as_csv, csv_pieces
from orchestrator.server.tables import Order, page_of
from orchestrator.server.wording import without_python
from orchestrator.transcript.checkpoints import CheckpointStore
from support.model_server import sql


def stored(folder, values):
    parquet.write_table(pa.table({"0": values}), folder / "rows.parquet")
    digest = CheckpointStore(folder).put_file(folder / "rows.parquet")
    return ResultTable(("value",), (), len(values), digest)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([9.5, float("nan"), None, 1000.0], ["1,000.00", "9.50", "", ""]),
        ([datetime.timedelta(days=days) for days in (9, 10)], ["10 days", "9 days"]),
        (["apple", None, "Pear", "fig"], ["Pear", "fig", "apple", ""]),
        (pa.array(["a", "b"]).dictionary_encode(), ["b", "a"]),
        ([[1], [2]], ["[2]", "[1]"]),
        ([Decimal("9.25"), Decimal("10.50")], ["10.50", "9.25"]),
        ([None, None], ["", ""]),
    ],
)
def test_a_column_is_sorted_by_its_type_with_gaps_last(tmp_path, values, shown):
    page = page_of("0", stored(tmp_path, values), tmp_path, 99, Order(0, is_descending=True))
    assert [row[0] for row in page.rows] == shown


def test_a_table_that_was_kept_only_in_part_is_not_sorted(tmp_path):
    page = page_of("0", ResultTable(("n",), ((1,), (2,)), 500), tmp_path, 0, Order(0, is_descending=True))
    assert page.rows == [["1"], ["2"]] and page.order is None and not page.is_whole


def test_only_what_could_run_as_a_formula_gets_an_apostrophe(tmp_path):
    safe = ["+44 20 7946 0958", "+1 (555) 010-9999", "+4420", "-", "--", "-12.5", "-5%", "a=b"]
    risky = ["=1+1", "+1+1", "-2-3", "@SUM(A1)", "-cmd|x", "+A1", "\t=1", " =1", "+1 1+cmd|x"]
    table = ResultTable(("text",), tuple((text,) for text in safe + risky), len(safe + risky))
    assert as_csv(table, tmp_path).splitlines()[1:] == safe + [f"'{text}" for text in risky]


def test_a_note_about_a_table_reaches_the_reader_without_python(home):
    (home.workspace / "sales.csv").write_text("region,amount\nnorth,10\nsouth,32\neast,5\nTotal,50\n")
    (home.workspace / "bare.csv").write_text("1,2.5\n3,4.5\n5,6.5\n")
    notes = ". ".join(". ".join(table["notes"]) for table in home.session("Analyst").catalogue()["tables"])
    assert "=" in notes and "=" not in without_python(notes) and "no header" in without_python(notes)


def test_over_a_million_rows_are_sorted_and_saved(home, server):
    (home.workspace / "n.csv").write_text("i\n" + "".join(f"{i}\n" for i in range(1001)))
    server.default = sql("SELECT a.i * 1001 + b.i AS amount FROM n a, n b")
    session = home.session("Analyst")
    table = session.ask("@Analyst pairs").parts[0].table
    assert page_of("0", table, session.folder, 0, Order(0, is_descending=True)).rows[0] == ["1,002,000"]
    assert sum(piece.count("\n") for piece in csv_pieces(table, session.folder)) == 1_002_002
