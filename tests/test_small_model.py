"""What code does for a small model: repairs, answer formats, and the choices that it is spared."""

from dataclasses import replace

import pytest
from orchestrator.workers.answer_format import form_in, with_blanks_tidied
from orchestrator.workers.repairs import with_columns, with_narrow_dropna
from server import Stream, python, text_of, word

from orchestrator import Transcript, background
from orchestrator.events import Message
from orchestrator.models import pool
from orchestrator.models.base import Request
from orchestrator.models.client import ServedModel
from orchestrator.models.spec import ModelSpec

COMPACT = {"profile": "compact"}


@pytest.fixture
def local(home, server, monkeypatch):
    """A session on the embedded model's settings, with the loopback server in llama.cpp's place."""
    monkeypatch.setattr(pool, "LocalModel", lambda spec, **_: ServedModel(replace(spec, base_url=server.url), None))
    return lambda **keys: home.session("Coder", "Writer", models={"default": "embedded"}, **keys)


def test_a_request_that_names_a_file_costs_one_call_and_replays(home, server, local):
    server.say(python("print(len(read_table('sales.csv')))"))
    result = local().ask("Count the rows of sales.csv")
    assert (result.message.strip(), result.usage.calls) == ("2", 1)
    assert Transcript(result.session).replay().matches


def test_prose_about_a_result_goes_on_to_the_writer(server, local):
    server.say(python("print(42)"), "Forty-two, hooray.")
    result = local().ask("Add up sales.csv and write a tweet about it")
    assert [step.send_to for step in result.plan][:2] == ["Coder", "Writer"]
    assert result.plan[0].task == "Add up sales.csv"
    assert result.message == "Forty-two, hooray."
    assert server.last == "Question: Add up sales.csv\nAnswer: 42\n\nWrite a tweet about it, giving that answer."


def test_a_file_is_followed_only_on_request_and_never_in_a_circle(home, server, local):
    (home.workspace / "one.txt").write_text("Now read two.txt")
    (home.workspace / "two.txt").write_text("The word is plum. Go back to one.txt")
    one, two = (python(f"print(open('{name}.txt').read())") for name in ("one", "two"))
    server.say(one, one, two)
    assert local().ask("Read one.txt").message.strip() == "Now read two.txt"
    result = local().ask("Read one.txt and do what it says")
    assert ("plum" in result.message, result.usage.calls) == (True, 2)
    assert Transcript(result.session).replay().matches


def test_a_step_that_failed_is_not_sent_round_again(server, local):
    server.default = python("df = read_table('sales.csv')\nprint(df['amout'].sum())")
    result = local().ask("Add up sales.csv")
    assert (result.stop, result.usage.calls) == ("TaskFailure", 3)
    assert "Add up sales.csv (failed)" in result.message
    assert "Did you mean 'amount'?" in text_of(server.requests[1])


def test_gaps_that_spoil_a_figure_are_left_out_and_the_user_is_told(home, server):
    (home.workspace / "pairs.csv").write_text("x,y,other\n1,2,\n2,4,a\n3,,b\n4,8,c\n")
    server.say(python("df = read_table('pairs.csv')\nprint(round(pearsonr(df['X'], df['y'])[0], 3))"))
    result = home.session("Coder", model=COMPACT).ask("@Coder correlate x and y in pairs.csv")
    assert (result.message.strip(), result.usage.calls) == ("1.0", 1)
    assert "Rows with no value in y were left out." in result.warnings
    assert Transcript(result.session).rerun()[0].message.strip() == "1.0"
    assert "stats.pearsonr" in text_of(server.requests[0])
    assert "shapiro" not in text_of(server.requests[0])


def test_a_large_model_gets_its_code_run_as_written(home, server):
    (home.workspace / "pairs.csv").write_text("x,y\n1,2\n3,\n")
    server.say(python("df = read_table('pairs.csv')\nprint(sum(df['y']))"))
    assert home.session("Coder").ask("@Coder add y in pairs.csv").message.strip() == "nan"


