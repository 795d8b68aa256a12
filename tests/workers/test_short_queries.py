"""The Analyst with a model that gives probabilities: short queries, their joins, and what makes an answer sure."""

import re
from datetime import date, timedelta

import pytest

from orchestrator import Transcript
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.readers import profile
from orchestrator.data.sql.short.joins import completed
from orchestrator.data.sql.short.names import Names
from orchestrator.workers.sql.vocabulary import Vocabulary
from support.model_server import scored

FILES = {
    "towns.csv": "Town code,Town,County\nT1,Ely,Cambs\nT2,Rye,Sussex\nT3,Usk,Gwent\n",
    "donors.csv": "donor_id,name,Town code\nD1,Ann,T1\nD2,Bob,T2\nD3,Cy,T1\nD4,Dee,T2\n",
    "gifts.csv": (
        "ref,given,donor_id,kind,Amount (£),2023\n"
        "G1,2025-01-06,D1,cash,10,1\nG2,2025-01-07,D1,card,20,2\nG3,2025-08-04,D2,cash,40,3\n"
        "G4,2025-08-05,D3,card,80,4\nG5,2025-08-06,D9,cash,160,5\n"
    ),
}


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")


@pytest.fixture
def analyst(home, local):
    (home.workspace / "sales.csv").unlink()
    write_files(home.workspace)
    return local("Analyst")


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder)
    return Names(Catalogue({name: profile.describe(folder / name) for name in FILES}))


def rows_of(result):
    return result.tables[-1]["rows"]


def test_short_queries_get_their_names_and_joins(analyst, server):
    cases = {
        "SELECT SUM(amount) FROM gifts": [[310]],
        "SELECT SUM(amount) FROM gifts GROUP BY kind ORDER BY 1": [["card", 100], ["cash", 210]],
        "SELECT SUM(c_2023) FROM gifts": [[15]],
        "SELECT SUM(amount) FROM gifts WHERE county = 'Cambs'": [[110]],
        "SELECT SUM(amount) FROM gifts WHERE towns.town = 'Rye'": [[40]],
        "SELECT name, SUM(amount) FROM gifts GROUP BY name ORDER BY 2": [
            ["Ann", 30],
            ["Bob", 40],
            ["Cy", 80],
            [None, 160],
        ],
        "SELECT town FROM towns GROUP BY town ORDER BY SUM(amount) DESC LIMIT 1": [["Ely"]],
        "SELECT MAX(amount) FROM gifts g JOIN donors d ON g.donor_id = d.donor_id WHERE town = 'Ely'": [[80]],
        "SELECT town FROM towns WHERE town_code NOT IN (SELECT town_code FROM donors)": [["Usk"]],
    }
    for query, rows in cases.items():
        server.say(scored(query))
        result = analyst.ask("@Analyst go")
        assert (rows_of(result), result.check, result.usage.calls) == (rows, "confirmed", 1), query


def test_a_value_that_the_model_only_states_is_not_confirmed(analyst, server):
    server.say(scored("SELECT 2"))
    assert analyst.ask("@Analyst how long is the warranty?").check == "disputed"


@pytest.mark.parametrize(
    "query",
    [
        "select count(*) from gifts",
        "SELECT count(*) FROM gifts ANTI JOIN donors USING (donor_id)",
        "SELECT kind AS name FROM gifts ORDER BY name",
        "SELECT name FROM donors WHERE EXISTS (SELECT 1 FROM gifts WHERE name = 'Ann')",
        "WITH donors AS (SELECT 1 AS town) SELECT town FROM donors",
        "SELECT colour FROM gifts",
        "SELECT FROM WHERE",
    ],
)
def test_what_runs_as_written_or_cannot_be_completed_is_left_alone(names, query):
    assert completed(query, names) == query


def test_a_table_that_two_keys_lead_to_is_not_joined_by_guess(tmp_path):
    (tmp_path / "ports.csv").write_text("code,city\nAMS,Amsterdam\nBER,Berlin\nCPH,Copenhagen\n")
    (tmp_path / "trips.csv").write_text("start,finish\nAMS,BER\nAMS,CPH\nBER,AMS\nBER,CPH\n")
    names = Names(Catalogue({file.name: profile.describe(file) for file in tmp_path.iterdir()}))
    query = "SELECT COUNT(*) FROM trips WHERE city = 'Berlin'"
    assert completed(query, names) == query


