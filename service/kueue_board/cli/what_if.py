"""`what-if`: the effects of applying some files, and the problems that they would add."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click
import orjson

from ..model.errors import MalformedError, one_line
from ..model.fields import Json, child
from ..model.kinds import KUEUE_GROUP
from ..sources.files import FileError
from ..sources.files.documents import objects_in
from ..sources.files.text import ContentError, read_text
from . import terminal
from .ask import Asker, client_options, print_table
from .clients import reply_of
from .options import option

_SUFFIXES = (".yaml", ".yml", ".json")
"""Of the files in a folder, as for kubectl."""


@click.command("what-if")
@option(
    "-f",
    "--filename",
    type=click.Path(path_type=Path, allow_dash=True),
    multiple=True,
    required=True,
    help="Changed or new objects, a folder of them, or - for standard input. It repeats.",
)
@option("-n", "--namespace", metavar="NAME", help="For a LocalQueue that names none. Default: the context's.")
@option("-o", "--output", type=click.Choice(["table", "wide", "json", "csv"]), default="table", show_default=True)
@client_options
def what_if(filename: tuple[Path, ...], namespace: str | None, output: str, **options: Any) -> None:
    """Say which Jobs would start, be preempted or never start if the files were applied. Nothing is changed.

    \b
      kueue-board what-if -f cluster-queue.yaml
      kustomize build queues | kueue-board what-if -f -
    """
    if Path("-") in filename and Path("-") in options["from_file"]:
        raise click.UsageError("only one of -f and --from-file can read standard input")
    asker = Asker(options)
    objects = list(_read(filename, namespace or asker.context_namespace() or "default"))
    client, pairs = asker.client(), [("objects", orjson.dumps(objects, default=str).decode())]
    print_table(client, "what-if", pairs, output)
    if added := reply_of(client, "what-if-problems", pairs)["rows"]:
        sys.stdout.flush()
        with redirect_stdout(sys.stderr if output in ("json", "csv") else sys.stdout):
            print("\nThe change would add these problems:\n")
            terminal.print_problems(added, complete=True)


def _read(paths: Sequence[Path], namespace: str) -> Iterator[Json]:
    """Only the names and specs of Kueue's objects, and the kinds of the others, may leave the machine."""
    for given in paths:
        within = (path for path in sorted(given.iterdir()) if path.suffix in _SUFFIXES) if given.is_dir() else [given]
        for path in within:
            try:
                for item in objects_in(read_text(path)):
                    kept = {key: item[key] for key in ("apiVersion", "kind") if key in item}
                    if (
                        str(item.get("apiVersion") or KUEUE_GROUP).startswith(KUEUE_GROUP)
                        and item["kind"] != "Workload"
                    ):
                        meta = child(item, "metadata")
                        kept["metadata"] = {"name": meta.get("name"), "namespace": meta.get("namespace") or namespace}
                        kept["spec"] = item.get("spec")
                    if not item["kind"].endswith("List"):
                        yield kept
            except (ContentError, MalformedError) as error:
                raise FileError(f"{one_line(path)}: {one_line(error)}") from None
