"""Notes on how an admitted Workload's pod sets differ from what Kueue would normally have made of them."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.pod_sets import missed_flavor, pod_sets_without_flavor, short_pod_sets
from .explanation import ScopedExplanation, Words
from .phrases import NOTHING_TO_DO
from .units import listing


def with_pod_sets(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words with what is amiss in the pod sets of an admitted Workload."""
    if job.subject.info is None or job.info.workload.status != "admitted" or finding.cause is Cause.EVICTING:
        return words
    if finding.cause is Cause.PODS_UNSCHEDULABLE:
        words = _with_unschedulable_pod(job, finding, words)
    if finding.cause is Cause.RUNNING:
        words = _with_short_pod_sets(job, words)
    return _with_missing_flavors(job, words)


def _with_unschedulable_pod(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Name the Pod where there are several pod sets, and say if it missed what Kueue adds at admission."""
    pod = job.cluster.namespace(job.subject.namespace).pods[finding.names[0]]
    has_several_pod_sets = job.info.demand is not None and len(job.info.demand.pod_sets) > 1
    named = f"Pod {pod.name}"
    if has_several_pod_sets and pod.pod_set:
        named += f" of pod set {pod.pod_set}"

    missed = missed_flavor(job, pod)
    if missed is None:
        return Words(f"{words.summary} That is about {named}.", words.action) if has_several_pod_sets else words
    lacking = [f"the node selector {key}={value}" for key, value in missed.node_labels]
    lacking += [f"the toleration of {toleration.key or 'all taints'}" for toleration in missed.tolerations]
    operator = "the MPI operator" if job.kind == "MPIJob" else f"the {job.kind}'s controller"
    return Words(
        f"{words.summary} {named} was made without what Kueue adds for flavor {missed.flavor}: it lacks "
        f"{listing(lacking)}.",
        f"Put what it lacks in the Pod template of {pod.pod_set or 'that Pod'}, and submit it again. Or an "
        f"administrator can upgrade {operator} to a release that passes on Kueue's changes at admission.",
    )


def _with_short_pod_sets(job: ScopedExplanation, words: Words) -> Words:
    short = short_pod_sets(job)
    if not short:
        return words
    counts = [f"{pod_set.name} has {pod_set.existing:,} of {pod_set.admitted:,}" for pod_set in short]
    return Words(
        f"{words.summary} It holds quota for more Pods than exist: pod set {listing(counts)}.",
        _followed_by(words.action, f"If Pods stay missing, read its events: {job.kubectl('describe')}."),
    )


def _with_missing_flavors(job: ScopedExplanation, words: Words) -> Words:
    names = pod_sets_without_flavor(job)
    if not names:
        return words
    subject = f"Pod set {names[0]} requests" if len(names) == 1 else f"The pod sets {listing(names)} request"
    return Words(
        f"{words.summary} {subject} nothing that Kueue counts, and so got no flavor: those Pods use no quota, and "
        "have no flavor's node selector or tolerations to take them to its Nodes.",
        _followed_by(
            words.action,
            "To get a flavor, add resource requests, or have an administrator give the ClusterQueue a quota of pods.",
        ),
    )


def _followed_by(action: str, advice: str) -> str:
    return advice if action == NOTHING_TO_DO else f"{action} {advice}"
