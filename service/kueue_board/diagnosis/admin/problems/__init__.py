"""Faults in the set-up, whether or not a Job has run into them. A kind that cannot be read yields none."""

from ....model.steps import Steps
from ...cache.cluster import ClusterState
from .codes import Problem, most_urgent_first
from .kueue import kueue_problems
from .manifests import manifest_problems
from .nodes import node_problems
from .quota import quota_problems
from .references import reference_problems
from .validation import validation_problems

_RULES = (kueue_problems, manifest_problems, validation_problems, reference_problems, quota_problems, node_problems)


def find_problems(cluster: ClusterState) -> Steps[list[Problem]]:
    """Return all problems, Kueue's own first and then errors. To compare two states, compare their `key`."""
    problems: list[Problem] = []
    for rule in _RULES:
        for batch in rule(cluster):
            problems += batch
            yield
    return sorted(problems, key=most_urgent_first)
