"""Sentences on which release of Kueue is assumed, and on what the predictions do not cover in it."""

from collections.abc import Iterator, Sequence

from ..diagnosis.admin.changes import FieldChange
from ..diagnosis.admin.release_doubts import Topic
from ..model import kinds
from ..model.release_evidence import OLDEST_SUPPORTED
from ..model.view import View
from ..scheduler.rules import NEWEST_KNOWN, Rule, rules_of
from .units import listing

_FIT = "whether a Job fits a topology"
_PLACES = "where a Job is placed in a topology, and so whether the next one fits"
_VICTIMS = "whether a Job preempts, and whom"
_ORDER = "which of several waiting Jobs starts first"
_SPOILED_BY_GATE = {
    "ConcurrentAdmission": "the flavor of a new Job in a ClusterQueue with a concurrentAdmissionPolicy",
    "ConfigurablePreemptions": _VICTIMS,
    "DynamicQuotaOrchestration": "every quota, and all that follows from it, in queues with status.effectiveQuotas",
    "ElasticJobsViaWorkloadSlicesWithTAS": "whether an elastic Job's growth fits a topology",
    "FairSharingReevaluatePreemptionCandidates": f"{_VICTIMS}, under fair sharing",
    "FairSharingRefill": f"{_ORDER} under fair sharing",
    "KueueDRADeviceFeasibility": "whether a Job that asks for DRA devices starts",
    "KueueDRAIntegrationConsumableCapacity": "the request of a Job that asks for a share of a DRA device",
    "PrioritizePreemptorWorkloads": f"{_ORDER} after a preemption",
    "SchedulerLibraryIntegration": _FIT,
    "SchedulerTimestampPreemptionBuffer": f"{_VICTIMS}, among Jobs of equal priority",
    "TASBalancedPlacement": _PLACES,
    "TASProfileLeastFreeCapacity": _PLACES,
    "TASProfileMostFreeCapacity": _PLACES,
    "TASRespectNodeAffinityPreferred": _PLACES,
    "TASTopologySpreading": _FIT,
}
"""The alpha features that the model lacks, each with the answers that it can make wrong."""
_TOPICS: dict[Topic, str] = {
    "flavors": "the choice of flavors",
    "preemption": "preemption",
    "fair_sharing": "fair sharing",
    "topology": "placement in a topology",
}


def release_in_use(view: View) -> str:
    """Return which release the answers are for, on what evidence, and how to say better."""
    release, evidence = view.found_release
    sentence = f"The answers are for Kueue {release}, by {evidence}."
    if release.assumed or release.oldest != release.newest:
        sentence += " --kueue-version gives the exact release."
    if release.command_line_gates is None:
        sentence += " Kueue's Pods are not seen, so neither are the feature gates on its command line."
    return sentence


def beyond_the_model(view: View) -> Iterator[str]:
    """Yield a sentence if the release is outside the table of rules, and one for each feature that is not modelled."""
    release = view.release
    if release.newest > NEWEST_KNOWN:
        yield (
            f"Kueue {release.newest} is newer than this kueue-board knows, so the rules of {NEWEST_KNOWN} are used; "
            "upgrade kueue-board."
        )
    if release.oldest < OLDEST_SUPPORTED:
        yield f"Kueue {release.oldest} is older than {OLDEST_SUPPORTED}, the first release whose rules are known."
    for gate, is_on in sorted(view.feature_gates.items()):
        if is_on and gate in _SPOILED_BY_GATE:
            yield f"Kueue's feature gate {gate} is on and not modelled, so this may be wrong: {_SPOILED_BY_GATE[gate]}."


def release_range_notes(view: View, topics: Sequence[Topic]) -> list[str]:
    """Return a sentence if the releases that may run differ in what a change touches."""
    if not topics:
        return []
    differences = listing([_TOPICS[topic] for topic in topics], len(_TOPICS))
    note = (
        f"The releases of Kueue {view.release} differ in {differences}. The newest is assumed, so the effects may "
        "differ too; --kueue-version gives the exact release."
    )
    return [note]


def new_value_notes(view: View, changes: Sequence[FieldChange]) -> list[str]:
    """Return a sentence if the new value of a WorkloadPriorityClass may not reach the Jobs that exist."""
    of_classes = [change for change in changes if change.kind == kinds.PRIORITY_CLASSES.name]
    names = [change.name for change in of_classes if change.operation == "changed" and change.field == "value"]
    reaches = rules_of(view.release, view.config).get(Rule.PRIORITY_CLASS_VALUE_REACHES_WORKLOADS)
    if reaches or not names:
        return []
    only_new = f"only new Jobs get the new value of the WorkloadPriorityClass {listing(names)}"
    if reaches is None:
        return [f"Before Kueue 0.15.3, {only_new}. A later one is assumed; --kueue-version gives the exact release."]
    return [f"In Kueue {view.release}, {only_new}."]
