"""What happened, as the `detail` of the timeline."""

from collections import Counter

from ..history.holdings import Holding
from ..history.log import AdmittedRun, Transition, WorkloadLog
from ..history.questions import QuotaChange
from ..model.quantity import is_extended
from ..model.queues import Quota
from ..model.workload import preemption_in
from ..scope import ScopedState
from .preemption import priorities_note
from .units import duration, figure, flavor_names, listing, quantity

_PREEMPTION_REASONS = {
    "InClusterQueue": ", which goes first in the same ClusterQueue",
    "InCohortReclamation": ", whose ClusterQueue took back the quota that it had lent",
    "InCohortFairSharing": ", because this Job's queue held more than its share of the cohort (fair sharing)",
    "InCohortReclaimWhileBorrowing": ", which has a higher priority and borrows in the same cohort",
}
"""The reasons of Kueue's Preempted condition, each to follow the preemptor's name."""


def describe_transition(
    transition: Transition, log: WorkloadLog, preemptor: WorkloadLog | None, scoped: ScopedState
) -> str:
    """Return a sentence for one change in a Workload's state."""
    match transition.kind:
        case "created":
            return f"Submitted to LocalQueue {log.local_queue}." if log.local_queue else "Submitted."
        case "quota_reserved":
            return "Quota was reserved, ahead of its admission."
        case "admitted" if transition.run:
            return _admitted(transition.run)
        case "pods_ready":
            return "All of its Pods were ready."
        case "preempted":
            return _preempted(transition, log, preemptor, scoped)
        case "deleted" if not log.deletion_seen:
            return "Last seen. It was deleted at some time after this, while nothing was being recorded."
        case "deleted":
            when = _after_running(transition.run) or " while it waited"
            return f"Deleted{when}."
    return _in_kueues_words(transition, scoped)


def _preempted(transition: Transition, victim: WorkloadLog, preemptor: WorkloadLog | None, scoped: ScopedState) -> str:
    name = "another Workload"
    other_priority = None
    if preemptor and scoped.sees(preemptor.namespace):
        name = _preemptor_name(preemptor, victim)
        other_priority = preemptor.priority
    reason = _PREEMPTION_REASONS.get(preemption_in(transition.message).cause or "", "")
    priorities = priorities_note(victim.priority, [other_priority], "preemptor")
    return f"Preempted{_after_running(transition.run)}, for {name}{reason}.{priorities}"


def _after_running(run: AdmittedRun | None) -> str:
    if not run or run.ended is None or not run.start_known or not run.end_known:
        return ""
    return f" after running for {duration(run.ended - run.started)}"


def _in_kueues_words(transition: Transition, scoped: ScopedState) -> str:
    """Describe a transition by its condition's reason and message."""
    text = transition.kind.capitalize() + _after_running(transition.run)
    if transition.reason:
        text += f" ({transition.reason})"
    # Kueue's message about failed Nodes names them, which is not for tenants.
    is_about_nodes = "node" in f"{transition.reason} {transition.message}".lower()
    if scoped.sees_all or not is_about_nodes:
        message = scoped.quote(transition.message)
        if message:
            text += f": {message.rstrip('.')}"
    return f"{text}."


def _admitted(run: AdmittedRun) -> str:
    text = f"Admitted by ClusterQueue {run.cluster_queue}" if run.cluster_queue else "Admitted"
    if run.waited is not None:
        text += f" after waiting for {duration(run.waited)}" if run.waited else " at once"
    if run.holding:
        text += _with_resources(run.holding)
    text += "."
    if run.estimated:
        text += " The time is estimated from how long it ran."
    return text


def _with_resources(holding: Holding) -> str:
    """Return `, with 8 CPUs and 2 GPUs in flavor a100`. Only CPU and extended resources are shown."""
    shares = [share for share in holding.shares if share.resource == "cpu" or is_extended(share.resource)]
    if not shares:
        return ""
    totals: Counter[str] = Counter()
    for share in shares:
        totals[share.resource] += share.amount
    amounts = [quantity(resource, amount) for resource, amount in totals.items()]
    text = f", with {listing(amounts)}"
    flavors = sorted({share.flavor for share in shares if share.flavor})
    if flavors:
        text += f" in {flavor_names(flavors)}"
    return text


def _preemptor_name(preemptor: WorkloadLog, victim: WorkloadLog) -> str:
    name = preemptor.job or preemptor.workload
    return f"{name}" if preemptor.namespace == victim.namespace else f"{preemptor.namespace}/{name}"


def describe_quota_change(change: QuotaChange) -> str:
    """Return a sentence for an edit to the quota of one flavor and resource."""
    before = change.before or Quota(None)
    after = change.after or Quota(None)
    fields = (
        ("nominal quota", before.nominal, after.nominal),
        ("borrowing limit", before.borrowing_limit, after.borrowing_limit),
        ("lending limit", before.lending_limit, after.lending_limit),
    )
    edits = []
    for field, old, new in fields:
        if old != new:
            edits.append(f"{field} from {_amount(change.resource, old)} to {_amount(change.resource, new)}")
    where = f"{change.kind} {change.name}, {change.resource} in {flavor_names([change.flavor])}"
    return f"{where}: {listing(edits) or 'a value that cannot be read'}."


def _amount(resource: str, amount: int | None) -> str:
    return "none" if amount is None else figure(resource, amount)
