"""The small Planner's one-word replies, and the plans that code makes of them."""

import pytest

from orchestrator import Transcript
from support.gbnf import accepts
from support.model_server import scored, text_of

TEAM = ("Analyst", "Reader", "Coder", "Writer")
BY_REGION = "SELECT region, SUM(amount) FROM sales GROUP BY region"


@pytest.fixture
def session(home, local):
    (home.workspace / "terms.txt").write_text("A large sale is one of over 20 pounds.")
    return local(*TEAM, workers={"Charter": {"type": "chart"}})


def shape(result):
    return [(step.send_to, step.task, [edge.step for edge in step.depends_on]) for step in result.init_plan]


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("Query", [("Analyst", "{input}", [])]),
        ("Lookup", [("Reader", "{input}", [])]),
        ("Program", [("Coder", "{input}", [])]),
        ("Write", [("Writer", "{input}", [])]),
        ("Chart: sales by day", [("Analyst", "sales by day", []), ("Charter", "{input}", [1])]),
        ("Save: late sales", [("Analyst", "late sales", []), ("Charter", "{input}", [1])]),
        ("Rule: What is large?", [("Reader", "What is large?", []), ("Analyst", "{input}", [1])]),
        (
            "Several, 2:\n1. Draw a | Charter\n2. Save b | Charter | after 1\nShow 1, 2",
            [
                ("Analyst", "Draw a", []),
                ("Charter", "Draw a", [3]),
                ("Analyst", "Save b", []),
                ("Charter", "Save b", [4]),
            ],
        ),
        (
            "Several, 3:\n1. Sum | Analyst\n2. Draw | Charter | after 1\n3. Thank | Writer | after 2\nShow 3",
            [("Analyst", "Sum", []), ("Charter", "Draw", [1]), ("Writer", "Thank", [1])],
        ),
    ],
)
def test_a_kind_stands_for_its_steps(session, server, reply, steps):
    server.say(reply)
    result = session.ask("do it", plan_only=True)
    assert accepts(server.requests[0]["grammar"], reply)
    assert [step for step in shape(result) if step[0] != "User"] == steps


def test_a_question_goes_to_the_analyst_in_the_users_own_words(session, server):
    server.say("Query", scored("SELECT SUM(amount) FROM sales"))
    result = session.ask("Wie hoch ist der Umsatz?")
    assert (result.tables[0]["rows"], result.check, result.usage.calls) == ([[42]], "confirmed", 2)
    assert [request["messages"][-1]["content"] for request in server.requests] == ["Wie hoch ist der Umsatz?"] * 2
    assert Transcript(result.session).replay().matches


def test_each_of_two_questions_gets_only_its_own_words(session, server):
    server.say("Several, 2:\n1. How many? | Analyst\n2. How much? | Analyst | after 1\nShow 1, 2")
    server.say(scored("SELECT COUNT(*) FROM sales"), scored("SELECT SUM(amount) FROM sales"))
    result = session.ask("How many, and how much?")
    assert [table["rows"] for table in result.tables] == [[[2]], [[42]]]
    assert not any("How many, and" in text_of(request) for request in server.requests[1:])


def test_a_chart_takes_no_program(session, server):
    server.say("Chart: amount by region", scored(BY_REGION), "bar")
    result = session.ask("Draw the sales by region")
    assert (result.stop, result.usage.calls) == ("Completed", 3)
    assert [file.suffix for file in result.artifacts] == [".png"]


def test_a_follow_up_extends_the_prompt_and_is_written_out_for_all_but_the_analyst(session, server):
    server.say("Query", scored(BY_REGION), "Chat: You are welcome.")
    session.ask("Sales by region?")
    session.ask("thanks")
    first, _, second = server.requests
    assert second["messages"][: len(first["messages"])] == first["messages"]
    allowed = [reply for reply in ("Query", "Write", "Write: Thank north") if accepts(second["grammar"], reply)]
    assert allowed == ["Query", "Write: Thank north"]


