"""The parameter that keeps what a Cohort's counts cover: its own ClusterQueues, and those of the Cohorts below it."""

from ...scope import ScopedState
from ..declare import Parameter, Query

COHORT_TREE = Parameter("cohort_tree", "Keep those in this Cohort or in any below it.")


def queue_names(scoped: ScopedState, query: Query, column: str = "cluster_queue") -> frozenset[str] | None:
    """Return the ClusterQueues that pass both the column's filter and `cohort_tree`. None is all of them."""
    named = query.named(column)
    cohort = query.arguments.get(COHORT_TREE.name)
    if cohort is None:
        return named
    below = _queues_below(cohort, scoped)
    return below if named is None else below & named


def _queues_below(cohort: str, scoped: ScopedState) -> frozenset[str]:
    names: set[str] = set()
    for state in scoped.cluster.trees.values():
        cohort_node = state.tree.cohort_nodes.get(cohort)
        if cohort_node is not None:
            names.update(name for name, node in state.tree.nodes.items() if cohort_node in node.ancestors)
    return frozenset(names)
