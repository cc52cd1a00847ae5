"""What a MultiKueue manager knows of the workers behind an admission check."""

from collections.abc import Iterable
from typing import NamedTuple

from ...model import kinds
from ...model.multikueue import WorkerCluster
from ...model.owner_kinds import MULTIKUEUE
from ...model.view import View


class Workers(NamedTuple):
    usable: tuple[str, ...] = ()
    """Those that are not known to be broken or missing."""
    broken: tuple[WorkerCluster, ...] = ()
    missing: tuple[str, ...] = ()
    """Named by a MultiKueueConfig, but without a MultiKueueCluster."""


def dispatches(view: View, check: str) -> bool:
    """Whether an AdmissionCheck is MultiKueue's."""
    found = view.of(kinds.ADMISSION_CHECKS).get(check)
    return found is not None and found.controller == MULTIKUEUE


def groups_of(view: View, checks: Iterable[str]) -> list[str]:
    """The names of the checks' MultiKueueConfigs."""
    parameters = (view.of(kinds.ADMISSION_CHECKS)[name].parameters for name in checks if dispatches(view, name))
    return [each.partition("/")[2] for each in parameters if each]


def worker_names(view: View, checks: Iterable[str]) -> list[str]:
    groups = view.of(kinds.WORKER_GROUPS)
    return sorted({name for group in groups_of(view, checks) if group in groups for name in groups[group].clusters})


def workers_named(view: View, names: Iterable[str]) -> Workers:
    clusters, names = view.of(kinds.WORKER_CLUSTERS), list(names)
    missing = tuple(name for name in names if view.lacks(kinds.WORKER_CLUSTERS, name))
    broken = {name: clusters[name] for name in names if name in clusters and clusters[name].broken}
    usable = tuple(name for name in names if name not in missing and name not in broken)
    return Workers(usable, tuple(broken.values()), missing)
