from pathlib import Path

import pytest

from orchestrator import OrchestratorError, Session
from orchestrator.team.loading import load_team
from orchestrator.team.team import shipped
from support.home import TESTS
from support.model_server import word

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("wrokers:\n  A: {type: llm}", 1, "Did you mean 'workers'"),
        ("workers:\n  A:\n    type: llm\n    instrutions: x", 4, "Did you mean 'instructions'"),
        ("workers:\n  A: {type: llm}\n  A: {type: code}", 3, "Already defined on line 2"),
        ("workers:\n  A: {type: llm}\n  a: {type: code}", 3, "clashes with 'A'"),
        ("workers:\n  User: {type: llm}", 2, "clashes"),
        ("workers:\n  A:\n    type: coed", 3, "Did you mean 'code'"),
        ("workers:\n  A:\n    type: llm\n    timeout: soon", 4, "Expected a number"),
        ("workers:\n  A:\n    type: llm\n    model: big", 4, "no model 'big'"),
        ("workers:\n  A: {type: function}", 2, "'function' is a required"),
        ("workers:\n  A:\n    type: function\n    function: no.py:f", 4, "does not exist"),
        (
            f"workers:\n  A:\n    type: function\n    function: {TESTS}/support/functions.py:ecko",
            4,
            "Did you mean 'echo'",
        ),
        ("workers:\n  A: {type: llm}\ndefault_agent: B", 3, "no worker 'B'"),
        (
            "workers:\n  A: {type: llm}\nmodels:\n  default:\n    model: openai:x\n    api_key_env: NO_SUCH",
            6,
            "NO_SUCH",
        ),
        ("workers:\n\tA: {type: llm}", 2, "Indent with spaces"),
        ("workers: !!python/object/apply:os.getcwd []", 1, "Expected a mapping"),
        ("workers:\n  A: {type: llm}\nlimits: {seconds: .inf}", 3, "finite"),
        ("", 1, "Expected a mapping"),
        (BOMB, 5, "Aliases"),
        ("workers: &w\n  A: *w", 1, "Aliases"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_fix(home, text, line, advice):
    Path("team.yaml").write_text(text)
    with pytest.raises(OrchestratorError) as raised:
        Session("team.yaml")
    assert str(raised.value).startswith(f"team.yaml:{line}: ") and advice in str(raised.value)


def test_each_role_has_its_model_and_ordinary_text_is_ordinary(home, server):
    text = f"""models:
  default: &base {{base_url: "{server.url}", model: big}}
  small: {{<<: *base, model: small}}
workers:
  Rédacteur: {{type: llm, model: small, instructions: "Écris {{{{ x }}}} {{% y"}}
"""
    Path("team.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    server.default = word("ok")
    with Session("team.yaml", model="other", base_url=server.url) as session:
        session.ask("hello")
        session.ask("@rédacteur hello")
    assert [request["model"] for request in server.requests] == ["other", "small"]
    assert "Écris {{ x }} {% y" in server.requests[1]["messages"][0]["content"]


def test_a_team_can_replace_a_prompt(home, server):
    (home.root / "mine/llm").mkdir(parents=True)
    (home.root / "mine/llm/system.j2").write_text("Only rhyme.")
    server.say("ok")
    home.session("Writer", prompts="mine").ask("@Writer hello")
    assert server.requests[0]["messages"][0]["content"] == "Only rhyme."


@pytest.mark.parametrize("name", shipped())
def test_the_shipped_teams_pass_the_checks_that_others_must(name):
    assert load_team(shipped()[name]).make_workers()
