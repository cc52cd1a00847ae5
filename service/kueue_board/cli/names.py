"""Tables by the names that kubectl's users type, and their completion in a shell."""

import click
from click.shell_completion import get_completion_class

from ..tables.catalog import TABLES
from ..tables.query import COMMON

COMPLETION_VARIABLE = "_KUEUE_BOARD_COMPLETE"
SHORT_NAMES = {
    "cq": "cluster-queues",
    "lq": "local-queues",
    "wl": "workloads",
    "pending": "pending-workloads",
    "rf": "resource-flavors",
    "flavors": "resource-flavors",
    "ac": "admission-checks",
    "wpc": "priority-classes",
    "ns": "namespaces",
    "po": "pods",
}
_KUBECTL_NAMES = {"queues": "local-queues", "workloadpriorityclasses": "priority-classes"}


def table_name(typed: str) -> str:
    """A name that is none of ours stays as it is: a newer service may have that table."""
    word = typed.lower().removesuffix(".kueue.x-k8s.io").replace("-", "").replace("_", "")
    names = {name.replace("-", ""): name for name in TABLES} | SHORT_NAMES | _KUBECTL_NAMES
    forms = (word, f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies")
    return next((names[form] for form in forms if form in names), typed)


def complete_table(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    return [name for name in (*TABLES, *SHORT_NAMES) if name.startswith(begun)]


def complete_parameter(context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    table = TABLES.get(table_name(context.params.get("table") or ""))
    names = (*(each.name for each in (*table.parameters, *COMMON)), *table.filters) if table else ()
    return [f"{name}=" for name in names if name.startswith(begun)]


def complete_columns(context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    # While an option lacks its value, click has not yet assigned the arguments.
    table = TABLES.get(table_name(context.params.get("table") or next(iter(context.args), "")))
    last = begun.rpartition(",")[2].removeprefix("-")
    return [begun + name.removeprefix(last) for name in (table.by_name if table else ()) if name.startswith(last)]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags, tables and columns in a shell.

    \b
      source <(kueue-board completion bash)
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "kueue-board", COMPLETION_VARIABLE).source())
