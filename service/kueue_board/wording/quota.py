"""Wording for flavors, quota and the order of the line."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.reasons.fit import FitRow
from ..model import kinds
from ..scheduler.flavors import Rejection
from .explanation import ScopedExplanation, Words
from .nodes import submit
from .preemption import preempting, why_not_preempt
from .queueing import NEVER
from .topology import UNCONSTRAINED, annotation_place, placed_unseen
from .units import counted, figure, flavor_names, listing, near_names, quantity

_WAIT = "Wait for running Jobs to finish."
_OVERTAKEN: dict[str | None, str] = {
    "usage": " A lower priority can go first here: under admission fair sharing, the LocalQueue that has used the "
    "least is served first.",
    "boost": " A lower priority goes first here because of a priority boost.",
}


def rejection_text(rejection: Rejection) -> str:
    return {
        "taint": f"has the taint {rejection.detail}, which the Pods do not tolerate",
        "affinity": f"does not meet the Pods' node selector or affinity ({rejection.detail})",
        "no_topology": "has no Topology, and the Pods ask for one",
        "only_topology": "takes only Pods that ask for a topology",
        "level": f"has no topology level {rejection.detail}",
        "kueue": "was ruled out by Kueue",
    }[rejection.cause]


def _flavor(row: FitRow) -> str:
    return flavor_names([row.flavor or ""])


def _needs(job: ScopedExplanation, row: FitRow) -> str:
    """`Needs 3 CPUs (3 Pods × 1)`, or `Needs 24 GPUs in total (leader 16 + worker 8)`."""
    resource = row.resource
    if row.requested is None:
        return f"Needs more {resource}"
    pod_sets = job.evidence.options.least.pod_sets if job.evidence else job.demand.pod_sets if job.demand else ()
    least = "at least " if any(each.spec.min_pods for each in pod_sets) else ""
    more = " more" if job.info.workload.replaces else ""
    needs = f"Needs {least}{quantity(resource, row.requested)}{more}"
    parts = [each for each in job.fit if each.chosen and each.own and each.pair == row.pair]
    if len(parts) > 1:
        return f"{needs} in total ({' + '.join(f'{each.pod_set} {figure(resource, each.own or 0)}' for each in parts)})"
    pods = next((each.pods for each in pod_sets for part in parts if each.spec.name == part.pod_set), 1)
    if pods > 1 and resource != "pods":
        return f"{needs} ({pods:,} Pods × {figure(resource, row.requested / pods)})"
    return needs


def _shortage(job: ScopedExplanation, row: FitRow) -> str:
    if row.available is None or row.potential_available is None:
        short = figure(row.resource, row.shortfall or 0)
        return f"{_needs(job, row)}; at Kueue's last attempt, {job.queue_name} was {short} short in {_flavor(row)}."
    free, most = figure(row.resource, row.available), figure(row.resource, row.potential_available)
    figures = job.queue.quota.get(row.pair)
    borrowing = ", counting what it may borrow" if figures and row.potential_available > (figures.nominal or 0) else ""
    sentence = f"{_needs(job, row)}; {job.queue_name} has {free} of {most} free in {_flavor(row)}{borrowing}."
    if figures and row.available < (figures.nominal or 0) - (figures.reserved or 0):
        sentence += " Other queues of the cohort have borrowed part of its own quota."
    others = dict.fromkeys(each.resource for each in job.fit if each.chosen and each.shortfall)
    others.pop(row.resource, None)
    return f"{sentence} It is also short of {listing(others)}." if others else sentence


def place_in_line(job: ScopedExplanation) -> str:
    number = job.info.position
    if number is None and not job.queue.all_seen:
        return ""
    rule = "usage, priority" if job.queue.members.inputs.usage_order else "priority"
    basis = f"By {rule} and age, " if number is None and job.ahead else ""
    number = len(job.ahead) if number is None else number
    if number == 0:
        return " Nothing is ahead of it."
    order = "" if job.queue.strict or job.queue.queue is None else ", but whichever fits first starts first"
    ahead = f" {basis}{counted(number, 'Workload')} {'is' if number == 1 else 'are'} ahead of it{order}."
    return ahead + _OVERTAKEN.get(job.overtaken_by, "")


def resource_not_covered(job: ScopedExplanation, finding: Finding) -> Words:
    names = listing(finding.names or tuple(row.resource for row in job.fit if row.flavor is None))
    lack = f"{f'{_needs(job, job.short)}; ' if job.short else ''}{job.queue_name} has no quota for {names}."
    if finding.cause is Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED:
        lack += " It cannot start, unless Kueue's configuration, which is not known here, leaves that out."
    else:
        lack = f"{NEVER} {lack}"
    if job.info.submitted or not job.queue.queue:
        return Words(
            lack + job.said("Kueue", finding.quote),
            f"Use a queue that has {names}, or leave that out. An administrator can add it to the ClusterQueue.",
        )
    covered = [name for group in job.queue.queue.groups for name in group.resources]
    # `gpu` is one letter from `cpu`, but is meant for the resource whose name holds it.
    holding = [each for each in covered if any(name.lower() in each for name in finding.names)]
    near = holding or dict.fromkeys(each for name in finding.names for each in near_names(name, covered))
    offer = f" Did you mean {listing(near, last='or')}?" if near else ""
    other = f"a queue that has {names}, or leave that out."
    return Words(
        f"{lack}{offer} It has quota for {listing(covered, most=10) or 'nothing'}.",
        f"Correct the name, use {other}" if near else f"Use {other}",
    )


def no_matching_flavor(job: ScopedExplanation, finding: Finding) -> Words:
    rejections = job.rejections
    by_cause: dict[str, list[str]] = {}
    for each in rejections:
        by_cause.setdefault(rejection_text(each), []).append(each.flavor)
    why = "; ".join(
        f"{'each of ' if len(names) > 1 else ''}{listing(names)} {cause}" for cause, names in [*by_cause.items()][:4]
    )
    remedies = {
        "taint": "tolerate the taint that the flavor declares",
        "affinity": "change the node selector or affinity",
        "no_topology": f"drop the topology annotations from {annotation_place(job)}",
        "only_topology": f"add the annotation {UNCONSTRAINED} to {annotation_place(job)}",
        "level": "ask for a level that the Topology has",
    }
    change = listing(dict.fromkeys(remedies[each.cause] for each in rejections if each.cause in remedies), last="or")
    change = change or "make its Pods suit a flavor's nodeLabels and nodeTaints"
    return Words(
        f"{NEVER} No flavor of {job.queue_name} suits its Pods{f': {why}' if why else ''}."
        f"{job.said('Kueue', finding.quote)}",
        f"{change[0].upper()}{change[1:]} and submit it again, or use another queue.",
    )


def exceeds_max_quota(job: ScopedExplanation, finding: Finding) -> Words:
    row = job.short
    action = "It needs a smaller request, a larger queue, or more quota from an administrator."
    if row is None or row.potential_available is None:
        return Words(f"{NEVER} It is larger than the queue.{job.said('Kueue', finding.quote)}", action)
    most = figure(row.resource, row.potential_available)
    summary = f"{NEVER} {_needs(job, row)}; {job.queue_name} can never give more than {most} in {_flavor(row)}."
    rivals = [each for each in job.fit if each.resource == row.resource and not each.rejection]
    if any(each.flavor != row.flavor for each in rivals):
        summary += " No other flavor can hold it either, and a pod set is never split between flavors."
    cohort = job.queue.queue and job.queue.queue.cohort
    if cohort and job.scoped.view.unsaved(kinds.COHORTS) and not job.info.kueue_message:
        summary += f" The files hold no Cohorts; it may fit if {cohort} has a parent or quota of its own."
    return Words(summary + job.said("Kueue", finding.quote), action)


def waiting_for_quota(job: ScopedExplanation, finding: Finding) -> Words:
    row = job.short
    if finding.cause is Cause.QUOTA_RESERVED_FOR_HEAD:
        (name,) = finding.names
        queue = (
            f"ClusterQueue {name}" if job.scoped.sees_object("ClusterQueue", name) else "another queue of the cohort"
        )
        return Words(
            f"The quota that it needs is idle, but Kueue keeps it for {job.mention(finding.other)}, which waits at the "
            f"head of {queue} (StrictFIFO). Kueue does so unless that queue has reclaimWithinCohort: Any.",
            "Wait until that Job has started.",
        )
    if row is None and finding.from_message:
        summary = f"At Kueue's last attempt there was not enough free quota.{job.said('Kueue', finding.quote)}"
        return Words(summary + place_in_line(job), _WAIT)
    shortage = _shortage(job, row) if row else "Its pod sets do not all fit in the flavors that Kueue gives them."
    return preempting(job, shortage) or Words(shortage + why_not_preempt(job) + place_in_line(job), _WAIT)


def waiting_for_preempted(job: ScopedExplanation, _: Finding) -> Words:
    shortage = f" {_shortage(job, job.short)}" if job.short else ""
    return Words(
        f"Kueue has preempted other Workloads for it and waits for their Pods to stop.{shortage}",
        "Wait; it takes about their termination grace period. If it lasts, an administrator should look at those Pods.",
    )


def waiting_for_pods_ready(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Kueue admits nothing until the Pods of every admitted Workload are ready, and those of "
        f"{job.mention(finding.other)} are not.",
        "Wait for them to start or to time out. An administrator can turn off waitForPodsReady.blockAdmission.",
    )


def blocked_by_head(job: ScopedExplanation, finding: Finding) -> Words:
    summary = f"{job.queue_name} is StrictFIFO, and {job.mention(finding.other)} is at its head.{place_in_line(job)}"
    if len(job.findings) == 1 and job.fit:
        summary += " It would fit in the quota that is free now."
    elif job.short and job.short.available is not None:
        summary += f" {_shortage(job, job.short)}"
    action = "Wait for its turn."
    if finding.other and job.head_never_starts:
        summary += " The head can never start, so the queue will not move by itself."
        action = "The head's owner, or an administrator, must delete or deactivate it."
    return Words(summary, action)


def pending_evaluation(job: ScopedExplanation, finding: Finding) -> Words:
    flavors = job.chosen_flavors
    fits = f"It fits in the free quota of {job.queue_name}{f', in {flavor_names(flavors)}' if flavors else ''}."
    if job.admitted_pods and job.demand:
        fits += f" With partial admission, {job.admitted_pods:,} of its {job.demand.pods:,} Pods would start."
    if placed_unseen(job):
        fits += " Whether its Pods fit the topology, only Kueue can tell."
    if words := preempting(job, f"Quota is free, but the flavorFungibility of {job.queue_name} prefers to preempt."):
        return words
    if job.prediction and job.prediction.cause == "overtaken":
        return Words(f"{fits} But Kueue tries others first, and they take that quota.", _WAIT)
    if not job.info.submitted:
        checks = job.checks
        if job.demand and not job.demand.totals:
            fits += " It requests no resources."
        if job.prediction and job.prediction.cause == "preemptor":
            fits += " But a Workload ahead of it waits for its preemptions, and Kueue may keep that quota for it."
        return Words(
            fits + (f" It must then pass the admission check {listing(checks)}." if checks else ""), submit(job)
        )
    kueue_message = job.info.kueue_message
    if kueue_message and kueue_message.complaints:
        return Words(
            f"{fits}{job.said('At its last attempt Kueue said', kueue_message.text)}",
            "Kueue tries it again at the next change in the queue or its cohort, such as a Job that ends.",
        )
    told = job.info.condition
    last = job.said("Kueue last said", told.message if told and told.reason != finding.reason else None)
    return Words(
        fits + (last or " Kueue has not got to it yet."),
        "Wait a moment. If it lasts, ask an administrator whether Kueue runs.",
    )
