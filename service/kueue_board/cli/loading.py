"""Filling a store from files or from a cluster, with progress on a terminal."""

import asyncio
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..engine import Engine
from ..history.record import Record, Settings
from ..model import kinds
from ..model.errors import one_line
from ..model.kinds import Kind
from ..model.store import ObjectKey, Store
from ..model.view import View
from ..model.workload import Workload
from ..scope import ScopedState
from ..sources.cluster import Cluster, OptionalSources
from ..sources.demo import load_demo
from ..sources.files import load_files
from ..sources.kube.api import Api
from ..sources.kube.credentials import Credentials
from ..sources.kube.reflector import Observer
from ..sources.snapshot import Recorder
from ..tables.declare import Query
from .options import Origin
from .process import run

ShowProgress = Callable[[str], None]
OnDeleted = Callable[[Workload], None]
"""Takes the last version of a Workload that a watch reports as deleted."""
_QUIET_SECONDS = 0.5
_PROGRESS_WIDTH = 78


@contextmanager
def progress_line() -> Iterator[ShowProgress]:
    """Yield a function that rewrites one line on a terminal's standard error.

    The line is wiped at the end, and a short load shows none.
    """
    live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
    show_from = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else math.inf

    def show(text: str) -> None:
        if time.monotonic() >= show_from:
            live.update(Text(one_line(text, _PROGRESS_WIDTH)))
            live.start(refresh=True)

    try:
        yield show
    finally:
        show_from = math.inf  # A service keeps the function, and calls it whenever it lists again.
        live.stop()


def page_counter(show: ShowProgress) -> Observer:
    """Return an observer of list pages that shows how many objects of the kind have been read."""
    counts: Counter[str] = Counter()

    def observe(collection: Any, items: list[Any]) -> None:
        title = collection.kind.title
        counts[title] += len(items)
        show(f"Reading {title}: {counts[title]:,}")

    return observe


def optional_sources(origin: Origin) -> OptionalSources:
    config_map = ObjectKey(origin.kueue_namespace, origin.kueue_config_map)
    return OptionalSources(origin.node_capacity, config_map)


def stored_record(origin: Origin, credentials: Credentials) -> Record:
    """Return the record that a service keeps of the cluster, for reading. It is opened only if it is asked about."""
    return Record(Settings(origin.history, credentials.server))


def view_of_files(origin: Origin) -> View:
    """Read the files. The clock is `--now`, else the time that the files give, else the present."""
    store = Store(origin.user_label, from_files=True, stated_release=origin.kueue_version)
    with progress_line() as show:

        def show_fraction(path: Path, fraction: float) -> None:
            show(f"Reading {path.name}: {fraction:.0%}")

        loaded = load_files(store, origin.from_file, origin.namespaces, show_fraction)
    if origin.now is not None:
        return store.view(origin.now)
    if loaded.now is not None:
        return store.view(loaded.now)
    return store.view(int(time.time()))


def view_of_demo() -> View:
    """Read the generated cluster, with its times shifted to the present."""
    store = Store(Origin.user_label, from_files=True)
    now = int(time.time())
    load_demo(store, now)
    return store.view(now)


def view_of_cluster(origin: Origin, credentials: Credentials, wanted: Collection[Kind[Any]], query: Query) -> View:
    """List just these kinds, and just what bears on the namespaces or queues that the query names."""
    store = Store(origin.user_label, stated_release=origin.kueue_version)
    asked_namespaces = query.named("namespace")
    namespaced = kinds.WORKLOADS in wanted or kinds.LOCAL_QUEUES in wanted

    async def load(show: ShowProgress) -> None:
        async with Api(credentials) as api:
            cluster = Cluster(
                api,
                store,
                origin.namespaces,
                observer=page_counter(show),
                reply_observer=lambda queue, _reply: show(f"Reading {queue}"),
                optional=optional_sources(origin),
            )
            if asked_namespaces and namespaced and not origin.namespaces:
                with_room = any(column.name in ("nodes_have_room", "held_back_by") for column in query.columns)
                await cluster.load_around(wanted, asked_namespaces, with_room)
            else:
                await cluster.load(wanted, query.named("cluster_queue"))

    with progress_line() as show:
        run(load(show))
    return store.view(int(time.time()))


def record_cluster(origin: Origin, credentials: Credentials, recorder: Recorder) -> Store:
    """List every kind, and pass each reply to the recorder too."""
    store = Store(stated_release=origin.kueue_version)

    async def load(count_page: Observer) -> None:
        def observe(collection: Any, items: list[Any]) -> None:
            count_page(collection, items)
            recorder.see_page(collection, items)

        async with Api(credentials) as api:
            cluster = Cluster(
                api,
                store,
                origin.namespaces,
                observer=observe,
                reply_observer=recorder.see_reply,
                optional=optional_sources(origin),
            )
            await cluster.load(kinds.ALL)

    with progress_line() as show:
        run(load(page_counter(show)))
    return store


async def follow_cluster(
    origin: Origin,
    credentials: Credentials,
    asked_namespaces: Collection[str] | None,
    on_loaded: Callable[[ScopedState], None],
    on_deleted: OnDeleted | None = None,
) -> None:
    """Watch the cluster until cancelled, and call `on_loaded` with each new state."""
    async with Api(credentials) as api:
        namespaces = await _namespaces_to_follow(api, origin, asked_namespaces)
        store = Store(origin.user_label, stated_release=origin.kueue_version)
        store.on_workload_deleted = on_deleted
        cluster = Cluster(api, store, namespaces, optional=optional_sources(origin))
        following = asyncio.create_task(cluster.follow())
        try:
            engine = Engine(
                lambda: store.view(int(time.time())), origin.gpu_resources, stored_record(origin, credentials)
            )
            await engine.run(on_loaded)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            following.cancel()
            await asyncio.wait([following])


async def _namespaces_to_follow(
    api: Api, origin: Origin, asked_namespaces: Collection[str] | None
) -> Collection[str] | None:
    """Return the namespaces to watch, or None for all.

    One who may not list the LocalQueues of every namespace follows only those that the question names.
    """
    if origin.namespaces or not asked_namespaces:
        return origin.namespaces
    probe = Store()
    await Cluster(api, probe).load([kinds.LOCAL_QUEUES])
    return None if probe.knows(kinds.LOCAL_QUEUES) else asked_namespaces
