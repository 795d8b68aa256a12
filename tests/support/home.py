"""A workspace and a team for a test, and the helpers that most tests share."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

from orchestrator import Session
from support import in_process
from support.model_server import PATIENCE

SUPPORT = Path(__file__).parent
TESTS = SUPPORT.parent
ROOT = TESTS.parent
COMMAND = [sys.executable, "-P", "-m", "orchestrator"]


def function(name, **options):
    return {"type": "function", "function": f"{SUPPORT / 'functions.py'}:{name}", **options}


WORKERS = {
    "Analyst": {"type": "sql"},
    "Reader": {"type": "rag"},
    "Coder": {"type": "code"},
    "Writer": {"type": "llm"},
    **{name.title(): function(name) for name in ("echo", "split", "picky", "meet", "files", "hang")},
}


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def statuses(result):
    return [step.status for step in result.plan]


def with_shop(home):
    """Orders in a CSV, their products on a sheet, and their parcels in SQLite."""
    (home.workspace / "sales.csv").unlink()
    (home.workspace / "orders.csv").write_text(
        "order_id;sku;status;amount;km\n7001;A-1;delivered;100,0;3\n7002;B-2;returned;50,0;\n7003;A-1;delivered;25,5;9\n"
    )
    products = pd.DataFrame({"sku": ["A-1", "B-2", "C-3"], "Product name": ["Fern", "Rose", "Ivy"], "stock": [4, 4, 1]})
    products.to_excel(home.workspace / "products.xlsx", index=False)
    with contextlib.closing(sqlite3.connect(home.workspace / "post.sqlite")) as database:
        database.executescript("""
            create table parcels (id integer primary key, order_id integer, kg integer);
            insert into parcels values (1, 7001, 9), (2, 7001, ''), (3, 7002, 10), (4, null, null);
        """)
    return home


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

    def shared_session(self, *names, **keys):
        """One that does not rely on the current folder, which each test changes."""
        self.opened.append(Session(self.team(*names, **keys), workspace=self.workspace, sessions=self.sessions))
        return self.opened[-1]

    def close(self):
        for session in self.opened:
            session.close()

    def transcript(self, id=None):
        """By default the one that was written last. The ids of sessions that began in one second have no order."""
        if id:
            return self.sessions / id / "transcript.jsonl"
        return max(self.sessions.glob("*/transcript.jsonl"), key=lambda path: path.stat().st_mtime_ns)

    def events(self, id=None):
        return [json.loads(line) for line in self.transcript(id).read_bytes().split(b"\n")[:-1]]

    def cli(self, *arguments, input="", env=None):
        """Runs the command in this process."""
        done = in_process.run([*map(str, arguments)], input, env or {}, self.root)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def cli_process(self, *arguments, input="", env=None):
        """For what only a real process shows: its start, its end, and what it sets up once."""
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, text=True, env=os.environ | (env or {}))
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def spawn(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes)
