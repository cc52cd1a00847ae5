"""`what-if`: the effects of applying some files, and the problems that they would add."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..options import PATH_OR_DASH, client_options, option, output_option


@click.command("what-if")
@option(
    "-f",
    "--filename",
    type=PATH_OR_DASH,
    multiple=True,
    required=True,
    help="Changed or new objects, a folder of them, or - for standard input. It repeats.",
)
@option("-n", "--namespace", metavar="NAME", help="For a LocalQueue that names none. Default: the context's.")
@output_option("table", "wide", "json", "csv")
@client_options
def what_if(filename: tuple[Path, ...], namespace: str | None, output: str, **options: Any) -> None:
    """Say which Jobs would start, be preempted or never start if the files were applied. Nothing is changed.

    \b
      kueue-board what-if -f cluster-queue.yaml
      kustomize build queues | kueue-board what-if -f -
    """
    from .. import terminal
    from ..clients import reply_of
    from ..clients.target import Target
    from ..manifest.changes import read_changes
    from ..output import print_table

    if Path("-") in filename and Path("-") in options["from_file"]:
        raise click.UsageError("only one of -f and --from-file can read standard input")
    target = Target(**options)
    default_namespace = namespace or target.context_namespace() or "default"
    pairs = [("objects", read_changes(filename, default_namespace))]
    client = target.client()
    print_table(client, "what-if", pairs, output)

    added_problems = reply_of(client, "what-if-problems", pairs)["rows"]
    if not added_problems:
        return
    sys.stdout.flush()
    # Prose after JSON or CSV would break whatever parses it.
    stream = sys.stderr if output in ("json", "csv") else sys.stdout
    with redirect_stdout(stream):
        print("\nThe change would add these problems:\n")
        terminal.print_problems(added_problems, complete=True)
