"""`--fail-on`, which turns an answer into an exit code, for a step of CI."""

from collections.abc import Callable, Collection, Iterable, Sequence

import click

from .options import Command, option

# The tables' own values are repeated here so that `--help` need not import them. A test keeps them equal.
SEVERITIES = ("error", "warning")
EFFECTS = ("unknown", "preempted", "evicted", "never_starts", "blocked", "starts", "can_start")
OUTCOMES = ("starts", "preempts", "waits", "never", "unknown")


def fail_on_option(choices: Sequence[str], help_text: str) -> Callable[[Command], Command]:
    """Declare `--fail-on`, which takes several of the choices joined with commas, or repeats."""

    def parse(_context: click.Context, _parameter: click.Parameter, given: Sequence[str]) -> frozenset[str]:
        names = [name.strip() for text in given for name in text.split(",")]
        for name in names:
            if name not in choices:
                raise click.BadParameter(f"{name!r} is not one of {', '.join(choices)}")
        return frozenset(names)

    help_text = f"{help_text}: {', '.join(choices)}."
    return option("--fail-on", metavar="A,B", multiple=True, callback=parse, help=help_text)


def exit_if_any(found: Iterable[str], fail_on: Collection[str]) -> None:
    """Exit with 1, and say why, if the answer has any of the values that were given."""
    failing = [value for value in dict.fromkeys(found) if value in fail_on]
    if failing:
        click.echo(f"Failing on: {', '.join(failing)}.", err=True)
        click.get_current_context().exit(1)
