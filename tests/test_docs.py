"""What the README and the docs show must work."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from orchestrator import ScriptedModel
from orchestrator.cli.arguments import build, parse
from orchestrator.core.json_schema import check_json
from orchestrator.data import folder_file
from orchestrator.engine.planner.reader import read_reply
from orchestrator.models.pool import Pool
from orchestrator.models.scripted import ScriptedClient
from orchestrator.session.plans import read_plan
from orchestrator.team.loading import load_team
from orchestrator.team.team_file import team_schema
from orchestrator.workers.chart import orders
from support.home import ROOT

DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *DOCS]


def blocks(language):
    found = ((page, re.findall(rf"^(`{{3,}}){language}\n(.*?)^\1$", page.read_text(), re.S | re.M)) for page in PAGES)
    return [pytest.param(text, id=f"{page.stem}-{n}") for page, texts in found for n, (_, text) in enumerate(texts)]


@pytest.mark.parametrize("text", blocks("yaml"))
def test_team_files_load(home, monkeypatch, text):
    if re.search(r"^(tables|questions):", text, re.M):
        Path(folder_file.NAME).write_text(text)
        assert folder_file.load(Path.cwd()) != folder_file.FolderFile()
        return
    if re.search(r"^steps:", text, re.M):
        Path("plan.yaml").write_text(text)
        assert read_plan("plan.yaml", load_team("default").make_workers(), None).steps
        return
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
def test_plans_and_chart_replies_are_valid(text):
    reply = json.loads(text)
    if "kind" in reply:
        check_json(reply, orders.SCHEMA | {"additionalProperties": False})
    else:
        assert len(read_reply(text, ["Coder", "Writer"]).steps) == len(reply["init_plan"])


def test_commands_parse_and_links_lead_somewhere():
    for page in PAGES:
        text = page.read_text()
        for command in re.findall(r"^(?:\$ )?orchestrator( .*)?$", text, re.M):
            assert parse(shlex.split(command.partition(" > ")[0], comments=True)).handler
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / link if link else page
            assert target.exists(), f"{page.name}: {link}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else ()
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {link}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_every_command_option_and_team_key_is_documented():
    manual = "\n".join(page.read_text() for page in PAGES)
    commands = build()._subparsers._group_actions[0].choices
    words = {
        *commands,
        *(action.option_strings[-1] for each in commands.values() for action in each._actions if action.option_strings),
    }
    schema = team_schema()
    words |= {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
    undocumented = [
        word for word in words - {"--help"} if not re.search(rf"[`\[ .{{]{re.escape(word)}(?![\w-])", manual)
    ]
    assert not undocumented
