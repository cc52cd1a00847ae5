"""What happened, as the `detail` of the timeline."""

from ..history.past import QuotaChange
from ..history.workload_log import AdmittedRun, Transition, WorkloadLog
from ..model.quantity import is_extended
from ..model.queues import Quota
from ..model.workload import preemption_in
from ..scope import ScopedState
from .units import duration, figure, flavor_names, listing, quantity

_CAUSES = {
    "InClusterQueue": ", which goes first in the same ClusterQueue",
    "InCohortReclamation": ", whose ClusterQueue reclaimed the quota that it had lent",
    "InCohortFairSharing": ", by fair sharing in the cohort",
    "InCohortReclaimWhileBorrowing": ", which has a higher priority and borrows in the same cohort",
}


def describe_transition(
    transition: Transition, log: WorkloadLog, preemptor: WorkloadLog | None, scoped: ScopedState
) -> str:
    run = transition.run
    ran = f" after running for {duration(run.ended - run.started)}" if run and run.ended is not None else ""
    match transition.kind:
        case "created":
            return f"Submitted to LocalQueue {log.local_queue}." if log.local_queue else "Submitted."
        case "quota_reserved":
            return "Quota was reserved, ahead of its admission."
        case "admitted" if run:
            return _admitted(run)
        case "pods_ready":
            return "All of its Pods were ready."
        case "preempted":
            cause = _CAUSES.get(preemption_in(transition.message).cause or "", "")
            return f"Preempted{ran}, for {_preemptor(preemptor, log, scoped)}{cause}."
        case "deleted":
            return f"Deleted{ran or ' while it waited'}."
    # Kueue's message about failed Nodes names them.
    hidden = not scoped.sees_all and "node" in f"{transition.reason} {transition.message}".lower()
    message = None if hidden else scoped.quote(transition.message)
    reason = f" ({transition.reason})" if transition.reason else ""
    said = f": {message.rstrip('.')}" if message else ""
    return f"{transition.kind.capitalize()}{ran}{reason}{said}."


def _admitted(run: AdmittedRun) -> str:
    text = f"Admitted by ClusterQueue {run.cluster_queue}" if run.cluster_queue else "Admitted"
    if run.waited is not None:
        text += f" after waiting for {duration(run.waited)}" if run.waited else " at once"
    if demand := run.demand:
        shown = [name for name, amount in demand.totals.items() if amount and (name == "cpu" or is_extended(name))]
        flavors = sorted({flavor for each in demand.pod_sets for name in shown if (flavor := each.flavors.get(name))})
        text += f", with {listing(quantity(name, demand.totals[name]) for name in shown)}" if shown else ""
        text += f" in {flavor_names(flavors)}" if flavors else ""
    return f"{text}.{' The time is estimated from how long it ran.' if run.estimated else ''}"


def _preemptor(preemptor: WorkloadLog | None, victim: WorkloadLog, scoped: ScopedState) -> str:
    if preemptor is None or not scoped.sees(preemptor.namespace):
        return "another Workload"
    name = preemptor.job or preemptor.workload
    return f"{name}" if preemptor.namespace == victim.namespace else f"{preemptor.namespace}/{name}"


def describe_quota_change(change: QuotaChange) -> str:
    def shown(amount: int | None) -> str:
        return "none" if amount is None else figure(change.resource, amount)

    before, after = change.before or Quota(None), change.after or Quota(None)
    edits = [
        f"{name} from {shown(old)} to {shown(new)}"
        for name, old, new in (
            ("nominal quota", before.nominal, after.nominal),
            ("borrowing limit", before.borrowing_limit, after.borrowing_limit),
            ("lending limit", before.lending_limit, after.lending_limit),
        )
        if old != new
    ]
    where = f"{change.kind} {change.name}, {change.resource} in {flavor_names([change.flavor])}"
    return f"{where}: {listing(edits) or 'a value that cannot be read'}."
