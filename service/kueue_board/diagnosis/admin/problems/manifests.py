"""Flaws that only the files show: what the API server would refuse, and objects with several definitions."""

from collections.abc import Iterator

from ....model.api_schema import may_exist_in
from ....model.manifests import ObjectName, Refused
from ....model.release import Release
from ...cache.cluster import ClusterState
from .codes import Problem, ProblemBatches, ProblemCode, Severity


def manifest_problems(cluster: ClusterState) -> ProblemBatches:
    view = cluster.view
    flaws = view.manifest_flaws
    unreadable = {ObjectName(kind.name, namespace, name) for kind, namespace, name in view.faults}
    for name, refused in flaws.refused.items():
        yield _refusals(name, refused, view.release, is_unreadable=name in unreadable)
    yield [_defined_twice("error", "files", name, files) for name, files in flaws.defined_twice.items()]
    yield [_defined_twice("warning", "patch", name, files) for name, files in flaws.patched.items()]


def _refusals(name: ObjectName, refused: Refused, release: Release, is_unreadable: bool) -> Iterator[Problem]:
    for refusal in refused.refusals:
        if is_unreadable and refusal.cause == "value":
            continue  # `Unreadable` names a wrong value already.
        # A saved object with a slip in it has been edited since. Any other difference may be its release's.
        is_certain = not refused.was_stored or refusal.cause == "misspelt"
        severity: Severity = "error" if is_certain and not may_exist_in(release, refusal) else "warning"
        cause = f"{refusal.field} {refusal.fault}"
        yield Problem(severity, ProblemCode.INVALID_SPEC, name.kind, name.name, name.namespace, cause, refusal=refusal)


def _defined_twice(severity: Severity, cause: str, name: ObjectName, files: tuple[str, ...]) -> Problem:
    return Problem(severity, ProblemCode.DEFINED_TWICE, name.kind, name.name, name.namespace, cause, names=files)