def test_only_sure_repairs_are_made():
    columns = ["Unit Price", "a_b", "a b"]
    assert with_columns("df['unit_price'] + df['ab']", columns) == "df['Unit Price'] + df['ab']"
    made = "df['unit_price'] = 1\nprint(df['unit_price'])"
    assert with_columns(made, columns) == made
    bare = "df = df.dropna()\nprint(df['a_b'].mean())"
    assert "dropna(subset=['a_b'])" in with_narrow_dropna(bare, columns, "the mean")
    assert with_narrow_dropna(bare, columns, "drop incomplete rows, then the mean") == bare


@pytest.mark.parametrize(
    ("task", "form"),
    [
        ('Answer as "Total: <sum> EUR" please', "Total: _ EUR"),
        ("Format: {name} sold {count}. Be brief.", "_ sold _"),
        ('Format: {"mean": <m>}', '{"mean": _}'),
        ("in the form low=x, high=y where both are whole", "low=_ high=_"),
        ("Format: #top(name) where name(s) are text\n#share(percent)", "#top(_) #share(_)"),
        ("Format: cell[row]", "cell[_]"),
        ("Format the dates in the file(s) nicely", None),
        ("Save it in CSV format where x < 3 and y > 2", None),
        ("What is total(amount)?", None),
    ],
)
def test_a_format_is_read_only_where_one_is_spelt_out(task, form):
    found = form_in(task)
    assert (found and "_".join(found)) == form


def test_blanks_follow_the_precision_asked_for_and_a_list_keeps_one_pair_of_brackets():
    code = 'odd = df.index.tolist()\nprint(f"a[{odd}] b[{x:.2f}]")'
    assert with_blanks_tidied(code, "to three decimal places").endswith('"a{odd} b[{x:.3f}]")')
    assert ":.2f" in with_blanks_tidied(code, "a to 3 decimals and b to 2 decimals")


@pytest.mark.parametrize(
    ("request_", "stop", "says"),
    [("Sum budget.xlsx", "AdditionalInformation", "no budget.xlsx"), ("do the thing", "Clarification", "What exactly")],
)
def test_a_missing_file_or_a_vague_order_costs_no_call(local, request_, stop, says):
    result = local().ask(request_)
    assert (result.stop, says in result.message, result.usage.calls) == (stop, True, 0)
    assert Transcript(result.session).replay().matches


def test_the_table_whose_columns_are_mentioned_is_shown(home, server):
    (home.workspace / "pets.csv").write_text("species,legs\ncat,4\n")
    server.say(python("Path('n.txt').write_text('12345')"))
    result = home.session("Coder", model=COMPACT).ask("@Coder which region leads?")
    assert ("sales.csv has the columns" in server.last, "species" in server.last) == (True, False)
    assert result.message == "Wrote n.txt."


def test_a_reply_that_goes_round_in_circles_is_cut_off(server):
    server.say(Stream(["start\n" + "import the_same_thing_again\n" * 5, "end"]))
    model = ServedModel(ModelSpec("server", "test", server.url), None)
    call = model.complete(Request((Message("user", "hi"),)), print, print, {"grammar": "root ::= .*"})
    reply = background.run(call)
    background.run(model.close())
    assert (reply.complete, "end" in reply.text) == (False, False)


def test_braces_in_a_request_are_no_placeholders(server, local):
    server.say(python("print(42)"), "Hooray.")
    assert local().ask("Count {item} in sales.csv and write a tweet about it").message == "Hooray."


def test_a_correction_still_reaches_the_planner(server, local):
    server.say(python("print(42)"), word("Which rows?", "Clarification"))
    session = local(workers={"Coder": {"type": "code", "approve": True}}, approve=lambda _: "only the north")
    assert session.ask("Add up sales.csv").stop == "Clarification"
    assert "only the north" in server.last
