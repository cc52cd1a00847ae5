"""The Topology step: sentences for Pods that do not fit the domains of a topology."""

from collections.abc import Sequence

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.placement import DomainFigures, TopologyFit
from ..model.pod_set import PodSet
from ..scheduler.domains import HOSTNAME
from .disagreement import GO_BY_KUEUE
from .explanation import ScopedExplanation, Words
from .phrases import NEVER, Sentence, kueue_quote, last_kueue_quote
from .preemption import TELL_THE_RELEASE, no_preemption_note, would_preempt
from .units import counted, figure, flavor_names, listing, quantity

UNCONSTRAINED = 'kueue.x-k8s.io/podset-unconstrained-topology: "true"'
_NO_CHOICE_OF_NODES = "Kueue cannot choose Nodes for its Pods."
_NO_NODES = "Kueue finds no Nodes for its Pods."
_WAIT_FOR_NODES = "Wait for running Jobs to free the Nodes."


def annotation_place(job: ScopedExplanation, pod_sets: Sequence[PodSet] = ()) -> str:
    """Say where a topology annotation goes, for these pod sets or else for all. Kueue ignores it on the Job itself."""
    if job.subject.kind in ("Pod", "PodGroup"):
        return "each of its Pods"
    shape = job.info.workload.shape
    total = len(shape.pod_sets) if shape else 1
    if 0 < len(pod_sets) < total:
        names = [pod_set.name for pod_set in pod_sets]
        return f"the Pod template of {listing(names, most=total)}"
    return "each of its Pod templates" if total > 1 else "its Pod template"


def uses_topology(job: ScopedExplanation) -> bool:
    """Return whether a flavor that the Job would get has a Topology."""
    flavors = job.evidence.options.layout.flavors if job.evidence else {}
    return any(flavors[name].topology for name in job.chosen_flavors if name in flavors)


def placement_unknown(job: ScopedExplanation) -> bool:
    """Return whether its Pods must fit a topology whose free room cannot be read."""
    return uses_topology(job) and not (job.placement and job.cluster.setup.room_known)


def room_text(job: ScopedExplanation, fit: TopologyFit, empty: bool = False) -> str:
    """Return why a pod set does not fit the topology now, or with `empty`, why it would not even with nothing running.

    For example: `No rack has room for its 2 Pods. The emptiest rack has 14 of 16 GPUs free, but no Node has 8.`
    """
    pods = _pods_to_place(job, fit)
    figures = fit.figures()
    if not figures:
        return f"No Node of {flavor_names([fit.flavor])} meets the node selector, affinity and tolerations of {pods}."
    if empty:
        return _room_when_empty(fit, figures, pods)
    return _room_now(fit, figures, pods)


def _pods_to_place(job: ScopedExplanation, fit: TopologyFit) -> str:
    """Return `its 8 Pods`, or `the 8 Pods of worker, in slices of 2 that each share a rack`."""
    spec = fit.pod_set.spec
    pods = counted(fit.pod_set.pods, "Pod")
    has_several_pod_sets = job.demand is not None and len(job.demand.pod_sets) > 1
    text = f"the {pods} of {spec.name}" if has_several_pod_sets else f"its {pods}"
    if spec.topology and spec.topology.slices:
        layer = spec.topology.slices[0]
        text += f", in slices of {layer.size} that each share a {_level_name(layer.level)}"
    return text


def _room_when_empty(fit: TopologyFit, figures: DomainFigures, pods: str) -> str:
    resource = figures.resource
    flavor = flavor_names([fit.flavor])
    oversized = fit.oversized_requests()
    if oversized:
        requests = listing(quantity(name, fit.pod_set.per_pod[name]) for name in oversized)
        largest = listing(figure(name, amount) for name, amount in oversized.items())
        return f"A Pod asks for {requests}, and the largest {_lowest_level(fit)} of {flavor} has {largest}."

    level = _requested_level(fit)
    domain = f"the largest {level} of {flavor}" if level else flavor
    fitting = f"only {fit.fitting:,}" if fit.fitting else "none"
    return f"Even when empty, {domain} has {quantity(resource, figures.free)} and holds {fitting} of {pods}."


def _room_now(fit: TopologyFit, figures: DomainFigures, pods: str) -> str:
    resource = figures.resource
    flavor = flavor_names([fit.flavor])
    per_pod = fit.pod_set.per_pod.get(resource, 1)
    level = _requested_level(fit)

    free = f"{figure(resource, figures.free)} of {quantity(resource, figures.allocatable)} free"
    if figures.largest_free < per_pod <= figures.free:
        in_it = " in it" if level else ""
        free += f", but no {_lowest_level(fit)}{in_it} has {figure(resource, per_pod)}"
    elif fit.fitting:
        free += f", which is room for {counted(fit.fitting, 'Pod')}"

    if level:
        return f"No {level} of {flavor} has room for {pods}. The emptiest {level} has {free}."
    return f"The Nodes of {flavor} have no room for {pods}. They have {free}."


def _requested_level(fit: TopologyFit) -> str | None:
    if fit.level is None:
        return None
    return _level_name(fit.room.topology.levels[fit.level])


def _lowest_level(fit: TopologyFit) -> str:
    return _level_name(fit.room.topology.levels[-1])


def _level_name(label: str) -> str:
    """Return a level's short name: `rack` for example.com/topology-rack."""
    if label == HOSTNAME:
        return "Node"
    without_prefix = label.split("/")[-1]
    return without_prefix.split("topology-")[-1]


