"""`config`, and what wins over it."""

import json
import shutil
import subprocess

import pytest

from support.home import TESTS


def shown(home, **options):
    return json.loads(home.cli("config", "--json", **options).stdout)


def test_a_flag_the_session_and_the_team_come_before_the_environment_and_the_file(home, server):
    def model(*arguments, **env):
        assert home.cli("run", "@Writer hi", *arguments, env=env).returncode == 0
        return server.requests[-1]["model"]

    server.default = "Hello."
    (home.workspace / "bare.yaml").write_text("workers: {Writer: {type: llm}}")
    for key, value in {"model": "filed", "base-url": server.url, "team": "bare.yaml", "sessions": "kept"}.items():
        assert home.cli("config", "set", key, value).returncode == 0
    assert model() == "filed" and (home.workspace / "kept").is_dir()
    assert model("--session", "last", ORCHESTRATOR_MODEL="exported") == "filed"
    assert model(ORCHESTRATOR_MODEL="exported") == "exported"
    assert model("--team", home.team("Writer"), ORCHESTRATOR_MODEL="exported") == "test"
    assert model("--model", "flagged") == "flagged"
    assert f"set by {home.root}/config/orchestrator/config.json" in home.cli("check").stdout


def test_each_value_is_shown_with_its_source(home):
    shutil.copytree(TESTS / "cases/config-1", home.root / "config/orchestrator")
    found = shown(home, env={"ORCHESTRATOR_TEAM": "tidy"})
    assert found["team"] == {"value": "tidy", "source": "ORCHESTRATOR_TEAM"}
    assert found["model"]["value"] == "ollama:qwen3" and found["model"]["source"].endswith("config.json")
    home.cli("config", "unset", "model")
    assert shown(home)["model"] == {"value": "embedded", "source": "built in"}


@pytest.mark.parametrize(
    "words",
    [("api-key", "sk-1"), ("base-url", "http://a:sk-1@h/v1"), ("base-url", "http://h/v1?key=sk-1"), ("team", "absent")],
)
def test_keys_and_mistakes_are_not_stored(home, words):
    assert home.cli("config", "set", *words).returncode == 2 and not (home.root / "config").exists()


def test_a_damaged_file_is_named_and_left_alone(home):
    (path := home.root / "config/orchestrator/config.json").parent.mkdir(parents=True)
    path.write_text("{")
    done = home.cli("config", "set", "model", "embedded")
    assert done.returncode == 2 and str(path) in done.stderr and path.read_text() == "{"


def test_check_downloads_nothing(home):
    done = home.cli("check", env={"ORCHESTRATOR_CACHE": str(home.root / "cache")})
    assert "the built-in default" in done.stdout and "will be downloaded" in done.stdout
    assert not list(home.root.glob("cache/**/*.*"))


def test_bash_completes_commands(home):
    script = home.cli("completion", "bash").stdout
    trial = 'COMP_WORDS=(orchestrator rem); COMP_CWORD=1; _shtab_orchestrator; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash", "-c", f"{script}\n{trial}"], capture_output=True, text=True).stdout == "remember\n"
