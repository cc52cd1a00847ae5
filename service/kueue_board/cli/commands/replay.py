"""`replay`: how long the recorded Jobs would have waited under a changed set-up."""

from pathlib import Path
from typing import Any

import click

from ..options import PATH_OR_DASH, client_options, option, output_option

_QUOTA_FLAGS = ("cluster_queue", "cohort", "resource", "flavor", "nominal_quota", "borrowing_limit", "lending_limit")


@click.command()
@option("--from", "start", metavar="TIME", required=True, help="Replay the Jobs submitted since then, such as now-7d.")
@option("--to", "end", metavar="TIME", help="And before this time. Default: now.")
@option(
    "-f",
    "--filename",
    type=PATH_OR_DASH,
    multiple=True,
    help="Changed or new objects, a folder of them, or - for standard input. It repeats.",
)
@option("-n", "--namespace", metavar="NAME", help="For a LocalQueue that names none. Default: the context's.")
@option("--prune", is_flag=True, help="Treat the objects of the set-up that the files lack as deleted.")
@option("--cluster-queue", metavar="NAME", help="In place of -f: the ClusterQueue whose quota to change.")
@option("--cohort", metavar="NAME", help="Or the Cohort whose own quota to change.")
@option("--resource", metavar="NAME", help="The resource, if it has quota of several.")
@option("--flavor", metavar="NAME", help="The flavor, if it has that resource in several.")
@option("--nominal-quota", metavar="QUANTITY,...", help="The new nominal quota. Several give a scenario each.")
@option("--borrowing-limit", metavar="QUANTITY,...", help="The new borrowing limit, or none.")
@option("--lending-limit", metavar="QUANTITY,...", help="The new lending limit, or none.")
@output_option("table", "wide", "json", "csv")
@client_options
def replay(
    start: str,
    end: str | None,
    filename: tuple[Path, ...],
    namespace: str | None,
    prune: bool,
    output: str,
    **options: Any,
) -> None:
    """Play the recorded Jobs again, on today's set-up and on a changed one, and compare their waits.

    \b
      kueue-board replay --from 2026-01-01T00:00:00Z -f cluster-queue.yaml
      kueue-board replay --from now-30d --cluster-queue llm --nominal-quota 48,64,96
    """
    from ..clients.target import Target
    from ..manifest.changes import read_changes
    from ..output import print_table

    if Path("-") in filename and Path("-") in options["from_file"]:
        raise click.UsageError("only one of -f and --from-file can read standard input")
    given = {"from": start, "to": end} | {name: options.pop(name) for name in _QUOTA_FLAGS}
    pairs = [(name, value) for name, value in given.items() if value]
    target = Target(**options)
    if filename:
        pairs.append(("objects", read_changes(filename, namespace or target.context_namespace() or "default")))
    if prune:
        pairs.append(("prune", "true"))
    print_table(target.client(), "replay", pairs, output)
