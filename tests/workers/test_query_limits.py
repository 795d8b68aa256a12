"""A query that is too large is refused once, in plain words, and its memory is given back."""

import psutil
import pytest

from support.model_server import python, sql
from support.processes import ask_each

PAIRS = "SELECT * FROM n a, n b"


@pytest.fixture
def numbers(home):
    (home.workspace / "n.csv").write_text("i\n" + "".join(f"{i}\n" for i in range(100_000)))
    return home


def largest_child():
    children = psutil.Process().children(recursive=True)
    return max(ask_each(children, lambda child: child.memory_info().rss), default=0)


@pytest.mark.parametrize(
    ("query", "told"), [(PAIRS, "more than 10,000,000 rows"), ("SELECT list(a.i) FROM n a, n b", "more memory")]
)
def test_the_analyst_is_refused_once_and_can_go_on(numbers, server, query, told):
    session = numbers.session("Analyst")
    server.default = sql(query)
    result = session.ask("@Analyst go")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 2) and told in result.message
    assert [event["kind"] for event in numbers.events() if event["type"] == "ActionStarted"].count("trial") == 1
    assert largest_child() < 600e6
    server.default = sql("SELECT count(*) FROM n")
    assert session.ask("@Analyst go").message == "Count: 100,000"


def test_the_coders_sql_is_refused_and_keeps_its_variables(numbers, server):
    session = numbers.session("Coder", limits={"attempts": 1})
    server.say(python(f"kept = 7\nsql('{PAIRS}')"), python("print(kept, len(sql('FROM n')))"))
    assert "more than 10,000,000 rows" in session.ask("@Coder go").message
    assert largest_child() < 600e6
    assert session.ask("@Coder go").message == "7 100000"


def test_the_coders_sql_stops_at_the_timeout_and_keeps_its_variables(numbers, server):
    session = numbers.session(workers={"Coder": {"type": "code", "timeout": 8}}, limits={"attempts": 1})
    endless = "SELECT sum(a.i * b.i + c.i) FROM n a, n b, n c"
    server.say(python(f"kept = 7\nsql('{endless}')"), python("print(kept, len(sql('FROM n')))"))
    assert session.ask("@Coder go").stop == "TaskFailure"
    assert session.ask("@Coder go").message == "7 100000"
