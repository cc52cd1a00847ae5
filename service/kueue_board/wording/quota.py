"""The Quota step: sentences for a request that no flavor suits, that is too large, or that waits for free quota."""

from collections.abc import Sequence

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.reasons.fit import FitRow
from ..diagnosis.why.quota_limits import limit_on_maximum, pods_within_maximum, raises_for_maximum
from ..model import kinds
from ..model.requests import PodSetDemand
from ..scheduler.flavors import Rejection
from .explanation import ScopedExplanation, Words
from .phrases import WAIT_FOR_RUNNING_JOBS, Sentence, kueue_quote, last_kueue_quote, never, position_note
from .preemption import no_preemption_note, would_preempt
from .quota_limits import in_flavors, limit_clause, raise_clause, with_deciding_setting
from .topology import UNCONSTRAINED, annotation_place, uses_topology
from .units import capitalized, figure, flavor_names, listing, near_names, quantity, suggestion_note
from .unreadable import cohort_unreadable, kind_unreadable

_MOST_REJECTIONS = 4
_MOST_SHORTAGES = 4
_REJECTIONS = {
    "taint": "has the taint {detail}, which the Pods do not tolerate",
    "affinity": "does not meet the Pods' node selector or affinity ({detail})",
    "no_topology": "has no Topology, and the Pods ask for one",
    "only_topology": "takes only Pods that ask for a topology",
    "level": "has no topology level {detail}",
    "slice_level": "has the slices' level {detail} above the level that the pod set asks for",
    "kueue": "was ruled out by Kueue",
}
_SHARED_REJECTIONS = {
    "taint": "have the taint {detail}, which the Pods do not tolerate",
    "affinity": "do not meet the Pods' node selector or affinity ({detail})",
    "no_topology": "have no Topology, and the Pods ask for one",
    "only_topology": "take only Pods that ask for a topology",
    "level": "have no topology level {detail}",
    "slice_level": "have the slices' level {detail} above the level that the pod set asks for",
    "kueue": "were ruled out by Kueue",
}
"""The same, for several flavors."""
_ABOUT_DEVICE_CLAIMS = (Cause.DEVICE_CLASS_NOT_MAPPED, Cause.DEVICE_CLAIMS_REFUSED, Cause.DEVICE_CLAIMS_UNRESOLVED)


def rejection_text(rejection: Rejection) -> str:
    """Return why a flavor does not suit the Pods, as a predicate to follow the flavor's name."""
    return _REJECTIONS[rejection.cause].format(detail=rejection.detail)


def uncovered_resources(job: ScopedExplanation, finding: Finding) -> tuple[str, ...]:
    """Return the resources that the queue has no quota for. A finding from Kueue's message has no names of its own."""
    return finding.names or tuple(row.resource for row in job.fit if row.flavor is None)


def shortage_text(job: ScopedExplanation, row: FitRow) -> str:
    """Return what the Job needs of each resource that it is short of, this one first, and how much the queue has."""
    rows = _with_other_shortages(row, job.shortages)
    text = " ".join(_shortage_sentence(job, short, also=short is not row) for short in rows[:_MOST_SHORTAGES])
    if any(_is_lent(job, short) for short in rows):
        text += " Other queues of the cohort have borrowed part of its own quota."
    if rows[_MOST_SHORTAGES:]:
        text += f" It is also short of {listing(dict.fromkeys(short.resource for short in rows[_MOST_SHORTAGES:]))}."
    return text


def _with_other_shortages(row: FitRow, others: Sequence[FitRow]) -> list[FitRow]:
    return [row, *(other for other in others if other.pair != row.pair)]


def _shortage_sentence(job: ScopedExplanation, row: FitRow, also: bool) -> str:
    needs = _needs(job, row, also)
    if row.available is None or row.potential_available is None:
        shortfall = figure(row.resource, row.shortfall or 0)
        return f"{needs}; at Kueue's last attempt, {job.queue_name} was {shortfall} short in {_flavor(row)}."

    free = figure(row.resource, row.available)
    most = figure(row.resource, row.potential_available)
    text = f"{needs}; {job.queue_name} has {free} of {most} free in {_flavor(row)}"
    quota = job.queue.quota.get(row.pair)
    if quota and row.potential_available > (quota.nominal or 0):
        text += ", counting what it may borrow"
    return f"{text}."


def _is_lent(job: ScopedExplanation, row: FitRow) -> bool:
    quota = job.queue.quota.get(row.pair)
    if quota is None or row.available is None:
        return False
    return row.available < (quota.nominal or 0) - (quota.reserved or 0)


