"""Each kind of file that a plain reading gets wrong, with its right value."""

import gzip
import io
import json
import sqlite3
import zipfile

import openpyxl
import pandas as pd
import pytest

from orchestrator.data.readers import files
from orchestrator.data.readers.tables import read_table, take_notes
from support.home import TESTS

FILES = TESTS / "cases/files"
SALES = "region,sales\nNorth,10\nSouth,20\nWest,30\n"
DAY = pd.Timestamp


@pytest.fixture(params=["installed", "bare"])
def read(request, tmp_path, monkeypatch):
    """Text and JSON must read the same with nothing but pandas."""
    if request.param == "bare":
        monkeypatch.setattr(files.importlib.util, "find_spec", lambda _: None)

    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        take_notes()
        return read_table(tmp_path / name, **options), " ".join(take_notes())

    return read


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "column", "values", "note"),
    [
        ("regions.csv", "region", ["NA", "EMEA", "NA", "APAC"], "kept as a value"),
        ("merged.xlsx", 0, ["North", "North", "North"], "merged"),
        ("hidden.xlsx", "v", [100, 200], "the others are"),
        ("line-break.xlsx", -1, None, ""),
        ("gbk.csv", 0, None, "gb18030"),
        ("cp1250.csv", 0, ["Łódź"], "encoding="),
        ("born.csv", "born", [DAY(1955, 3, 25), DAY(1962, 11, 30), DAY(1988, 1, 15)], "two-digit years"),
        ("offsets.csv", "at", [DAY("2025-03-01T00:30+01:00"), DAY("2025-04-01T00:30+02:00")], "UTC"),
        ("subtotals.csv", "amount", [1, 2, 4, 5], "'N Total' (and 2 more"),
        ("heji.csv", "金额", [10, 20, 30], "'合计'"),
        ("contacts.csv", "name", ["Ann Lee", "Bo Chan", "Cy Dunn", "Acme Trading Co."], ""),
        ("zips.json", 0, ["01234"], "leading zeros"),
        ("web-export.xls", "qty", [4, 5], ""),
    ],
)
def test_saved_files(name, column, values, note):
    take_notes()
    table = read_table(FILES / name)
    found = (table.iloc[:, column] if isinstance(column, int) else table[column]).tolist()
    assert values is None or found[: len(values) if isinstance(column, int) else None] == values
    assert note in " ".join(take_notes())


def test_the_other_saved_files():
    assert read_table(FILES / "two-headers.xlsx").filter(regex="(?i)2025 revenue").sum().tolist() == [120]
    assert (len(ages := read_table(FILES / "note-below.xlsx").age), ages.dtype.kind) == (3, "i")
    assert read_table(FILES / "line-break.xlsx").map(lambda cell: "\n" in str(cell) and "_x" not in cell).any(axis=None)
    assert read_table(FILES / "long-ids.csv").filter(like="id").nunique().tolist() == [2]
    assert "产品" in read_table(FILES / "gbk.csv")
    for name, total in (("old.xls", 42), ("flat-package.xlsx", 7)):
        assert read_table(FILES / name).select_dtypes("number").iloc[:, -1].sum() == total
    take_notes()
    read_table(FILES / "formulas.xlsx")
    assert "formulas have no stored value" in " ".join(take_notes())


@pytest.mark.parametrize(
    "text",
    [
        SALES + "Total sales,60",
        SALES + ",60",
        SALES + "Total,60\nAverage,20",
        SALES.replace("North", "Alle,60\nNorth"),
        "id,sales\n1,10\n2,20\n3,30\nИтого,60",
        SALES + "\nregion,sales\n\nSource: the ledger,\nPrinted on Monday,",
        "Sales\n\n\n" + SALES.replace("\n", ",,\r\n"),
    ],
)
def test_rows_that_are_not_data_are_left_out_and_named(read, text):
    table, notes = read(text)
    assert table.sales.tolist() == [10, 20, 30] and table.shape[1] == 2 and notes


def test_one_sum_does_not_make_a_total_and_an_option_keeps_one(read):
    table, notes = read(SALES + "East,60")
    assert len(table) == 4 and notes == ""
    assert len(read(SALES + "Total,60", keep_totals=True)[0]) == 4
    assert read("id,name,n\n1,a,5\n2,b,7\n3,c,9")[1] == ""


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        ("a,b\nA,9%\nB,12.5%\nC,78.5%", [9, 12.5, 78.5], "in %"),
        ("a;b\nx;R$ 1.200,50\ny;R$ 3,00", [1200.5, 3], "in R$"),
        ("a;b\nx;80,00 kr\ny;-1 200,50 kr", [80, -1200.5], "in kr"),
        ('a,b\nx," $1,200.00 "\ny, $-   \nz, $(3.50)', [1200, 0, -3.5], "in $"),
        ("a,b\nx,$5\ny,€6", ["$5", "€6"], ""),
        ("a,b\nx,SKU 12\ny,SKU 13", ["SKU 12", "SKU 13"], ""),
        ("a,b\nx,P001\ny,P002", ["P001", "P002"], ""),
        ("a,b\nA,1.10\nB,1.1", ["1.10", "1.1"], "both 1.1 and 1.10"),
        ("a,b\nA,12E3\nB,1400", ["12E3", "1400"], "may be a code"),
        ("a,b\nA,10.01.01\nB,10.01.02", ["10.01.01", "10.01.02"], "may be a code"),
        ("a,b\nA,10.01.25\nB,31.01.25", [DAY(2025, 1, 10), DAY(2025, 1, 31)], "day first"),
        ("a,b\nA,13/01/2025 1:30 PM\nB,1 Feb 2025", [DAY(2025, 1, 13, 13, 30), DAY(2025, 2, 1)], "day first"),
        ("a,b\nA,2025-01-31T23:00:00Z", [DAY("2025-01-31T23:00Z")], ""),
        ("a,b\nx,None\ny,Minor", ["None", "Minor"], "kept as a value"),
        ("a\tb\nr1\t1\t2\nr2\t3\t7", [2, 7], "no heading"),
        ("Sales by month\n\na,b,2025-02\nN,1,2", [1], "line 3"),
        ("Konto:;DE123\nName:;Ann\nVon:;01.01.2025\nBis:;31.01.2025\n\na;b;c\nx;1,50;y", [1.5], "line 6"),
        ("a,2024,,2025,\n,b,c,b,c\nx,1,2,3,4", None, "header rows are joined"),
    ],
)
def test_a_columns_meaning(read, text, values, note):
    table, notes = read(text)
    assert (table.b.tolist() if values else table["2025 b"].tolist()) == (values or [3])
    assert note in notes


