"""Wording for Pods that do not fit a topology."""

from collections.abc import Sequence

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.placement import TopologyFit
from ..model.pod_set import PodSet
from ..scheduler.domains import HOSTNAME
from .explanation import ScopedExplanation, Words
from .preemption import preempting, why_not_preempt
from .queueing import NEVER
from .units import counted, figure, flavor_names, listing, quantity

UNCONSTRAINED = 'kueue.x-k8s.io/podset-unconstrained-topology: "true"'


def annotation_place(job: ScopedExplanation, pod_sets: Sequence[PodSet] = ()) -> str:
    """Say where a topology annotation goes, for these pod sets or else for all. Kueue ignores it on the Job itself."""
    if job.subject.kind in ("Pod", "PodGroup"):
        return "each of its Pods"
    shape = job.info.workload.shape
    total = len(shape.pod_sets) if shape else 1
    if 0 < len(pod_sets) < total:
        return f"the Pod template of {listing((pod_set.name for pod_set in pod_sets), most=total)}"
    return "each of its Pod templates" if total > 1 else "its Pod template"


def level_name(label: str) -> str:
    """`rack` for example.com/topology-rack."""
    return "Node" if label == HOSTNAME else label.rpartition("/")[2].rpartition("topology-")[2]


def in_topology(job: ScopedExplanation) -> bool:
    offered = job.evidence.options.layout.flavors if job.evidence else {}
    return any(offered[name].topology for name in job.chosen_flavors if name in offered)


def placed_unseen(job: ScopedExplanation) -> bool:
    return in_topology(job) and not (job.placement and job.cluster.setup.room_known)


def room_text(job: ScopedExplanation, fit: TopologyFit, empty: bool = False) -> str:
    """`No rack has room for its 2 Pods. The emptiest rack has 14 of 16 GPUs free, but no Node has 8.`"""
    levels, pod_set, flavor = fit.room.topology.levels, fit.pod_set, flavor_names([fit.flavor])
    several = job.demand is not None and len(job.demand.pod_sets) > 1
    pods = (
        f"the {counted(pod_set.pods, 'Pod')} of {pod_set.spec.name}"
        if several
        else f"its {counted(pod_set.pods, 'Pod')}"
    )
    for layer in pod_set.spec.topology.slices[:1] if pod_set.spec.topology else ():
        pods += f", in slices of {layer.size} that each share a {level_name(layer.level)}"
    if not (figures := fit.figures()):
        return f"No Node of {flavor} meets the node selector, affinity and tolerations of {pods}."
    resource, leaf = figures.resource, level_name(levels[-1])
    level = None if fit.level is None else level_name(levels[fit.level])
    one = pod_set.per_pod.get(resource, 1)
    some = f"only {fit.fitting:,}" if fit.fitting else "none"
    if empty and figures.largest_free < one:
        largest = figure(resource, figures.largest_free)
        return f"A Pod asks for {quantity(resource, one)}, and the largest {leaf} of {flavor} has {largest}."
    if empty:
        holder = f"the largest {level} of {flavor}" if level else flavor
        return f"Even when empty, {holder} has {quantity(resource, figures.free)} and holds {some} of {pods}."
    free = f"{figure(resource, figures.free)} of {quantity(resource, figures.allocatable)} free"
    if figures.largest_free < one <= figures.free:
        free += f", but no {leaf} {'in it ' if level else ''}has {figure(resource, one)}"
    elif fit.fitting:
        free += f", which is room for {fit.fitting:,}"
    if level:
        return f"No {level} of {flavor} has room for {pods}. The emptiest {level} has {free}."
    return f"The Nodes of {flavor} have no room for {pods}. They have {free}."


def topology_placement_failed(job: ScopedExplanation, finding: Finding) -> Words:
    kueue, wait = job.said("Kueue", finding.quote), "Wait for running Jobs to free the Nodes."
    if finding.cause is Cause.TOPOLOGY_TOO_SMALL:
        fit = job.placement_when_empty
        room = room_text(job, fit, empty=True) if fit and not fit.fits else "No topology of its queue is large enough."
        if job.demand and job.demand.pods == 1:
            return Words(f"{NEVER} {room}", "It needs a smaller Pod, or other Nodes.")
        return Words(f"{NEVER} {room}", "It needs fewer or smaller Pods, a wider topology level, or other Nodes.")
    if finding.cause is Cause.PLACEMENT_REFUSED:
        return Words(f"Its Pods do not fit the topology that they ask for, whatever quota is free.{kueue}", wait)
    flavor, missing = finding.flavor, finding.nodes.missing
    if finding.cause is Cause.FLAVOR_HAS_NO_NODES:
        return Words(
            f"No Node has the labels of flavor {flavor}, so its topology is empty.{kueue}",
            "An administrator must add such Nodes or correct the flavor's nodeLabels.",
        )
    room = room_text(job, job.placement) if job.placement else "Its Pods do not fit the topology now."
    if words := preempting(job, room):
        return words
    if finding.cause is Cause.TOPOLOGY_FULL:
        return Words(f"Its quota is free, but not the Nodes. {room}{why_not_preempt(job)}", wait)
    nodes, labels = counted(finding.nodes.selected - finding.nodes.usable, "Node"), listing(missing, last="or")
    effect = (
        "so its topology is empty"
        if finding.cause is Cause.ALL_NODES_LACK_LEVELS
        else "and the others have no room for its Pods"
    )
    return Words(
        f"Kueue ignores {nodes} of flavor {flavor} for lack of the label {labels}, {effect}.{kueue}",
        f"An administrator must label the Nodes with {listing(missing)}.",
    )
