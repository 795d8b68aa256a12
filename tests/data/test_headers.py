"""Where a table starts and ends, in files as banks, shops and statistics offices save them."""

import openpyxl
import pandas as pd
import pytest

from orchestrator.data.readers import tables
from orchestrator.data.readers.tables import read_table, sources
from orchestrator.data.readers.tables.reading import Reading

BODY = "day,text,n|2025-05-02,rent,700|2025-05-09,pay,950|2025-05-12,food,45"
EXPORTS = {
    "an account block": f"Harbour Savings||Account no:,5550001,EUR|Kind:,Everyday|Period:,May 2025|{BODY}",
    "keys with no colons": f"Account,Everyday|Holder,Ann Lee|Balance,1204.50|{BODY}",
    "keys as wide as the table": f"Account,Everyday,EUR|Period,2025-05-01,2025-05-31||{BODY}",
    "keys with no gap": f"Account,Everyday,EUR|Holder,Ann Lee,Main|{BODY}",
    "keys over two columns": "Shop:,Ely|Month:,May|text,n|rent,700|pay,950|food,45",
    "a small table above": f"Seller,Payout,Channel|demo,P77,bank|||Orders|{BODY}",
    "a wider table above": f"Seller,Payout,Channel,Fee,Net|demo,P77,bank,5,1690||{BODY}",
    "a summary above": f"Description,,Summary|Opening balance,,300|Credits,,950||{BODY}",
    "a long preamble": "".join(f"# remark {number}|" for number in range(45)) + BODY,
    "a title with commas": f"Payments by day, kind, shop, and status||Region:;North||{BODY.replace(',', ';')}",
    "trailing separators": f"Report,,,|{BODY.replace('|', ',|')},",
    "a gap under the header": f"Report|Account,Everyday|{BODY.replace('n|', 'n||')}",
    "a balance below": f"{BODY}||Closing balance,,1204.50|Printed:,2025-06-01",
    "a small table below": f"{BODY}||Kind,Count|in,1|out,2",
    "a wider table below": f"{BODY}||Kind,Count,Low,High|in,1,950,950|out,2,45,700",
    "notes below": f"{BODY}|__________|Figures are provisional.|© The Office, 2025",
    "a banner over the header": f"Details,,Values|{BODY}",
    "a dash among the units": BODY.replace("n|", "n|-,,$|"),
    "a unit": BODY.replace("n|", "n|,,(EUR)|"),
}


def save(tmp_path, text, suffix=".csv"):
    file = tmp_path / f"t{suffix}"
    if suffix == ".csv":
        file.write_text(text.replace("|", "\n"), encoding="utf-8")
        return file
    book = openpyxl.Workbook()
    for line in text.split("|"):
        cells = line.split(";" if ";" in text else ",")
        book.active.append([int(cell) if cell.isdecimal() else cell or None for cell in cells])
    book.save(file)
    return file


def read(file, **options):
    reading = Reading(**options)
    with sources.opened(file) as parts:
        return next(iter(parts.values()))(reading), reading.doubts


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("name", EXPORTS)
def test_the_table_is_found_without_doubt(tmp_path, name, suffix):
    table, doubts = read(save(tmp_path, EXPORTS[name], suffix))
    assert list(table.columns)[-2:] == ["text", "n"] and table.n.tolist() == [700, 950, 45] and not doubts


def test_a_table_of_words_is_found_below_keys(tmp_path):
    table, doubts = read(save(tmp_path, "Exported by:,Ann,HR|name,team,city|Bo,Ops,Ely|Cy,IT,Rye"))
    assert table.name.tolist() == ["Bo", "Cy"] and not doubts


def test_years_over_an_empty_corner_are_a_header(tmp_path):
    text = 'Clinics by kind, year, and status||Region:;North||;"2022";"2023";|"Eye";"14";"19";|"Ear";"8";"6";'
    table, doubts = read(save(tmp_path, text))
    assert table["2023"].tolist() == [19, 6] and not doubts


@pytest.mark.parametrize(
    "text",
    [
        "name,n|Ann,1|Bo,2||Cy,unknown|Di,4|Ed,5|Flo,9",
        "name,city|Ann,Ely||Bo,Rye|Cy,Usk",
        "crop,2022,2023|oats,11,14|rye,5,8",
        "size,10,20,30|a,4,9,2|b,7,1,3",
        "name,m,n|Ann,tbd,tbd|Bo,1,5|Cy,2,9",
        "Name:,Age:|Ann,30|Bo,41",
    ],
)
def test_a_plain_table_stays_whole(tmp_path, text):
    file = save(tmp_path, text)
    table, doubts = read(file)
    assert table.shape == pd.read_csv(file).shape and not [doubt for doubt in doubts if not doubt.columns]


@pytest.mark.parametrize(
    "text", ["Ann,12|Bob,30|Cy,7", "Ann,1990|Bob,1985|Cy,2001", "Ann,a@x.org|Bob,b@x.org|Cy,c@y.org"]
)
def test_a_file_that_may_have_no_header_keeps_its_rows_and_is_in_doubt(tmp_path, text):
    file = save(tmp_path, text)
    table, (doubt,) = read(file)
    assert table.column_1.tolist() == ["Ann", "Bob", "Cy"]
    assert read_table(file, **doubt.others[0].options).Ann.tolist() == ["Bob", "Cy"]
    assert read(file, header_line=0)[1] == []


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_two_tables_of_like_size_are_in_doubt_and_header_line_chooses(tmp_path, suffix):
    file = save(tmp_path, f"Fees||kind,fee|a,1|b,5|c,9||{BODY}|2025-05-13,tea,2", suffix)
    table, (doubt,) = read(file)
    assert len(table) == 4 and doubt.others[0].options == {"header_line": 3}
    assert read_table(file, header_line=3).fee.tolist() == [1, 5, 9]
    assert read(file, header_line=8)[1] == []
    with pytest.raises(ValueError, match="header_line is 40"):
        read_table(file, header_line=40)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";"},
        {"delimiter": ";", "header": 0, "engine": "python", "low_memory": False},
        {"sep": ";", "usecols": ["n"], "thousands": "."},
        {"sep": ";", "dtype": {"id": str}, "parse_dates": ["day"], "na_values": ["?"]},
        {"sep": ";", "index_col": 0},
        {"sep": ";", "header": 0, "names": ["a", "b", "n"]},
        {"sep": ";", "comment": "#", "decimal": ",", "index_col": "id"},
    ],
    ids=str,
)
def test_an_option_of_pandas_keeps_the_cleaning(tmp_path, options):
    file = save(tmp_path, "id;day;n|7;2025-05-02;1,5|12;2025-05-03;4,0|Total;;5,5")
    table = read_table(file, **options)
    assert table.n.tolist() == [1.5, 4]
    if "dtype" in options:
        assert table.id.tolist() == ["7", "12"] and table.day.dtype.kind == "M"


def test_pandas_itself_is_as_careful_with_a_separator_or_a_sheet(tmp_path, monkeypatch):
    for name in ("read_csv", "read_excel"):
        monkeypatch.setattr(pd, name, getattr(pd, name))
    tables.patch_pandas()
    text = "name;n|a;1|b;4|Total;5"
    assert pd.read_csv(save(tmp_path, text), sep=";").n.sum() == 5
    assert pd.read_excel(save(tmp_path, text, ".xlsx"), sheet_name="Sheet").n.sum() == 5
