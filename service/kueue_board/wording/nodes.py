"""Wording for Pods that Kueue admits and that no Node holds."""

from ..diagnosis.why import placement
from .explanation import ScopedExplanation
from .units import figure, flavor_names, quantity


def submit(job: ScopedExplanation) -> str:
    if job.no_node:
        return "Correct its Pods or its queue first, unless an autoscaler adds a Node that holds them."
    if job.nodes_hidden:
        return "Submit it, if you know that some Node suits its selectors and tolerations."
    return "Submit it."


def hidden_nodes(job: ScopedExplanation) -> str:
    if not job.subject.info or job.info.submitted or job.never_starts or not job.nodes_hidden:
        return ""
    return (
        " Its selectors or tolerations go beyond what the flavor declares, and only an administrator's dry run "
        "checks those against the Nodes."
    )


def no_node(job: ScopedExplanation) -> str:
    if not (found := job.no_node):
        return ""
    flavors = flavor_names(found.flavors)
    if not found.nodes:
        cause = f"no Node has the labels of {flavors}"
    elif found.resource:
        asked = quantity(found.resource, found.pod_set.per_pod[found.resource])
        cause = f"each asks for {asked}, and the largest Node of {flavors} has {figure(found.resource, found.largest)}"
    else:
        cause = f"no Node of {flavors} suits their size, selectors and tolerations"
    return f" Once it is admitted, its Pods would stay Pending: {cause}."


def oversold(job: ScopedExplanation, message: str | None) -> str:
    """Of a resource that the scheduler finds short, or of any if it has not said."""
    queues = "The queues" if job.scoped.sees_all else "Your queues alone"
    for pair, nominal, allocatable in placement.oversold(job.cluster, job.info, job.scoped.sees_object):
        if not message or f"Insufficient {pair.resource}" in message or not allocatable:
            promised, there = quantity(pair.resource, nominal), figure(pair.resource, allocatable)
            return f" {queues} have quota for {promised} in {flavor_names([pair.flavor])}, whose Nodes have {there}."
    return ""