def test_every_example_in_the_prompt_is_allowed_and_runs(analyst, server):
    server.say(scored("SELECT COUNT(*) FROM gifts"))
    analyst.ask("@Analyst How many rows has gifts.csv?")
    *start, question = server.requests[0]["messages"]
    assert question["content"] == "How many rows has gifts?"
    queries = [message["content"] for message in start if message["content"].startswith("SELECT")]
    assert len(queries) >= 10
    for query in queries:
        server.say(scored(query))
        assert analyst.ask("@Analyst go").stop == "Completed", query
        assert server.requests[-1]["messages"][: len(start)] == start


def test_an_unsure_query_is_weighed_against_the_token_not_taken(analyst, server, home):
    server.say(
        scored("SELECT", (" COUNT", 0.5, {" SUM": 0.45, " TOTALLY": 0.04}), ("(*) FROM gifts", 0.4)),
        scored(("(amount) FROM gifts", 0.9)),
    )
    result = analyst.ask("@Analyst How much came in?")
    assert (rows_of(result), result.check, result.usage.calls) == ([[310]], "disputed", 2)
    assert server.requests[1]["messages"][-1] == {"role": "assistant", "content": "SELECT SUM"}
    assert Transcript(analyst.id).replay(home.root / "team.yaml").matches


def test_queries_with_one_result_add_up_to_a_sure_answer(analyst, server):
    server.say(
        scored("SELECT COUNT", ("(*)", 0.4, {"(ref": 0.35}), " FROM gifts"),
        scored(") FROM gifts"),
    )
    result = analyst.ask("@Analyst How many gifts?")
    assert (rows_of(result), result.check, result.warnings) == ([[5]], "confirmed", ())


def test_a_query_that_is_only_likely_is_not_confirmed_and_offers_its_rival(analyst, server):
    server.say(scored("SELECT", (" COUNT", 0.6), "(*) FROM gifts"))
    alone = analyst.ask("@Analyst How much came in?")
    assert (alone.check, alone.warnings, alone.readings) == ("unchecked", (), ())

    server.say(scored("SELECT", (" COUNT", 0.6, {" SUM": 0.3}), "(*) FROM gifts"), scored("(amount) FROM gifts"))
    rivalled = analyst.ask("@Analyst How much came in?")
    assert (rows_of(rivalled), rivalled.check) == ([[5]], "disputed")
    assert [reading["tables"][-1]["rows"] for reading in rivalled.to_dict()["readings"]] == [[[310]]]


@pytest.mark.parametrize(("picks", "check"), [(False, "unchecked"), (True, "confirmed")])
def test_a_follow_up_is_no_surer_than_the_query_that_it_copies(analyst, server, picks, check):
    server.say(scored("SELECT", (" COUNT", 0.6, {" SUM": 0.3}), "(*) FROM gifts"), scored("(amount) FROM gifts"))
    analyst.ask("@Analyst How much came in?")
    if picks:
        analyst.pick(1)
    server.say(scored(f"SELECT {'SUM(amount)' if picks else 'COUNT(*)'} FROM gifts WHERE kind = 'cash'"))
    result = analyst.ask("@Analyst and in cash?")
    assert result.check == check
    assert Transcript(result.session).replay().matches


def test_no_try_is_spent_on_a_query_that_keeps_a_misplaced_aggregate(analyst, server):
    server.say(
        scored(
            "SELECT kind FROM gifts", (" WHERE", 0.9, {" GROUP": 0.05}), " COUNT(*) ", (">", 0.5, {">=": 0.5}), " 2"
        ),
        scored(" BY kind HAVING COUNT(*) > 2"),
    )
    result = analyst.ask("@Analyst Which kind came more than twice?")
    assert (rows_of(result), result.usage.calls) == ([["cash"]], 2)


def test_a_likely_query_that_fails_or_finds_nothing_gives_way(analyst, server):
    server.say(
        scored("SELECT SUM(amount) FROM gifts WHERE kind = '", ("Cash", 0.7, {"cash": 0.2}), "'"),
        scored("'"),
    )
    result = analyst.ask("@Analyst Cash total?")
    assert (rows_of(result), result.check) == ([[210]], "disputed")


