"""`get`: any table, with the filters and parameters of the HTTP API."""

from typing import Any

import click

from ...model.errors import excerpt
from ..options import all_namespaces_and_watch, client_options, given, option, output_option
from .completion import complete_columns, complete_parameter, complete_table

MAIN_TABLES = {
    "jobs": "Each Job, with its reason and whether it is stuck",
    "pending-workloads": "What waits, in what order, and why",
    "admitted-workloads": "What holds quota",
    "summary": "Counts and totals, by reason, queue or namespace",
    "local-queues": "The queues that a namespace can submit to",
    "cluster-queues": "Each ClusterQueue's state and backlog",
    "quotas": "What each ClusterQueue has, uses, borrows and lends",
    "capacity": "Quota beside what the Nodes have",
    "nodes": "Each Node's free GPUs, and the Jobs on it",
    "fair-share": "Who is over their share",
    "usage": "Who used what in a range of time",
    "timeline": "What happened, and when",
}


class _CommandListingTables(click.Command):
    """A command whose help has the main tables before the options, and the other tables after them."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Main tables"):
            formatter.write_dl(list(MAIN_TABLES.items()))
        super().format_options(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from ..layouts import table_names
        from ..names import SHORT_NAMES

        with formatter.section("Other tables"):
            formatter.write_text(", ".join(name for name in table_names() if name not in MAIN_TABLES))
        formatter.write_paragraph()
        formatter.write_text(f"The singular works too, and so do {', '.join(SHORT_NAMES)}.")


@click.command(cls=_CommandListingTables)
@click.argument("table", shell_complete=complete_table)
@click.argument("parameters", nargs=-1, metavar="[NAME=VALUE]...", shell_complete=complete_parameter)
@option("-n", "--namespace", metavar="A,B", help="Only these namespaces. Default: all.")
@all_namespaces_and_watch
@output_option("table", "wide", "json", "csv")
@option("--columns", metavar="A,B", help="The columns to show.", shell_complete=complete_columns)
@option("--sort", metavar="A,-B", help="The columns to sort by; - descends.", shell_complete=complete_columns)
@option("--search", metavar="TEXT", help="Only rows with a name that contains this.")
@option("--limit", metavar="N", help="At most this many rows. Default: 5000.")
@client_options
def get(
    table: str,
    parameters: tuple[str, ...],
    namespace: str | None,
    all_namespaces: bool,
    watch: bool,
    output: str,
    columns: str | None,
    sort: str | None,
    search: str | None,
    limit: str | None,
    **options: Any,
) -> None:
    """Print a table. Filters and parameters are those of the HTTP API:

    \b
      kueue-board get pending-workloads cluster_queue=gpu --sort -wait_seconds
      kueue-board get summary group_by=reason
    """
    from ..clients.target import Target
    from ..names import IMPLIED_FILTERS, table_name
    from ..output import print_table

    if all_namespaces:
        namespace = None
    flags = given(namespace=namespace, columns=columns, sort=sort, search=search, limit=limit)
    implied = IMPLIED_FILTERS.get(table.lower(), {})
    pairs = [*implied.items(), *flags.items(), *(_name_and_value(parameter) for parameter in parameters)]
    client = Target(**options).client()
    if watch and output == "csv":
        raise click.UsageError("--watch prints a table or JSON, not CSV")
    print_table(client, table_name(table), pairs, output, watch)


def _name_and_value(parameter: str) -> tuple[str, str]:
    name, equals, value = parameter.partition("=")
    if not equals:
        raise click.UsageError(f"{excerpt(parameter)} is not NAME=VALUE; to look for a name, use --search")
    return name, value
