"""`check`: the `problems` table, with an exit code."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..fail_on import SEVERITIES
from ..options import PATH_OR_DASH, client_options, option, output_option


@click.command()
@option(
    "-f",
    "--filename",
    type=PATH_OR_DASH,
    multiple=True,
    help="Check these manifests, a folder of them, or - for standard input, and no cluster. It repeats.",
)
@option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    default="error",
    show_default=True,
    help="Exit with 1 on a problem of this severity, or a worse one.",
)
@output_option("text", "table", "wide", "json", "csv")
@client_options
def check(filename: tuple[Path, ...], fail_on: str, output: str, **options: Any) -> None:
    """Print what is wrong with Kueue's set-up. Exit with 1 if any of it is an error.

    \b
      kueue-board check
      kustomize build queues | kueue-board check -f -
    """
    from .. import terminal
    from ..clients import reply_of
    from ..clients.target import Target
    from ..output import print_notes, print_table

    context = click.get_current_context()
    if filename and context.get_parameter_source("url") is ParameterSource.ENVIRONMENT:
        options["url"] = None
    if filename and options["url"]:
        raise click.UsageError("give either --url or -f, not both")
    options["from_file"] += filename
    client = Target(**options).client()

    if output == "text":
        reply = reply_of(client, "problems", [])
        terminal.print_problems(reply["rows"], complete=not reply["meta"]["warning"])
        print_notes(reply["meta"])
    else:
        print_table(client, "problems", [], output)
        # Errors come first, so one row decides the exit code.
        reply = reply_of(client, "problems", [("limit", "1")])
    fails = any(row["severity"] in ("error", fail_on) for row in reply["rows"])
    if reply["meta"]["stale"]:
        click.echo("Failing on: a stale answer.", err=True)
        fails = True
    context.exit(1 if fails else 0)
