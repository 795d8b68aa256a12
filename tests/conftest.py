import hypothesis
import pytest

from orchestrator.models import client
from orchestrator.sandbox.policy import works
from support.home import Home
from support.model_server import Server

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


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
