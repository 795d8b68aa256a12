"""A session as a plan file, and that file on new data."""

import json
from pathlib import Path

import pytest
import yaml

from orchestrator import Transcript
from orchestrator.errors import UsageError
from orchestrator.session.export.plan.replacing import Parameter, in_words, with_parameter
from support.model_server import python, sql

MONTH = Parameter("month", "2026-11", "2026-11")
YEAR = Parameter("year", "2026", 2026)
BY_REGION = "SELECT region, SUM(amt) AS revenue FROM orders WHERE strftime(placed, '%Y-%m') = '2026-11' GROUP BY 1"
WORKERS = {"Analyst": {"type": "sql", "attempts": 1}, "Charter": {"type": "chart"}}


@pytest.mark.parametrize(
    ("language", "parameter", "text", "expected"),
    [
        ("sql", MONTH, "SELECT '2026-11', '2026-11-01'", "SELECT $month, '2026-11-01'"),
        ("sql", MONTH, "SELECT a LIKE '2026-11%'", "SELECT STARTS_WITH(a, $month)"),
        ("sql", MONTH, 'select "2026-11" -- 2026-11', 'select "2026-11" -- 2026-11'),
        ("sql", YEAR, "SELECT 2026, '2026'", "SELECT $year, CAST($year AS TEXT)"),
        ("sql", Parameter("n", "1", 1), "SELECT a FROM t GROUP BY 1 LIMIT 1", "SELECT a FROM t GROUP BY 1 LIMIT $n"),
        ("sql", Parameter("d", "2026-11-01", "2026-11-01"), "SELECT DATE '2026-11-01'", "SELECT CAST($d AS DATE)"),
        ("python", MONTH, "f('é', '2026-11')  # '2026-11'", "f('é', month)  # '2026-11'"),
        ("python", MONTH, "month = '2026-11'\nprint(month)", "print(month)"),
        ("python", MONTH, "read_table('orders_2026-11.csv')", "read_table(f'orders_{month}.csv')"),
        ("python", MONTH, "plt.title('In 2026-11 {x}')", "plt.title(f'In {month} {{x}}')"),
        ("python", MONTH, "sql(\"SELECT '2026-11'\")", "sql('SELECT $month')"),
        ("python", YEAR, "f(2026, '2026', 20260)", "f(year, str(year), 20260)"),
    ],
)
def test_literals_are_found_in_the_parse_tree(language, parameter, text, expected):
    assert with_parameter(language, text, parameter) == expected


def test_words_change_only_where_the_value_stands_whole():
    assert in_words("2026-11, not 2026-11-01", MONTH) == "{month}, not 2026-11-01"
    assert in_words("Top 1 of {result:1}, not 1.5", Parameter("n", "1", 1)) == "Top {n} of {result:1}, not 1.5"


def test_last_months_session_runs_on_this_months_files(home, server):
    Path("orders_2026-10.csv").write_text("placed,region,amt\n2026-10-03,north,1\n2026-10-19,south,2\n")
    Path("orders_2026-11.csv").write_text("placed,region,amt\n2026-11-04,north,30\n2026-11-18,south,40\n")
    chart = {"kind": "bar", "x": "region", "y": ["revenue"], "title": "Revenue 2026-11"}
    server.say(sql(BY_REGION), json.dumps(chart), python("print(result1.revenue.sum(), 'since 2026-01-01')"), "Good.")
    with home.session("Coder", "Writer", workers=WORKERS) as session:
        for message in ("@Analyst Revenue in 2026-11", "@Charter Chart it", "@Coder Add it up", "@Writer Comment"):
            assert session.ask(message).stop == "Completed"

    refused = home.cli("export", session.id, "-o", "end.yaml", "--param", "month=November")
    assert refused.returncode == 2 and "'2026-11'" in refused.stderr and not Path("end.yaml").exists()
    done = home.cli("export", session.id, "-o", "end.yaml", "--param", "month=2026-11")
    written = yaml.safe_load(Path("end.yaml").read_text())
    assert "2026-01-01" in done.stderr and written["params"] == {"month": "2026-11"}
    assert ["run" in each for each in written["steps"]] == [True, True, True, False]

    Path("orders_2026-12.csv").write_text("placed,region,amt\n2026-12-05,north,500\n2026-12-17,south,277\n")
    server.say("Better.")
    arguments = ("--team", home.root / "team.yaml", "--plan", "end.yaml", "--set", "month=2026-12", "--json")
    result = json.loads(home.cli("run", *arguments).stdout)
    assert sorted(result["tables"][0]["rows"]) == [["north", 500], ["south", 277]] and result["usage"]["calls"] == 1
    assert Path(result["artifacts"][0]).name == "revenue-2026-12.png" and "777" in server.last
    assert "777" in result["message"] and result["message"].endswith("Better.")
    again = yaml.safe_load(Transcript("last").export("yaml"))
    assert again["params"] == {"month": "2026-12"} and again["steps"][0] == written["steps"][0]


def test_a_task_does_not_follow_a_parameter_that_its_query_ignores(home, server):
    server.say(sql("SELECT SUM(amount) FROM sales WHERE region <> '2026-11-01'"))
    home.session(workers=WORKERS).ask("@Analyst Sales in 2026-11")
    with pytest.raises(UsageError, match="'2026-11-01'"):
        Transcript("last").export("yaml", params={"month": "2026-11"})


def test_a_picked_reading_replaces_the_query_that_it_corrects(home, server):
    server.say(*(sql(f"SELECT {name}(amount) FROM sales") for name in ("SUM", "MAX", "MIN")))
    session = home.session("Analyst")
    session.ask("@Analyst How much?")
    picked = session.pick(1)
    written = yaml.safe_load(Transcript(session.id).export("yaml"))
    assert len(written["steps"]) == 1 and session.ask(plan=written).tables == picked.tables
