"""Plugins, the critic, skills, and the commands that set a team up."""

import json
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import OrchestratorError, ScriptedModel, Session, Transcript
from support.home import ROOT, TESTS, statuses
from support.model_server import plan, python, step, text_of, word

EXAMPLE = ROOT / "examples/plugin"
PLUGIN = """
from orchestrator import Outcome, Worker
class Mine(Worker):
    options_schema = {"times": {"type": "integer"}}
    async def run(self, step):
        return Outcome(await step.ask("Be brief.", step.task) * self.options["times"], items=[1, 2])
class Broken(Mine):
    def __init__(self, *arguments): pass
"""


def verdict(verdict, score=5):
    return json.dumps({"feedback": f"because {verdict}", "verdict": verdict, "score": score})


def test_the_tutorials_team(home):
    model = ScriptedModel([python("commission(read_table('sales.csv'))")])
    with Session(EXAMPLE / "team.yaml", model=model, workspace=ROOT / "examples") as session:
        assert session.ask("@Glossary What is a bulk order?").message == "bulk order: Ten units or more."
        answer = session.ask("@Coder What commission is owed on sales.csv?").message
    assert "commission(sales: pd.DataFrame) -> float: The commission owed" in model.requests[0][-1]["content"]
    script = Transcript("last").export("py")
    assert (
        subprocess.check_output([sys.executable, "-"], input=script, cwd=ROOT / "examples", text=True)
        == f"{float(answer)}\n"
    )


@pytest.mark.parametrize("kind", ["mine.py:Mine", "mine:Mine", "installed"])
def test_a_plugin_by_file_module_or_entry_point(home, server, kind):
    (home.root / "mine.py").write_text(PLUGIN)
    (info := home.root / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[orchestrator.workers]\ninstalled = mine:Mine\n")
    server.say("ab")
    team = home.team(workers={"M": {"type": kind, "times": 2}})
    assert home.cli_process("run", "@M go", "--team", team, env={"PYTHONPATH": str(home.root)}).stdout == "abab\n"
    assert home.cli("replay", "last").returncode == 0


@pytest.mark.parametrize(
    ("worker", "advice"),
    [
        ({"type": "mine.py:Mine", "times": "x"}, "workers.M.times: Expected a whole number"),
        ({"type": "mine.py:Broken"}, "super().__init__"),
        ({"type": "mine.py:Outcome"}, "not a subclass"),
        ({"type": "bad.py:X"}, "No module named 'nowhere'"),
        ({"type": "mcp"}, "either `command` or `url`"),
        ({"type": "mcp", "command": ["x"], "env": {"A": "${NO_SUCH}"}}, "env.A: The environment variable NO_SUCH"),
        ({"type": "code", "functions": ["bad.py:f"]}, "defines no 'f'"),
        ({"type": "code", "python": "nowhere"}, "does not run as Python"),
    ],
)
def test_a_mistake_in_a_worker(home, worker, advice):
    (home.root / "mine.py").write_text(PLUGIN)
    (home.root / "bad.py").write_text("import nowhere")
    with pytest.raises(OrchestratorError, match=r"team\.yaml:\d+: ") as raised:
        home.session(workers={"M": worker})
    assert advice in str(raised.value)


def test_code_can_be_limited_to_its_functions_and_sees_only_the_relevant_ones(home, server):
    names = [*(f"filler_{n}" for n in range(40)), "convert_currency"]
    (home.root / "many.py").write_text("".join(f"def {name}(x): return x * 2\n" for name in names))
    refused = ["import os", "x = pd", "print = eval\nprint('1')", "convert_currency.__globals__", "open('x', 'w')"]
    server.say(*map(python, refused), python("x = convert_currency(21)\nprint(x)"))
    worker = {"type": "code", "functions": ["many.py"], "only_functions": True}
    assert (
        home.session(workers={"Coder": worker}, limits={"attempts": 6}).ask("@Coder convert currencies").message == "42"
    )
    assert "convert_currency" in text_of(server.requests[0]) and text_of(server.requests[0]).count("filler") == 15
    assert sum(event.get("kind") == "python" for event in home.events()) == 1


def test_code_can_use_the_users_own_environment(home, server):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home.root / "env"], check=True)
    worker = {"Coder": {"type": "code", "python": "env"}}
    assert "pip install ipykernel" in home.cli("check", "--team", home.team(workers=worker)).stderr
    (packages,) = (home.root / "env").glob("lib/*/site-packages")
    (packages / "shared.pth").write_text(site.getsitepackages()[0])
    (packages / "only_here.py").write_text("VALUE = 7")
    server.say(python("import only_here\nonly_here.VALUE"))
    assert home.session(workers=worker).ask("@Coder go").message == "7"


