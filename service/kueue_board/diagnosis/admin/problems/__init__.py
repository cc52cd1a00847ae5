"""Faults in the set-up, whether or not a Job has run into them. A kind that cannot be read yields none."""

from itertools import chain

from ....model.steps import Steps
from ...cache.cluster import ClusterState
from .codes import Problem
from .nodes import node_problems
from .quota import quota_problems
from .references import reference_problems
from .validation import validation_problems


def find_problems(cluster: ClusterState) -> Steps[list[Problem]]:
    """Errors come first. To compare two states, compare the problems' `key`."""
    found: list[Problem] = []
    rules = validation_problems, reference_problems, quota_problems, node_problems
    for problems in chain.from_iterable(rule(cluster) for rule in rules):
        found += problems
        yield
    return sorted(found, key=lambda problem: problem.key)