def _flavor(row: FitRow) -> str:
    return flavor_names([row.flavor or ""])


def _needs(job: ScopedExplanation, row: FitRow, also: bool = False) -> str:
    """Return `Needs 3 CPUs (3 Pods × 1)`, or `Needs 24 GPUs in total (leader 16 + worker 8)`."""
    resource = row.resource
    verb = "It also needs" if also else "Needs"
    if row.requested is None:
        return f"{verb} more {resource}"

    pod_sets = _smallest_pod_sets(job)
    at_least = "at least " if any(pod_set.spec.min_pods is not None for pod_set in pod_sets) else ""
    more = " more" if job.info.workload.replaces else ""
    needs = f"{verb} {at_least}{quantity(resource, row.requested)}{more}"

    parts = [part for part in job.fit if part.chosen and part.own and part.pair == row.pair]
    if len(parts) > 1:
        terms = [f"{part.pod_set} {figure(resource, part.own or 0)}" for part in parts]
        return f"{needs} in total ({' + '.join(terms)})"
    if parts and resource != "pods":
        pods = next((pod_set.pods for pod_set in pod_sets if pod_set.spec.name == parts[0].pod_set), 1)
        if pods > 1:
            return f"{needs} ({pods:,} Pods × {figure(resource, row.requested / pods)})"
    return needs


def _smallest_pod_sets(job: ScopedExplanation) -> Sequence[PodSetDemand]:
    """Return the pod sets at the least size that partial admission allows, or as requested if that is not known."""
    if job.evidence:
        return job.evidence.options.least.pod_sets
    return job.demand.pod_sets if job.demand else ()


