"""An admitted Workload's pod sets beside the Pods that exist. Compared on request, for one Job."""

from collections import Counter
from typing import NamedTuple

from ...model import kinds
from ...model.core import Pod
from ...model.queues import Flavor
from ...model.selectors import Toleration
from .explanation import Explanation

_VARYING_POD_COUNTS = ("Job", "JobSet", "TrainJob", "AppWrapper")
"""Their Pods come and go as parts of the work end, or start in stages."""


class MissedFlavor(NamedTuple):
    """What a Pod lacks of that which Kueue adds for a flavor."""

    flavor: str
    node_labels: list[tuple[str, str]]
    tolerations: list[Toleration]


class ShortPodSet(NamedTuple):
    """A pod set with fewer Pods than were admitted."""

    name: str
    existing: int
    admitted: int


def missed_flavor(job: Explanation, pod: Pod) -> MissedFlavor | None:
    """Return what a Pod without Kueue's labels lacks of its pod set's flavor, if anything."""
    if pod.node_choice is None:
        return None
    for flavor in _flavors_of(job, pod.pod_set):
        node_labels = [label for label in flavor.node_labels if label not in pod.node_choice.node_selector]
        tolerations = [entry for entry in flavor.tolerations if entry not in pod.node_choice.tolerations]
        if node_labels or tolerations:
            return MissedFlavor(flavor.name, node_labels, tolerations)
    return None


def _flavors_of(job: Explanation, pod_set_name: str | None) -> list[Flavor]:
    """Return the flavors of a pod set. Where that is not known, return those that all pod sets have."""
    pod_sets = job.info.demand.pod_sets if job.info.demand else ()
    candidates = [pod_set for pod_set in pod_sets if pod_set.spec.name == pod_set_name] or pod_sets
    if not candidates:
        return []
    names = set.intersection(*(set(pod_set.flavors.values()) for pod_set in candidates))
    flavors = job.cluster.view.of(kinds.FLAVORS)
    return [flavors[name] for name in sorted(names) if name in flavors]


def pod_sets_without_flavor(job: Explanation) -> list[str]:
    """Return the pod sets that Kueue admitted without a flavor, as it does those that request nothing."""
    admission = job.info.workload.admission
    if admission is None:
        return []
    return [
        assignment.pod_set
        for assignment in admission.assignments
        if assignment.pods != 0 and not assignment.flavors and not assignment.usage
    ]


def short_pod_sets(job: Explanation) -> list[ShortPodSet]:
    """Return the pod sets that have some Pods, but fewer than Kueue holds quota for."""
    parts = job.parts
    if not parts.pods_known or job.info.demand is None or job.info.workload.job_kind in _VARYING_POD_COUNTS:
        return []
    admitted = {pod_set.spec.name: pod_set.pods for pod_set in job.info.demand.pod_sets}
    existing = Counter(pod.pod_set for pod in parts.pods if pod.phase != "Failed")
    if not existing.keys() <= admitted.keys():
        return []  # Some Pod does not say which pod set it is of.
    return [ShortPodSet(name, existing[name], pods) for name, pods in admitted.items() if 0 < existing[name] < pods]