def _present_room(job: ScopedExplanation) -> str:
    return room_text(job, job.placement) if job.placement else "Its Pods do not fit the topology now."


def _topology_full(job: ScopedExplanation, _: Finding) -> Words:
    room = _present_room(job)
    preemption = would_preempt(job, room)
    if preemption:
        return preemption
    return Words(f"Its quota is free, but not the Nodes. {room}{no_preemption_note(job)}", _WAIT_FOR_NODES)


def _topology_too_small(job: ScopedExplanation, _: Finding) -> Words:
    fit = job.placement_when_empty
    room = room_text(job, fit, empty=True) if fit and not fit.fits else "No topology of its queue is large enough."
    return Words(f"{NEVER} {room}", f"It needs {_smaller_size(job, fit)}, or other Nodes.")


def _smaller_size(job: ScopedExplanation, fit: TopologyFit | None) -> str:
    """Return the ways to make a Job small enough for an empty topology, with the bounds that are known."""
    has_one_pod = fit.pod_set.pods == 1 if fit else job.demand is not None and job.demand.pods == 1
    smaller = "a smaller Pod" if has_one_pod else "smaller Pods"
    oversized = fit.oversized_requests() if fit else {}
    if oversized and all(oversized.values()):
        return f"{smaller}, of at most {listing(quantity(name, amount) for name, amount in oversized.items())}"
    if has_one_pod or oversized:
        return smaller
    if fit is None or fit.fits or not fit.fitting:
        return "fewer or smaller Pods"
    ways = f"fewer Pods (at most {fit.fitting:,}), {smaller}"
    if fit.level is None:
        return ways
    return f"{ways}, a wider topology level" if fit.level else f"{ways}, a preferred topology instead of a required one"


def _no_topology_flavor(job: ScopedExplanation, finding: Finding) -> Words:
    (pod_set,) = finding.names
    return Words(
        f"{NEVER} {_NO_CHOICE_OF_NODES} It must place the pod set {pod_set} in a topology, but {pod_set} requests "
        f"nothing that {job.queue_name} has in a flavor with a Topology, and so gets no such flavor."
        f"{kueue_quote(job, finding)}",
        f"Give {pod_set} a request for a resource of such a flavor, and submit it again. An administrator can instead "
        "add pods to that flavor's covered resources.",
    )


def _several_topology_flavors(job: ScopedExplanation, finding: Finding) -> Words:
    (pod_set,) = finding.names
    return Words(
        f"{NEVER} {_NO_CHOICE_OF_NODES} The pod set {pod_set} would get a flavor with a Topology from more than one "
        f"resource group of {job.queue_name}, and Kueue can place it in only one.{kueue_quote(job, finding)}",
        "Ask an administrator to put the resources of those flavors in one resource group.",
    )


def _flavor_has_no_nodes(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{_NO_NODES} No Node has the labels of flavor {finding.flavor}, so its topology is empty."
        f"{kueue_quote(job, finding)}",
        "An administrator must add such Nodes or correct the flavor's nodeLabels.",
    )


def _all_nodes_lack_levels(job: ScopedExplanation, finding: Finding) -> Words:
    return _nodes_lack_levels(job, finding, effect="so its topology is empty")


def _some_nodes_lack_levels(job: ScopedExplanation, finding: Finding) -> Words:
    return _nodes_lack_levels(job, finding, effect="and the others have no room for its Pods")


def _nodes_lack_levels(job: ScopedExplanation, finding: Finding, effect: str) -> Words:
    preemption = would_preempt(job, _present_room(job))
    if preemption:
        return preemption
    ignored = counted(finding.nodes.selected - finding.nodes.usable, "Node")
    labels = finding.nodes.missing
    return Words(
        f"{_NO_NODES} Kueue ignores {ignored} of flavor {finding.flavor} for lack of the label "
        f"{listing(labels, last='or')}, {effect}.{kueue_quote(job, finding)}",
        f"An administrator must label the Nodes with {listing(labels)}.",
    )


def _placement_refused(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Its Pods do not fit the topology that they ask for, whatever quota is free.{kueue_quote(job, finding)}",
        _WAIT_FOR_NODES,
    )


def _placement_disputed(job: ScopedExplanation, finding: Finding) -> Words:
    whom = "its Pods" if job.info.kueue_message else "the same Pods of another Job"
    summary = f"Kueue has found no room for {whom} in the topology, though the objects that can be read show some."
    return Words(summary + kueue_quote(job, finding), GO_BY_KUEUE)


def _release_unknown(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        "Whether Kueue finds its Pods a place in the topology depends on Kueue's release, which is not known exactly."
        + last_kueue_quote(job, finding),
        TELL_THE_RELEASE,
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.TOPOLOGY_FULL: _topology_full,
    Cause.TOPOLOGY_TOO_SMALL: _topology_too_small,
    Cause.NO_TOPOLOGY_FLAVOR: _no_topology_flavor,
    Cause.SEVERAL_TOPOLOGY_FLAVORS: _several_topology_flavors,
    Cause.FLAVOR_HAS_NO_NODES: _flavor_has_no_nodes,
    Cause.ALL_NODES_LACK_LEVELS: _all_nodes_lack_levels,
    Cause.SOME_NODES_LACK_LEVELS: _some_nodes_lack_levels,
    Cause.PLACEMENT_REFUSED: _placement_refused,
    Cause.PLACEMENT_DISPUTED: _placement_disputed,
    Cause.RELEASE_UNKNOWN: _release_unknown,
}
