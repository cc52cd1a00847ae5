"""python -m dashboards.preview"""

import json
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import click
import httpx

from dashboards import JSON_FOLDER
from dashboards.links import Page
from dashboards.preview.camera import camera
from dashboards.preview.frames import collect
from tests.support.infinity import ContractError, QueryFailedError


def _choices(pairs: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the values that `--var` chooses for each variable."""
    choices = defaultdict(list)
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE", param_hint="--var")
        choices[name].append(value)
    return choices


@click.command(context_settings={"show_default": True})
@click.argument("pages", nargs=-1, type=click.Choice([page.value for page in Page]))
@click.option("--url", default="http://127.0.0.1:8080", help="A running kueue-board.")
@click.option("--token", envvar="KUEUE_BOARD_TOKEN", show_envvar=True, help="Its bearer token, if it needs one.")
@click.option("--prometheus", metavar="URL", help="A Prometheus that scrapes it. Without one, its panels are empty.")
@click.option("--hours", default=1.0, help="The time range of History and Usage.")
@click.option("--var", "pairs", multiple=True, metavar="NAME=VALUE", help="Chooses a variable's value. Repeats.")
@click.option("--width", default=1800, help="Of the pictures, in pixels.")
@click.option("--out", default="build/preview", type=click.Path(file_okay=False, path_type=Path))
def main(
    pages: tuple[str, ...],
    url: str,
    token: str | None,
    prometheus: str | None,
    hours: float,
    pairs: tuple[str, ...],
    width: int,
    out: Path,
) -> None:
    """Draws the named dashboards, or all of them, with data from a running service."""
    choices = _choices(pairs)
    out.mkdir(parents=True, exist_ok=True)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with (
        httpx.Client(base_url=url, headers=headers, timeout=30) as service,
        httpx.Client(base_url=prometheus, timeout=30) if prometheus else nullcontext() as metrics,
        camera(width) as shoot,
    ):
        for page in pages or tuple(Page):
            dashboard = json.loads((JSON_FOLDER / f"{page}.json").read_text(encoding="utf-8"))
            try:
                board = collect(dashboard, service, metrics, choices, hours * 3600)
            except httpx.TransportError as error:
                raise click.ClickException(f"cannot reach {error.request.url}: {error}") from None
            except (ContractError, QueryFailedError) as error:
                raise click.ClickException(f"{page}: {error}") from None
            for message in board["errors"].values():
                click.echo(f"{page}: a panel shows an error: {message}", err=True)
            picture = out / f"dashboard-{page}.png"
            shoot(board, picture)
            click.echo(picture)


main()
