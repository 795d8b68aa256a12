"""What a cell means, and the doubt that a column carries where the file leaves that open."""

import datetime

import openpyxl
import pandas as pd
import pytest

from orchestrator.data.readers.tables import batches, read_table, sources
from orchestrator.data.readers.tables.reading import Reading

DAY = pd.Timestamp
YEAR = datetime.date.today().year


def read(path):
    with sources.opened(path) as parts:
        return next(iter(parts.values()))(reading := Reading()), reading


def csv(tmp_path, cells, separator=","):
    rows = [f'r{number}{separator}"{cell}"\n' for number, cell in enumerate(cells)]
    (tmp_path / "t.csv").write_text(f"name{separator}v\n" + "".join(rows))
    return tmp_path / "t.csv"


def book(tmp_path, rows, merged=(), formats=None, hidden=()):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for cell, code in (formats or {}).items():
        sheet[cell].number_format = code
    for row in hidden:
        sheet.row_dimensions[row].hidden = True
    sheet.parent.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def listed(values):
    return [None if pd.isna(value) else value for value in values]


@pytest.mark.parametrize("mark", ["***", "-", "..", "n.a.", ":", "x", "?", "[c]", "#DIV/0!", "#WERT!", "#ЗНАЧ!"])
@pytest.mark.parametrize(("cell", "value"), [("9.5", 9.5), ("$7", 7), ("31/01/2025", DAY(2025, 1, 31))])
def test_a_mark_is_a_gap(tmp_path, mark, cell, value):
    table, reading = read(csv(tmp_path, [cell, mark, cell]))
    assert listed(table.v) == [value, None, value] and not reading.doubts


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["£9.50", "+ £1,000.00", "- £3.00", "£-4.00", "(£5.00)", "£6.00-"], [9.5, 1000, -3, -4, -5, -6]),
        (["-.12", "12.50-", "3.10+", "\u22124", "\u20135"], [-0.12, -12.5, 3.1, -4, -5]),
        (["1.200,50 €-", "3,00- €", "-4,00 €"], [-1200.5, -3, -4]),
        (["$1,200.00 CR", "$30.00 DR"], [1200, -30]),
        (["12.50", "30.00CR"], [12.5, -30]),
        (["\uff13", "12"], [3, 12]),
        (["$1,200", "$3,400"], [1200, 3400]),
        (["1/31/24", "2/1/99"], [DAY(2024, 1, 31), DAY(1999, 2, 1)]),
        (["2025-01-31 23:00:00+01", "2025-02-01 01:00:00+01"], [DAY("2025-01-31T22:00Z"), DAY("2025-02-01T00:00Z")]),
        (["00417", "00009", "A17"], None),
        (["536365", "536366", "C536379"], None),
        (["555-1234", "555-9876"], None),
        (["12 Elm Street", "9 High Road"], None),
        (["2025-01", "2025-02"], None),
        (["x", "-", "x"], None),
    ],
)
def test_what_is_well_evidenced_is_no_doubt(tmp_path, cells, values):
    table, reading = read(csv(tmp_path, cells))
    assert table.v.tolist() == (values or cells) and not reading.doubts


@pytest.mark.parametrize(
    "cells",
    [
        ["04/27/2025", "04/17/2025 as of 04/15/2025", "12/15/2024"],
        ["12", "<5", "9"],
        ["18", "9", "65+"],
        ["$80", "€70", "¥9000"],
        ["5 kg", "300 g"],
        ["15%", "0.2"],
        ["1.2M", "300K"],
        ["3. März 2025", "9. Mai 2025"],
        ["2025-02-30", "2025-01-01"],
        ["13/01/2025", "01/13/2025"],
        ["24/01/15", "24/02/20", "24/03/09"],
        ["2025-01-01T10:00+01:00", "2025-01-01T10:00"],
        ["9:30", "10:15"],
    ],
)
def test_text_that_looks_like_figures_is_in_doubt(tmp_path, cells):
    table, reading = read(csv(tmp_path, cells))
    assert table.v.tolist() == cells and [doubt.columns for doubt in reading.doubts] == [["v"]]


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        (["01/02/2025"], [DAY(2025, 2, 1), DAY(2025, 1, 2)]),
        (["1,234"], [1234, 1.234]),
        (["1.200", "950"], [1200]),
        ([f"1/31/{(YEAR + 20) % 100}"], [DAY(YEAR + 20, 1, 31)]),
    ],
)
def test_a_doubt_gives_the_other_readings(tmp_path, cells, others):
    (doubt,) = read(path := csv(tmp_path, cells))[1].doubts
    assert [read_table(path, **other.options).v[0] for other in doubt.others] == others


