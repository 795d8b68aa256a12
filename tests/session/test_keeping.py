"""A right answer's query is kept, and its question then needs no model."""

import json

import pytest
import yaml

from orchestrator import OrchestratorError, Session, Transcript
from orchestrator.data.sql.keeping import fixed_dates
from orchestrator.models.local import LocalModel
from support.model_server import plan, python, scored, sql, step, text_of, word

COUNT = "SELECT COUNT(*) FROM orders"
RETURNED = f"{COUNT} WHERE status = 'returned'"
JOINED = 'SELECT p."Product name", SUM(o.amount) FROM orders o JOIN products p ON o.sku = p.sku GROUP BY 1 ORDER BY 1'


def kept_in(home):
    questions = yaml.safe_load((home.workspace / "ORCHESTRATOR.yaml").read_text())["questions"]
    return {question["ask"]: question["sql"] for question in questions}


def keep_by_hand(home, questions, **keys):
    listed = [{"ask": ask, "sql": query} for ask, query in questions.items()]
    (home.workspace / "ORCHESTRATOR.yaml").write_text(yaml.safe_dump({"questions": listed, **keys}))


def ask(session, server, question, query):
    server.say(sql(query), sql(query))
    return session.ask(f"@Analyst {question}")


def test_a_kept_question_runs_with_no_model_and_replays(shop, server):
    server.say(plan(step(1, "Count the rows of orders.csv", "Analyst")), sql(COUNT), sql(COUNT), word("Three."))
    first = shop.session("Analyst")
    first.ask("How many orders?")
    first.close()
    with Session.open(first.id) as again:
        assert COUNT in again.keep().message and len(again.messages) == 1
    assert kept_in(shop) == {"How many orders?": COUNT}

    server.requests.clear()
    session = shop.session("Analyst", critic={})
    for message in ("how  many ORDERS?", "@analyst How many orders?"):
        result = session.ask(message)
        assert (result.tables[-1]["rows"], result.check, result.warnings) == ([[3]], "confirmed", ())
        assert "kept" in result.how[-1]
    assert server.requests == [] and Transcript(session.id).replay().matches


def test_a_small_model_is_not_loaded_for_it_and_recalls_it_in_its_own_form(shop, server, local, monkeypatch):
    keep_by_hand(shop, {"Sales by product": JOINED})
    session = local("Analyst")
    with monkeypatch.context() as patch:
        started = []
        patch.setattr(LocalModel, "prepare", lambda *_: started.append(1))
        assert session.ask("sales by product").tables[-1]["rows"] == [["Fern", 125.5], ["Rose", 50]]
    assert not started and not server.requests

    server.say("Query", scored(COUNT))
    session.ask("only the delivered ones")
    *_, recalled, question = server.requests[-1]["messages"]
    assert recalled["content"] == "SELECT product_name, SUM(amount) FROM orders GROUP BY 1 ORDER BY 1"
    assert "sales by product" in question["content"]


def test_nearby_questions_get_kept_ones_after_the_part_that_is_cached(shop, server, local):
    server.say(scored(COUNT), scored(COUNT))
    local("Analyst").ask("@Analyst How many orders were delivered?")
    keep_by_hand(
        shop,
        {
            "How many orders were returned?": RETURNED,
            "How many orders were lost?": f"{COUNT} WHERE gone",
            "How many orders were far?": f"{COUNT} WHERE km = 9",
        },
        tables={"orders": {"columns": {"km": {"private": True}}}},
    )
    local("Analyst").ask("@Analyst How many orders were delivered?")
    *_, example, reply, _ = server.requests[-1]["messages"]
    assert (example["content"], reply["content"]) == ("How many orders were returned?", RETURNED)
    assert "gone" not in text_of(server.requests[-1]) and "km = 9" not in text_of(server.requests[-1])

    ask(shop.session("Analyst"), server, "How many orders were delivered?", COUNT)
    assert RETURNED in text_of(server.requests[-1])


@pytest.mark.parametrize("query", ["SELECT gone FROM orders", "DELETE FROM orders", "SELECT * FROM read_csv('/x.csv')"])
def test_a_query_that_no_longer_runs_is_said_and_the_model_is_asked(shop, server, query):
    keep_by_hand(shop, {"How many?": query})
    server.say(sql(COUNT), sql(COUNT))
    session = shop.session("Analyst")
    result = session.ask("How many?")
    assert result.tables[-1]["rows"] == [[3]] and "no longer runs" in result.warnings[0]
    assert not any("kept" in line for line in result.how)
    assert query in session.keep().message and kept_in(shop) == {"How many?": COUNT}


