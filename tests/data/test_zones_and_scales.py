"""What a query and a model make of times with offsets, and of percentages."""

import openpyxl
import pandas as pd
import pytest

from orchestrator.data.readers import queries
from support.model_server import python


def answer(tmp_path, text, query):
    (tmp_path / "t.csv").write_text(text)
    queries.SOURCES.update(t=(str(tmp_path / "t.csv"), ""))
    return queries.sql(query).iloc[0].tolist()


@pytest.mark.parametrize("offset", ["Z", "+13:00", "-08:00", "+05:30", "-03:30"])
def test_the_day_and_hour_are_those_written(tmp_path, offset):
    text = f"a,b\n2025-01-01T00:10{offset},2025-01-01T23:50{offset}\n"
    found = answer(tmp_path, text, "select a::date::text, b::date::text, hour(b), a from t")
    assert found == ["2025-01-01", "2025-01-01", 23, pd.Timestamp(f"2025-01-01T00:10{offset}")]


def test_columns_with_different_offsets_are_instants(tmp_path):
    text = "a,b\n2025-03-30T23:30+01:00,2025-03-31T00:30-02:00\n"
    assert answer(tmp_path, text, "select date_diff('hour', a, b), day(a) from t") == [4, 30]
    assert answer(tmp_path, text, "select hour(b) from t") == [0]


@pytest.mark.parametrize(("worker", "reply"), [("Coder", python("1")), ("Analyst", "```sql\nfrom typed\n```")])
def test_models_are_told_the_scale_of_a_percentage(home, server, worker, reply):
    (home.workspace / "typed.csv").write_text("price,off\n80,15%\n")
    sheet = openpyxl.Workbook().active
    sheet.append(["price", "off"])
    sheet.append([80, 0.15])
    sheet["B2"].number_format = "0%"
    sheet.parent.save(home.workspace / "shown.xlsx")
    server.say(*[reply] * 6)
    home.session(worker).ask(f"@{worker} Compare typed.csv and shown.xlsx")
    assert "15 means 15%" in str(server.requests[0]).replace("0.15 means 15%", "")
    assert "0.15 means 15%" in str(server.requests[0])
