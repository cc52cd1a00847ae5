"""The commands that ask for tables: `get`, `why` and `dry-run`."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import orjson
from click.core import ParameterSource

from ..model.errors import BoardError, excerpt, one_line
from ..model.escapes import write_data
from ..sources.kube.credentials import Credentials
from ..tables.catalog import TABLES
from ..wording.units import listing
from . import terminal
from .clients import TOKEN_VARIABLE, Client, Local, QueryPairs, Remote, Take, reply_of
from .loading import set_up_logging
from .manifest import dry_run_reply, read_manifests
from .names import SHORT_NAMES, complete_columns, complete_parameter, complete_table, table_name
from .options import Origin, option, origin_options, together
from .rows import RowPrinter, brief_columns
from .watch import ChangedRows, on_change

client_options: Callable[[Any], Any] = together(
    origin_options,
    option("--url", help=f"Ask a running service, with the token in {TOKEN_VARIABLE}."),
    option("--ca-file", metavar="FILE", help="With --url: the certificate authority to trust."),
)
_text_or_json = option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
_all_and_watch: Callable[[Any], Any] = together(
    option("-A", "--all-namespaces", is_flag=True, help="Every namespace, whatever -n or the context says."),
    option("-w", "--watch", is_flag=True, help="Keep running, and print what changes."),
)


class Asker:
    def __init__(self, options: dict[str, Any]) -> None:
        set_up_logging()
        url, ca_file = options.pop("url"), options.pop("ca_file")
        self._origin = Origin(**options)
        source_of = click.get_current_context().get_parameter_source
        if ParameterSource.COMMANDLINE in map(source_of, ("from_file", "kubeconfig")):
            # A flag outranks a variable that was exported for everyday use.
            url = None if source_of("url") is ParameterSource.ENVIRONMENT else url
        if url and self._origin.from_file:
            raise click.UsageError("give either --url or --from-file, not both")
        if self._origin.from_file and click.get_current_context().params.get("watch"):
            raise click.UsageError("--watch is for a cluster or --url: files do not change")
        self._remote = Remote(url, ca_file) if url else None
        self._credentials: Credentials | None = None

    def context_namespace(self) -> str | None:
        """None for files, and for a service that is asked without a kubeconfig: they are searched whole."""
        if self._origin.from_file and not (self._origin.kubeconfig or self._origin.context):
            return None
        with suppress(*([BoardError] if self._remote and not self._origin.kubeconfig else [])):
            self._credentials = Credentials(self._origin.kubeconfig, self._origin.context)
        return self._credentials.namespace if self._credentials else None

    def client(self) -> Client:
        return self._remote or Local(self._origin, self._credentials)


def _given(parameters: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in parameters.items() if value is not None]


def _print_body(client: Client, table: str, pairs: QueryPairs, output: str) -> None:
    body = client.body(table, [*pairs, ("format", output)])
    write_data(sys.stdout.buffer, body.chunks)
    if output == "csv":
        terminal.print_notes(body.meta)


def _print_json(reply: Mapping[str, Any]) -> None:
    write_data(sys.stdout.buffer, [orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)])


def _answer(client: Client, table: str, pairs: QueryPairs, show: Take, watch: bool) -> None:
    if watch:
        client.watch(table, pairs, on_change(table, show))
    else:
        show(reply_of(client, table, pairs))


@click.command(epilog=f"Tables: {', '.join(TABLES)}. The singular works too, and so do {', '.join(SHORT_NAMES)}.")
@click.argument("table", shell_complete=complete_table)
@click.argument("parameters", nargs=-1, metavar="[NAME=VALUE]...", shell_complete=complete_parameter)
@option("-n", "--namespace", metavar="A,B", help="Only these namespaces. Default: all.")
@_all_and_watch
@option("-o", "--output", type=click.Choice(["table", "wide", "json", "csv"]), default="table", show_default=True)
@option("--columns", metavar="A,B", help="The columns to show.", shell_complete=complete_columns)
@option("--sort", metavar="A,-B", help="The columns to sort by; - descends.", shell_complete=complete_columns)
@option("--search", metavar="TEXT", help="Only rows with a name that contains this.")
@option("--limit", metavar="N", help="At most this many rows. Default: 5000.")
@client_options
def get(
    table: str, parameters: tuple[str, ...], output: str, all_namespaces: bool, watch: bool, **options: Any
) -> None:
    """Print a table. Filters and parameters are those of the HTTP API:

    \b
      kueue-board get pending-workloads cluster_queue=gpu --sort -wait_seconds
      kueue-board get summary group_by=reason
    """
    table = table_name(table)
    if all_namespaces:
        options["namespace"] = None
    pairs = _given({name: options.pop(name) for name in ("namespace", "columns", "sort", "search", "limit")})
    for parameter in parameters:
        name, equals, value = parameter.partition("=")
        if not equals:
            raise click.UsageError(f"{excerpt(parameter)} is not NAME=VALUE; to look for a name, use --search")
        pairs.append((name, value))
    client = Asker(options).client()
    if watch and output == "csv":
        raise click.UsageError("--watch prints a table or JSON, not CSV")
    print_table(client, table, pairs, output, watch)


def print_table(client: Client, table: str, pairs: QueryPairs, output: str, watch: bool = False) -> None:
    if output in ("json", "csv") and not watch:
        _print_body(client, table, pairs, output)
        return
    brief = output == "table" and "columns" not in dict(pairs)
    pairs = [pair for pair in pairs if pair[0] != "format"] + ([("columns", brief_columns(table))] if brief else [])
    _answer(client, table, pairs, _print_json if output == "json" else _row_printer(table, brief), watch)


def _row_printer(table: str, fit: bool) -> Take:
    printer = RowPrinter(table, fit)
    changed, said = ChangedRows(table, printer), None

    def show(reply: dict[str, Any]) -> None:
        nonlocal said
        changed.print(reply["rows"])
        sys.stdout.flush()
        if said is None and not reply["rows"]:
            click.echo("No rows.", err=True)
        if printer.left_out:
            click.echo(f"No room for {listing(printer.left_out, most=20)}; see -o wide or --columns.", err=True)
            printer.left_out.clear()
        if said != (notes := (reply["meta"]["warning"], reply["meta"]["truncated"])):
            said = notes
            terminal.print_notes(reply["meta"])

    return show


@click.command()
@click.argument("job")
@option("-n", "--namespace", metavar="NAME", help="Default: the context's.")
@option("--kind", metavar="KIND", help="Settles a clash of names; KIND/NAME does too.")
@_all_and_watch
@_text_or_json
@client_options
def why(
    job: str, namespace: str | None, kind: str | None, output: str, all_namespaces: bool, watch: bool, **options: Any
) -> None:
    """Say why JOB is still pending, and what to do about it.

    JOB is the name that was submitted, of any kind, or that of one of its Jobs or Pods, or of its Workload.
    """
    if "/" in job:
        kind, _, job = job.partition("/")
        kind = kind.partition(".")[0].removesuffix("s")
    asker = Asker(options)
    subject = {"workload": job} if kind and table_name(kind) == "workloads" else {"job": job, "job_kind": kind}
    pairs = _given({"namespace": None if all_namespaces else namespace or asker.context_namespace(), **subject})
    client = asker.client()

    def show(verdict: dict[str, Any]) -> None:
        steps, fit = (reply_of(client, table, pairs) for table in ("why-steps", "fit"))
        if watch:
            click.echo(f"--- {one_line(verdict['meta']['as_of'])}")
        terminal.print_why(verdict["rows"][0], steps["rows"], fit["rows"])
        terminal.print_notes(verdict["meta"])

    _answer(client, "why", pairs, _print_json if output == "json" else show, watch)


@click.command("dry-run")
@option(
    "-f",
    "--filename",
    type=click.Path(path_type=Path, allow_dash=True),
    multiple=True,
    help="Manifests of Jobs of any kind, or - for standard input. It repeats.",
)
@option("-n", "--namespace", metavar="NAME", help="Default: the manifest's, else the context's.")
@option(
    "-q",
    "--local-queue",
    metavar="A,B",
    help="Default: the manifest's, else the one named default, else all; * is all.",
)
@option("--pods", metavar="N", help="Without a manifest: how many Pods. Default: 1.")
@option("--requests", metavar="cpu=1,memory=1Gi", help="Without a manifest: what each Pod asks for.")
@option("--node-selector", metavar="KEY=VALUE", help="Without a manifest: the Pods' node selector.")
@option("--tolerations", metavar="KEY=VALUE:EFFECT", help="Without a manifest: the taints that they tolerate.")
@option("--priority-class", metavar="NAME", help="Its WorkloadPriorityClass.")
@_text_or_json
@client_options
def dry_run(filename: tuple[Path, ...], output: str, **options: Any) -> None:
    """Say whether a Job would start now, and if not, why and roughly when. Nothing is created."""
    shape = dict(_given({name: options.pop(name) for name in ("pods", "requests", "node_selector", "tolerations")}))
    if bool(filename) == bool(shape):
        raise click.UsageError("give either a manifest with -f, or --requests and --pods")
    if "requests" in shape and not shape["requests"].strip():
        raise click.UsageError("--requests is empty; give what each Pod asks for, such as cpu=1")
    manifests, notes = read_manifests(filename) if filename else ([], [])
    flags = dict(_given({name: options.pop(name) for name in ("namespace", "local_queue", "priority_class")}))
    asker = Asker(options)
    named = flags.get("namespace") or (manifests and all("namespace" in each.parameters for each in manifests))
    defaults = {"namespace": "" if named else asker.context_namespace() or "default"}
    flags = {name: value for name, value in flags.items() if value or name != "namespace"}
    if manifests:
        asked = [each._replace(parameters=defaults | each.parameters | flags) for each in manifests]
        reply = dry_run_reply(asker.client(), asked, notes)
    else:
        reply = reply_of(asker.client(), "dry-run", list((defaults | shape | flags).items()))
    if output == "json":
        _print_json(reply)
        return
    terminal.print_dry_run(reply["rows"], several=len(manifests) + len(notes) > 1)
    terminal.print_notes(reply["meta"])