def _resource_not_covered(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_covered(job, finding, summary=f"{never(finding)} {_no_quota_for(job, finding)}")


def _resource_not_covered_unless_excluded(job: ScopedExplanation, finding: Finding) -> Words:
    caveat = "It cannot start, unless Kueue's configuration, which is not known here, leaves that out."
    return _not_covered(job, finding, summary=f"{_no_quota_for(job, finding)} {caveat}")


def _no_quota_for(job: ScopedExplanation, finding: Finding) -> str:
    no_quota = f"{job.queue_name} has no quota for {listing(uncovered_resources(job, finding))}."
    return f"{_needs(job, job.short)}; {no_quota}" if job.short else no_quota


def _not_covered(job: ScopedExplanation, finding: Finding, summary: str) -> Words:
    """Complete the words for a resource without quota. In a dry run, its name may just be mistyped."""
    another_queue = f"a queue that has {listing(uncovered_resources(job, finding))}, or leave that out."
    if job.info.submitted or not job.queue.queue:
        return Words(
            summary + kueue_quote(job, finding), f"Use {another_queue} An administrator can add it to the ClusterQueue."
        )

    covered = [resource for group in job.queue.queue.groups for resource in group.resources]
    similar = _similar_resources(finding.names, covered)
    summary += f"{suggestion_note(similar)} It has quota for {listing(covered, most=10) or 'nothing'}."
    if similar:
        return Words(summary, f"Correct the name, use {another_queue}")
    return Words(summary, f"Use {another_queue}")


def _similar_resources(names: Sequence[str], covered: Sequence[str]) -> list[str]:
    # `gpu` is one letter from `cpu`, but is meant for the resource whose name holds it.
    containing = [resource for resource in covered if any(name.lower() in resource for name in names)]
    if containing:
        return containing
    return list(dict.fromkeys(resource for name in names for resource in near_names(name, covered)))


def _no_matching_flavor(job: ScopedExplanation, finding: Finding) -> Words:
    rejections = job.rejections
    why = f": {_rejected_flavors(rejections)}" if rejections else ""
    return Words(
        f"{never(finding)} No kind of Node (flavor) in {job.queue_name} suits its Pods{why}."
        + kueue_quote(job, finding),
        f"{capitalized(_remedies(job, rejections))}, and submit it again.",
    )


def _rejected_flavors(rejections: Sequence[Rejection]) -> str:
    """Return a clause for each ground of rejection, with the flavors that share it."""
    by_ground: dict[str, list[Rejection]] = {}
    for rejection in rejections:
        by_ground.setdefault(rejection_text(rejection), []).append(rejection)
    clauses = []
    for ground, alike in by_ground.items():
        if len(alike) > 1:
            ground = _SHARED_REJECTIONS[alike[0].cause].format(detail=alike[0].detail)
        clauses.append(f"{listing(rejection.flavor for rejection in alike)} {ground}")
    return "; ".join(clauses[:_MOST_REJECTIONS])


def _remedies(job: ScopedExplanation, rejections: Sequence[Rejection]) -> str:
    """Return the changes to the Job, any of which would make a flavor suit it."""
    remedy_for = {
        "taint": "tolerate the taint that the flavor declares",
        "affinity": "change the node selector or affinity",
        "no_topology": f"drop the topology annotations from {annotation_place(job)}",
        "only_topology": f"add the annotation {UNCONSTRAINED} to {annotation_place(job)}",
        "level": "ask for a level that the Topology has",
        "slice_level": "ask for slices at or below the pod set's level",
    }
    remedies = [remedy_for[rejection.cause] for rejection in rejections if rejection.cause in remedy_for]
    if not remedies:
        return "make its Pods suit a flavor's nodeLabels and nodeTaints"
    return ", or ".join(dict.fromkeys(remedies))


def _exceeds_max_quota(job: ScopedExplanation, finding: Finding) -> Words:
    row = job.short
    if row is None or row.potential_available is None:
        action = "It needs a smaller request, or more quota from an administrator."
        return Words(f"{never(finding)} It is larger than the queue.{kueue_quote(job, finding)}", action)

    summary = never(finding)
    too_large = _with_other_shortages(row, [other for other in job.shortages if other.exceeds])
    for large in too_large[:_MOST_SHORTAGES]:
        needs = _needs(job, large, also=large is not row)
        most = figure(large.resource, large.potential_available or 0)
        summary += f" {needs}; {job.queue_name} can never give more than {most} in {_flavor(large)}."
    suitable_flavors = {other.flavor for other in job.fit if other.resource == row.resource and not other.rejection}
    if suitable_flavors - {row.flavor}:
        summary += " No other flavor can hold it either, and a pod set is never split between flavors."
    cohort = job.queue.queue.cohort if job.queue.queue else None
    limit = limit_on_maximum(job)
    if limit:
        summary += f" It is not allowed to borrow enough: {limit_clause(limit, row)}."
        whole_tree_seen = job.snapshot and job.snapshot.tree.complete and not job.cluster.setup.cohorts_assumed
        if whole_tree_seen and not raises_for_maximum(job, limit):
            summary += " Raising that limit alone would not help: the cohort cannot give it enough."
    elif cohort and job.cluster.setup.cohorts_assumed and not job.info.kueue_message:
        summary += f" The files hold no Cohorts; it may fit if {cohort} has a parent or quota of its own."
    return Words(summary + kueue_quote(job, finding), f"{_smaller_request(job, too_large)} {_more_quota(job)}")


def _smaller_request(job: ScopedExplanation, too_large: Sequence[FitRow]) -> str:
    """Return how small a request the queue could hold."""
    if not all(row.potential_available for row in too_large):
        lacking = dict.fromkeys(row.resource for row in too_large if not row.potential_available)
        return f"It needs a queue that can give it {listing(lacking)}."
    amounts = in_flavors((row.pair.flavor, quantity(row.resource, row.potential_available or 0)) for row in too_large)
    pods = pods_within_maximum(job)
    in_pods = f", which is enough for {pods:,} of its {job.demand.pods:,} Pods" if pods and job.demand else ""
    return f"It needs a smaller request: at most {amounts}{in_pods}."


def _more_quota(job: ScopedExplanation) -> str:
    """Return what an administrator would have to do. A limit is named only if raising it would be enough."""
    if job.lasting_shortage:
        return "At its present size, an administrator would have to add both quota and Nodes that hold its Pods."
    limit = limit_on_maximum(job)
    raises = raises_for_maximum(job, limit) if limit else []
    if limit and raises:
        return f"Or an administrator can {raise_clause(limit, raises)}."
    return "Or ask an administrator for more quota."


def _waiting_for_preempted_workloads(job: ScopedExplanation, _: Finding) -> Words:
    summary = "Kueue has preempted other Workloads for it and waits for their Pods to stop."
    if job.short:
        summary += f" {shortage_text(job, job.short)}"
    return Words(
        summary,
        "Wait; it takes about their termination grace period. If it lasts, an administrator should look at those Pods.",
    )


def _quota_in_use(job: ScopedExplanation, finding: Finding) -> Words:
    if job.short:
        shortage = shortage_text(job, job.short)
    elif finding.from_message:
        summary = f"At Kueue's last attempt there was not enough free quota.{kueue_quote(job, finding)}"
        return Words(summary + position_note(job), WAIT_FOR_RUNNING_JOBS)
    else:
        shortage = "The free quota cannot hold all its Pods: its pod sets do not all fit the flavors that Kueue picks."

    preemption = would_preempt(job, shortage)
    if preemption:
        return preemption
    words = with_deciding_setting(job, Words(shortage + no_preemption_note(job), WAIT_FOR_RUNNING_JOBS))
    return Words(words.summary + position_note(job), words.action)


def _quota_reserved_for_head(job: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    queue = f"ClusterQueue {name}" if job.scoped.sees_object("ClusterQueue", name) else "another queue of the cohort"
    idle = "quota or room" if uses_topology(job) else "quota"
    return Words(
        f"The {idle} that it needs is idle, but Kueue keeps it for {job.mention(finding.other)}, which waits at the "
        f"head of {queue}. Kueue does so for a queue that starts Jobs strictly in order (StrictFIFO), unless that "
        "queue can always take its quota back (reclaimWithinCohort: Any).",
        "Wait until that Job has started.",
    )


def _quantity_unreadable(_: ScopedExplanation, finding: Finding) -> Words:
    return Words(f"Its request for {listing(finding.names)} cannot be read.", "Correct the quantity.")


def _quota_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    summary = "The free quota is not known: the Cohorts, or part of the cohort's figures, cannot be read."
    return cohort_unreadable(job, finding, summary)


def _cohorts_not_saved(job: ScopedExplanation, finding: Finding) -> Words:
    cohort = job.queue.queue.cohort if job.queue.queue else None
    summary = (
        f"Whether it can ever start is not known. It needs more than the ClusterQueues of cohort {cohort} can give "
        f"it. The files hold no Cohorts; it may fit if {cohort} has a parent or quota of its own."
    )
    return cohort_unreadable(job, finding, summary)


def _flavors_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.FLAVORS,
        if_unreadable="The quota would do, but ResourceFlavors cannot be read, so taints and labels are not known.",
        if_unsaved="The quota would do, but the files hold no ResourceFlavors, so taints and labels are not known.",
    )


def _request_unresolved(job: ScopedExplanation, finding: Finding) -> Words:
    if job.findings[0].cause in _ABOUT_DEVICE_CLAIMS:
        return Words("Its request cannot be counted until its device claims are.", "Mend the claims first.")
    if not job.info.submitted:
        return Words(
            "It has device claims or resources that Kueue transforms. Only Kueue can count those, so whether it fits "
            "is not known.",
            "Submit it, and then ask why it waits.",
        )
    return Words(
        "Kueue has not yet counted its request, which has device claims or resources that Kueue transforms, so "
        f"whether it fits is not known.{last_kueue_quote(job, finding)}",
        "Ask again when Kueue has tried it. If that does not happen, ask an administrator.",
    )


def _too_many_flavor_choices(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Whether it fits is not known: it has too many choices of flavor to try.{last_kueue_quote(job, finding)}",
        "Go by Kueue's message.",
    )


def _flavor_choice_does_not_fit(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        "All of its queue's quota is free and could hold it, but Kueue picks flavors one pod set at a time, and its "
        f"picks do not fit.{last_kueue_quote(job, finding)}",
        "Put the largest pod sets first, or give each a node selector for its flavor.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.RESOURCE_NOT_COVERED: _resource_not_covered,
    Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED: _resource_not_covered_unless_excluded,
    Cause.NO_MATCHING_FLAVOR: _no_matching_flavor,
    Cause.EXCEEDS_MAX_QUOTA: _exceeds_max_quota,
    Cause.WAITING_FOR_PREEMPTED_WORKLOADS: _waiting_for_preempted_workloads,
    Cause.QUOTA_IN_USE: _quota_in_use,
    Cause.QUOTA_RESERVED_FOR_HEAD: _quota_reserved_for_head,
    Cause.QUANTITY_UNREADABLE: _quantity_unreadable,
    Cause.QUOTA_UNREADABLE: _quota_unreadable,
    Cause.COHORTS_NOT_SAVED: _cohorts_not_saved,
    Cause.FLAVORS_UNREADABLE: _flavors_unreadable,
    Cause.REQUEST_UNRESOLVED: _request_unresolved,
    Cause.TOO_MANY_FLAVOR_CHOICES: _too_many_flavor_choices,
    Cause.FLAVOR_CHOICE_DOES_NOT_FIT: _flavor_choice_does_not_fit,
}
