"""`dry-run`: whether a Job would start now. The Job is described by manifests, or by flags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..fail_on import OUTCOMES, exit_if_any, fail_on_option
from ..options import PATH_OR_DASH, client_options, given, option, output_option

if TYPE_CHECKING:
    from ..manifest import Manifest


@click.command("dry-run")
@option(
    "-f",
    "--filename",
    type=PATH_OR_DASH,
    multiple=True,
    help="Manifests of Jobs of any kind, a folder of them, or - for standard input. It repeats.",
)
@option("-n", "--namespace", metavar="NAME", help="Default: the manifest's, else the context's.")
@option(
    "-q",
    "--local-queue",
    metavar="A,B",
    help="Default: the manifest's, else the one named default, else all; * is all.",
)
@option("--pods", metavar="N", help="Without a manifest: how many Pods. Default: 1.")
@option("--requests", metavar="cpu=1,memory=1Gi", help="Without a manifest: what each Pod asks for.")
@option("--node-selector", metavar="KEY=VALUE", help="Without a manifest: the Pods' node selector.")
@option("--tolerations", metavar="KEY=VALUE:EFFECT", help="Without a manifest: the taints that they tolerate.")
@option("--topology", metavar="required:LEVEL", help="Without a manifest: also preferred:LEVEL, or unconstrained.")
@option("--priority-class", metavar="NAME", help="Its WorkloadPriorityClass.")
@fail_on_option(OUTCOMES, "Exit with 1 if a Job has one of these outcomes in its best queue")
@output_option("text", "json")
@client_options
def dry_run(
    filename: tuple[Path, ...],
    namespace: str | None,
    local_queue: str | None,
    pods: str | None,
    requests: str | None,
    node_selector: str | None,
    tolerations: str | None,
    topology: str | None,
    priority_class: str | None,
    fail_on: frozenset[str],
    output: str,
    **options: Any,
) -> None:
    """Say whether a Job would start now, and if not, why and roughly when. Nothing is created."""
    from .. import terminal
    from ..clients import reply_of
    from ..clients.target import Target
    from ..output import print_json, print_notes

    shape = given(pods=pods, requests=requests, node_selector=node_selector, tolerations=tolerations, topology=topology)
    if bool(filename) == bool(shape):
        raise click.UsageError("give either a manifest with -f, or --requests and --pods")
    if requests is not None and not requests.strip():
        raise click.UsageError("--requests is empty; give what each Pod asks for, such as cpu=1")
    manifests: Sequence[Manifest] = ()
    notes: Sequence[str] = ()
    if filename:
        from ..manifest import dry_run_reply, read_manifests

        manifests, notes = read_manifests(filename)
    target = Target(**options)

    # A flag outranks the manifest, which outranks the context. The kubeconfig is read only if it is needed.
    flags = given(namespace=namespace or None, local_queue=local_queue, priority_class=priority_class)
    all_name_a_namespace = bool(manifests) and all("namespace" in manifest.parameters for manifest in manifests)
    defaults = {}
    if not namespace and not all_name_a_namespace:
        defaults["namespace"] = target.context_namespace() or "default"

    if manifests:
        questions = [manifest._replace(parameters=defaults | manifest.parameters | flags) for manifest in manifests]
        reply = dry_run_reply(target.client(), _told_apart(questions), notes)
    else:
        parameters = defaults | shape | flags
        reply = reply_of(target.client(), "dry-run", list(parameters.items()))

    if output == "json":
        print_json(reply)
    else:
        terminal.print_dry_run(reply["rows"], several=len(manifests) + len(notes) > 1)
        print_notes(reply["meta"])
    outcomes = _best_outcomes(reply["rows"])
    if notes or reply["meta"]["stale"]:  # A note is on a Job that was not tried, or only in part.
        outcomes.append("unknown")
    exit_if_any(outcomes, fail_on)


def _told_apart(manifests: Sequence["Manifest"]) -> list["Manifest"]:
    """Return the Jobs with a number on each that repeats a name, as those with one `generateName` do."""
    seen: Counter[object] = Counter()
    distinct = []
    for manifest in manifests:
        key = manifest.parameters["namespace"], manifest.kind, manifest.name
        seen[key] += 1
        numbered = manifest._replace(name=f"{manifest.name or manifest.kind} ({seen[key]})")
        distinct.append(manifest if seen[key] == 1 else numbered)
    return distinct


def _best_outcomes(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return what each Job counts as in its first row, which is that of its best queue."""
    by_job: dict[object, Mapping[str, Any]] = {}
    for row in rows:
        by_job.setdefault((row["namespace"], row["job_kind"], row["job"]), row)
    return [outcome for row in by_job.values() for outcome in counted_outcomes(row)]


def counted_outcomes(row: Mapping[str, Any]) -> list[str]:
    """Return a row's outcome, and also `never` if it needs a person, or `unknown` if it is not promised to run."""
    from ...diagnosis.reasons.codes import NEEDS_A_PERSON, Reason

    outcome = row["outcome"]
    if outcome == "never":
        return [outcome]
    # A dry run is NotFound where there is no queue to try.
    if row["reason"] in NEEDS_A_PERSON or row["reason"] == Reason.NOT_FOUND:
        return [outcome, "never"]
    if row.get("held_back_by"):
        return [outcome, "unknown"]
    return [outcome]