@pytest.mark.parametrize(
    ("what", "missing", "stop"),
    [
        (" colours", 0.4, "Completed"),
        (" colours", 0.6, "AdditionalInformation"),
        (" largest amounts", 0.6, "Completed"),
        (" cash", 0.6, "Completed"),
        (" largest amounts", 0.99, "AdditionalInformation"),
    ],
)
def test_the_model_must_be_very_sure_to_miss_what_it_was_shown(analyst, server, what, missing, stop):
    server.say(
        scored(("Missing", missing, {"SELECT": 0.999 - missing}), ":", (what, 0.1)),
        scored(" COUNT(*) FROM gifts"),
    )
    assert analyst.ask("@Analyst go by cash").stop == stop


def test_a_query_that_was_cut_off_never_runs(analyst, server):
    server.say(scored("SELECT COUNT(*) FROM gifts", finish="length"))
    result = analyst.ask("@Analyst go")
    assert (result.stop, result.tables) == ("TaskFailure", ())


def test_the_date_is_in_an_example_and_not_beside_the_question(analyst, server):
    server.say(scored("SELECT SUM(amount) FROM gifts"))
    analyst.ask("@Analyst Total given?")
    today = date.fromisoformat(re.search(r"Today is (\S+)\.", str(server.requests[0]["messages"]))[1])
    last_month = today.replace(day=1) - timedelta(days=1)
    *earlier, question = [message["content"] for message in server.requests[0]["messages"]]
    assert abs(today - date.today()) <= timedelta(days=1)
    assert f"YEAR(given) = {last_month.year} AND MONTH(given) = {last_month.month}" in earlier[-3]
    assert question == "Total given?"


def test_a_follow_up_comes_with_the_question_and_the_query_before_it(analyst, server):
    server.say(
        scored("SELECT SUM(amount) FROM gifts"),
        scored("SELECT SUM(amount) FROM gifts WHERE town = 'Ely'"),
    )
    analyst.ask("@Analyst Total given?")
    analyst.ask("@Analyst only Ely")
    assert [message["content"] for message in server.requests[1]["messages"][-2:]] == [
        "SELECT SUM(amount) FROM gifts",
        "Previous question: Total given?\nNow: only Ely (town = 'Ely')",
    ]


@pytest.mark.parametrize(
    ("start", "is_allowed"),
    [
        ("SEL", True),
        ("SELECT SUM(am", True),
        ("SELECT amount FROM gifts WHERE kind = 'any text; at all", True),
        ("SELECT 12", True),
        ("SELECT amounts", False),
        ("SELECT amount;", False),
        ("DROP", False),
        ("SELECT MAX(COUNT(", False),
        ("SELECT kind FROM gifts WHERE (COUNT(*) > 1", False),
        ("SELECT ROUND(SUM(amount)) FROM gifts WHERE amount > (SELECT AVG(amount", True),
        ("SELECT COUNT(*) FILTER (WHERE amount > 1), MAX(amount) FROM gifts GROUP BY kind HAVING COUNT(", True),
    ],
)
def test_a_reply_can_hold_only_known_words(start, is_allowed):
    assert Vocabulary.of(["gifts", "amount", "kind"]).allows(start) == is_allowed


@pytest.mark.parametrize(
    ("question", "hints"),
    [
        ("trips to north carolina", ["state = 'NorthCarolina'"]),
        ("trips to Zurich", ["state = 'Zürich'"]),
        ("trips to new-york", ["state = 'New York'"]),
        ('who saw "Mamma Mia"?', ["film = 'Mamma Mia!'"]),
        ("who has blood AB+?", []),
        ("who has blood AB-?", ["blood = 'AB-'"]),
        ("trips from Oslo", ["'Oslo' is a start or a finish"]),
    ],
)
def test_the_model_is_told_how_a_value_is_stored(home, analyst, server, question, hints):
    (home.workspace / "trips.csv").write_text(
        "state,film,blood,start,finish\n"
        "NorthCarolina,Mamma Mia!,AB-,Oslo,Rome\nZürich,Up,AB-,Rome,Oslo\nNew York,Up,O,Oslo,Oslo\n",
        encoding="utf-8",
    )
    server.say(scored("SELECT COUNT(*) FROM trips"))
    analyst.ask(f"@Analyst {question}")
    assert server.requests[0]["messages"][-1]["content"] == " ".join([question, *(f"({hint})" for hint in hints)])