def test_a_kept_query_needs_the_approval_that_a_models_does(shop, server):
    keep_by_hand(shop, {"How many?": COUNT})
    result = shop.session(workers={"Analyst": {"type": "sql", "approve": True}}).ask("How many?")
    assert (result.stop, result.tables, server.requests) == ("TaskFailure", (), [])


def test_what_a_kept_query_finds_in_a_private_column_reaches_the_user_alone(shop, server):
    query = 'SELECT "Product name" FROM products WHERE stock = 1'
    keep_by_hand(shop, {"What is low?": query}, tables={"products": {"columns": {"Product name": {"private": True}}}})
    session = shop.session("Analyst")
    assert "Ivy" in session.ask("What is low?").message
    server.say(plan(step(1, "Count", "Analyst")), sql(COUNT), sql(COUNT), word("Three."))
    session.ask("And how many orders?")
    assert not any("Ivy" in text_of(request) for request in server.requests)


def test_a_follow_up_is_written_out_and_a_new_question_is_not(shop, server):
    session = shop.session("Analyst")
    ask(session, server, "How many orders?", COUNT)
    ask(session, server, "only the returned ones", RETURNED)
    assert "written out" in session.keep().message
    ask(session, server, "What is the mean amount?", "SELECT AVG(amount) FROM orders")
    session.keep()
    largest = "SELECT MAX(amount) FROM orders"
    server.say(plan(step(1, "What is the largest amount?", "Analyst")), sql(largest), sql(largest), word("100."))
    session.ask("and the largest?")
    session.keep()
    session.keep("Top order")
    assert list(kept_in(shop)) == [
        "How many orders? only the returned ones",
        "What is the mean amount?",
        "What is the largest amount?",
        "Top order",
    ]


def test_a_pick_is_kept_under_its_question_and_run_and_batch_use_it(shop, server):
    server.say(sql(COUNT), sql(f"{COUNT} WHERE km > 1"), sql(RETURNED))
    team = shop.team("Analyst")
    assert RETURNED in shop.cli("chat", "--team", team, input="@Analyst How many?\n/pick 2\n/keep\n").stdout
    server.requests.clear()
    assert json.loads(shop.cli("run", "how many?", "--team", team, "--json").stdout)["tables"][0]["rows"] == [[1]]
    case = {"id": "a", "request": "HOW MANY?", "files": ["orders.csv", "ORCHESTRATOR.yaml"]}
    (shop.workspace / "cases.jsonl").write_text(json.dumps(case))
    shop.cli("batch", "cases.jsonl", "--team", team, "-o", shop.root / "results.jsonl")
    assert json.loads((shop.root / "results.jsonl").read_text())["check"] == "confirmed" and not server.requests


def test_there_is_nothing_to_keep_without_exactly_one_query(shop, server):
    session = shop.session("Analyst", "Coder")
    with pytest.raises(OrchestratorError, match="nothing to keep"):
        session.keep()
    server.say(word("Hello."))
    session.ask("hello")
    with pytest.raises(OrchestratorError, match="no query"):
        session.keep()
    server.say(python("orders = 3\norders"))
    session.ask("@Coder count")
    with pytest.raises(OrchestratorError, match="own variables"):
        session.keep()
    server.say(plan(step(1, "a", "Analyst"), step(2, "b", "Analyst")), *[sql(COUNT)] * 4, word("Three."))
    session.ask("both")
    with pytest.raises(OrchestratorError, match="2 queries"):
        session.keep()
    assert not (shop.workspace / "ORCHESTRATOR.yaml").exists()


@pytest.mark.parametrize(
    ("condition", "dates"),
    [
        ("placed >= DATE '2026-11-01' AND placed < '2026-12-01'", ["2026-11-01", "2026-12-01"]),
        ("strftime(placed, '%Y-%m') = '2026-11'", ["2026-11"]),
        ("YEAR(placed) = 2026 AND MONTH(placed) = 3", ["2026"]),
        ("fiscal_year IN (2024, 2025)", ["2024", "2025"]),
        ("placed > current_date - 30 AND amount > 2000 AND sku = 'A-2026'", []),
    ],
)
def test_fixed_dates_are_found(condition, dates):
    assert fixed_dates(f"{COUNT} WHERE {condition}") == dates
