"""The rag worker with no index, and how a small Planner uses it beside the sql worker."""

from pathlib import Path

import pytest

from orchestrator import Transcript
from support.gbnf import accepts
from support.model_server import scored, text_of

POLICY = "Plants can be returned within 28 days. An order over 60 euros is large.\nGift cards expire after three years."
QUOTE = 'policy.txt: "Plants can be returned within 28 days."'


@pytest.fixture(autouse=True)
def policy(shop):
    Path("policy.txt").write_text(POLICY)


@pytest.mark.parametrize("reply", ["[1] 28 days.", "28 days. [1]", "28 days.", "[3] 28 days."])
def test_it_quotes_only_the_sentence_that_backs_the_answer(home, server, reply):
    server.say(reply)
    result = home.session("Reader").ask("@Reader how long for returns?")
    assert (result.message, result.check) == (f"28 days.\n{QUOTE}", "unchecked")


@pytest.mark.parametrize("reply", ["NOT FOUND", "Probably Wednesday afternoons."])
def test_it_says_when_the_documents_do_not_tell(home, server, reply):
    Path("scan.pdf").write_bytes(b"%PDF-1.4 x")
    server.say(reply)
    result = home.session("Reader").ask("@Reader when do we close?")
    assert result.stop == "AdditionalInformation" and "scan.pdf" in str(result.warnings)


def test_many_documents_are_searched_and_a_change_is_noticed(home, server):
    for number in range(15):
        Path(f"minutes{number}.md").write_text("The meeting discussed the car park. " * 60)
    session = home.session("Reader", model={"context": 4096})
    for days in (28, 365):
        Path("policy.txt").write_text(POLICY.replace("28", str(days)))
        server.say(f"{days} days")
        assert QUOTE.replace("28", str(days)) in session.ask("@Reader how long can plants be returned?").message


def test_a_rule_from_a_document_goes_into_the_query(server, local):
    large = "SELECT COUNT(*) FROM orders WHERE amount > 60"
    server.say("Plan, 2 steps:\n1. Find what is large | Reader\n2. Count large orders | Analyst | after 1\nShow 2")
    server.say("[2] Over 60 euros.", scored(large))
    result = local("Analyst", "Reader").ask("How many orders are large under our policy?")
    assert (result.message, result.check) == ("Number of orders: 1", "confirmed") and "over 60 euros" in server.last

    [grammar] = (request["grammar"] for request in server.requests[2:])
    assert accepts(grammar, large) and accepts(grammar, "Missing: sizes")
    assert not accepts(grammar, "DROP TABLE orders")
    assert accepts(server.requests[1]["grammar"], "[3] Yes.") and not accepts(server.requests[1]["grammar"], "[4] Yes.")


@pytest.mark.parametrize(("reply", "is_passed_on"), [("[2] 17 orders.", True), ("[3] 17 orders.", False)])
def test_a_rule_that_comes_with_a_guess_is_passed_on_without_it(server, local, reply, is_passed_on):
    server.say("Rule: Which order is large?", reply, scored("SELECT COUNT(*) FROM orders"))
    result = local("Analyst", "Reader").ask("How many orders are large?")
    assert ("policy.txt" in result.message, "over 60 euros" in server.last) == (is_passed_on, is_passed_on)
    assert "17" not in result.message


@pytest.mark.parametrize(("reply", "stop"), [("[1] 28 days.", "Completed"), ("NOT FOUND", "AdditionalInformation")])
def test_what_the_tables_lack_is_looked_for_in_the_documents(server, local, reply, stop):
    server.say("Plan, 1 step:\n1. Find the return period | Analyst\nShow 1", scored("Missing: periods"), reply)
    result = local("Analyst", "Reader").ask("How long for returns?")
    assert (result.stop, result.usage.calls) == (stop, 3) and Transcript(result.session).replay().matches
    assert ("nothing on periods" in result.message) == (stop != "Completed")


def test_steps_that_lead_to_one_result_become_one_query(server, local):
    server.say("Plan, 2 steps:\n1. Find the ferns | Analyst\n2. Add them up | Analyst | after 1\nShow 2")
    server.default = scored("SELECT 1")
    result = local("Analyst").ask("Total of the ferns?")
    assert [step.task for step in result.plan] == ["Total of the ferns?"]
    [to_analyst] = server.requests[1:]
    assert to_analyst["messages"][-1]["content"].startswith("Total of the ferns?")
    assert "Add them up" not in text_of(to_analyst)


def test_a_plan_that_passes_over_a_named_document_is_sent_back(server, local):
    server.say("Plan, 1 step:\n1. Count large orders | Analyst\nShow 1", "Unclear: Which?")
    local("Analyst", "Reader", "Coder").ask("Going by policy.txt, how many orders are large?")
    assert "First have Reader" in server.last
    kinds = ("Rule: What is large?", "Lookup", "Query", "Write")
    assert [accepts(server.requests[0]["grammar"], kind) for kind in kinds] == [True, True, False, False]
