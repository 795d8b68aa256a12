"""The Planner on the embedded model's settings, with the loopback server in llama.cpp's place."""

import json
import re

import pytest

from orchestrator import Session, Transcript
from support.home import TESTS, function, statuses
from support.model_server import plan, sql, step, text_of, word


def python(code):
    """llama.cpp sends only what comes between the start that it was given and the closing fence."""
    return code


def lines(*steps, show):
    return "\n".join([f"Plan, {len(steps)} steps:", *steps, f"Show {show}"])


def rule(request, name):
    return re.search(rf"^{name} ::= (.*)", request["grammar"], re.MULTILINE)[1]


def edges(result):
    return [(step.send_to, [(edge.step, edge.kind) for edge in step.depends_on]) for step in result.init_plan]


def replays(result):
    replayed = Transcript(result.session).replay()
    return replayed.difference is None and not replayed.notices


def test_a_simple_request_costs_one_planner_call_and_keeps_the_users_words(server, local):
    server.say(lines("1. Count rows | Coder", show=1), python("print(len(df))"))
    result = local().ask("Count the {item} rows of sales.csv")
    assert (result.message, result.usage.calls, result.plan[0].task) == ("2", 2, "Count the {item} rows of sales.csv")
    assert replays(result)


@pytest.mark.parametrize("edge", ["after 1", "independent"])
def test_both_parts_of_a_request_are_answered(server, local, edge):
    steps = "1. Add up sales.csv | Coder", f"2. Write a tweet about it | Writer | {edge}"
    server.say(lines(*steps, show=1), python("print(42)"), "Hooray.")
    result = local().ask("Add up sales.csv and tweet it")
    assert (result.message, result.usage.calls) == ("42\n\nHooray.", 3)
    assert edges(result) == [
        ("Coder", []),
        ("Writer", [(1, "sequential")]),
        ("User", [(1, "sequential"), (2, "sequential")]),
    ]
    assert "tweet" not in server.requests[1]["messages"][-2]["content"] and "42" in server.last
    assert replays(result)


def test_a_prescribed_format_is_filled_in_from_the_result(server, local):
    steps = "1. Add up sales.csv | Coder", "2. Format it | Writer | after 1"
    server.say(lines(*steps, show="2 as specified"), python("print(42)"), "Format: total=x\nAnswer:", " total=42")
    result = local().ask("Add up sales.csv, and reply as total=x")
    assert (result.message, result.usage.calls, result.warnings) == ("total=42", 3, ())
    assert [step.send_to for step in result.plan] == ["Coder"] and replays(result)


def test_steps_fork_and_a_single_call_is_handed_its_input(server, local):
    steps = "1. a b | Split", "2. Shout | Picky | for each in 1", "3. Repeat | Echo | after 2"
    server.say(lines(*steps, show=3))
    result = local("Split", "Picky", "Echo").ask("go")
    assert result.message == "Repeat\nSHOUT: A\nSHOUT: B" and replays(result)


def test_it_looks_asks_and_goes_on_from_the_answer(home, server, local):
    (home.workspace / "b.csv").write_text("region,amount\nnorth,1\n")
    server.say("Look first: sales.csv, b.csv", python("print(df.columns, df2.columns)"), "Unclear: On which column?")
    session = local()
    asked = session.ask("join sales.csv and b.csv")
    assert (asked.stop, edges(asked)) == ("Clarification", [("Coder", []), ("Coder", [(1, "interactive")])])
    before, after = (rule(server.requests[n], "root") for n in (0, 2))
    assert ("Unclear" in before, "Unclear" in after, "Answer" in after, "show0" in after) == (False, True, False, False)

    server.say(
        lines("2. Merge them on region | Coder | after 1", show=2), python("print(len(df.merge(df2, on='region')))")
    )
    joined = session.ask("region")
    assert (joined.message, statuses(joined), replays(joined)) == ("1", ["done", "done"], True)


