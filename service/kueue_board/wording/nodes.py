"""Wording for Pods that Kueue admits and that no Node holds."""

from ..diagnosis.why.placement import oversold
from .explanation import ScopedExplanation
from .units import figure, flavor_names, quantity


def submit_advice(job: ScopedExplanation) -> str:
    """Return the action for a dry run that Kueue would admit."""
    if job.no_node:
        return "Correct its Pods or its queue first, unless an autoscaler adds a Node that holds them."
    if job.nodes_hidden:
        return "Submit it, if you know that some Node suits its selectors and tolerations."
    return "Submit it."


def hidden_nodes_note(job: ScopedExplanation) -> str:
    """Return a note if a tenant's dry run was not checked against the Nodes."""
    is_dry_run = job.subject.info is not None and not job.info.submitted
    if not is_dry_run or job.never_starts or not job.nodes_hidden:
        return ""
    return (
        " Its selectors or tolerations go beyond what the flavor declares, and only an administrator's dry run "
        "checks those against the Nodes."
    )


def no_node_note(job: ScopedExplanation) -> str:
    """Return a note if no Node of its flavors could hold one of its Pods."""
    no_node = job.no_node
    if not no_node:
        return ""
    flavors = flavor_names(no_node.flavors)
    if not no_node.nodes:
        why = f"no Node has the labels of {flavors}"
    elif no_node.resource:
        request = quantity(no_node.resource, no_node.pod_set.per_pod[no_node.resource])
        largest = figure(no_node.resource, no_node.largest)
        why = f"each asks for {request}, and the largest Node of {flavors} has {largest}"
    else:
        why = f"no Node of {flavors} suits their size, selectors and tolerations"
    return f" Once it is admitted, its Pods would stay Pending: {why}."


def oversold_note(job: ScopedExplanation, scheduler_message: str | None) -> str:
    """Return a note if quota exceeds the Nodes, in a resource that the scheduler finds short if it has spoken."""
    queues = "The queues" if job.scoped.sees_all else "Your queues alone"
    for pair, nominal, allocatable in oversold(job.cluster, job.info, job.scoped.sees_object):
        if not scheduler_message or f"Insufficient {pair.resource}" in scheduler_message or not allocatable:
            quota = quantity(pair.resource, nominal)
            on_nodes = figure(pair.resource, allocatable)
            return f" {queues} have quota for {quota} in {flavor_names([pair.flavor])}, whose Nodes have {on_nodes}."
    return ""
