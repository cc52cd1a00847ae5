"""The command line, which wires the parts together."""

import io
import os
import sys
from pathlib import Path

import click

from .. import __version__
from ..model.errors import BoardError, one_line
from .ask import dry_run, get, why
from .check import check
from .collector import limit_pauses
from .names import COMPLETION_VARIABLE, completion
from .serve import demo, serve
from .snapshot import snapshot
from .what_if import what_if


@click.group(
    commands=[serve, demo, get, why, dry_run, check, what_if, snapshot, completion],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="kueue-board")
def program() -> None:
    """What is waiting in Kueue, in what order, why, and for how long.

    Every flag can also be set as a variable: --from-file as KUEUE_BOARD_FROM_FILE, and so on.
    """


def main() -> None:
    limit_pauses()
    name = "kubectl board" if Path(sys.argv[0]).stem == "kubectl-board" else "kueue-board"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may lack a letter of somebody's message.
    try:
        status = program(prog_name=name, complete_var=COMPLETION_VARIABLE, standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except (BoardError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else error
        click.echo(f"{name}: {one_line(message, 2000)}", err=True)
        status = getattr(error, "exit_code", 1)
    except click.Abort:
        status = 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    sys.exit(status)
