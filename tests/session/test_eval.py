import json
import threading
from pathlib import Path

import pytest

from orchestrator.session.batch.expectations import shortfalls
from support.home import until
from support.model_server import PATIENCE, python


def write(*cases):
    Path("../cases.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))


def evaluate(home, team, *more):
    return home.cli("eval", "../cases.jsonl", "--team", team, *more)


def test_cases_are_scored_by_group_and_failures_name_their_sessions(home, server):
    (home.root / "own.csv").write_text("n\n4\n5\n")
    server.say(python("print(os.listdir(), read_table('own.csv')['n'].sum())"), "Lyon")
    expect = {"numbers": 9, "lacks": "sales.csv", "workers": "Coder"}
    write(
        {"id": "sum", "group": "data", "request": "@Coder add up", "files": ["own.csv"], "expect": expect},
        {"id": "city", "group": "[talk]", "request": "@Writer capital of France?", "expect": {"contains": "Paris"}},
        {"id": "nobody", "group": "[talk]", "request": "@Nobody hi", "expect": {"stop": "Clarification"}},
    )
    team = home.team("Coder", "Writer")
    done = evaluate(home, team, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert [(name, group["passed"], group["calls"]) for name, group in report["groups"].items()] == [
        ("data", 1, 1),
        ("[talk]", 1, 1),
    ]
    assert report["total"]["tokens"] > 0 < report["total"]["seconds"]
    [failure] = report["failures"]
    assert (failure["id"], failure["why"]) == ("city", ["does not say 'Paris'"])
    assert "Lyon" in home.cli("show", failure["session"]).stdout

    shown = evaluate(home, team).stdout
    assert all(part in shown for part in (failure["session"], "[talk]", "2/3", "67%"))
    assert len(server.requests) == 2


def test_only_a_changed_request_or_team_is_run_again(home, server):
    server.default = "Lyon"
    team = home.team("Writer")
    write({"request": "@Writer a city", "expect": {"contains": "Paris"}})
    assert evaluate(home, team).returncode == 1
    write({"request": "@Writer a city", "expect": {"contains": "Lyon"}})
    assert (evaluate(home, team).returncode, len(server.requests)) == (0, 1)
    write({"request": "@Writer another city", "expect": {"contains": "Lyon"}})
    assert (evaluate(home, team).returncode, len(server.requests)) == (0, 2)
    server.default = "Nice"
    assert evaluate(home, home.team("Writer", model={"model": "other"})).returncode == 1


def test_a_conversation_that_was_killed_goes_on_from_its_turn(home, server):
    release = threading.Event()
    server.say(
        python("n = random.random()\nopen('a.txt', 'w').write(str(n))"), lambda _: release.wait(PATIENCE) and "unheard"
    )
    turns = ["@Coder save a number", "@Writer tell a joke", "@Coder save it again"]
    write({"turns": turns, "files": [], "expect": {"identical": ["a.txt", "b.txt"]}})
    team = home.team("Coder", "Writer")
    first = home.spawn("eval", "../cases.jsonl", "--team", team)
    until(lambda: len(server.requests) == 2)
    first.kill()
    first.communicate()
    release.set()

    server.say("A joke.", python("open('b.txt', 'w').write(str(n))"))
    report = json.loads(evaluate(home, team, "--json").stdout)
    assert (report["failures"], report["total"]["calls"]) == ([], 3)


def test_bad_cases_are_named_and_cost_no_model_call(home, server):
    bad = {
        "expects nothing": {},
        "Did you mean 'contains'": {"expect": {"contain": "x"}},
        "must be a number": {"expect": {"numbers": "3"}},
        "must be among": {"expect": {"stop": "Done"}},
        "exactly one group": {"expect": {"values": {"a": 1}}},
        "not a regular expression": {"expect": {"values": {"(": 1}}},
        "There is no": {"files": ["gone.csv"], "expect": {"contains": "x"}},
        "not both": {"turns": ["a"], "expect": {"contains": "x"}},
    }
    write(*({"request": "hi"} | fields for fields in bad.values()))
    done = evaluate(home, home.team("Writer"))
    assert (done.returncode, server.requests) == (1, [])
    assert [fault for fault in bad if fault not in " ".join(done.stderr.split())] == []


@pytest.mark.parametrize(
    ("expect", "right", "wrong"),
    [
        ({"contains": "720"}, "It has 720.", "7205 or 720.5 or 1,720"),
        ({"contains": "may 2023"}, "In May 2023", "dismay 2023"),
        ({"numbers": 78172.75, "tolerance": 0.005}, "about 78,172.7541", "78172.76"),
        ({"numbers": [-3]}, "x = -3", "on 2023-3"),
        ({"values": {r"mean=(\S+)": "2.50"}}, "mean=1 mean=2.5", "mean=2.5 mean=nan"),
        ({"values": {r"odd\((.*)\)": ""}}, "odd()", "none"),
    ],
)
def test_a_message_is_held_to_the_whole_value(expect, right, wrong):
    result = {"stop": "Completed", "plan": [], "artifacts": []}
    assert not list(shortfalls(expect, result | {"message": right}))
    assert list(shortfalls(expect, result | {"message": wrong}))
    assert list(shortfalls(expect, result | {"message": right, "stop": "TaskFailure"}))


def test_expectations_hold_whether_or_not_a_figure_has_separators():
    result = {"stop": "Completed", "message": "Total amount: 53,701.63", "plan": [], "artifacts": []}
    expect = {"numbers": 53701.63, "contains": ["53701.63", "53,701.63"], "values": {r"amount: ([\d.]+)": 53701.63}}
    assert not list(shortfalls(expect, result))
    assert list(shortfalls({"numbers": 701.63}, result))
