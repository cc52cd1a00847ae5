"""Wording for a MultiKueue manager's Workloads, whose Pods are in worker clusters."""

from collections.abc import Iterable

from ..diagnosis.cache.multikueue import Workers, dispatches, worker_names, workers_named
from ..diagnosis.reasons.codes import Finding
from .commands import command
from .explanation import ScopedExplanation, Words
from .units import listing

MEND_CONNECTION = "An administrator must fix the worker's connection; the worker-clusters table has each one's state."
_MOST_WORKERS_QUOTED = 3


def why_command(job: ScopedExplanation, worker: str | None) -> str:
    """Return the command that asks a worker cluster about the Job."""
    name = job.subject.name or job.info.workload.name
    return command("kueue-board", "why", name, "-n", job.subject.namespace, "--context", worker or "WORKER")


def inactive_worker_note(job: ScopedExplanation, worker: str) -> str:
    """Return a note if this worker cluster is inactive or missing."""
    return _faults_note(job, workers_named(job.scoped.view, [worker]))


def worker_faults_note(job: ScopedExplanation, checks: Iterable[str]) -> str:
    """Return a note of the inactive and missing worker clusters of these AdmissionChecks."""
    view = job.scoped.view
    return _faults_note(job, workers_named(view, worker_names(view, checks)))


def _faults_note(job: ScopedExplanation, workers: Workers) -> str:
    note = ""
    for worker in workers.broken[:_MOST_WORKERS_QUOTED]:
        inactive = f"The worker {worker.name} is not active"
        condition = worker.active
        quote = job.said(inactive, condition.message or condition.reason) if condition else ""
        note += quote or f" {inactive}."
    if workers.missing:
        note += f" There is no MultiKueueCluster {listing(workers.missing, last='or')}."
    return note


def awaits_worker(job: ScopedExplanation, finding: Finding) -> Words | None:
    """Word an open check that waits for a worker cluster, or return None if MultiKueue is not what it waits for."""
    view = job.scoped.view
    check = finding.names[0]
    offered_to = job.info.workload.offered_to
    if finding.stated != "Pending":
        return None
    # Where AdmissionChecks cannot be read, the only open check of an offered Workload must be MultiKueue's.
    is_multikueue_check = dispatches(view, check) or (bool(offered_to) and len(finding.names) == 1)
    if not is_multikueue_check:
        return None

    workers = workers_named(view, offered_to or worker_names(view, [check]))
    waits = (
        "It is to run in another cluster, and none has taken it yet. "
        f"Quota is reserved in {job.queue_name}, and the admission check {check} waits for a worker cluster."
    )
    notes = _faults_note(job, workers) + job.said("The check", finding.quote)
    if workers.usable:
        names = listing(workers.usable)
        where = f"It was offered to {names}, and none has admitted it" if offered_to else f"The workers are {names}"
        return Words(
            f"{waits} {where}. Their queues may be full, or they may lack its namespace or LocalQueue; the manager "
            f"cannot tell.{notes}",
            f"Ask each worker, with its context: {why_command(job, workers.usable[0])}.",
        )
    if workers.broken or workers.missing:
        return Words(f"{waits} No worker can take it.{notes}", MEND_CONNECTION)
    return None
