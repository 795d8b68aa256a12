"""Private columns, where they meet the owner's own SQL, typed results, saved files and reruns."""

import pytest

from orchestrator.core.events import Outcome, Private, ResultTable
from orchestrator.core.typed_results import data_in
from orchestrator.data.folder_file.expressions import without_private_values
from orchestrator.errors import BadReply
from orchestrator.session.comparison import _differences
from support.model_server import plan, sql, step, word
from support.shop_folder import edit_folder_file, leaks_in, with_folder_file

WORKERS = {"Analyst": {"type": "sql", "attempts": 1}, "Charter": {"type": "chart"}}


def result(email, kept):
    """With the first `kept` of its two columns left for models."""
    whole = ResultTable(("id", "email"), ((7, email),), 1)
    rows = ((7,),) if kept else ()
    return Outcome(table=ResultTable(whole.columns[:kept], rows, len(rows), private=Private("", "", whole)))


@pytest.mark.parametrize(
    "text",
    [
        "status <> 'test' AND lower(EMAIL) NOT IN ('zq7ann', 'zq7bob')",
        "CASE email WHEN 'zq7ann' THEN 1 END = 1 OR status = 'test'",
        "SELECT 'test', email LIKE 'zq7ann%' FROM orders",
    ],
)
def test_only_values_held_against_a_private_column_are_masked(text):
    shown = without_private_values(text, ["Email"])
    assert not leaks_in(shown) and "'test'" in shown
    assert without_private_values(text, ["wage"]) == text


@pytest.mark.parametrize("kept", [0, 1])
@pytest.mark.parametrize("schema", [{"type": "array"}, {"type": "number"}, {"properties": {"email": {}}}])
def test_what_is_left_of_a_table_is_not_passed_off_as_its_data(schema, kept):
    with pytest.raises(BadReply, match=r"private.*email"):
        data_in(result("zq7ann", kept), schema)


def test_the_other_columns_can_be_data():
    assert data_in(result("zq7ann", 1), {"properties": {"id": {}}}) == {"id": 7}


@pytest.mark.parametrize("kept", [0, 1])
def test_a_rerun_tells_that_private_values_differ_but_not_how(kept):
    assert not list(_differences(result("zq7ann", kept), result("zq7ann", kept)))
    found = list(_differences(result("zq7ann", kept), result("zq7bob", kept)))
    assert found and not leaks_in(found)


def test_values_in_the_folder_file_reach_no_model(home, server):
    with_folder_file(home)
    edit_folder_file(home, "where: status <> 'test'", "where: email <> 'zq7cy@wv3host.example'")
    kept = "  - {ask: Her orders, sql: \"SELECT order_id FROM orders WHERE email = 'zq7ann@wv3host.example'\"}\n"
    edit_folder_file(home, "questions:\n", f"questions:\n{kept}")
    session = home.session(workers=WORKERS)
    hers = session.ask("Her orders")
    assert "zq7ann" in hers.how[0] and not leaks_in(hers.for_models.to_dict())

    steps = step(1, "Count", "Analyst"), step(2, "Tell", "User", review=[1])
    server.say(plan(*steps), sql("SELECT count(*) FROM orders"), word("Counted."))
    assert "where email <>" in " ".join(session.ask("And in all?").how)
    assert not leaks_in(server.requests)

    server.say(sql("SELECT DISTINCT email FROM orders"))
    shaped = session.ask("@Analyst Who?", output={"type": "array"})
    assert (shaped.stop, shaped.data) == ("TaskFailure", None) and leaks_in(shaped.tables)


def test_a_file_that_lacks_a_private_column_says_so(home):
    session = with_folder_file(home).session("Coder", workers=WORKERS)

    def saved(query, *runs):
        steps = [{"id": 1, "send_to": "Analyst", "task": "List", "run": query}]
        for number, (worker, run) in enumerate(runs, 2):
            steps.append({"id": number, "send_to": worker, "task": f"Save {number}", "run": run, "depends_on": [1]})
        return session.ask("Save them", plan={"steps": steps, "show": [len(steps)]}).warnings

    as_file = ("Charter", {"kind": "file", "name": "a.csv"})
    warnings = saved("SELECT order_id, email FROM orders", as_file, ("Coder", "result1.to_csv('b.csv')"))
    for name in ("a.csv", "b.csv"):
        assert any(name in each and "email" in each and f"export {session.id}" in each for each in warnings)
    assert f"export {session.id}" in " ".join(saved("SELECT order_id FROM orders ORDER BY email", as_file))
