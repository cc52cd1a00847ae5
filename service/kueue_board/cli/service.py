"""Putting the service together: its sources, the engine, the authority and the HTTP server."""

import asyncio
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack, closing, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import click

from ..engine import Engine
from ..history.record import Record, Settings
from ..model import kinds
from ..model.store import Store
from ..model.view import View
from ..scope import EVERYTHING
from ..sources.cluster import Cluster
from ..sources.kube.api import Api
from ..sources.kube.credentials import Credentials
from ..web.app import create_app
from ..web.auth import Authority, KubernetesAuthority, Open, TokenFile
from ..web.context import AppContext
from ..web.guard import is_loopback
from ..web.server import Certificate, address_of, listen, run_server
from .loading import optional_sources, page_counter, progress_line
from .manifest.pasted import answer_pasted
from .options import Origin
from .process import run, set_up_logging
from .source_log import SourceLog


@dataclass(frozen=True)
class ServerOptions:
    """How the service is reached, and who is let in."""

    host: str
    port: int
    auth: str | None
    token_file: Path | None
    token_header: str | None
    token_audience: tuple[str, ...]
    allowed_hosts: tuple[str, ...]
    tls_cert: Path | None
    tls_key: Path | None
    metrics_by_user: bool
    log_level: str

    def __post_init__(self) -> None:
        if self.auth is None and not is_loopback(self.host):
            raise click.UsageError(
                f"{self.host or 'that'} is not a loopback address, so whoever reaches it would see every namespace: "
                "choose --auth token, --auth kubernetes or --auth none"
            )
        if (self.auth == "token") != (self.token_file is not None):
            raise click.UsageError("--auth token and --token-file go together")
        if self.token_audience and self.auth != "kubernetes":
            raise click.UsageError("--token-audience is only for --auth kubernetes")
        if self.token_header and self.auth in (None, "none"):
            raise click.UsageError("--token-header needs --auth token or --auth kubernetes")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise click.UsageError("--tls-cert and --tls-key go together")

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> Self:
        """Remove the server's flags from a command's options, and return them."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    @property
    def hosts(self) -> tuple[str, ...] | None:
        """The names to answer to besides loopback, or None for any."""
        unguarded = self.auth in (None, "none") and is_loopback(self.host)
        if unguarded or self.allowed_hosts:
            return self.allowed_hosts
        return None


class _Secrets(NamedTuple):
    """What is read before the port is opened, so that a fault in it is reported at once."""

    credentials: Credentials | None
    token_file: TokenFile | None
    certificate: Certificate | None


class _Analysis(NamedTuple):
    """An engine, and the work that must run beside the server to keep it current."""

    engine: Engine
    background: list[Coroutine[Any, Any, None]]


def run_service(
    server: ServerOptions,
    origin: Origin,
    load_fixed_view: Callable[[], View] | None = None,
    history: Settings | None = None,
) -> None:
    """Serve until interrupted: the view that `load_fixed_view` returns, or else the cluster and its `history`."""
    set_up_logging(server.log_level, timestamps=True)
    needs_cluster = load_fixed_view is None or server.auth == "kubernetes"
    secrets = _read_secrets(server, origin, needs_cluster)
    if history and secrets.credentials:
        history = history._replace(server=secrets.credentials.server)
    with listen(server.host, server.port) as listener, closing(Record(history)) as record, suppress(KeyboardInterrupt):
        fixed_engine = None
        if load_fixed_view:
            view = load_fixed_view()
            fixed_engine = Engine(lambda: view, origin.gpu_resources)
        run(_serve(server, origin, listener, secrets, fixed_engine, record))


def _read_secrets(server: ServerOptions, origin: Origin, needs_cluster: bool) -> _Secrets:
    credentials = Credentials(origin.kubeconfig, origin.context) if needs_cluster else None
    token_file = TokenFile(server.token_file, server.token_header) if server.token_file else None
    certificate = Certificate(server.tls_cert, server.tls_key) if server.tls_cert and server.tls_key else None
    return _Secrets(credentials, token_file, certificate)


async def _serve(
    server: ServerOptions,
    origin: Origin,
    listener: socket.socket,
    secrets: _Secrets,
    fixed_engine: Engine | None,
    record: Record,
) -> None:
    async with AsyncExitStack() as stack:
        api = None
        if secrets.credentials:
            api = await stack.enter_async_context(Api(secrets.credentials))
        authority = _authority(server, secrets.token_file, api)

        if fixed_engine:
            analysis = _fixed_analysis(fixed_engine)
        else:
            assert api is not None
            analysis = _live_analysis(origin, api, record, progress=stack.enter_context(ExitStack()))

        app_context = AppContext(analysis.engine, authority, answer_pasted)
        app = create_app(app_context, server.hosts, server.metrics_by_user)
        click.echo(f"kueue-board is at {address_of(listener, secrets.certificate is not None)}")
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in analysis.background]
            if secrets.certificate:
                tasks.append(group.create_task(secrets.certificate.follow()))
            await run_server(app, listener, secrets.certificate)
            for task in tasks:
                task.cancel()


def _authority(server: ServerOptions, token_file: TokenFile | None, api: Api | None) -> Authority:
    """Return what decides who is let in, as `--auth` says."""
    if server.auth == "kubernetes":
        assert api is not None
        return KubernetesAuthority(api.post, server.token_audience, server.token_header)
    return token_file or Open()


def _fixed_analysis(engine: Engine) -> _Analysis:
    """Log the faults of a view that never changes. Its estimates are made once."""
    SourceLog().note(engine.scoped(EVERYTHING))
    return _Analysis(engine, [engine.settle()])


def _live_analysis(origin: Origin, api: Api, record: Record, progress: ExitStack) -> _Analysis:
    """Prepare to follow the cluster. `progress` holds the progress line until every source has been tried."""
    store = Store(origin.user_label, stated_release=origin.kueue_version)
    store.on_workload_deleted = record.note_deleted
    show = progress.enter_context(progress_line())
    cluster = Cluster(api, store, origin.namespaces, observer=page_counter(show), optional=optional_sources(origin))
    # Called before the engine is made, so that every source is "loading" in the first view.
    following = cluster.follow()
    engine = Engine(lambda: store.view(int(time.time())), origin.gpu_resources, record)
    return _Analysis(engine, [following, engine.run(SourceLog().note), _close_when_loaded(progress, store)])


async def _close_when_loaded(progress: ExitStack, store: Store) -> None:
    with progress:
        while not store.has_tried(*kinds.WATCHED, *kinds.OPTIONAL):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