def test_a_query_alone_is_not_offered_where_a_file_is_wanted(session, server):
    server.say("Harmful: No.")
    session.ask("put them in out.xlsx")
    assert not accepts(server.requests[0]["grammar"], "Query")


@pytest.mark.parametrize(
    ("request_", "needs_rule"),
    [
        ("Count the large sales, going by terms.txt", True),
        ("Count the large sales under our terms", True),
        ("Count the late sales under the house rules", True),
        ("Count the sales by region", False),
    ],
)
def test_a_rule_is_looked_up_first_if_the_question_names_its_document(home, session, server, request_, needs_rule):
    for name in ("house_rules.md", "sales.md", "region.md"):
        (home.workspace / name).write_text("A sale after nine is late.")
    server.say("Harmful: No.")
    session.ask(request_)
    grammar = server.requests[0]["grammar"]
    assert (accepts(grammar, "Query\nRule: What is it?"), accepts(grammar, "Query")) == (needs_rule, not needs_rule)


def test_a_rule_that_is_all_that_was_asked_for_takes_no_query(session, server):
    server.say("Rule: What is a large sale?")
    assert shape(session.ask("what is a large sale?", plan_only=True)) == [("Reader", "What is a large sale?", [])]


def test_a_rule_after_query_takes_a_query_however_it_is_worded(session, server):
    server.say("Query\nRule: How many are large by our terms?")
    result = session.ask("How many are large by our terms?", plan_only=True)
    assert [step.send_to for step in result.init_plan] == ["Reader", "Analyst", "User"]


def test_a_question_that_only_seemed_to_name_a_document_is_answered_once(session, server):
    server.say("Query\nRule: What is the total?", "NOT FOUND", scored("SELECT SUM(amount) FROM sales"))
    result = session.ask("In terms of amount, what did we sell?")
    assert (result.stop, result.message, result.usage.calls) == ("Completed", "Total amount: 42", 3)
    assert Transcript(result.session).replay().matches


def test_instructions_are_followed_from_file_to_file_and_not_just_printed(home, session, server):
    (home.workspace / "a.txt").write_text("Read b.txt.")
    (home.workspace / "b.txt").write_text("The key is 7.")
    server.say("Follow a.txt", "print(open('a.txt').read())", "Follow b.txt", "print(open('b.txt').read())")
    server.say("Answer: The key is 7.")
    assert session.ask("Do what a.txt says").message == "The key is 7."
    assert accepts(server.requests[2]["grammar"], "Follow b.txt")
    assert not accepts(server.requests[2]["grammar"], "Show 1")


def test_another_worker_is_asked_by_its_name(local, server):
    server.say("Ask Echo")
    result = local("Echo", "Writer").ask("ping")
    assert accepts(server.requests[0]["grammar"], "Ask Echo")
    assert (result.plan[0].send_to, result.plan[0].task, result.usage.calls) == ("Echo", "ping", 1)


def test_plans_that_only_repeat_finished_steps_end_the_turn(session, server):
    again = "Plan, 1 step:\n{0}. Print it | Coder\nShow {0}".format
    server.say("Follow terms.txt", "print(1)", again(2), "print(2)", again(3))
    result = session.ask("Go by terms.txt")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 5)


def test_a_table_that_is_missing_for_a_chart_is_not_looked_for_in_documents(session, server):
    server.say("Chart: colours", scored("Missing", ":", " colours"))
    result = session.ask("Draw the colours")
    assert (result.stop, result.usage.calls) == ("AdditionalInformation", 2)


def test_a_question_with_no_query_that_runs_ends_there_and_gets_no_made_up_answer(session, server):
    server.say("Query", scored("SELECT MAX(COUNT(*)) FROM sales"))
    result = session.ask("What is the most sales in a region?")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 2)
    assert "aggregate" in result.message


def test_a_program_that_has_had_its_tries_is_not_planned_again(session, server):
    server.say("Program", "1 / 0", "2 / 0", "3 / 0")
    result = session.ask("Work it out")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 4)
    assert "ZeroDivisionError" in result.message