def test_the_critic_has_work_amended_or_replanned(home, server):
    server.say(plan(step(1, "Write", "Writer")), "draft", verdict("amend"), "better", verdict("replan"), word("sorry"))
    result = home.session("Writer", critic={}).ask("go")
    assert "because amend" in text_of(server.requests[3]) and "because replan" in server.last
    assert statuses(result) == ["failed"] and Transcript("last").replay().matches
    changed = home.team("Writer", critic={"instructions": "Be harsh."})
    assert "+Be harsh." in Transcript("last").replay(changed).difference


def test_skills_are_saved_retrieved_by_relevance_shown_and_deleted(home, server):
    shutil.copytree(TESTS / "cases/skills", home.sessions / "skills")  # format 1
    team = home.team("Coder", critic={}, skills={"save_score": 8})
    server.say(python("1 + 1"), verdict("complete", 7), python("2 + 2"), verdict("complete", 8))
    server.say(plan(step(1, "Add them up")), python("3"), verdict("complete"), word("ok"))
    home.cli("chat", "--team", team, input="@Coder one\n/save my-sum\n@Coder Do two\nTotals by region, please\n")
    assert "regional-totals" in text_of(server.requests[4]) and ".groupby(" in text_of(server.requests[5])
    assert "worked before" not in text_of(server.requests[2]) and "my-sum" not in text_of(server.requests[4])
    assert home.cli("skills", "show", "my-sum").stdout == "# one\n1 + 1\n"
    home.cli("skills", "delete", "my-sum")
    assert [line.split(":")[0] for line in home.cli("skills").stdout.splitlines()] == ["do-two", "regional-totals"]
    assert home.cli("replay", "last").returncode == 0


def test_each_role_takes_the_teams_instructions_and_examples(home, server):
    server.say(word("ok"))
    planner = {
        "instructions": "Use metric units.",
        "examples": [{"user": "hi", "reply": {"stop": "Completed", "message": "yo"}}],
    }
    home.session("Echo", planner=planner).ask("hello")
    system, asked, replied, _ = server.requests[0]["messages"]
    assert system["content"].endswith("Use metric units.") and (
        asked["content"],
        json.loads(replied["content"])["message"],
    ) == ("hi", "yo")
    with pytest.raises(OrchestratorError, match="could not reply like this"):
        home.session("Echo", planner={"examples": [{"user": "hi", "reply": {"send_to": "Nobody"}}]})


def test_init_and_check(home, server):
    assert [home.cli("init", "--team", "tools").returncode for _ in range(2)] == [0, 2]
    done = home.cli("check", "--team", "team.yaml", "--model", "test", "--base-url", server.url)
    assert done.returncode == 0 and "convert_time" in done.stdout and "Sandbox" in done.stdout and not server.requests
    server.close()
    done = home.cli("check", "--team", home.team(workers={"S": {"type": "mcp", "command": ["no-such-program"]}}))
    assert (done.returncode, done.stdout.count("FAIL"), Path("sessions").exists()) == (1, 2, False)


def test_logs_have_levels_and_can_be_filtered(home, server):
    server.default = word("ok")
    quiet, loud = (
        home.cli("run", "hi", "--team", home.team("Echo"), *flags).stderr
        for flags in (["-v"], ["-vvv", "--log", "model"])
    )
    assert "turn 1 starts" in quiet and "You are the Planner" not in quiet
    assert "turn 1 starts" not in loud and "You are the Planner" in loud
