"""`wait`: block until a Job is admitted, runs or has finished, for scripts."""

import re
from typing import Any

import click

from ...model.errors import excerpt
from ..options import client_options, option
from .why import job_parameters

_DURATION = re.compile(r"([0-9]{1,9}(\.[0-9]+)?[smhd])+")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def _seconds(_context: click.Context, _parameter: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    text = value.strip()
    if text.isdecimal():
        text += "s"
    if not _DURATION.fullmatch(text):
        raise click.BadParameter(f"{excerpt(value)} is not a duration such as 90s, 15m or 1h30m")
    return sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(r"([0-9.]+)([smhd])", text))


@click.command()
@click.argument("job")
@option(
    "--for",
    "goal",
    type=click.Choice(["admitted", "running", "finished"], case_sensitive=False),
    required=True,
    help="What to wait for.",
)
@option("--timeout", metavar="2h", callback=_seconds, help="Give up after this long; 0 looks once. Default: never.")
@option("-n", "--namespace", metavar="NAME", help="Default: the context's.")
@option("--kind", metavar="KIND", help="Settles a clash of names; KIND/NAME does too.")
@option("-A", "--all-namespaces", is_flag=True, help="Every namespace, whatever -n or the context says.")
@client_options
def wait(
    job: str,
    goal: str,
    timeout: float | None,
    namespace: str | None,
    kind: str | None,
    all_namespaces: bool,
    **options: Any,
) -> int:
    """Wait until JOB is admitted, runs or has finished, and print each change of reason.

    It exits with 0 once the Job is there, with 3 if it never starts, has failed or is gone, and with 4 at the time-out.
    """
    from ..clients.target import Target
    from ..wait import wait_for

    target = Target(**options)
    parameters = job_parameters(target, job, kind, namespace, all_namespaces)
    # Files do not change, so one look is all that they can give.
    return wait_for(target, parameters, goal, 0 if target.reads_files else timeout)
