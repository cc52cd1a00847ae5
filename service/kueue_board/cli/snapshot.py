"""The `snapshot` command."""

import tempfile
import time
from pathlib import Path
from typing import Any

import click

from ..engine import Engine
from ..model import kinds
from ..model.errors import one_line
from ..model.store import Store
from ..scope import EVERYTHING
from ..sources.cluster import Cluster
from ..sources.kube.api import Api
from ..sources.kube.credentials import Credentials
from ..sources.snapshot import Recorder, safely_written
from ..tables.reply import ask
from .loading import Show, counting, progress_line, run, set_up_logging
from .options import Origin, cluster_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@cluster_options
def snapshot(file: Path, **options: Any) -> None:
    """Save the cluster's objects to FILE, for --from-file and bug reports.

    FILE is JSON, packed if it ends in .gz; - is standard output. Environment values, commands, arguments,
    managedFields and the last-applied annotation are left out. Names, labels and other annotations stay.
    Of what Kueue does not manage, it saves no Events, of Jobs only their names and state, and of Pods only the sums
    of their requests by Node.
    """
    set_up_logging()
    origin = Origin(**options)
    credentials, store = Credentials(origin.kubeconfig, origin.context), Store()

    async def load(recorder: Recorder, show: Show) -> None:
        count = counting(show)

        def observe(collection: Any, items: list[Any]) -> None:
            count(collection, items)
            recorder.see_page(collection, items)

        async with Api(credentials) as api:
            await Cluster(api, store, origin.namespaces, observe, recorder.see_reply, origin.optional).load(kinds.ALL)

    with safely_written(file) as out, tempfile.TemporaryFile() as spool:
        recorder = Recorder(spool, origin.namespaces)
        with progress_line() as show:
            run(load(recorder, show))
        now = int(time.time())
        # This raises, and leaves an older file alone, if nothing could be read.
        warning = ask(Engine(lambda: store.view(now)).scoped(EVERYTHING), "summary", ()).meta["warning"]
        saved = recorder.write(out, store, now)
    if warning:
        click.echo(f"Warning: {one_line(warning, 2000)}", err=True)
    click.echo(f"Saved {saved:,} objects to {one_line(file, 2000)}.", err=True)
