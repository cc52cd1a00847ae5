"""Wording for the changes that would start a Job now."""

from ..diagnosis.why.options import Option, stopped_jobs
from ..diagnosis.why.other_queues import queues_that_would_do
from .explanation import ScopedExplanation
from .preemption import victims_text
from .quota_limits import from_to, in_flavors
from .room import outage_note, refusal_note, shortage_clause
from .topology import UNCONSTRAINED, annotation_place
from .units import counted, listing, quantity

_MOST_OFFERED = 3
_MOST_VICTIMS_IN_ACTION = 5
_REQUIRED = "kueue.x-k8s.io/podset-required-topology"
_PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
_OPENINGS = {"user": "To start now,", "administrator": "An administrator can start it now:"}


def offers(job: ScopedExplanation) -> str:
    """Return the advisable options as sentences, to append to the advice for the Job's reason."""
    advisable = [option for option in job.options if _is_advisable(option)]
    text = ""
    for who, opening in _OPENINGS.items():
        phrases = [_phrase(job, option, _MOST_VICTIMS_IN_ACTION) for option in advisable if option.who == who]
        if phrases:
            alternatives = ", or ".join(phrases[:_MOST_OFFERED])
            text += f" {opening} {alternatives}."
    return text


def other_queue_note(job: ScopedExplanation) -> str:
    """Return a note of the LocalQueues that could admit it later, unless one is offered that starts it now."""
    if any(option.change == "local_queue" and _is_advisable(option) for option in job.options):
        return ""
    names = queues_that_would_do(job)
    if not names:
        return ""
    return f" Or use the LocalQueue {listing(names, _MOST_OFFERED, last='or')}, where it may have to wait."


def _is_advisable(option: Option) -> bool:
    if not option.value or option.would_not_run or option.administrators_only:
        return False
    return len(option.prediction.stopped) <= _MOST_VICTIMS_IN_ACTION


def option_detail(job: ScopedExplanation, option: Option) -> str:
    """Return one option as sentences, with all its victims and what speaks against it."""
    if option.value is None:
        return "Not tried to the end: that would take too long."
    phrase = _phrase(job, option, most_victims=len(option.prediction.victims))
    detail = f"{phrase[0].upper()}{phrase[1:]}."
    shortage = option.node_fit.shortage
    if shortage:
        detail += f" Kueue would admit it, but {shortage_clause(shortage)}.{outage_note(shortage)}"
    elif option.exceeds_nodes:
        detail += " Kueue would admit it, but the present Nodes could not hold its Pods."
    detail += refusal_note(option.quota_refusal)
    if option.change == "stop":
        detail += " To stop a Job, delete it or set spec.active to false on its Workload."
    if option.administrators_only:
        detail += " That needs an administrator's consent, since no Workload of its namespace uses that class."
    return detail


def _phrase(job: ScopedExplanation, option: Option, most_victims: int) -> str:
    change = _change(job, option)
    if not option.prediction.victims:
        return change
    return f"{change} (the Job then preempts {victims_text(job, option.prediction, most_victims)})"


def _change(job: ScopedExplanation, option: Option) -> str:
    """Return the change as an instruction."""
    value = option.value or ""
    match option.change:
        case "pods":
            where = f" in pod set {option.pod_set}" if option.pod_set else ""
            return f"ask for {counted(int(value), 'Pod')}{where}"
        case "requests":
            return _requests_change(job, option)
        case "stop":
            return _stop_change(option)
        case "local_queue":
            return f"use the LocalQueue {value}"
        case "priority_class":
            return f"use the priority class {value}"
        case "toleration":
            return f"tolerate {listing(value.split(','))}"
        case "node_selector":
            return "drop its node affinity" if value == "affinity" else f"drop the node selector {value}"
        case "topology":
            return _topology_change(job, option)
        case "policy":
            return f"set {value.replace('=', ': ')} on {job.queue_name}"
        case "quota":
            return _quota_change(job, option)


def _requests_change(job: ScopedExplanation, option: Option) -> str:
    amounts = listing(quantity(resource, amount) for resource, amount in option.pod_size.items())
    if option.pod_set:
        return f"ask for {amounts} in each Pod of pod set {option.pod_set}"
    has_one_pod = job.demand is not None and job.demand.pods == 1
    return f"ask for {amounts}" if has_one_pod else f"ask for {amounts} in each Pod"


def _stop_change(option: Option) -> str:
    names = stopped_jobs(option.prediction)
    if len(names) == 1:
        return f"stop your team's Job {names[0]} (which loses its unsaved work)"
    return f"stop your team's Jobs {listing(names, most=len(names))} (which lose their unsaved work)"


def _topology_change(job: ScopedExplanation, option: Option) -> str:
    place = annotation_place(job, option.annotated)
    match option.value:
        case "none":
            return f"drop the topology annotations from {place}"
        case "unconstrained":
            return f"add the annotation {UNCONSTRAINED} to {place}"
        case "preferred":
            levels = dict.fromkeys(f'"{pod_set.topology.level}"' for pod_set in option.annotated if pod_set.topology)
            return f"replace the annotation {_REQUIRED} with {_PREFERRED}: {listing(levels, last='or')} on {place}"
    return f'set the annotation {_REQUIRED}: "{option.value}" on {place}'


def _quota_change(job: ScopedExplanation, option: Option) -> str:
    amounts = (
        (pair.flavor, from_to(pair.resource, job.queue.quota[pair].nominal or 0, raised))
        for pair, raised in option.nominal.items()
    )
    return f"raise the nominal quota of {job.queue_name} {in_flavors(amounts)}"
