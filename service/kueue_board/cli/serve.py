"""The `serve` and `demo` commands."""

import asyncio
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ..engine import Engine
from ..model import kinds
from ..model.store import Store
from ..model.view import View
from ..scope import EVERYTHING
from ..sources.cluster import Cluster
from ..sources.demo import load_demo
from ..sources.kube.api import Api
from ..sources.kube.credentials import Credentials
from ..web.app import create_app
from ..web.auth import Authority, KubernetesAuthority, Open, TokenFile
from ..web.context import AppContext
from ..web.guard import is_loopback
from ..web.server import Certificate, address_of, listen, run_server
from .loading import counting, progress_line, run, set_up_logging, view_of_files
from .options import Origin, comma_list, option, origin_options, together
from .source_log import SourceLog

_FILE = click.Path(path_type=Path)
_listen_options: Callable[[Any], Any] = together(
    option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="The address to listen on."),
    option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 takes any free one."),
    option(
        "--auth",
        type=click.Choice(["none", "token", "kubernetes"]),
        help="Who is let in. Default: none, on a loopback address only.",
    ),
    option("--token-file", type=_FILE, help="For --auth token: the file with the token."),
    option("--token-header", metavar="NAME", help="Also take the token from this header, such as X-Id-Token."),
    option("--token-audience", metavar="A,B", callback=comma_list, help="For --auth kubernetes: require one of these."),
    option("--allowed-hosts", metavar="A,B", callback=comma_list, help="Host names to answer to, besides loopback."),
    option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate."),
    option("--tls-key", type=_FILE, help="The certificate's key."),
    option("--metrics-by-user", is_flag=True, help="Also export what each user holds, as a metric."),
    option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", show_default=True),
)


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

    @property
    def hosts(self) -> tuple[str, ...] | None:
        """The names to answer to besides loopback, or None for any."""
        unguarded = self.auth in (None, "none") and is_loopback(self.host)
        return self.allowed_hosts if unguarded or self.allowed_hosts else None


def _split(options: dict[str, Any]) -> tuple[ServerOptions, dict[str, Any]]:
    return ServerOptions(**{name: options.pop(name) for name in ServerOptions.__dataclass_fields__}), options


@click.command()
@origin_options
@_listen_options
def serve(**options: Any) -> None:
    """Serve a cluster, or saved files, as tables, pages and metrics."""
    server, rest = _split(options)
    origin = Origin(**rest)
    _serve(server, origin, (lambda: view_of_files(origin)) if origin.from_file else None)


@click.command()
@_listen_options
def demo(**options: Any) -> None:
    """Serve a generated GPU cluster, with its times shifted to the present."""

    def generated() -> View:
        store, now = Store(Origin.user_label, from_files=True), int(time.time())
        load_demo(store, now)
        return store.view(now)

    _serve(_split(options)[0], Origin(), generated)


def _serve(server: ServerOptions, origin: Origin, fixed_view: Callable[[], View] | None) -> None:
    set_up_logging(server.log_level, timestamps=True)
    needs_cluster = fixed_view is None or server.auth == "kubernetes"
    credentials = Credentials(origin.kubeconfig, origin.context) if needs_cluster else None
    token = TokenFile(server.token_file, server.token_header) if server.token_file else None
    certificate = Certificate(server.tls_cert, server.tls_key) if server.tls_cert and server.tls_key else None
    with listen(server.host, server.port) as listener, suppress(KeyboardInterrupt):
        engine = None
        if fixed_view:
            view = fixed_view()
            engine = Engine(lambda: view, origin.gpu_resources)
        run(_run(server, origin, listener, credentials, token, certificate, engine))


async def _run(
    server: ServerOptions,
    origin: Origin,
    listener: socket.socket,
    credentials: Credentials | None,
    token: TokenFile | None,
    certificate: Certificate | None,
    engine: Engine | None,
) -> None:
    async with AsyncExitStack() as stack:
        authority: Authority = token or Open()
        background: list[Coroutine[Any, Any, None]] = [certificate.follow()] if certificate else []
        api = await stack.enter_async_context(Api(credentials)) if credentials else None
        if api and server.auth == "kubernetes":
            authority = KubernetesAuthority(api.post, server.token_audience, server.token_header)
        if engine is None:
            assert api is not None
            store = Store(origin.user_label)
            progress = stack.enter_context(ExitStack())
            show = progress.enter_context(progress_line())
            # Made first, so that every source is "loading" in the first view.
            following = Cluster(api, store, origin.namespaces, counting(show), optional=origin.optional).follow()
            engine = Engine(lambda: store.view(int(time.time())), origin.gpu_resources)
            background += [following, engine.run(SourceLog().note), _end_when_loaded(progress, store)]
        else:
            SourceLog().note(engine.scoped(EVERYTHING))
            background.append(engine.settle())
        app = create_app(AppContext(engine, authority), server.hosts, server.metrics_by_user)
        click.echo(f"kueue-board is at {address_of(listener, certificate is not None)}")
        async with asyncio.TaskGroup() as tasks:
            running = [tasks.create_task(each) for each in background]
            await run_server(app, listener, certificate)
            for task in running:
                task.cancel()


async def _end_when_loaded(progress: ExitStack, store: Store) -> None:
    with progress:
        while not store.has_tried(*kinds.WATCHED, *kinds.OPTIONAL):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
