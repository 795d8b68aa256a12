"""Which rows are totals, which are records, and which are in doubt."""

import random

import openpyxl
import pandas as pd
import pytest

from orchestrator.data.readers.tables import delimited, read_table, sheets, summaries
from orchestrator.data.readers.tables.reading import Reading

THREE = "name,n|Ash,10|Birch,25|Cedar,7|"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
        reading = Reading(**options)
        return delimited.read(tmp_path / "t.csv", reading), reading

    return read


@pytest.mark.parametrize(
    "label",
    ["Total", "TOTAL:", "SUB-TOTAL", "Total in", "North total", "Gesamt", "Razem", "Итого", "合计", "All trees", ""],
)
def test_a_total_first_or_last_is_left_out(read, label):
    for text in (f"{THREE}{label},42", THREE.replace("Ash", f"{label},42|Ash")):
        table, reading = read(text)
        assert table.n.tolist() == [10, 25, 7] and reading.notes and not reading.doubts


TOTALS = {
    "of two rows": ("name,n|a,1|b,2|Total,3", [1, 2]),
    "of one row": ("name,n|a,5|Total,5", [5]),
    "rounded": ("name,n|a,33.3|b,33.3|c,33.3|Total shares,100.0", [33.3] * 3),
    "that does not add up": (THREE + "Total,50", [10, 25, 7]),
    "of rates": ("name,pupils,n|a,10,0.5|b,30,0.7|Total,40,0.65", [0.5, 0.7]),
    "with statistics": (THREE + "Total,42|Average,14|Max,25", [10, 25, 7]),
    "an average alone": (THREE + "Mean,14.0", [10, 25, 7]),
    "after a person called Max": ("name,n|Ann,3|Bo,4|Max,9|Total,16", [3, 4, 9]),
    "after a firm called Total": ("name,n|Shell,30|Total Energies,41|BP,9|Total,80", [30, 41, 9]),
    "set apart": (THREE + "|Total,42||Source: the ledger", [10, 25, 7]),
    "in a later column": ("day,text,n|2025-01-01,rent,-700|2025-01-02,pay,950|,Total,250", [-700, 950]),
    "with blanks": (
        "day,shop,n|2025-01-01,a,12.5|2025-01-02,b,30.25|2025-01-03,c,8|,Everything,50.75",
        [12.5, 30.25, 8],
    ),
    "columns that agree": ("name,m,n|a,12,340|b,31,125|c,7,611|Kokonais,50,1076", [340, 125, 611]),
    "subtotals above": ("name,n|Total,21|A total,3|a,1|b,2|B total,18|c,7|d,11", [1, 2, 7, 11]),
    "a group of one": ("name,n|a,4|b,9|A total,13|c,6|B total,6|Grand total,19", [4, 9, 6]),
    "rows in no group": ("name,n|x,50|a,4|b,9|Subtotal,13|y,8|c,6|d,15|Subtotal,21|Total,92", [50, 4, 9, 8, 6, 15]),
    "nested": (
        "k,n|a,1|b,5|Subtotal,6|c,2|d,7|Subtotal,9|Total East,15|e,3|f,8|Total West,11|Total,26",
        [1, 5, 2, 7, 3, 8],
    ),
    "blank subtotals": ("area,shop,n|N,a,10|N,b,25|N,,35|S,c,7|S,d,12|S,,19|,,54", [10, 25, 7, 12]),
    "subtotals that agree": (
        "name,m,n|Europe,43,465|fr,12,340|de,31,125|Asia,26,700|jp,7,611|kr,19,89",
        [340, 125, 611, 89],
    ),
    "several at the foot": (THREE + "Total: listed,42|Total: account,51|Total: search,12", [10, 25, 7]),
    "an invoice": ("item,n|rope,20|tar,35|Subtotal,55|Tax,11|Total,66", [20, 35, 11]),
    "a category": ("year,sex,n|2020,Total,30|2020,M,14|2020,F,16|2021,Total,35|2021,M,18|2021,F,17", [14, 16, 18, 17]),
}


@pytest.mark.parametrize("name", TOTALS)
def test_a_total_with_evidence_is_left_out_without_doubt(read, name):
    text, values = TOTALS[name]
    table, reading = read(text)
    assert table.n.tolist() == values and not reading.doubts
    assert len(read(text, keep_totals=True)[0]) > len(values)


