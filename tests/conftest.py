import gc
import os
import shutil
import uuid
from collections import defaultdict
from unittest import mock

import pytest
import sqlalchemy as sa
from harness import User, administer
from hypothesis import settings
from playwright.sync_api import sync_playwright

from swarmsweep.analysis.figures import chart
from swarmsweep.core.registry import registry
from swarmsweep.services.stack import Stack

gc.set_threshold(50_000)  # as the command sets it
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def no_settings_of_the_developer():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SWARMSWEEP_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def coarse_pictures():
    """At print resolution, PNG files would take a quarter of each report's time."""
    with mock.patch.dict(chart._STYLE, {"savefig.dpi": 60}):
        yield


def pytest_collection_modifyitems(items):
    """`make quick` leaves out what needs a server, a browser or whole processes, and outside `cli/` whole studies."""
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_server = any(value in ("postgres", "cluster") for value in values if isinstance(value, str))
        heavy = {"servers", "browser", "real_processes"}
        if item.path.parent.name != "cli":
            heavy |= {"laptop", "user", "swept", "swept_sqlite"}
        if on_server or heavy & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def real_processes(monkeypatch):
    monkeypatch.setattr(User, "real_processes", True)


@pytest.fixture
def register(monkeypatch):
    """`registry.add`, for the length of a test."""
    copies = {kind: dict(named) for kind, named in registry.components.items()}
    monkeypatch.setattr(registry, "components", defaultdict(dict, copies))
    for name in ("plugins", "parameters", "measures", "built_in", "per_run"):
        monkeypatch.setattr(registry, name, getattr(registry, name).copy())
    return registry.add


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("services"))
    stack.start()
    # Tests kill processes and never the machine, and syncing a hundred databases would take most of their time.
    administer(stack, "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
    yield stack
    stack.stop()


@pytest.fixture(scope="session")
def new_postgres(servers):
    """Makes an empty database, owned by the product's own role."""

    def create():
        name = f"test_{uuid.uuid4().hex}"
        servers.start()  # a fault test may have failed with a server down
        administer(servers, f"CREATE DATABASE {name} OWNER swarmsweep")
        return sa.make_url(servers.db_url).set(database=name).render_as_string(hide_password=False)

    return create


@pytest.fixture
def laptop(tmp_path):
    with User(tmp_path) as user:
        yield user


@pytest.fixture
def cluster(tmp_path, servers, new_postgres):
    (tmp_path / "cluster").mkdir()
    with User(tmp_path / "cluster", db=new_postgres(), broker=servers.broker_url) as user:
        yield user


@pytest.fixture(params=["sqlite", "postgres"])
def user(request, tmp_path):
    """Local cores, on each kind of database."""
    db = {"db": request.getfixturevalue("new_postgres")()} if request.param == "postgres" else {}
    with User(tmp_path, **db) as user:
        yield user


SWEEP = """
name = "sweep"
datasets = ["iris", "wine", "sunspots"]
seeds = 8
[params]
iterations = 60
[grid]
algorithm = ["pso", "gcpso"]
v_max = [0.001, 0.5, "none"]
"""


@pytest.fixture(scope="session")
def swept_sqlite(tmp_path_factory):
    """A finished study that tests only read."""
    with User(tmp_path_factory.mktemp("swept")) as user:
        user.ok("run", user.write(SWEEP))
        yield user


@pytest.fixture(scope="session")
def swept_postgres(tmp_path_factory, new_postgres, servers):
    """The same study, through Redis and two workers."""
    with User(tmp_path_factory.mktemp("swept"), db=new_postgres(), broker=servers.broker_url) as user:
        workers = [user.worker(), user.worker()]
        user.ok("run", user.write(SWEEP))
        for worker in workers:
            worker.terminate()
        yield user


@pytest.fixture(params=["sqlite", "postgres"])
def swept(request):
    return request.getfixturevalue(f"swept_{request.param}")


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Chromium is missing: `make test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A laptop's window. A script error, or a request to another machine, fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    page, faults = context.new_page(), []
    own = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    context.close()
    assert not faults
