"""A rerun says what changed."""

import datetime
import json
import os
from pathlib import Path

import pytest

from orchestrator import Transcript
from orchestrator.core.change_lines import change_lines
from orchestrator.core.events import ResultTable
from orchestrator.session.comparison import table_differences
from support.model_server import sql

ANALYST = {"Analyst": {"type": "sql", "attempts": 1}}


def table(*rows):
    return ResultTable(("name", "n"), rows, len(rows))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (table(("a", 1), ("b", 0.1 + 0.2)), table(("b", 0.3), ("a", 1)), []),
        (table(("a", 1), ("b", 2)), table(("b", 5), ("c", 1)), [(1, None), (2, 5), (None, 1)]),
        (table(("a", 1)), table(("b", 2)), [("a", "b"), (1, 2)]),
    ],
)
def test_rows_are_matched_by_name(old, new, expected):
    assert [(before, after) for _, before, after in table_differences(old, new)] == expected


def test_it_names_files_figures_and_what_it_did_not_read(home, server):
    Path("orders_2026-10.csv").write_text("placed,region,amt\n2026-10-03,north,1\n2026-10-19,south,2\n")
    Path("orders_2026-11.csv").write_text("placed,region,amt\n2026-11-04,north,30\n2026-11-18,south,40\n")
    server.say(sql("SELECT region, SUM(amt) AS revenue FROM orders GROUP BY 1"))
    first = home.session(workers=ANALYST).ask("@Analyst Revenue by region")
    assert "changes" not in first.to_dict()
    Path("orders_2026-10.csv").write_text(Path("orders_2026-10.csv").read_text())
    same = Transcript(first.session).rerun()[0].changes
    assert (same.files, same.figures, same.unread) == ((), (), ())

    Path("orders_2026-11.csv").write_text("placed,region,amt\n2026-11-04,north,35\n2026-11-18,south,40\n")
    Path("orders_2026-12.csv").write_text("placed,region,amt\n2026-12-05,north,500\n")
    Path("refunds.csv").write_text("id,sum\n1,5\n")
    result = json.loads(home.cli("rerun", first.session, "--json").stdout)
    changes = result["changes"]
    assert [tuple(file.values()) for file in changes["files"]] == [
        ("orders_2026-11.csv", "changed"),
        ("orders_2026-12.csv", "added"),
    ]
    assert [(each["before"], each["after"]) for each in changes["figures"]] == [(31, 536)]
    assert changes["unread"] == ["refunds.csv"] and any("refunds.csv" in each for each in result["warnings"])
    assert "from 31 to 536" in home.cli("show", result["session"]).stdout


def test_a_failed_rerun_says_so_once_and_keeps_its_tables(home):
    Path("stock.csv").write_text("item,left\nfern,3\n")
    steps = [
        {"id": 1, "send_to": "Analyst", "task": "{input}", "run": "SELECT item FROM stock"},
        {"id": 2, "send_to": "Analyst", "task": "Sales", "run": "SELECT * FROM sales"},
    ]
    first = home.session("Analyst").ask("What is in stock?", plan=steps)
    Path("stock.csv").unlink()
    result = Transcript(first.session).rerun()[0]
    shown = "\n".join([result.message, *result.warnings])
    assert result.stop == "TaskFailure" and shown.count(result.plan[0].result) == 1 and "{input}" not in shown
    assert [part.table.total_rows for part in result.parts if part.kind == "table"] == [2]


def test_a_rerun_separates_amounts_but_not_years_and_its_report_dates_the_files(home, server):
    Path("sales.csv").write_text("year,amt\n2024,1005\n")
    server.say(sql("SELECT year, amt FROM sales"))
    first = home.session(workers=ANALYST).ask("@Analyst Sales")
    Path("sales.csv").write_text("year,amt\n2025,1234567.5\n")
    saved = datetime.datetime(2025, 3, 14, 12).timestamp()
    os.utime("sales.csv", (saved, saved))
    [result] = Transcript(first.session).rerun()
    lines = "\n".join(change_lines(result.changes))
    assert "from 2024 to 2025" in lines and "from 1,005 to 1,234,567.5" in lines
    assert set(result.to_dict()["changes"]["figures"][0]) == {"step", "label", "before", "after"}
    report = home.cli("export", result.session, "--format", "report").stdout
    assert "sales.csv, last changed on 14 March 2025" in report
