import json
import os
import subprocess
import sys
import time
from pathlib import Path

import hypothesis
import pytest
import yaml
from server import Server

from orchestrator import Session
from orchestrator.models import client
from orchestrator.sandbox.policy import works

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

TESTS = Path(__file__).parent
ROOT = TESTS.parent
COMMAND = [sys.executable, "-P", "-m", "orchestrator"]


def function(name, **options):
    return {"type": "function", "function": f"{TESTS / 'functions.py'}:{name}", **options}


WORKERS = {
    "Coder": {"type": "code"},
    "Writer": {"type": "llm"},
    **{name.title(): function(name) for name in ("echo", "split", "picky", "meet", "files", "hang")},
}


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def statuses(result):
    return [step.status for step in result.plan]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.01)
    server = Server()
    yield server
    server.close()


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request):
    if not works(request.param):
        pytest.skip(f"{request.param} does not work here")
    return request.param


@pytest.fixture
def home(tmp_path, server, monkeypatch):
    home = Home(tmp_path, server)
    monkeypatch.chdir(home.workspace)
    yield home
    for session in home.opened:
        session.close()


class Home:
    """A workspace with a table in it, and a team whose model is the loopback server."""

    def __init__(self, root, server):
        self.root, self.server, self.opened = root, server, []
        self.workspace = root / "workspace"
        self.sessions = self.workspace / "sessions"
        self.workspace.mkdir()
        (self.workspace / "sales.csv").write_text("region,amount\nnorth,10\nsouth,32\n")

    def team(self, *names, workers=None, model=None, file="team.yaml", **keys):
        data = {
            "models": {"default": {"base_url": self.server.url, "model": "test", **(model or {})}},
            "workers": {name: WORKERS[name] for name in names} | (workers or {}),
            **keys,
        }
        (self.root / file).write_text(yaml.safe_dump(data, sort_keys=False))
        return str(self.root / file)

    def session(self, *names, approve=False, **keys):
        self.opened.append(Session(self.team(*names, **keys), approve=approve))
        return self.opened[-1]

    def transcript(self, id=None):
        return self.sessions / id / "transcript.jsonl" if id else max(self.sessions.glob("*/transcript.jsonl"))

    def events(self, id=None):
        return [json.loads(line) for line in self.transcript(id).read_bytes().split(b"\n")[:-1]]

    def cli(self, *arguments, input="", env=None):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, text=True, env=os.environ | (env or {}))
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def spawn(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes)