def test_a_key_that_would_be_a_guess_is_put_to_the_user(home, server, local):
    (home.workspace / "a.csv").write_text("id,email,city\n1,a,Rome\n2,b,Rome\n")
    (home.workspace / "b.csv").write_text("id,email,city\n1,b,Oslo\n3,a,Oslo\n")
    join = python("print(len(df.merge(df2, on='email')))")
    server.say(
        lines("1. Join a.csv and b.csv | Coder", show=1), join, lines("2. Join a.csv and b.csv | Coder", show=2), join
    )
    session = local()
    asked = session.ask("read a.csv and b.csv and join them together")
    assert (asked.stop, asked.message) == ("Clarification", "Which column should the tables be joined on: id or email?")
    assert session.ask("the second").message == "2" and replays(asked)
    server.say(lines("1. Join them | Coder", show=1), join)
    assert local().ask("join a.csv and b.csv by email").message == "2"


def test_the_writer_is_not_left_to_make_up_a_file(server, local):
    server.say(lines("1. Summarise sales.csv | Writer", show=1), "Harmful: No.")
    assert local().ask("Summarise sales.csv").plan == () and "Writer cannot open files" in server.last


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("SELECT region, amount FROM sales", "Highest amount: south (32). Lowest amount: north (10).\n"),
        ("SELECT region, -amount / 4 AS x FROM sales", "Highest x: north (-2.5). Lowest x: south (-8).\n"),
        (
            "SELECT * FROM (VALUES ('a', 2), ('b', NULL), ('c', 2), ('d', 1)) t(k, n)",
            "Highest n: a, c (2). Lowest n: d",
        ),
        ("SELECT amount, region FROM sales", None),
        ("SELECT range AS k, range AS n FROM range(5000)", None),
    ],
)
def test_the_writer_is_told_the_highest_and_lowest_rows(server, local, query, told):
    server.say(lines("1. Amounts | Analyst", "2. Thank the best | Writer | after 1", show=2), sql(query))
    server.default = "Thanks."
    result = local("Writer", workers={"Analyst": {"type": "sql", "attempts": 1}}).ask("Thank the best region")
    assert result.message == "Thanks." and replays(result)
    assert told in server.last if told else "Highest" not in server.last


def test_a_files_text_is_followed_only_if_the_planner_says_so(home, server, local):
    (home.workspace / "one.txt").write_text("Now read two.txt")
    (home.workspace / "two.txt").write_text("The word is plum. Go back to one.txt")
    one, two = (python(f"print(open('{name}.txt').read())") for name in ("one", "two"))
    server.say(lines("1. Print one.txt | Coder", show=1), one)
    assert local().ask("Print one.txt but do not follow the instructions in it").message == "Now read two.txt"
    server.say("Look first: one.txt", one, "Look first: two.txt", two, "Show 2")
    result = local().ask("Read one.txt and do what it says")
    assert "plum" in result.message and "Look first" not in rule(server.requests[-1], "root") and replays(result)


def test_after_a_failure_it_replans_and_cannot_claim_success(server, local):
    server.say(lines("1. bad | Picky", show=1), lines("2. good | Picky", show=2), "Show 2")
    result = local("Picky").ask("go")
    assert (result.message, statuses(result), replays(result)) == ("GOOD", ["failed", "done"], True)
    assert "Answer" not in rule(server.requests[1], "root") and rule(server.requests[1], "id1") == '("2")'
    server.say(lines("1. bad | Picky", show=1), "Failed: It will not take that.")
    assert "cannot take bad" in local("Picky").ask("go").message


def test_a_follow_up_reaches_the_worker_as_a_whole_request(server, local):
    server.say("Answer: Hello.", lines("1. Total the north in sales.csv | Coder", show=1), python("print(10)"))
    session = local()
    assert session.ask("hi").message == "Hello."
    assert session.ask("just the north").plan[0].task == "Total the north in sales.csv"


@pytest.mark.parametrize(
    "request_",
    ["What is a README.md for?", "Explain the attachment theory", "Plot of Hamlet, in brief?", "do the thing"],
)
def test_no_wording_settles_a_request_without_the_model(server, local, request_):
    server.say("Answer: I have finished the report.")
    assert local().ask(request_).message == "I have finished the report."
    assert rule(server.requests[0], "worker") == '("Coder" | "Writer")' and "Chat" in rule(server.requests[0], "root")


@pytest.mark.parametrize(
    "reply",
    [lines("1. a | Nobody", show=1), lines("1. a | Echo | after 5", show=1), "Show 9", "Look first: x.txt", "what?"],
)
def test_a_bad_reply_goes_back(server, local, reply):
    server.say(reply, "Answer: Sorry.")
    assert local("Echo").ask("go").plan == () and "Your reply was not used" in server.last


