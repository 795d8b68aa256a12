"""What the coder is shown under the compact profile, and that its code runs as written."""

import pytest

from orchestrator import Transcript, background
from orchestrator.core.events import Message
from orchestrator.models.base import Request
from orchestrator.models.client import ServedModel
from orchestrator.models.spec import ModelSpec
from support.model_server import Stream, python, text_of

COMPACT = {"profile": "compact"}


@pytest.mark.parametrize(
    ("request_", "code", "answer"),
    [
        ("mean x in pairs.csv, ignoring rows with any missing value", "df = df.dropna()\nprint(df['x'].mean())", "3.0"),
        ("distinct y in pairs.csv, including missing ones", "print(df['y'].unique().tolist())", "[2.0, 4.0, nan, 8.0]"),
        ("mean x per 5-digit zip code in pairs.csv", "print(f\"{df['x'].mean():.1f}\")", "2.5"),
        ("x in pairs.csv", "df = pd.DataFrame({'X': [7]})\nprint(df['X'][0])", "7"),
    ],
)
def test_code_runs_once_and_as_written(home, server, request_, code, answer):
    (home.workspace / "pairs.csv").write_text("x,y,other\n1,2,\n2,4,a\n3,,b\n4,8,c\n")
    code = f"df = read_table('pairs.csv')\n{code}"
    server.say(python(code))
    assert home.session("Coder", model=COMPACT).ask(f"@Coder {request_}").message == answer
    assert [event["text"] for event in home.events() if event.get("kind") == "python"] == [code]


def test_a_missing_import_is_added_and_the_nearest_example_is_shown_and_recorded(home, server, monkeypatch):
    (home.workspace / "pairs.csv").write_text("x,y\n1,2\n2,4\n4,8\n")
    server.say(python("df = read_table('pairs.csv')\nprint(round(pearsonr(df['x'], df['y'])[0], 3))"))
    result = home.session("Coder", model=COMPACT).ask("@Coder what is the correlation of x and y in pairs.csv?")
    assert result.message == "1.0"
    assert "stats.pearsonr" in text_of(server.requests[0]) and "shapiro" not in text_of(server.requests[0])
    monkeypatch.delattr("orchestrator.models.embeddings._backend")
    replayed = Transcript(result.session).replay(home.team("Coder", model=COMPACT))
    assert (replayed.matches, replayed.notices) == (True, ())


def test_a_wrong_column_gets_the_nearest_name(home, server):
    server.say(*(python(f"print(read_table('sales.csv')['{name}'].sum())") for name in ("amout", "amount")))
    assert home.session("Coder", model=COMPACT).ask("@Coder Add up sales.csv").message == "42"
    assert "Did you mean 'amount'?" in server.last


def test_an_absent_file_is_not_tried_again(home, server):
    server.default = python("read_table('budget.xlsx')")
    result = home.session("Coder", model=COMPACT).ask("@Coder Add up budget.xlsx")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 1) and "budget.xlsx" in result.message


def test_a_task_that_names_no_file_is_shown_each_table_once(home, server):
    (home.workspace / "data.csv").write_text("species,legs\ncat,4\n")
    server.default = python("print(1)")
    session = home.session("Coder", model=COMPACT)
    session.ask("@Coder Is there enough data?")
    assert "sales.csv has the columns" in server.last and "data.csv has the columns" in server.last
    session.ask("@Coder And now?")
    assert "has the columns" not in server.last


def test_of_many_tables_the_nearest_in_meaning_are_shown(home, server):
    for name in [*(f"survey_{n}" for n in range(8)), "wages"]:
        (home.workspace / f"{name}.csv").write_text("a,b\n1,2\n")
    server.say(python("print(1)"))
    home.session("Coder", model=COMPACT).ask("@Coder What is the mean salary?")
    assert "wages.csv has the columns" in server.last and server.last.count("has the columns") == 6


def test_a_reply_that_goes_round_in_circles_is_cut_off(server):
    server.say(Stream(["start\n" + "import the_same_thing_again\n" * 5, "end"]))
    model = ServedModel(ModelSpec("server", "test", server.url, provider="llamacpp"), None)
    call = model.complete(Request((Message("user", "hi"),), grammar="root ::= .*"), print, print)
    reply = background.run(call)
    background.run(model.close())
    assert (reply.complete, "end" in reply.text) == (False, False)
