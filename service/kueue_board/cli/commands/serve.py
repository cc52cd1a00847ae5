"""`serve` and `demo`: the service, on a cluster, on saved files or on a generated cluster."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..options import Origin, comma_list, option, origin_options, together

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


@click.command()
@origin_options
@option("--history-days", type=click.IntRange(1, 36_500), default=400, show_default=True, help="Days of runs to keep.")
@option("--history-notice", metavar="TEXT", help="A warning about the record's storage, for /v1/status to show.")
@_listen_options
def serve(history_days: int, history_notice: str | None, **options: Any) -> None:
    """Serve a cluster, or saved files, as tables, pages and metrics."""
    from ...history.record import Settings
    from ..loading import view_of_files
    from ..service import ServerOptions, run_service

    server = ServerOptions.take_from(options)
    origin = Origin(**options)
    if origin.from_file:
        run_service(server, origin, load_fixed_view=lambda: view_of_files(origin))
    else:
        history = Settings(origin.history, writes=True, days=history_days, notice=history_notice)
        run_service(server, origin, history=history)


@click.command()
@_listen_options
def demo(**options: Any) -> None:
    """Serve a generated GPU cluster, with its times shifted to the present."""
    from ..loading import view_of_demo
    from ..service import ServerOptions, run_service

    run_service(ServerOptions(**options), Origin(), load_fixed_view=view_of_demo)