def test_marks_for_a_gap_are_gaps_among_numbers(read):
    assert read("a,b\nx,1\ny,NA\nz,null")[0].b.isna().tolist() == [False, True, True]


def test_a_file_with_no_header_loses_no_row(read):
    table, notes = read("2025-01-01,Rent,-900\n2025-01-02,Food,-20")
    assert table.column_3.tolist() == [-900, -20] and "header_line=1" in notes


@pytest.mark.parametrize(("before", "line"), [(0, 2), (1000, 1002)])
def test_a_row_that_is_too_wide_is_an_error_that_names_its_line(read, before, line):
    with pytest.raises(ValueError, match=f"line {line} has 4 fields"):
        read("name,city,amount\n" + "Cy,Rome,5\n" * before + "Ann,Bern,1,200\nBob,Oslo,300")


def test_a_late_value_counts_as_much_as_an_early_one(read):
    rows = "".join(f"{n};{n % 7};Bern\n" for n in range(100_001))
    table, _ = read(f"zip;n;town\n{rows}00417;1.200;Zürich\n".encode("cp1252"))
    assert table.iloc[-1].tolist() == ["00417", "1.200", "Zürich"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", '[{"zip":"00417","d":"01/02/2025","n":1.5},{"zip":"1","d":"13/02/2025","n":"2"}]'),
        ("t.json", '\ufeff{"count":2,"data":[{"zip":"00417","d":"2025-02-01","n":1.5}]}'),
        ("t.json", '{"zip":{"0":"00417"},"d":{"0":"2025-02-01"},"n":{"0":1.5}}'),
        ("t.jsonl", '{"zip":"00417","d":"2025-02-01","n":1.5}\n\n{"zip":"2"}\n'),
        ("t.csv.gz", gzip.compress(b"zip;d;n\n00417;01.02.2025;1,50", mtime=0)),
        ("t.zip", zipped({"t.csv": "zip;d;n\n00417;01.02.2025;1,50", "__MACOSX/._t.csv": "\0"})),
    ],
    ids=range(6),
)
def test_the_same_rules_hold_in_every_format(read, name, content):
    assert read(content, name)[0].iloc[0].tolist() == ["00417", DAY(2025, 2, 1), 1.5]


def test_parquet_ods_html_and_a_database(tmp_path):
    frame = pd.DataFrame({"name": ["a", "b"], "n": [1, 5]})
    frame.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.html").write_text(f"<h1>Größe</h1>{frame.to_html(index=False)}")
    import odfdo

    (book := odfdo.Document("spreadsheet")).body.clear()
    (sheet := odfdo.Table("One")).set_values([list(frame), *frame.to_numpy().tolist()])
    book.body.append(sheet)
    book.save(tmp_path / "t.ods")
    for name in ("t.parquet", "t.html", "t.ods"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), frame)
    with sqlite3.connect(tmp_path / "t.db") as database:
        database.executescript("create table t (n integer); insert into t values (9), (''), (10)")
    assert read_table(tmp_path / "t.db").n.mean() == 9.5


def test_an_encoding_settles_it_and_keeps_the_other_rules(read):
    table, notes = read("miasto;n\nŁódź;1,5".encode("cp1250"), encoding="cp1250")
    assert table.iloc[0].tolist() == ["Łódź", 1.5] and "read as cp" not in notes


@pytest.mark.parametrize("name", ["bomb.csv.gz", "bomb.zip", "far.xlsx", "cut.xlsx", "cut.json"])
def test_a_file_past_a_limit_or_damaged_is_refused_with_the_reason(tmp_path, name):
    path = tmp_path / name
    if name == "far.xlsx":
        book = openpyxl.Workbook()
        book.active["A1"], book.active["XFD1048576"] = 1, 2
        book.save(path)
    else:
        make = {
            "bomb.csv.gz": lambda: gzip.compress(b"0" * 60_000_000),
            "bomb.zip": lambda: zipped({"a.csv": "0" * 60_000_000}),
            "cut.xlsx": lambda: (FILES / "merged.xlsx").read_bytes()[:900],
            "cut.json": lambda: json.dumps([{"a": 1}]).encode()[:-2],
        }
        path.write_bytes(make[name]())
    with pytest.raises(ValueError, match=r"200 times its size|the limit is 50,000,000 cells|damaged|not valid JSON"):
        read_table(path)


def test_a_format_that_needs_a_package_names_it(monkeypatch, tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(files.importlib.util, "find_spec", lambda _: None)
    for path, package in ((tmp_path / "t.parquet", "pyarrow"), (FILES / "old.xls", "python-calamine")):
        with pytest.raises(ValueError, match=f"pip install {package}"):
            read_table(path)
    assert read_table(FILES / "note-below.xlsx").age.dtype.kind == "i"
