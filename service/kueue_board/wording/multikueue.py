"""Wording for a MultiKueue manager's Workloads, whose Pods are in worker clusters."""

from collections.abc import Iterable

from ..diagnosis.cache.multikueue import Workers, dispatches, worker_names, workers_named
from ..diagnosis.reasons.codes import Finding
from .explanation import ScopedExplanation, Words
from .units import counted, listing

_MEND = "An administrator must fix the worker's connection; the worker-clusters table has each one's state."


def ask_there(job: ScopedExplanation, worker: str | None) -> str:
    name = job.subject.name or job.info.workload.name
    return f"kueue-board why {name} -n {job.subject.namespace} --context {worker or 'WORKER'}"


def _faults(job: ScopedExplanation, workers: Workers) -> str:
    broken = (
        job.said(f"The worker {each.name} is not active", each.active and (each.active.message or each.active.reason))
        or f" The worker {each.name} is not active."
        for each in workers.broken[:3]
    )
    missing = f" There is no MultiKueueCluster {listing(workers.missing, last='or')}." if workers.missing else ""
    return "".join(broken) + missing


def worker_faults(job: ScopedExplanation, checks: Iterable[str]) -> str:
    """To append to a sentence about these AdmissionChecks."""
    view = job.scoped.view
    return _faults(job, workers_named(view, worker_names(view, checks)))


def on_worker(job: ScopedExplanation, finding: Finding) -> Words:
    worker = job.info.workload.remote_cluster
    ready = (
        f" The Job reports {finding.pods.some} of {counted(finding.pods.of, 'Pod')} ready." if finding.pods.of else ""
    )
    summary = f"It is admitted, and its Pods are in {f'the worker cluster {worker}' if worker else 'another cluster'}."
    if fault := _faults(job, workers_named(job.scoped.view, [worker] if worker else [])):
        return Words(f"{summary}{fault} So what the manager knows of it may be old.", _MEND)
    return Words(
        summary + ready + job.own_status, f"For its Pods, ask with the worker's context: {ask_there(job, worker)}"
    )


def dispatching(job: ScopedExplanation, finding: Finding) -> Words | None:
    """For one that no worker has admitted. None if MultiKueue is not what it waits for."""
    view, check, offered = job.scoped.view, finding.names[0], job.info.workload.offered_to
    if finding.stated != "Pending" or not (dispatches(view, check) or (offered and len(finding.names) == 1)):
        return None
    workers = workers_named(view, offered or worker_names(view, [check]))
    reserved = f"Quota is reserved in {job.queue_name}, and the admission check {check} waits for a worker cluster."
    notes = _faults(job, workers) + job.said("The check", finding.quote)
    if not workers.usable:
        broken = workers.broken or workers.missing
        return Words(f"{reserved} No worker can take it.{notes}", _MEND) if broken else None
    names = listing(workers.usable)
    where = f"It was offered to {names}, and none has admitted it" if offered else f"The workers are {names}"
    return Words(
        f"{reserved} {where}. Their queues may be full, or they may lack its namespace or LocalQueue; the manager "
        f"cannot tell.{notes}",
        f"Ask each worker, with its context: {ask_there(job, workers.usable[0])}",
    )
