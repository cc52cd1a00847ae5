"""`snapshot`: the cluster's objects, saved to one file."""

import time
from pathlib import Path
from typing import Any

import click

from ...model.errors import one_line
from ..options import PATH_OR_DASH, Origin, cluster_options

_LONGEST_MESSAGE = 2000


@click.command()
@click.argument("file", type=PATH_OR_DASH)
@cluster_options
def snapshot(file: Path, **options: Any) -> None:
    """Save the cluster's objects to FILE, for --from-file and bug reports.

    FILE is JSON, packed if it ends in .gz; - is standard output. Environment values, commands, arguments,
    managedFields and the last-applied annotation are left out. Names, labels and other annotations stay.
    Of what Kueue does not manage, it saves no Events, of Jobs only their names and state, and of Pods only the sums
    of their requests by Node.
    """
    import tempfile

    from ...engine import Engine
    from ...scope import EVERYTHING
    from ...sources.kube.credentials import Credentials
    from ...sources.snapshot import Recorder, safely_written
    from ...tables.reply import ask
    from ..loading import record_cluster
    from ..process import set_up_logging

    set_up_logging()
    origin = Origin(**options)
    credentials = Credentials(origin.kubeconfig, origin.context)
    with safely_written(file) as out, tempfile.TemporaryFile() as spool:
        recorder = Recorder(spool, origin.namespaces)
        store = record_cluster(origin, credentials, recorder)
        now = int(time.time())
        scoped = Engine(lambda: store.view(now)).scoped(EVERYTHING)
        # This raises, and leaves an older file alone, if nothing could be read.
        warning = ask(scoped, "summary", ()).meta["warning"]
        del scoped  # Writing needs only the store, so the analysis is freed first.
        saved = recorder.write(out, store, now)
    if warning:
        click.echo(f"Warning: {one_line(warning, _LONGEST_MESSAGE)}", err=True)
    click.echo(f"Saved {saved:,} objects to {one_line(file, _LONGEST_MESSAGE)}.", err=True)
