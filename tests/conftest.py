import gc
import os
import signal
from dataclasses import replace

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers

from orchestrator.models import client, hub
from orchestrator.models import local as local_models
from orchestrator.models.client import ServedModel
from orchestrator.models.prefixes import Prefixes
from orchestrator.sandbox.probe import works
from support import mariadb, postgres
from support.home import Home, with_shop
from support.in_process import own_imports
from support.model_server import Server

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")
# Hypothesis also draws constants from the modules loaded so far, so its examples would depend on the earlier tests.
providers.is_local_module_file = lambda _: False

# A shell's background job ignores Ctrl-C, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """What was imported stays. A collection that looked at all of it would pause every thread for a long moment."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_defaults(tmp_path_factory):
    """The developer's settings and cache stay out of the tests. Only the downloaded models are shared."""
    models = hub.cache_folder() / "models"
    models.mkdir(parents=True, exist_ok=True)
    cache = tmp_path_factory.mktemp("cache")
    (cache / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("ORCHESTRATOR_", "OTEL_"))]:
            patch.delenv(name)
        patch.setenv(hub.CACHE_VARIABLE, str(cache))
        keep_settings_in(tmp_path_factory.mktemp("settings"), patch)
        yield


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    """One test's settings and modules stay out of the next."""
    keep_settings_in(tmp_path, monkeypatch)
    with own_imports(tmp_path):
        yield


def keep_settings_in(folder, patch):
    patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    patch.setenv("XDG_STATE_HOME", str(folder / "state"))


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


@pytest.fixture(scope="session")
def postgres_port():
    """One server for all. Each module keeps to a database of its own."""
    with postgres.running() as port:
        yield port


@pytest.fixture(scope="session")
def mariadb_port():
    """One server for all. Each module keeps to a database of its own."""
    with mariadb.running() as port:
        yield port


@pytest.fixture
def shop(home):
    return with_shop(home)


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """For a module's cases that can share a session, since a kernel takes seconds to start."""
    home = Home(tmp_path_factory.mktemp("shared"), Server())
    yield home
    home.close()
    home.server.close()


@pytest.fixture
def home(tmp_path, server, monkeypatch):
    home = Home(tmp_path, server)
    monkeypatch.chdir(home.workspace)
    yield home
    home.close()


@pytest.fixture
def local(home, server, monkeypatch):
    """Sessions on the embedded model's settings, with the loopback server in llama.cpp's place."""

    async def start(self):
        served = ServedModel(replace(self.spec, base_url=server.url), None)
        self._prefixes = Prefixes(served, {"url": server.url, "prefixes": str(home.workspace)})
        return served

    async def skip(*_):
        pass

    monkeypatch.setattr(local_models.LocalModel, "_start", start)
    monkeypatch.setattr(Prefixes, "load", skip)
    monkeypatch.setattr(local_models.LocalModel, "_has_exited", lambda _: False)
    return lambda *names, **keys: home.session(*names or ("Coder", "Writer"), models={"default": "embedded"}, **keys)
