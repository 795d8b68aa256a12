import contextlib
import os
import signal
import sqlite3
from dataclasses import replace
from unittest import mock

import hypothesis
import pandas as pd
import pytest

from orchestrator.models import client, hub
from orchestrator.models import local as local_models
from orchestrator.models.client import ServedModel
from orchestrator.models.prefixes import Prefixes
from orchestrator.sandbox.probe import works
from support.home import Home
from support.in_process import own_imports
from support.model_server import Server

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A cache of the tests' own. Downloaded models alone are shared with the developer's."""
    models = hub.cache_folder() / "models"
    models.mkdir(parents=True, exist_ok=True)
    folder = tmp_path_factory.mktemp("cache")
    (folder / "models").symlink_to(models)
    with mock.patch.dict(os.environ, {hub.CACHE_VARIABLE: str(folder)}):
        yield


@pytest.fixture(autouse=True)
def no_defaults(tmp_path, monkeypatch):
    """The developer's own settings stay out of the tests, and one test's modules out of the next."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in [name for name in os.environ if name.startswith(("ORCHESTRATOR_", "OTEL_")) and "CACHE" not in name]:
        monkeypatch.delenv(name)
    with own_imports(tmp_path):
        yield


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
def shop(home):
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


@pytest.fixture
def home(tmp_path, server, monkeypatch):
    home = Home(tmp_path, server)
    monkeypatch.chdir(home.workspace)
    yield home
    for session in home.opened:
        session.close()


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
