"""Which files are parts of one table, and what that table holds. The readers run in this process."""

import pandas as pd
import pytest

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.parts.comparisons import job_for
from orchestrator.data.readers import comparing, profile, queries
from orchestrator.data.readers.parts.names import matches, pattern_for
from orchestrator.data.readers.tables import read_table, take_notes
from orchestrator.data.sql.schema import schema_view
from orchestrator.data.sql.short.outline import outline_of
from orchestrator.data.views import file_views


def orders(month, ids=None, **more):
    ids = list(ids or range(month * 1000, month * 1000 + 10))
    days = [f"2026-{month:02}-{13 + number % 10}" for number in ids]
    return pd.DataFrame({"order_id": ids, "placed": days, "amt": [number % 7 + 0.5 for number in ids], **more})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Saves some files, and gives their catalogue."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queries, "SOURCES", {})

    def save(files, declared=None):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            elif isinstance(content, dict):
                with pd.ExcelWriter(path) as book:
                    for sheet, frame in content.items():
                        frame.to_excel(book, sheet_name=sheet, index=False)
            else:
                content.to_csv(path, index=False)
        apart = Catalogue({name: profile.describe(tmp_path / name) for name in sorted(files)})
        compared = []
        for series in apart.series_of(declared or {}):
            compared.append(series.compared(comparing.compare(cache=tmp_path, **job_for(series, tmp_path))))
        catalogue = Catalogue(apart.profiles, series=compared)
        queries.SOURCES.update({table.name: table.as_source.for_reader() for table in catalogue.every_table})
        return catalogue

    yield save
    take_notes()


def names(catalogue):
    return [table.name for table in catalogue.tables]


def doubts(catalogue):
    return [doubt.why for doubt in catalogue.tables[0].doubts]


def one(query):
    return queries.sql(query).iloc[0].tolist()


@pytest.mark.parametrize(
    ("first", "second", "name", "pattern"),
    [
        ("orders_2026-09.csv", "orders_2026-10.csv", "orders", "orders_*.csv"),
        ("Sales Jan.csv", "Sales February.csv", "sales", "Sales *.csv"),
        ("2026/01/orders.csv", "2026/02/orders.csv", "orders", "*/*/orders.csv"),
        ("orders/2026-09.csv", "orders/2026-10.csv", "orders", "orders/*.csv"),
        ("2026-09 web orders.csv", "2026-10 web orders.csv", "web_orders", "* web orders.csv"),
        ("orders_Q1_2026.csv", "orders_Q2_2026.csv", "orders", "orders_Q*.csv"),
        ("covid19_part1.csv", "covid19_part2.csv", "covid19_part", "covid19_part*.csv"),
        ("Umsätze März.csv", "Umsätze Mai.csv", "umsätze", "Umsätze *.csv"),
        ("orders_2026-09.csv", "orders_2026-10 final.csv", "orders", "orders_*.csv"),
        ("orders.csv", "orders (1).csv", "orders_all", "orders*.csv"),
        ("jan.csv", "feb.csv", "combined", "*.csv"),
    ],
)
def test_parts_are_one_table_named_after_what_their_names_share(folder, first, second, name, pattern):
    catalogue = folder({first: orders(9), second: orders(10)})
    [table] = catalogue.tables
    assert (table.name, table.source, table.rows, table.doubts) == (name, pattern, 20, [])
    assert table.is_key(table.column("order_id"))
    assert one(f'SELECT count(*), min(file), max(file) FROM "{name}"') == [20, *sorted([first, second])]
    assert [one(f'SELECT count(*) FROM "{part.name}"') for part in table.parts] == [[10], [10]]
    assert read_table(pattern).groupby("file").size().to_dict() == {first: 10, second: 10}


