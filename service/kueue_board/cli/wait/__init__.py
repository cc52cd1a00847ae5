"""Waiting for a Job. `follower` gets its rows of `why`, and `verdict` says when they end the wait."""

import math
import time

import click

from ...model.errors import BoardError, one_line
from ..clients import JsonReply
from ..clients.target import Target
from ..output import print_notes
from ..rows import LONGEST_CELL
from .follower import Follower
from .verdict import Judge, Verdict

_EXIT_CODES = {Verdict.REACHED: 0, Verdict.UNREACHABLE: 3, Verdict.NOT_YET: 4}
_FIRST_CONTACT_SECONDS = 15
"""A source that has not answered once in this time is more likely mistyped than down."""


def wait_for(target: Target, parameters: dict[str, str], goal: str, timeout: float | None) -> int:
    """Follow the Job that the parameters of `why` name, and return the exit code. A time-out of 0 looks once."""
    started = time.monotonic()
    deadline = started + timeout if timeout else math.inf
    looks_once = timeout == 0
    judge = Judge(goal)
    printer = _ChangePrinter()
    outage: BoardError | None = None

    for answer in Follower(target, parameters, looks_once).answers(deadline):
        if isinstance(answer, BoardError):
            outage = answer
            is_patient = not looks_once and time.monotonic() - started < _FIRST_CONTACT_SECONDS
            if not judge.has_seen_any and not is_patient:
                raise outage
            printer.print_outage(outage)
            continue
        printer.print_reply(answer)
        judge.see(answer, time.monotonic())
        if judge.is_settled or looks_once:
            break

    if outage and not judge.has_seen_any:
        raise outage
    if judge.verdict is Verdict.UNKNOWABLE:
        raise BoardError(judge.why_unknowable)
    verdict = judge.verdict
    if verdict is Verdict.UNREACHABLE and not (judge.is_settled or looks_once):
        verdict = Verdict.NOT_YET  # The time was up before that had held for long enough.
    if verdict is Verdict.UNREACHABLE:
        click.echo(f"Gave up: it will not be {goal}, since it never starts, has failed or is gone.", err=True)
    elif verdict is Verdict.NOT_YET:
        click.echo(f"Timed out: it is not known to be {goal}.", err=True)
    return _EXIT_CODES[verdict]


class _ChangePrinter:
    """Prints a line for each change of reason, and each new warning on standard error."""

    def __init__(self) -> None:
        self._reason: str | None = None
        self._warning: str | None = None
        self._was_stale = False

    def print_reply(self, reply: JsonReply) -> None:
        row = reply["rows"][0]
        if row["reason"] != self._reason:
            self._reason = row["reason"]
            click.echo(one_line(f"{reply['meta']['as_of']} {row['reason']}: {row['summary']}", LONGEST_CELL))
        # The sources fail and recover one by one, and one warning is enough for the whole outage.
        is_stale = reply["meta"]["stale"]
        if not (is_stale and self._was_stale):
            self._warn(reply["meta"]["warning"])
        self._was_stale = is_stale

    def print_outage(self, error: BoardError) -> None:
        self._warn(f"{str(error).rstrip('.')}. Still waiting.")

    def _warn(self, warning: str | None) -> None:
        if warning != self._warning:
            self._warning = warning
            print_notes({"warning": warning})
