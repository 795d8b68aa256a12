import os
import re
import subprocess

import httpx2
import openai
import pytest

from support.browser import browser, page  # noqa: F401
from support.home import COMMAND

TOKEN = "a-token-for-the-tests"


class Served:
    """`orchestrator serve` in a process of its own."""

    def __init__(self, team, *options, port=0):
        self.team, command = team, [*COMMAND, "serve", "--port", str(port), "--team", team, *options]
        environment = os.environ | {"ORCHESTRATOR_TOKEN": TOKEN}
        self.process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        self.banner = ""
        while "API" not in (line := self.process.stderr.readline()):
            assert line, self.banner
            self.banner += line
        assert TOKEN not in self.banner + line
        self.url, self.port = re.search(r"(http://[\d.]+:(\d+))/", self.banner).groups()
        self.address = f"{self.url}/?token={TOKEN}"
        self.headers = {"authorization": f"Bearer {TOKEN}"}
        self.http = httpx2.Client(base_url=self.url, headers=self.headers, timeout=60, trust_env=False)
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=TOKEN, max_retries=0, http_client=self.http)
        assert self.http.get("/health").status_code == 200

    def chat(self, *texts, **options):
        """The texts are the user's and the assistant's by turns."""
        messages = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
        return self.client.chat.completions.create(model="orchestrator", messages=messages, **options)

    def answer(self, *texts):
        return self.chat(*texts).choices[0].message.content

    def stop(self):
        """What it has printed since the banner."""
        self.process.terminate()
        return "" if self.process.stderr.closed else self.process.communicate(timeout=30)[1]


@pytest.fixture
def serve(home):
    started = []

    def start(*names, options=(), port=0, **keys):
        started.append(Served(home.team(*names, **keys), *options, port=port))
        return started[-1]

    yield start
    for printed in [served.stop() for served in started]:
        assert "Traceback" not in printed and TOKEN not in printed, printed


@pytest.fixture(scope="module")
def serve_shared(shared_home):
    """Starts a server that a module's tests share, on the workspace of `shared_home`."""
    started = []

    def start(team):
        started.append(Served(team, "--workspace", shared_home.workspace, "--sessions", shared_home.sessions))
        return started[-1]

    yield start
    for printed in [served.stop() for served in started]:
        assert "Traceback" not in printed and TOKEN not in printed, printed
