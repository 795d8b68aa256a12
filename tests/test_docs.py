"""What the README and the docs show must work."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from orchestrator import ScriptedModel
from orchestrator.cli.arguments import parse
from orchestrator.engine.planner.reader import read_reply
from orchestrator.models.pool import Pool
from orchestrator.models.scripted import ScriptedClient
from orchestrator.team.loading import load_team
from support.home import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = ((page, re.findall(rf"^(`{{3,}}){language}\n(.*?)^\1$", page.read_text(), re.S | re.M)) for page in PAGES)
    return [pytest.param(text, id=f"{page.stem}-{n}") for page, texts in found for n, (_, text) in enumerate(texts)]


@pytest.mark.parametrize("text", blocks("yaml"))
def test_team_files_load(home, monkeypatch, text):
    shutil.copytree(ROOT / "examples/plugin", ".", dirs_exist_ok=True)
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "value")
    Path("team.yaml").write_text(text)
    assert load_team("team.yaml").make_workers()


@pytest.mark.parametrize("text", blocks("python"))
def test_python_runs_or_is_an_example_file(home, monkeypatch, text):
    if text in [path.read_text() for path in (ROOT / "examples/plugin").glob("*.py")]:
        return  # test_plugins.py runs those
    shutil.copytree(ROOT / "examples", "examples")
    script = ScriptedModel(["Plan:\n1. Add it up | Coder\nShow 1", "```python\nprint(1)\n```"])
    monkeypatch.setattr(Pool, "get", lambda pool, spec: ScriptedClient(pool._script or script, spec))
    exec(text, {})
    assert home.events()[-1]["stop"] == "Completed"


@pytest.mark.parametrize("text", blocks("json"))
def test_plans_are_valid(text):
    assert len(read_reply(text, ["Coder", "Writer"]).steps) == len(json.loads(text)["init_plan"])


def test_commands_parse_and_links_lead_somewhere():
    for page in PAGES:
        text = page.read_text()
        for command in re.findall(r"^(?:\$ )?orchestrator( .*)?$", text, re.M):
            assert parse(shlex.split(command, comments=True)).handler
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
