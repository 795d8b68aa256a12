"""What is shown where not everything fits."""

import json

from orchestrator import Transcript
from support.home import function
from support.model_server import Refusal, plan, step, text_of, word

MANY = {f"Filer{n}": function("echo", description=f"Files tax form {n} with the office. " * 3) for n in range(60)}


def test_the_planner_sees_the_files_that_are_named_or_nearest(home, server):
    for name in [*(f"invoice_{n:03}.csv" for n in range(150)), "wages.csv", "zz.csv"]:
        (home.workspace / name).touch()
    server.default = word("ok")
    session = home.session("Echo")
    session.ask("Sum zz.csv")
    assert "Files: zz.csv, " in server.last
    session.ask("What is the mean salary?")
    assert "wages.csv" in server.last and Transcript("last").replay().matches


def test_the_planner_sees_the_workers_that_are_named_or_nearest(home, server):
    server.say(word("ok"))
    workers = MANY | {"Oven": function("echo", description="Bakes bread."), "Zed": function("echo")}
    home.session(workers=workers, model={"context": 4096}).ask("Have Zed make a loaf")
    prompt = text_of(server.requests[0])
    assert "- Oven:" in prompt and "- Zed:" in prompt and prompt.count("- Filer") < 60
    assert Transcript("last").replay().matches


def test_with_no_embedder_what_fits_is_shown_and_the_user_is_told(home, server):
    server.default = lambda request: word("ok") if "messages" in request else Refusal(404, {"error": "no such model"})
    team = home.team(workers=MANY, model={"context": 4096}, embeddings={"model": "gone", "base_url": server.url})
    done = home.cli("run", "Ask Filer59", "--team", team, "--json")
    assert json.loads(done.stdout)["message"] == "ok" and "not ranked by meaning" in done.stderr
    assert "- Filer0:" in text_of(server.requests[-1]) and "- Filer59:" in text_of(server.requests[-1])


def test_the_planner_is_told_when_a_result_was_cut(home, server):
    server.say(plan(step(1, "a b", "Long"), step(2, "short", "Echo")), word("ok"))
    home.session("Echo", workers={"Long": function("stretch")}).ask("go")
    assert server.last.count("This result was cut") == 1
