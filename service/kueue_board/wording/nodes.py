"""Wording for Nodes that a tenant's dry run may not test, and for quota that is more than the Nodes have."""

from ..diagnosis.why.placement import oversold
from .explanation import ScopedExplanation
from .units import figure, flavor_names, quantity


def submit_advice(job: ScopedExplanation) -> str:
    """Return the action for a dry run that Kueue would admit, and whose Pods nothing is known to refuse."""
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


def oversold_note(job: ScopedExplanation, scheduler_message: str | None) -> str:
    """Return a note if quota exceeds the Nodes, in a resource that the scheduler finds short if it has spoken."""
    queues = "The queues" if job.scoped.sees_all else "Your queues alone"
    for pair, nominal, allocatable in oversold(job.cluster, job.info, job.scoped.sees_object):
        if not scheduler_message or f"Insufficient {pair.resource}" in scheduler_message or not allocatable:
            quota = quantity(pair.resource, nominal)
            on_nodes = figure(pair.resource, allocatable)
            return f" {queues} have quota for {quota} in {flavor_names([pair.flavor])}, whose Nodes have {on_nodes}."
    return ""