STOCK = pd.DataFrame({"sku": ["a", "b", "c", "d"], "qty": [1, 2, 3, 4]})
LINES = pd.concat([orders(9), orders(9)])
APART = {
    "a copy": {"orders.csv": orders(9), "orders (1).csv": orders(9)},
    "a correction": {"orders.csv": orders(9), "orders_v2.csv": orders(9).assign(amt=1.5)},
    "cumulative exports": {"orders_2026-09.csv": orders(9), "orders_2026-10.csv": pd.concat([orders(9), orders(10)])},
    "restated keys": {"orders_2026-09.csv": orders(9), "orders_2026-10.csv": orders(9).assign(amt=9.5)},
    "restated lines": {"orders_2026-09.csv": LINES, "orders_2026-10.csv": LINES.assign(amt=LINES.amt + 0.25)},
    "stamped exports": {f"orders_2026-{n}.csv": orders(9, exported=f"2026-{n}-28") for n in (10, 11)},
    "snapshots": {"stock_jan.csv": STOCK, "stock_feb.csv": STOCK.assign(qty=[5, 6, 7, 8])},
    "a type that changed": {"x_1.csv": orders(9, code=7), "x_2.csv": orders(9, code=[7] * 5 + ["a"] * 5)},
    "other subjects": {"customers.csv": orders(9), "suppliers.csv": orders(10)},
    "budget and actual": {"2026_budget.csv": orders(9), "2026_actual.csv": orders(10)},
    "numbered tables": {"table1.csv": orders(9), "table2.csv": orders(10, note="x")},
    "downloads with no key": {"x.csv": pd.DataFrame({"n": [1, 1]}), "x (1).csv": pd.DataFrame({"n": [2, 2]})},
}


@pytest.mark.parametrize("case", APART)
def test_versions_and_strangers_stay_apart(folder, case):
    assert sorted(table.source for table in folder(APART[case]).tables) == sorted(APART[case])


def test_a_pattern_over_versions_or_strangers_is_refused(folder):
    catalogue = folder(APART["cumulative exports"] | {"stock.csv": STOCK})
    assert "share 10 rows" in catalogue.tables[1].notes[-1]
    with pytest.raises(ValueError, match="share 10 rows, which would be counted twice"):
        read_table("orders_*.csv")
    with pytest.raises(ValueError, match=r"stock\.csv has other columns"):
        read_table("*.csv")
    with pytest.raises(FileNotFoundError, match="No file matches"):
        read_table("sales_*.csv")


def test_a_label_that_comes_again_each_month_is_no_overlap(folder):
    months = {f"sales_{month}.csv": STOCK.assign(month=month, qty=STOCK.qty * len(month)) for month in ("may", "june")}
    catalogue = folder(months)
    assert (names(catalogue), doubts(catalogue)) == (["sales"], [])
    catalogue = folder({f"rents_{month}.csv": STOCK.assign(month=month) for month in ("may", "june")})
    assert names(catalogue) == ["rents"] and "may be counted twice" in doubts(catalogue)[0]


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"orders_2026-11.csv": pd.concat([orders(10)[:1], orders(11)])}, "share 1 row"),
        ({"orders_2026-11.csv": orders(11, range(9000, 9010))}, "share 10 values of 'order_id'"),
        ({"orders_2026-10_v2.csv": orders(10).assign(amt=1)}, "another version of orders_2026-10.csv"),
        ({"orders_2026-11.csv": STOCK}, "orders_2026-11.csv are left out: it has other columns"),
        ({"orders_2026-11.xlsx": b"PK\3\4 torn"}, "the rows of orders_2026-11.xlsx are left out"),
        ({"orders_2026-11.csv": orders(11).rename(columns={"amt": "amount"})}, "another name"),
    ],
)
def test_what_is_unclear_is_a_doubt(folder, more, why):
    catalogue = folder({"orders_2026-09.csv": orders(9), "orders_2026-10.csv": orders(10), **more})
    assert names(catalogue)[0] == "orders"
    assert why in doubts(catalogue)[0]


def test_copies_beside_the_parts_are_left_out_and_joins_go_to_the_whole(folder):
    files = {
        "orders.csv": pd.concat([orders(9), orders(10)]).assign(x=1)[["x", "amt"]],
        "orders_2026-09 (1).csv": orders(9),
        "orders_2026-09.csv": orders(9),
        "orders_2026-10.csv": orders(10),
        "refunds.csv": pd.DataFrame({"order_id": [9001, 9002, 9002, 9004, 10001], "paid": 2.25}),
    }
    catalogue = folder(files)
    assert names(catalogue) == ["orders", "orders_2026_09__1_", "orders_all", "refunds"]
    assert catalogue.to_dict()["joins"] == [["refunds.order_id", "orders_all.order_id"]]
    whole = catalogue.tables[2]
    assert (whole.rows, whole.doubts, len(read_table(whole.source))) == (20, [], 20)


