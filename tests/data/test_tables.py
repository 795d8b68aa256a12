import pandas as pd
import pytest

from orchestrator.data.readers.tables import read_table, take_notes
from support.home import TESTS
from support.model_server import python

SAVED = sorted(path for path in (TESTS / "cases/tables").iterdir() if "ambiguous" not in path.name)


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    take_notes()
    return read_table(tmp_path / "t.csv", **options)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_one_table_however_it_was_saved(path):
    table = read_table(path)
    assert list(table.columns) == ["id", "city", "day", "amount"] and len(table) == 3
    assert (table.id[0], table.city[0], table.day[1]) == ("00417", "Zürich", pd.Timestamp(2025, 2, 1))
    assert table.amount.sum() == 1300


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        ("a,b\nx,01/02/2025\ny,03/04/2025", ["01/02/2025", "03/04/2025"], "cannot be told apart"),
        ("a;b\nx;1.234\ny;2.500", ["1.234", "2.500"], "thousands or decimals"),
        ("a;b\n0,5;1.234\n1,5;2.500", [1234, 2500], "1.234 is 1234"),
        ('a,b\nx,"$1,204.50"\ny,($3.00)', [1204.5, -3], "read as numbers"),
        ("a|b\nx|1 204,5\ny|\u22123", [1204.5, -3], "bars"),
        ("b\n1,5\n2,25", [1.5, 2.25], "1,5 is 1.5"),
        ("a,b\nx,1/31/25\ny,2/1/25", [pd.Timestamp(2025, 1, 31), pd.Timestamp(2025, 2, 1)], "month first"),
        ("Report\nFrom:,May\n\na,b,c\nx,1,2\ny,2,3", [1, 2], "starts on line 4"),
        ("a,b,c\n,kg,$\nx,1,2\ny,2,3", [1, 2], "taken for units"),
        ("```\na,b\nx,\uff11\ny,\uff12\n```", [1, 2], "closing line"),
        ("a,b\nx,1\ny,2\nz,4\nTotal,7", [1, 2, 4], "adds up"),
        ("a,b\nx,1\ny,2\nz,<5", ["1", "2", "<5"], "holds '<5'"),
    ],
)
def test_what_is_assumed_or_left_open_is_said(tmp_path, text, values, note):
    assert read(tmp_path, text).b.tolist() == values
    assert note in " ".join(take_notes())


def test_an_option_settles_what_the_file_does_not(tmp_path):
    table = read(tmp_path, "a;b\n01/02/2025;1.234", dayfirst=True, decimal=",")
    assert (table.a[0], table.b[0]) == (pd.Timestamp(2025, 2, 1), 1234)


def test_other_scripts(tmp_path):
    cities = ["Москва", "Санкт-Петербург", "Новосибирск", "Екатеринбург", "Нижний Новгород"]
    assert read(tmp_path, "город;n\n" + "".join(f"{city};1\n" for city in cities), "cp1251")["город"].tolist() == cities


@pytest.mark.parametrize(
    "text",
    [
        ',n,x,flag,note,gap\n0,1,1.234,True,"a, b; c",\n1,,2.5e3,False,"two\nlines",\n2,3,inf,True,other,',
        "name\nAda Lovelace\nAlan Turing",
        "a,b\nTotal,1\nx,2\nTotal,9",
        "2023,2024\n4,5",
        "a,a\n1,2",
    ],
)
def test_a_clean_file_reads_as_pandas_reads_it(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text), pd.read_csv(tmp_path / "t.csv"))
    assert take_notes() == []


def test_sheets_and_misspelt_names(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Read me": []}).to_excel(book, sheet_name="Cover", index=False)
        for name in ("Jan", "Feb"):
            pd.DataFrame({"month": [name], "n": [1]}).to_excel(book, sheet_name=name, index=False)
    assert read_table(tmp_path / "book.xlsx").month[0] == "Jan" and "'Feb'" in take_notes()[-1]
    assert read_table(tmp_path / "book.xlsx", "feb").month[0] == "Feb"
    with pytest.raises(FileNotFoundError, match=r"Did you mean .*book\.xlsx"):
        read_table(tmp_path / "bok.xlsx")


def test_generated_code_need_not_know_the_trick_and_the_user_is_told(home, server):
    (home.workspace / "Umsätze 2025.csv").write_bytes(b"id;amount\n01;1.204,50\n02;80,25\n")
    server.say(python("pd.read_csv('Umsätze 2025.csv').amount.sum()"))
    result = home.session("Coder").ask("@Coder sum Umsätze 2025.csv")
    assert result.message == "1284.75" and "semicolons" in result.warnings[0]
    assert "'amount' (float, 80.25 to 1204.5)" in server.last