@pytest.mark.parametrize(
    "text",
    [
        "name,n|Acme,1000|Bolt,1500|Crane,2500|Delta,5000",
        "id,name,n|3,Ann,30|7,Bob,52|11,Cy,19|20,Dee,44|41,Eli,27",
        "name,n,days|" + "|".join(f"V{n},{10000 + 1500 * n},{30 * (n % 3 + 1)}" for n in range(30)),
        "name,n,tax,gross|a,100,20,120|b,250,50,300|c,350,70,420",
        "name,n,zero|a,1,0|b,2,0|c,3,0",
        THREE + "Total Energies,900",
        THREE + "Totally Ltd,42",
        THREE + "Max,25",
        "day,shop,n|2025-01-01,Shell,40|2025-01-02,BP,35|2025-01-09,Total,62",
        "kind,n|Total,3|Partial,9|Total,7|Annular,2|Total,4",
        "name,rating,n|a,Good,4|b,Poor,2|c,Average,3",
        "name,n|a,|b,4|c,|d,5",
    ],
)
def test_a_record_is_kept_without_doubt(read, text):
    table, reading = read(text)
    assert len(table) == text.count("|") and not reading.doubts


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name,n|Bavaria,1310.4|Hesse,622.9|Saxony,408.3|Germany,2341.6", [3]),
        ("name,n|a,1|b,5|North total,6|c,2|d,9|South total,12", [4]),
        ("name,n|Shell,30|BP,41|Total,9", [2]),
        ("name,n|a,50|b,21|Total in,71|c,9|d,14|Total out,23|Profit,48", [4]),
        ("year,sex,n|2020,Total,30|2021,Total,35|2020,M,14|2021,M,18|2020,F,16|2021,F,17", [0, 1]),
    ],
)
def test_what_may_be_a_total_is_kept_and_in_doubt(read, text, rows):
    table, reading = read(text)
    (doubt,) = reading.doubts
    assert list(doubt.rows) == rows
    other, reading = read(text, **doubt.others[0].options)
    assert other.n.tolist() == table.n.drop(rows).tolist() and not reading.doubts


def test_a_group_keeps_its_name_when_its_heading_goes(read):
    table, _ = read(
        "fare,n|ADULT,|token,410|pass,1220|SUB-TOTAL,1630|CHILD,|token,77|pass,240|SUB-TOTAL,317|guest,56|TOTAL,2003"
    )
    assert table.n.tolist() == [410, 1220, 77, 240, 56]
    assert table.group.fillna("").tolist() == ["ADULT", "ADULT", "CHILD", "CHILD", ""]
    table, _ = read("area,part,n|Water,,1630.3|,pipes,1210.2|,pumps,420.1|Roads,,688.7|,tar,610.4|,signs,78.3")
    assert table.area.tolist() == ["Water", "Water", "Roads", "Roads"]


def test_a_formula_shows_a_total_whatever_it_is_called(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Trees"],
        ["name", "n", "so far"],
        ["a", 1, "=SUM(B$3:B3)"],
        ["b", 2, "=SUM(B$3:B4)"],
        ["Wood", "=SUM(B3:B4)"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    reading = Reading()
    assert sheets.in_workbook(tmp_path / "t.xlsx")["Sheet"](reading).name.tolist() == ["a", "b"]
    assert len(read_table(tmp_path / "t.xlsx", keep_totals=True)) == 3


def random_column(rng, count, others):
    kind = rng.choice(["small", "round", "cents", "ids", "series", "multiple", "sparse", "signed", "skewed"])
    start, step = rng.choice([0, 1, 5, 100, 1000]), rng.choice([1, 2, 5, 10, 250])
    if kind == "series":
        return [start + step * row for row in range(count)]
    if kind == "ids":
        return sorted(rng.sample(range(1, 3 * count + 20), count))
    if kind == "multiple" and others:
        factor = rng.choice([0.19, 0.5, 2, 12])
        return [round(value * factor, 2) for value in rng.choice(others)]
    draw = {
        "round": lambda: rng.randint(1, 10) * step * 10,
        "cents": lambda: rng.randint(1, 50_000) / 100,
        "sparse": lambda: rng.choice([0, 0, 0, 1, 2]),
        "signed": lambda: rng.randint(-5, 5) * step,
        "skewed": lambda: round(rng.lognormvariate(2, 1.5)),
    }.get(kind, lambda: rng.randint(1, 6))
    return [draw() for _ in range(count)]


def random_records(rng):
    count = rng.choice([rng.randint(2, 6), rng.randint(2, 40)])
    figures = []
    for _ in range(rng.randint(1, 4)):
        figures.append(random_column(rng, count, figures))
    table = {"name": [f"item {row}" for row in range(count)]}
    if rng.random() < 0.5:
        table["city"] = [rng.choice(["Ely", "Rye", "Usk"]) for _ in range(count)]
    for number, values in enumerate(figures):
        table[f"figure {number}"] = values
    for name in list(table)[1:]:
        if rng.random() < 0.3:
            table[name] = [None if rng.random() < 0.2 else value for value in table[name]]
    return pd.DataFrame(table)


def test_random_records_lose_no_row_and_are_seldom_in_doubt():
    doubted = 0
    for seed in range(2000):
        table, reading = random_records(random.Random(seed)), Reading()
        assert len(summaries.without_summaries(table, table, reading)) == len(table), f"seed {seed}\n{table}"
        doubted += bool(reading.doubts)
    assert doubted <= 6