def test_columns_may_move_come_later_and_change_type(folder):
    catalogue = folder(
        {
            "orders_2026-08.csv": orders(8, zip=1)[:0],
            "orders_2026-09.csv": orders(9, zip=[None, *[12345] * 9], file="a.pdf").assign(amt=2),
            "orders_2026-10.csv": orders(10, zip="N1 9GU", rush=True).iloc[:, ::-1].rename(columns={"amt": "Amt"}),
        }
    )
    [table] = catalogue.tables
    expected = ["order_id", "placed", "amt", "zip", "file", "rush", "source_file"]
    assert [column.name for column in table.columns] == expected
    assert [column.type for column in table.columns] == ["int", "datetime", "float", "text", "text", "bool", "text"]
    assert table.column("placed").range == ["2026-09-13", "2026-10-22"]
    assert (table.column("zip").missing, table.column("zip").distinct, table.column("rush").missing) == (1, 2, 10)
    for frame in (queries.sql("FROM orders"), read_table("orders_*.csv")):
        assert list(frame) == expected
        assert (frame.order_id.dtype.kind, frame.placed.dtype.kind) == ("i", "M")
        assert frame.amt.sum() == 20 + orders(10).amt.sum()
        assert frame.zip.value_counts().to_dict() == {"N1 9GU": 10, "12345": 9}


def test_workbooks_are_combined_sheet_by_sheet(folder):
    books = {f"Sales {name}.xlsx": {name: orders(month)} for name, month in (("Jan", 1), ("Feb", 2))}
    for month in (9, 10):
        books[f"plan_2026-{month:02}.xlsx"] = {"Budget": orders(month), "Actual": orders(month).assign(amt=1)}
    assert sorted(names(folder(books))) == ["actual", "budget", "sales"]
    assert one("SELECT (SELECT count(*) FROM sales), sum(amt) FROM actual") == [20, 20]


def test_notes_doubts_and_secrets_of_a_part_reach_the_whole(folder):
    unclear = orders(10, password="hunter2").assign(placed=[f"0{1 + n % 9}/10/2026" for n in range(10)])
    catalogue = folder({"orders_2026-09.csv": orders(9), "orders_2026-10.csv": unclear})
    [table] = catalogue.tables
    assert (table.doubts[-1].file, table.doubts[-1].columns) == ("orders_2026-10.csv", ["placed"])
    assert table.withheld == ["password"]
    assert "hunter2" not in queries.sql("FROM orders").to_csv() + read_table("orders_*.csv").to_csv()


def test_declared_files_are_one_table_even_if_they_overlap(folder):
    files = {"north.csv": orders(9), "south.csv": orders(9), "shops.csv": STOCK}
    catalogue = folder(files, {"shops": [("north.csv", ""), ("south.csv", "")]})
    assert names(catalogue) == ["shops", "shops_csv"]
    assert "counted twice" in doubts(catalogue)[0]


def test_prompts_show_the_whole_once_and_a_part_only_if_it_is_named(folder):
    catalogue = folder({f"orders_2026-{month:02}.csv": orders(month) for month in range(1, 13)})
    assert [table["name"] for table in schema_view(catalogue, "", "", 9000, None)["tables"]] == ["orders"]
    assert len(outline_of(catalogue, "", "", 9000, None)["tables"]) == 1
    assert names(catalogue.for_text("Total of orders_2026-03.csv?")) == ["orders", "orders_2026_03"]
    assert names(catalogue.for_text("FROM orders_2026_04")) == ["orders", "orders_2026_04"]
    [view] = file_views(catalogue, ["orders_*.csv"], "", None)["files"]
    assert view["tables"][0]["rows"].splitlines()[1] == "1000,2026-01-13 00:00:00,6.5,orders_2026-01.csv"


def test_a_pattern_matches_its_files_and_no_others():
    files = ["a [x]/o_jan.csv", "a [x]/o_feb.xlsx"]
    for others in ([], ["a [x]/o_summary.csv"]):
        pattern = pattern_for(files, others)
        assert [matches(file, pattern) for file in [*files, *others]] == [True, True, *[False] * len(others)]
