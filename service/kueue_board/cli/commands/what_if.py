"""`what-if`: what applying some files would change, its effects, and the problems that it would add."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..fail_on import EFFECTS, SEVERITIES, exit_if_any, fail_on_option
from ..options import PATH_OR_DASH, client_options, option, output_option

_INCOMPLETE = "an incomplete answer"
_REFUSED = "an object that Kueue would refuse"


@click.command("what-if")
@option(
    "-f",
    "--filename",
    type=PATH_OR_DASH,
    multiple=True,
    help="Changed or new objects, a folder of them, or - for standard input. It repeats.",
)
@option("--drain", metavar="SELECTOR", help="In place of -f: drain the Nodes with these labels, as for kubectl -l.")
@option("-n", "--namespace", metavar="NAME", help="For a LocalQueue that names none. Default: the context's.")
@option("--prune", is_flag=True, help="Treat the objects of the set-up that the files lack as deleted.")
@fail_on_option((*EFFECTS, *SEVERITIES), "Exit with 1 on these effects, or on new problems of these severities")
@output_option("table", "wide", "json", "csv")
@client_options
def what_if(
    filename: tuple[Path, ...],
    drain: str | None,
    namespace: str | None,
    prune: bool,
    fail_on: frozenset[str],
    output: str,
    **options: Any,
) -> None:
    """Say which Jobs would start, be preempted or never start if files were applied or Nodes drained.

    Nothing is changed.

    \b
      kueue-board what-if -f cluster-queue.yaml
      kueue-board what-if --drain rack=r1
      kustomize build queues | kueue-board what-if -f - --prune --fail-on preempted,never_starts
    """
    from .. import terminal
    from ..clients import reply_of
    from ..clients.target import Target
    from ..manifest.changes import read_changes
    from ..output import print_table

    if Path("-") in filename and Path("-") in options["from_file"]:
        raise click.UsageError("only one of -f and --from-file can read standard input")
    if bool(filename) == (drain is not None):
        raise click.UsageError("give either -f or --drain")
    if drain is not None and not any(map(str.isalnum, drain)):
        raise click.UsageError("--drain needs a label selector, such as rack=r1")
    target = Target(**options)
    if drain:
        pairs = [("drain", drain)]
    else:
        default_namespace = namespace or target.context_namespace() or "default"
        pairs = [("objects", read_changes(filename, default_namespace))]
    if prune:
        pairs.append(("prune", "true"))
    client = target.client()
    # The first question decides what is read of a cluster, and this one needs the most.
    watched = ",".join(effect for effect in EFFECTS if effect in fail_on or effect == "unknown")
    effects = reply_of(client, "what-if", [*pairs, ("effect", watched), ("columns", "effect,job")])
    changes = reply_of(client, "what-if-changes", pairs)
    problems = reply_of(client, "what-if-problems", pairs)["rows"]

    # Prose beside JSON or CSV would break whatever parses it.
    prose = sys.stderr if output in ("json", "csv") else sys.stdout
    with redirect_stdout(prose):
        terminal.print_changes(changes["rows"], changes["meta"]["total"])
    print_table(client, "what-if", pairs, output)
    sys.stdout.flush()
    if problems:
        with redirect_stdout(prose):
            print("\nThe change would add or worsen these problems:\n")
            terminal.print_problems(problems, complete=True)

    if fail_on:
        exit_if_any(_failures(effects, problems, fail_on), {*fail_on, _INCOMPLETE, _REFUSED})


def _failures(effects: Mapping[str, Any], problems: Sequence[Mapping[str, Any]], fail_on: frozenset[str]) -> list[str]:
    """Return the effects and severities that the change has, and whatever keeps those from being the whole answer."""
    found = [row["effect"] for row in effects["rows"]]
    found += [problem["severity"] for problem in problems]
    if "warning" in fail_on and "error" in found:
        found.append("warning")
    if any(problem["code"] == "InvalidSpec" for problem in problems):
        found.append(_REFUSED)
    whole_cohort_unknown = any(row["job"] is None and row["effect"] == "unknown" for row in effects["rows"])
    if whole_cohort_unknown or effects["meta"]["truncated"] or effects["meta"]["stale"]:
        found.append(_INCOMPLETE)
    return found