@pytest.mark.parametrize(("word", "is_open"), [("Peña", True), ("Zürich", False)])
def test_an_encoding_is_in_doubt_only_where_another_fits_nearly_as_well(tmp_path, word, is_open):
    (path := tmp_path / "t.csv").write_bytes(f"city,n\n{word},1\n".encode("cp1252"))
    table, reading = read(path)
    others = [read_table(path, **other.options).city[0] for doubt in reading.doubts for other in doubt.others]
    assert bool(others) == is_open and word in [table.city[0], *others]


def test_batches_give_the_doubts_of_the_whole_or_give_up(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 2000)
    path = csv(tmp_path, ["01/02/2025"] * 900)
    assert len(list(batches.frames(path, reading := Reading()))) > 1
    assert reading.doubts == read(path)[1].doubts != []
    with pytest.raises(batches.Irregular):
        list(batches.frames(csv(tmp_path, ["open"] * 500 + ["$5", "€6"] * 500), Reading()))


def test_one_column_settles_the_order_of_another(tmp_path):
    (tmp_path / "t.csv").write_text("sent,paid\n01/02/2025,13/02/2025\n")
    table, reading = read(tmp_path / "t.csv")
    assert table.sent[0] == DAY(2025, 2, 1) and not reading.doubts


def test_offsets_that_differ_leave_only_the_days_in_doubt(tmp_path):
    table, reading = read(csv(tmp_path, ["2025-03-30T00:30:00+01:00", "2025-03-30T04:30:00+02:00"]))
    assert table.v[1] - table.v[0] == pd.Timedelta(hours=3)
    assert [doubt.is_about_days for doubt in reading.doubts] == [True]


def test_a_merged_amount_counts_once_and_keys_fill_down(tmp_path):
    rows = [
        ["order", "year", "item", "freight"],
        [1041, 2024, "rope", 30],
        [None, None, "tar"],
        [1057, 2025, "oar", 12],
    ]
    table, reading = read(book(tmp_path, rows, ["A2:A3", "B2:B3", "D2:D3"]))
    assert (table.order.tolist(), table.year.tolist()) == ([1041, 1041, 1057], [2024, 2024, 2025])
    assert listed(table.freight) == [30, None, 12]
    assert [(doubt.columns, doubt.spares_sums) for doubt in reading.doubts] == [(["freight"], True)]


def test_a_merged_number_that_could_be_either_is_in_doubt(tmp_path):
    path = book(tmp_path, [["item", "n"], ["rope", 30], ["tar"], ["oar", 12]], ["B2:B3"])
    table, reading = read(path)
    assert table.n.sum() == 42 and read_table(path, **reading.doubts[0].others[0].options).n.sum() == 72


def test_an_amount_that_spans_rows_of_a_page_counts_once(tmp_path):
    rows = "<tr><td rowspan=2>A<td>rope<td rowspan=2> <b>$30.50</b><tr><td>tar<tr><td>B<td>oar<td>$12.00"
    (tmp_path / "t.html").write_text(f"<table><tr><th>order<th>item<th>fee{rows}</table>")
    table = read_table(tmp_path / "t.html")
    assert table.order.tolist() == ["A", "A", "B"] and listed(table.fee) == [30.5, None, 12]


def test_a_formula_with_no_value_is_a_doubt_on_its_cell_and_an_error_is_a_gap(tmp_path):
    rows = [["Costs"], [], ["k", "amount"], ["a", 10], [], ["b", "=B4*2"], ["c", "#DIV/0!"], ["d", 45]]
    table, reading = read(book(tmp_path, rows))
    assert listed(table.amount) == [10, None, None, 45]
    assert [(doubt.columns, doubt.rows) for doubt in reading.doubts] == [(["amount"], [1])]


def test_number_formats(tmp_path):
    formats = {"A2": "00000", "A3": "00000", "B2": r'"N"\-00\-00', "B3": r'"N"\-00\-00', "C2": "0%", "C3": "0.0%"}
    table, reading = read(book(tmp_path, [["bin", "ref", "off"], [417, 5, 0.15], [9, 12345, 0.2]], formats=formats))
    assert table.to_numpy().tolist() == [["00417", "N-00-05", 0.15], ["00009", "N-123-45", 0.2]]
    assert reading.units == {"off": "fraction"} and read(csv(tmp_path, ["15%"]))[1].units == {"v": "%"}


def test_hidden_rows_are_kept_and_in_doubt(tmp_path):
    path = book(tmp_path, [["k", "n"], ["a", 1], ["b", 20], ["c", 300]], hidden=[3])
    table, reading = read(path)
    assert table.n.sum() == 321 and read_table(path, **reading.doubts[0].others[0].options).n.sum() == 301
