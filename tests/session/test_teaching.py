"""The user says what is to hold from now on, sees what would be written, and agrees or does not."""

import json

import pytest
import yaml

from orchestrator import Session, Transcript
from support.gbnf import accepts
from support.model_server import scored, sql, text_of, word

ORDERS = "id,status,Unit price,refund\n1,paid,100,10\n2,test,50,0\n3,,30,0\n"


@pytest.fixture
def file(home):
    (home.workspace / "orders.csv").write_text(ORDERS)
    return home.workspace / "ORCHESTRATOR.yaml"


def teach(kind, value, name="", table="orders"):
    return json.dumps({"stop": "InProcess", "teach": {"kind": kind, "table": table, "name": name, "value": value}})


def value_of(session, server, query):
    server.say(sql(query), sql(query))
    return session.ask("@Analyst well?").tables[-1]["rows"][0][0]


def test_a_column_is_shown_then_saved_on_a_yes_and_holds_in_a_new_session(home, server, file):
    server.say(teach("column", "unit_price - refund", "Revenue"))
    session = home.session("Analyst")
    offer = session.ask("From now on, revenue is net of refunds")
    assert (offer.stop, offer.usage.calls, file.exists()) == ("Clarification", 1, False)
    session.close()

    with Session.open(session.id) as again:
        saved = again.ask("Yes.")
    assert (saved.stop, saved.usage.calls, saved.warnings) == ("Completed", 0, ())
    shown = yaml.safe_load(offer.message.split("```")[1].removeprefix("yaml"))
    assert yaml.safe_load(file.read_text()) == {"format": 1, **shown}
    assert Transcript(session.id).replay().matches
    assert value_of(home.session("Analyst"), server, "SELECT SUM(revenue) FROM orders") == 170


def test_filters_add_up_and_keep_the_rows_that_have_a_gap(home, server, file):
    session = home.session("Analyst")
    for condition, left in [("status <> 'test'", 2), ("refund = 0", 1)]:
        server.say(teach("filter", condition))
        assert "leaves out 1 of" in session.ask("ignore those from now on").message
        session.ask("yes")
        assert value_of(session, server, "SELECT COUNT(*) FROM orders") == left


def test_a_column_may_be_defined_anew_but_never_hides_one_of_the_files(home, server, file):
    session = home.session("Analyst")
    for name, text in [("net", "unit_price"), ("net", "net - refund"), ("refund", "refund * 2")]:
        server.say(teach("column", text, name))
        session.ask("from now on")
        session.ask("y")
    assert value_of(session, server, "SELECT SUM(net) + SUM(adjusted_refund) + SUM(refund) FROM orders") == 200


def test_a_reading_option_is_tried_first_and_the_chat_takes_the_yes(home, server, file):
    (home.workspace / "x.csv").write_text("a,b\nc,d\ne,f\nitem,town\npen,Rome\n")
    server.say(teach("read", 4, "header_line", "x.csv"))
    done = home.cli("chat", "--team", home.team("Analyst"), input="the header is on line 4 of x.csv\nyes\n")
    assert done.returncode == 0 and "item, town" in done.stdout
    assert yaml.safe_load(file.read_text())["tables"] == {"x": {"read": {"header_line": 4}}}


def test_an_order_of_dates_is_offered_with_an_example(home, server, file, local):
    (home.workspace / "bills.csv").write_text("due,amount\n03/04/2026,5\n05/06/2026,7\n")
    server.say("Teach", "Dates of bills: month before day")
    offer = local("Analyst").ask("bills.csv is American").message
    assert "dayfirst: false" in offer and "2 January" in offer


def test_a_rule_about_a_private_column_is_offered_without_its_counts(home, server, file):
    file.write_text("tables: {orders: {columns: {refund: {private: true}}}}\n")
    server.say(teach("filter", "refund = 0"))
    session = home.session("Analyst")
    offer = session.ask("from now on")
    assert offer.stop == "Clarification" and "leaves out" not in offer.message
    session.ask("yes")
    assert "refund = 0" in file.read_text() and "private: true" in file.read_text()


def test_only_a_plain_yes_as_the_next_message_saves(home, server, file):
    session, notes = home.session("Writer"), home.workspace / "ORCHESTRATOR.md"
    note = teach("note", "Our year starts in April.")
    server.say(note, note, word("Saved!"), word("Yes what?"), note)
    session.ask("remember that our year starts in April")
    assert session.ask("no").usage.calls == 0
    session.ask("remember that our year starts in April")
    assert "not been saved" in session.ask("yes, but only for sales").warnings[0]
    session.ask("yes")
    assert not notes.exists()
    session.ask("remember that our year starts in April")
    session.ask("yes")
    assert notes.read_text() == "- Our year starts in April.\n"


def test_a_lesson_that_does_not_work_goes_back_to_the_planner(home, server, file):
    session = home.session("Analyst")
    for reply, cause in [
        (teach("column", "SUM(refund)", "total"), "single row"),
        (teach("column", "1); DROP TABLE orders; --", "x"), "single row"),
        (teach("column", "cost * 2", "x"), "cost"),
        (teach("filter", "id > 99"), "No row"),
        (teach("filter", "id > 1", table="odrers"), "orders"),
        (teach("read", "/etc/hosts", "path"), "path"),
        (teach("read", "99", "header_line"), "99"),
    ]:
        server.say(reply, word("I could not."), word("Yes what?"))
        session.ask("from now on")
        assert cause in server.requests[-1]["messages"][-1]["content"].rpartition("failed")[2]
        session.ask("yes")
        assert not file.exists()


def test_a_yes_never_rewrites_a_bad_file_and_can_be_given_again(home, server, file):
    server.say(teach("filter", "id > 1"))
    session = home.session("Analyst")
    session.ask("from now on")
    file.write_text("tables: [\n")
    refused = session.ask("yes")
    assert (refused.stop, file.read_text()) == (
        "TaskFailure",
        "tables: [\n",
    )
    assert "ORCHESTRATOR.yaml:" in refused.message
    file.write_text("# mine\n")
    assert session.ask("yes").stop == "Completed"
    assert "# mine" in file.read_text() and "id > 1" in file.read_text()


def test_a_small_model_is_shown_only_the_table_whose_columns_are_named(home, server, file, local):
    (home.workspace / "deliveries.csv").write_text("supplier,cost\nMill,120\nDairy,80\n")
    server.say("Teach", "New column of orders: revenue = unit_price - refund")
    local("Analyst").ask("From now on, revenue is unit_price less the refund")
    assert "orders: " in server.last and "deliveries" not in server.last


def test_a_small_model_names_the_kind_and_writes_the_rule_in_a_call_of_its_own(home, server, file, local):
    session = local("Analyst")
    rule = "New column of orders: revenue = unit_price - refund"
    server.say("Teach", "New column of orders: revenue = nothing", rule)
    session.ask("From now on, revenue is net of refunds")
    assert accepts(server.requests[0]["grammar"], "Teach") and accepts(server.requests[2]["grammar"], rule)
    assert not accepts(server.requests[2]["grammar"], rule.replace("orders", "others"))
    session.ask("yes")

    server.say("Query", scored("SELECT SUM(revenue) FROM orders"))
    assert session.ask("Total revenue?").tables[-1]["rows"] == [[170]]
    assert "Save it?" not in text_of(server.requests[3])

    server.say("Teach", "Note")
    assert "- Our year starts in April" in session.ask("Our year starts in April").message
    assert Transcript(session.id).replay().matches
