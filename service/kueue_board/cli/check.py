"""`check`: the `problems` table, with an exit code."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from . import terminal
from .ask import Asker, client_options, print_table
from .clients import reply_of
from .options import option


@click.command()
@option(
    "-f",
    "--filename",
    type=click.Path(path_type=Path, allow_dash=True),
    multiple=True,
    help="Check these manifests, a folder of them, or - for standard input, and no cluster. It repeats.",
)
@option(
    "-o", "--output", type=click.Choice(["text", "table", "wide", "json", "csv"]), default="text", show_default=True
)
@client_options
def check(filename: tuple[Path, ...], output: str, **options: Any) -> None:
    """Print what is wrong with Kueue's set-up. Exit with 1 if any of it is an error.

    \b
      kueue-board check
      kustomize build queues | kueue-board check -f -
    """
    context = click.get_current_context()
    if filename and context.get_parameter_source("url") is ParameterSource.ENVIRONMENT:
        options["url"] = None
    if filename and options["url"]:
        raise click.UsageError("give either --url or -f, not both")
    client = Asker(options | {"from_file": options["from_file"] + filename}).client()
    if output == "text":
        reply = reply_of(client, "problems", [])
        terminal.print_problems(reply["rows"], complete=not reply["meta"]["warning"])
        terminal.print_notes(reply["meta"])
    else:
        print_table(client, "problems", [], output)
        reply = reply_of(client, "problems", [("limit", "1")])
    # Errors come first.
    context.exit(1 if any(row["severity"] == "error" for row in reply["rows"]) else 0)
