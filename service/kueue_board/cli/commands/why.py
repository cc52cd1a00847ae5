"""`why`: one Job's verdict, its steps and its fit, from the three tables that hold them."""

from typing import TYPE_CHECKING, Any

import click

from ...model.errors import one_line
from ..options import all_namespaces_and_watch, client_options, given, option, output_option

if TYPE_CHECKING:
    from ..clients.target import Target


@click.command()
@click.argument("job")
@option("-n", "--namespace", metavar="NAME", help="Default: the context's.")
@option("--kind", metavar="KIND", help="Settles a clash of names; KIND/NAME does too.")
@all_namespaces_and_watch
@output_option("text", "json")
@client_options
def why(
    job: str, namespace: str | None, kind: str | None, output: str, all_namespaces: bool, watch: bool, **options: Any
) -> None:
    """Say why JOB is still pending, and what to do about it.

    JOB is the name that was submitted, of any kind, or that of one of its Jobs or Pods, or of its Workload.
    """
    from .. import terminal
    from ..clients import JsonReply, reply_of
    from ..clients.target import Target
    from ..output import print_json, print_notes, show_replies

    target = Target(**options)
    parameters = job_parameters(target, job, kind, namespace, all_namespaces)
    pairs = list(parameters.items())
    client = target.client()

    def print_text(verdict: JsonReply) -> None:
        steps = reply_of(client, "why-steps", pairs)
        fit = reply_of(client, "fit", pairs)
        if watch:
            click.echo(f"--- {one_line(verdict['meta']['as_of'])}")
        terminal.print_why(verdict["rows"][0], steps["rows"], fit["rows"])
        print_notes(verdict["meta"])

    show = print_json if output == "json" else print_text
    show_replies(client, "why", pairs, show, watch)


def job_parameters(
    target: "Target", name: str, kind: str | None, namespace: str | None, all_namespaces: bool
) -> dict[str, str]:
    """Return the parameters of the table `why` for a command's argument and flags."""
    if all_namespaces:
        namespace = None
    elif not namespace:
        namespace = target.context_namespace()
    return given(namespace=namespace) | _subject(name, kind)


def _subject(name: str, kind: str | None) -> dict[str, str]:
    """Return the parameters that name the Job or Workload. A kind in the name, as in `jobs.batch/train`, wins."""
    from ..names import table_name

    if "/" in name:
        resource, _, name = name.partition("/")
        plural, _, _group = resource.partition(".")
        kind = plural.removesuffix("s")
    if kind and table_name(kind) == "workloads":
        return {"workload": name}
    return given(job=name, job_kind=kind)
