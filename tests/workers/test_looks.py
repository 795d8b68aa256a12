"""Looking before answering, and saying what cannot be done."""

import pytest

from orchestrator import ScriptedModel, Session, Transcript
from orchestrator.workers.marks import cannot_in, looks_in
from support.model_server import plan, python, sql, step, text_of, word

TOTAL = "SELECT sum(amount) AS total FROM sales"


def look(text, language="python"):
    return f"```{language} look\n{text}\n```"


@pytest.mark.parametrize(
    ("reply", "looks", "cannot"),
    [
        ("First this.\n```python look\nx\n```\nThen:\n``` py  LOOK\ny\n```", ["x", "y"], ""),
        ("Let me see: ```sql look\nFROM t\n```", ["FROM t"], ""),
        ("```python\nlook\n```", [], ""),
        ("```python\nprint('''\nCannot: be\n''')\n```", [], ""),
        ("**Cannot:** send it,\nwith no network.\n\nSorry.", [], "send it, with no network."),
        ("```python\n1\n```\nCannot: mail it", [], "mail it"),
    ],
)
def test_marks(reply, looks, cannot):
    assert (looks_in(reply), cannot_in(reply)) == (looks, cannot)


def test_the_coder_looks_and_only_what_its_code_needs_is_repeated(home, server):
    asked = []
    session = home.session(workers={"Coder": {"type": "code", "approve": True}}, approve=lambda a: not asked.append(a))
    server.say(
        look("df = read_table('sales.csv')\nspare = 1\nfor name in df:\n    print('has', name)\ndf.info()"),
        look("stats = df.amount.sum()\nprint(df.nothing)"),
        python("for name in ['total']:\n    print(name, stats)"),
    )
    result = session.ask("@Coder Add it up")
    assert (result.message.strip(), len(asked)) == ("total 42", 3)
    assert "has region" in server.requests[1]["messages"][-1]["content"]
    assert "AttributeError" in server.last and "Looks left: 6" in server.last
    assert Transcript(result.session).replay().matches

    (home.workspace / "sales.csv").write_text("region,amount\nnorth,1\nsouth,2\n")
    assert "total 3" in home.cli("rerun", result.session, "--yes").stdout
    for name in ("again.py", "again.yaml"):
        home.cli("export", result.session, "-o", home.root / name)
        own = (home.root / name).read_text().rpartition("Add it up")[2]
        assert "stats = df.amount.sum()" in own
        assert not any(word in own for word in ("spare", "'has'", "df.info", "nothing"))


def test_a_coder_that_does_not_finish_is_not_done(home, server):
    session = home.session(workers={"Coder": {"type": "code", "looks": 1}})
    server.say(*[look("print('seen')")] * 4)
    result = session.ask("@Coder go")
    assert (result.stop, len(server.requests)) == ("TaskFailure", 4) and "`looks`" in result.message
    assert [event.get("kind") for event in home.events()].count("python look") == 1

    server.say("Cannot: there is no network.")
    result = session.ask("@Coder Fetch the rates")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 1) and "there is no network" in result.message

    half = python("total = 42\nprint(total)") + "\nCannot: mail it."
    server.say(plan(step(1, "Add up, and mail it")), half, word("It is 42, but was not sent."))
    result = session.ask("Add up, and mail it")
    assert result.plan[0].status == "failed" and "42" in server.last and "Not done: mail it" in server.last

    server.say(python("print(total + 1)"))
    session.ask("@Coder One more")
    home.cli("export", result.session, "-o", home.root / "again.py")
    assert "total = 42\nprint(total + 1)" in (home.root / "again.py").read_text()


def scripted(home, *replies, **options):
    model = ScriptedModel(list(replies))
    team = home.team(workers={"Analyst": {"type": "sql", **options}})
    with Session(team, model=model) as session:
        return session.ask("@Analyst go"), ["\n".join(each["content"] for each in sent) for sent in model.requests]


def test_attempts_share_their_looks_but_not_their_reasoning(home):
    first = "I suspect duplicates.\n" + look("SELECT DISTINCT region FROM sales", "sql")
    second = look("SELECT nothing FROM sales", "sql")
    result, prompts = scripted(home, first, first, second, sql(TOTAL), sql("SELECT 10 + 32 AS n"))
    assert (result.message, result.check, result.usage.calls) == ("Total: 42", "confirmed", 5)
    assert prompts[-1].count('["south"]') == 1 and "No table has a column nothing" in prompts[-1]
    assert "I suspect" in prompts[-2] and "I suspect" not in prompts[-1] and TOTAL not in prompts[-1]
    assert not result.warnings and len(result.tables) == 1
    assert Transcript(result.session).replay().matches
    home.cli("export", result.session, "-o", home.root / "again.yaml")
    assert "DISTINCT" not in (home.root / "again.yaml").read_text()


def test_an_answer_that_was_given_without_a_look_still_counts(home):
    result, _ = scripted(home, look("FROM sales", "sql"), sql(TOTAL), sql(TOTAL))
    assert (result.check, result.usage.calls) == ("confirmed", 3)


def test_a_look_shows_no_private_value_and_changes_nothing(home, server):
    (home.workspace / "ORCHESTRATOR.yaml").write_text("tables: {sales: {columns: {region: {private: true}}}}")
    queries = ("SELECT region, amount FROM sales", "FROM sales WHERE region < 'o'", "DELETE FROM sales")
    server.say("\n".join(look(query, "sql") for query in queries), sql(TOTAL))
    result = home.session(workers={"Analyst": {"type": "sql", "attempts": 1}}).ask("@Analyst go")
    assert result.message == "Total: 42" and "[32]" in server.last and "nothing can be changed" in server.last
    assert not any("north" in text_of(request) for request in server.requests)


@pytest.mark.parametrize(
    ("replies", "stop", "said"),
    [
        (["Cannot: write files."] * 2, "TaskFailure", "write files"),
        ([*[look("FROM sales", "sql")] * 2, "Missing: costs"], "AdditionalInformation", "costs"),
        ([sql(TOTAL), sql(TOTAL) + "\nCannot: draw it."], "TaskFailure", "42\nOnly part of the task was done"),
        ([look("FROM sales", "sql")] * 5, "TaskFailure", "`looks`"),
    ],
)
def test_an_analyst_that_does_not_finish_is_not_asked_again(home, replies, stop, said):
    result, _ = scripted(home, *replies, looks=1)
    assert (result.stop, result.usage.calls) == (stop, len(replies)) and said in result.message
