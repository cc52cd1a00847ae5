"""Fixtures for real parts: clusters, the service and a browser.

A test that uses one of them, itself or through another fixture, is marked `server`, and `make check` leaves it out.
"""

import contextlib
import gc
import signal
from collections import defaultdict

import pytest

from tests.support import recordings, scenes
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.service import Service

OWN_CLUSTER_FIXTURES = {"new_cluster", "new_module_cluster"}
SERVER_FIXTURES = {*OWN_CLUSTER_FIXTURES, "recorded_cluster", "serve", "module_serve", "browser", "postgres"}
# Collecting less often saves a control plane a fifth of its CPU time, for 150 MiB more.
GO_SETTINGS = {"GOGC": "400"}


def pytest_configure():
    # A run that is told to stop then still tears its servers down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A background shell ignores SIGINT, and children inherit that. With a handler here, they get the default.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # At the default of 700 new objects, the collector takes a fifth of the tests' time.
    gc.set_threshold(100_000, 10, 10)


def pytest_collection_finish():
    # Modules and their parameters stay to the end, so no later collection need visit them.
    gc.collect()
    gc.freeze()


# Creation times must not depend on which tests ran before. A module's objects are oldest, then its fixtures'.
def pytest_collectstart():
    scenes.create_from(minute=0)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    scenes.create_from(minute=10)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    scenes.create_from(minute=20)


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    used = defaultdict(set)
    for item in items:
        used[item.path].update(item.fixturenames)
        if SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker("server")
    # The slowest modules first, so that the workers end together: those that break a cluster wait out real timeouts.
    items.sort(key=lambda item: [used[item.path].isdisjoint(each) for each in (OWN_CLUSTER_FIXTURES, SERVER_FIXTURES)])


def _cluster_factory(tmp_path_factory):
    with contextlib.ExitStack() as running:

        def new(recording=None, **options) -> Cluster:
            home = tmp_path_factory.mktemp("cluster")
            return running.enter_context(Cluster(home, recording, env=GO_SETTINGS, **options))

        yield new


def _service_factory(tmp_path_factory):
    with contextlib.ExitStack() as running:

        def start(*arguments, wait="loaded", **options) -> Service:
            service = Service(tmp_path_factory.mktemp("service"), *arguments, **options)
            running.callback(service.stop)
            return service.wait(wait) if wait else service

        yield start


@pytest.fixture
def new_cluster(tmp_path_factory):
    """`new_cluster(recording)` starts a Cluster that is this test's to change or break."""
    yield from _cluster_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def new_module_cluster(tmp_path_factory):
    """As `new_cluster`, for fixtures that a module's tests share."""
    yield from _cluster_factory(tmp_path_factory)


@pytest.fixture
def serve(tmp_path_factory):
    """`serve(*flags)` starts a Service and waits until it is loaded (or `wait=` "ready", "alive" or None)."""
    yield from _service_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def module_serve(tmp_path_factory):
    """As `serve`, for fixtures that a module's tests share."""
    yield from _service_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def postgres():
    """A PostgreSQL server. `postgres.new_database()` is the URL of an empty database."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def _state_folder(tmp_path_factory):
    """No test reads or writes the developer's own records. Programs that tests start get a home of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


class SharedClusters:
    """Clusters by recording. Each takes about 450 MiB, so between modules only the last few used stay up."""

    KEPT = 3

    def __init__(self, tmp_path_factory):
        self._folders, self._running = tmp_path_factory, {}

    def get(self, name: str) -> Cluster:
        cluster = (
            self._running.pop(name, None) or Cluster(self._folders.mktemp("cluster"), name, env=GO_SETTINGS).start()
        )
        self._running[name] = cluster
        return cluster

    def trim(self, kept: int) -> None:
        while len(self._running) > kept:
            self._running.pop(next(iter(self._running))).stop()


@pytest.fixture(scope="session")
def _shared_clusters(tmp_path_factory):
    clusters = SharedClusters(tmp_path_factory)
    yield clusters
    clusters.trim(0)


@pytest.fixture(scope="module")
def recorded_cluster(_shared_clusters):
    """`recorded_cluster(name)` is a Cluster that other tests use too: add accounts to it, and change nothing else."""
    yield _shared_clusters.get
    _shared_clusters.trim(SharedClusters.KEPT)


@pytest.fixture(scope="module")
def recorded_service(module_serve):
    """`recorded_service(name)` serves a recording from its files, without a cluster, once for the module."""
    running = {}

    def get(name: str) -> Service:
        if name not in running:
            running[name] = module_serve(*recordings.file_arguments(name))
        return running[name]

    return get


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A Selenium driver for headless Firefox."""
    from tests.support.browser import firefox

    with firefox(tmp_path_factory.mktemp("browser")) as driver:
        yield driver
