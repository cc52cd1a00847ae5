"""The command line, which wires the parts together.

`commands/` declares each command, and `clients/` gets it its tables. `output`, `rows`, `watch` and `terminal` print.
"""

import io
import os
import sys
from pathlib import Path

import click

from .. import __version__
from ..model.errors import BoardError, one_line
from .collector import limit_pauses
from .commands import COMMANDS
from .commands.completion import COMPLETION_VARIABLE

_LONGEST_ERROR = 2000
_INTERRUPTED = 130
"""The exit code that shells give to a program which SIGINT ended."""


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kueue-board")
def program() -> None:
    """What is waiting in Kueue, in what order, why, and for how long.

    Every flag can also be set as a variable: --from-file as KUEUE_BOARD_FROM_FILE, and so on.
    """


def main() -> None:
    """Run the command that the arguments name, and exit. A failure is reported in one line."""
    limit_pauses()
    name = "kubectl board" if Path(sys.argv[0]).stem == "kubectl-board" else "kueue-board"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may lack a letter of somebody's message.
    try:
        exit_code = program(prog_name=name, complete_var=COMPLETION_VARIABLE, standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        exit_code = error.exit_code
    except click.ClickException as error:
        _print_error(name, error.format_message())
        exit_code = error.exit_code
    except BoardError as error:
        _print_error(name, str(error))
        exit_code = 1
    except click.Abort:
        exit_code = _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python's last flush must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_code = 0
    sys.exit(exit_code)


def _print_error(program_name: str, message: str) -> None:
    click.echo(f"{program_name}: {one_line(message, _LONGEST_ERROR)}", err=True)
