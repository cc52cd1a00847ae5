"""Filling a store for a command, with progress on a terminal."""

import asyncio
import logging
import math
import sys
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..engine import Engine
from ..model import kinds
from ..model.errors import one_line
from ..model.escapes import escape_controls
from ..model.kinds import Kind
from ..model.store import Store
from ..model.view import View
from ..scope import ScopedState
from ..sources.cluster import Cluster
from ..sources.files import load_files
from ..sources.kube.api import Api
from ..sources.kube.credentials import Credentials
from ..sources.kube.reflector import Observer
from ..tables.declare import Query
from .options import Origin

Result = TypeVar("Result")
Show = Callable[[str], None]
_QUIET_SECONDS = 0.5


class _EscapingFormatter(logging.Formatter):
    """Escapes control characters, which tracebacks and libraries' messages may quote. Any log ends up on a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))


def set_up_logging(level: str = "warning", timestamps: bool = False) -> None:
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    handler = logging.StreamHandler()
    handler.setFormatter(_EscapingFormatter(layout, datefmt="%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    # Only our own: the libraries' debug output could hold a token.
    logging.getLogger("kueue_board").setLevel(level.upper())


def run(main: Coroutine[Any, Any, Result]) -> Result:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


@contextmanager
def progress_line() -> Iterator[Show]:
    """One line on a terminal's standard error that is rewritten, and wiped at the end. A short load shows nothing."""
    live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
    due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else math.inf

    def show(text: str) -> None:
        if time.monotonic() >= due:
            live.update(Text(one_line(text, 78)))
            live.start(refresh=True)

    try:
        yield show
    finally:
        due = math.inf
        live.stop()


def counting(show: Show) -> Observer:
    counts: dict[str, int] = {}

    def observe(collection: Any, items: list[Any]) -> None:
        title = collection.kind.title
        counts[title] = counts.get(title, 0) + len(items)
        show(f"Reading {title}: {counts[title]:,}")

    return observe


def view_of_files(origin: Origin) -> View:
    store = Store(origin.user_label, from_files=True)
    with progress_line() as show:
        loaded = load_files(
            store, origin.from_file, origin.namespaces, lambda path, part: show(f"Reading {path.name}: {part:.0%}")
        )
    return store.view(next(now for now in (origin.now, loaded.now, int(time.time())) if now is not None))


def view_of_cluster(origin: Origin, credentials: Credentials, wanted: Collection[Kind[Any]], query: Query) -> View:
    """List just these kinds, and just what bears on the namespaces or queues that the query names."""
    store, focus = Store(origin.user_label), query.named("namespace")

    async def load(show: Show) -> None:
        async with Api(credentials) as api:
            cluster = Cluster(
                api,
                store,
                origin.namespaces,
                counting(show),
                lambda queue, _: show(f"Reading {queue}"),
                origin.optional,
            )
            namespaced = kinds.WORKLOADS in wanted or kinds.LOCAL_QUEUES in wanted
            await (
                cluster.load_around(wanted, focus)
                if focus and namespaced and not origin.namespaces
                else cluster.load(wanted, query.named("cluster_queue"))
            )

    with progress_line() as show:
        run(load(show))
    return store.view(int(time.time()))


def follow_cluster(
    origin: Origin, credentials: Credentials, focus: Collection[str] | None, on_loaded: Callable[[ScopedState], None]
) -> None:
    """Until interrupted. One who may not list the LocalQueues of every namespace follows those in `focus`."""

    async def follow() -> None:
        async with Api(credentials) as api:
            namespaces: Collection[str] | None = origin.namespaces
            if focus and not namespaces:
                probe = Store()
                await Cluster(api, probe).load([kinds.LOCAL_QUEUES])
                namespaces = None if probe.knows(kinds.LOCAL_QUEUES) else focus
            store = Store(origin.user_label)
            following = asyncio.create_task(Cluster(api, store, namespaces, optional=origin.optional).follow())
            try:
                await Engine(lambda: store.view(int(time.time())), origin.gpu_resources).run(on_loaded)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            finally:
                following.cancel()
                await asyncio.wait([following])

    run(follow())
