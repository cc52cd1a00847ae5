"""`completion`: the script for a shell, and the callbacks that complete tables, parameters and columns."""

from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import get_completion_class

if TYPE_CHECKING:
    from ...tables.declare import Table

COMPLETION_VARIABLE = "_KUEUE_BOARD_COMPLETE"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags, tables and columns in a shell.

    \b
      source <(kueue-board completion bash)
    """
    completion_class = get_completion_class(shell)
    assert completion_class
    script = completion_class(context.find_root().command, {}, "kueue-board", COMPLETION_VARIABLE)
    click.echo(script.source())


def complete_table(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    from ..layouts import table_names
    from ..names import SHORT_NAMES

    return [name for name in (*table_names(), *SHORT_NAMES) if name.startswith(begun)]


def complete_parameter(context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    """Complete the NAME of NAME=VALUE, from the table's parameters and filters."""
    from ...tables.query import COMMON

    table = _table_meant(context.params.get("table") or "")
    if table is None:
        return []
    parameters = [parameter.name for parameter in (*table.parameters, *COMMON)]
    return [f"{name}=" for name in (*parameters, *table.filters) if name.startswith(begun)]


def complete_columns(context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
    """Complete the last name of a list such as `job,-wait_seconds`."""
    # While an option lacks its value, click has not yet assigned the arguments.
    first_argument = context.args[0] if context.args else ""
    table = _table_meant(context.params.get("table") or first_argument)
    if table is None:
        return []
    last_name = begun.split(",")[-1].removeprefix("-")
    return [begun + name.removeprefix(last_name) for name in table.by_name if name.startswith(last_name)]


def _table_meant(typed: str) -> "Table[Any] | None":
    from ...tables.catalog import TABLES
    from ..names import table_name

    return TABLES.get(table_name(typed))
