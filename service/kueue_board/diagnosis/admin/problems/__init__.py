"""Faults in the set-up, whether or not a Job has run into them. A kind that cannot be read yields none."""

from collections.abc import Callable, Iterable

from ....model.steps import Steps
from ...cache.cluster import ClusterState
from .codes import Problem, ProblemBatches, most_urgent_first
from .kueue import kueue_problems
from .manifests import manifest_problems
from .nodes import node_problems
from .quota import quota_problems
from .references import reference_problems
from .validation import validation_problems

_Rule = Callable[[ClusterState], ProblemBatches]
_SETUP_RULES = (manifest_problems, validation_problems, reference_problems, quota_problems)
"""They read neither Workloads, usage nor Nodes, so their result outlasts most states."""


def find_problems(cluster: ClusterState) -> Steps[list[Problem]]:
    """Return all problems, Kueue's own first and then errors. To compare two states, compare their `key`."""
    of_kueue = yield from _apply([kueue_problems], cluster)
    of_setup = yield from cluster.setup_memo.get("problems", lambda: _apply(_SETUP_RULES, cluster))
    of_nodes = yield from _apply([node_problems], cluster)
    return sorted([*of_kueue, *of_setup, *of_nodes], key=most_urgent_first)


def _apply(rules: Iterable[_Rule], cluster: ClusterState) -> Steps[list[Problem]]:
    problems: list[Problem] = []
    for rule in rules:
        for batch in rule(cluster):
            problems += batch
            yield
    return problems
