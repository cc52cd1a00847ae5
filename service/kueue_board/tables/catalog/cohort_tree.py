"""The parameter that keeps what a Cohort's counts cover: its own ClusterQueues, and those of the Cohorts below it."""

from ...scope import ScopedState
from ..declare import Parameter, Query

COHORT_TREE = Parameter("cohort_tree", "Keep those in this Cohort or in any below it.")


def queue_names(scoped: ScopedState, query: Query, column: str = "cluster_queue") -> frozenset[str] | None:
    """The ClusterQueues that the column's filter and `cohort_tree` leave. None is all."""
    named = query.named(column)
    if (cohort := query.arguments.get(COHORT_TREE.name)) is None:
        return named
    trees = (state.tree for state in scoped.cluster.trees.values() if cohort in state.tree.cohort_nodes)
    below = frozenset(
        name for tree in trees for name, node in tree.nodes.items() if tree.cohort_nodes[cohort] in node.ancestors
    )
    return below if named is None else below & named