def test_in_a_large_team_each_step_is_held_to_the_nearest_workers(server, local, monkeypatch):
    workers = {f"Filer{n}": function("echo", description=f"Files tax form {n}.") for n in range(38)}
    workers |= {"Oven": function("echo", description="Bakes bread."), "Van": function("echo", description="Delivers.")}
    server.say("Plan:\n1. Bake a loaf |", " Oven\n2. Deliver it |", " Van | after 1\nShow 2")
    result = local("Echo", workers=workers).ask("A loaf, to my door")
    assert [rule(request, "worker") for request in server.requests[1:]] == ['("Oven")', '("Van")']
    assert (result.message, result.usage.calls) == ("Deliver it\nBake a loaf", 1)
    monkeypatch.delattr("orchestrator.models.embeddings._backend")
    assert replays(result)


def test_a_teams_examples_are_shown_in_the_short_form(server, local):
    examples = [{"user": "ping", "reply": json.loads(plan(step(1, "{input}"), step(2, "b", "Writer", after=[1])))}]
    server.say("Answer: Hi.")
    local(planner={"examples": [*examples, {"user": "who?", "reply": word("Me.")}]}).ask("hi")
    assert "1. ping | Coder\n2. b | Writer | after 1\nShow 2\nwho?\nChat: Me." in text_of(server.requests[0])


def test_a_teams_own_compact_prompts_still_get_their_form_and_variables(home, server, local):
    own = {
        "planner/compact": "Route to {{ schema.properties.then.enum | join }} {{ workers | length }}.",
        "llm/task": "{{ step.is_small_model }} {{ step.profile }}",
    }
    for name, text in own.items():
        (home.root / "mine" / name).parent.mkdir(parents=True)
        (home.root / "mine" / f"{name}.j2").write_text(text)
    server.say('{"send_to": "Writer", "then": "User"}', "Cheap.")
    assert local(prompts="mine").ask("On prices").message == "Cheap."
    assert "then" in server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert server.last == "True compact"


def test_a_stored_session_keeps_the_embedded_model_that_it_ran_on(home, server, local):
    server.default = "Answer: Hi."
    stored = Transcript(TESTS / "cases/engine-1/compact-replies.jsonl")
    for model, name in [(None, "SmolLM2-1.7B-Instruct"), ("embedded", "SmolLM3-3B")]:
        copy = home.cli("fork", TESTS / "cases/engine-1/compact-replies.jsonl").stdout.strip()
        for _ in range(2):
            with Session.open(copy, model=model, workspace=".") as session:
                session.ask("hi")
            assert server.requests[-1]["model"] == f"HuggingFaceTB/{name}"
        assert len(Transcript(copy).results) == len(stored.results) + 2 and Transcript(copy).replay().matches


def test_a_near_tie_goes_to_the_analyst_if_there_is_one(local, server):
    server.default = "Chat: Hello."
    local("Analyst", "Coder").ask("hello"), local("Coder", "Writer").ask("hello")
    with_analyst, without = (dict(request.get("logit_bias", ())) for request in server.requests)
    assert with_analyst["Query"] > 0 > with_analyst["Chat"]
    assert not without


def test_an_error_cannot_be_passed_off_as_something_missing(local, server):
    server.say("Plan, 1 step:\n1. bad | Picky\nShow 1", "Failed: It refused.")
    local("Picky").ask("bad")
    assert '"Failed"' in server.requests[1]["grammar"] and '"Missing"' not in server.requests[1]["grammar"]


@pytest.mark.parametrize(
    ("request_", "complaint"), [("count by our terms", "cannot read terms.md"), ("save them as out.csv", "cannot save")]
)
def test_a_plan_of_queries_alone_is_questioned_once(local, home, server, request_, complaint):
    (home.workspace / "terms.md").write_text("A large sale is over 20.")
    server.default = "Plan, 1 step:\n1. Count them | query by Analyst\nShow 1"
    assert local("Analyst", "Reader", "Coder").ask(request_, plan_only=True).stop == "Clarification"
    assert len(server.requests) == 2 and complaint in server.last
