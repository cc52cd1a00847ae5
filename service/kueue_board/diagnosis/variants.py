"""Concurrent admission: a parent Workload stands for the Job, and its variants queue and hold quota, one a flavor."""

from collections.abc import Mapping

from ..model.workload import Workload
from .messages import message_on, quota_reason

_PROGRESS = ("admitted", "quota_reserved", "pending", "finished")


def _prospects(variant: Workload) -> tuple[bool, int, bool, str]:
    message = message_on(variant)
    said = quota_reason(message) if message else None
    hopeless = said is not None and said.info.never_starts
    return variant.holding("Evicted") is not None, _PROGRESS.index(variant.status), hopeless, variant.name


def as_one_job(workloads: Mapping[str, Workload]) -> Mapping[str, Workload]:
    """Each variant takes its parent's owner, and all but the one that is furthest on become duplicates."""
    families: dict[str, list[Workload]] = {}
    for each in workloads.values():
        if each.job_kind == "Workload" and each.job:
            families.setdefault(each.job, []).append(each)
    joined = {}
    for name, variants in families.items():
        if (parent := workloads.get(name)) is None:
            continue
        live = (each for each in variants if each.active and each.status != "finished")
        counted = min(live, key=_prospects, default=parent) if parent.active and parent.status != "finished" else parent
        for each in (parent, *variants):
            joined[each.name] = each._replace(
                job=parent.job,
                job_kind=parent.job_kind,
                job_uid=parent.job_uid,
                members=parent.members,
                variant_of=None if each is parent else name,
                duplicate=each is not counted,
            )
    return {**workloads, **joined} if joined else workloads
