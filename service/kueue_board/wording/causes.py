"""The object behind a finding, where the finding's own sentence would blame the Job."""

from ..diagnosis.reasons.codes import Finding, Reason
from ..diagnosis.why.causes import HOSTNAME, bounding_limit_ranges, coarse_topology, defaulted
from .explanation import ScopedExplanation, Words
from .units import listing

_BY_AMOUNT = (Reason.EXCEEDS_MAX_QUOTA, Reason.WAITING_FOR_QUOTA)


def with_cause(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    if finding.reason is Reason.RESOURCE_NOT_COVERED:
        return _not_covered(job, finding, words)
    if finding.reason in _BY_AMOUNT and job.short:
        return Words(words.summary + _default(job, job.short.resource), words.action)
    if finding.reason is Reason.INVALID_REQUEST and job.demand and (broken := job.demand.violation):
        names = bounding_limit_ranges(job, broken) if broken.rule != "limit" else []
        note = f" The bound is set by LimitRange {listing(names)}." if names else ""
        return Words(words.summary + note + _default(job, broken.resource), words.action)
    if finding.reason is Reason.PODS_UNSCHEDULABLE and (coarse := coarse_topology(job)):
        name, level = coarse
        topology = f"Topology {name}" if name else "Its Topology"
        said = finding.quote or ""
        hidden = "taints" if "taint" in said else "labels" if "affinity" in said else "taints and free room"
        return Words(
            f"{words.summary} {topology} ends at {level} and not at {HOSTNAME}, so Kueue added up each domain's Nodes "
            f"without regard to their {hidden}.",
            f"An administrator should end the Topology's levels with {HOSTNAME}, or take the Nodes that Pods cannot "
            "use out of the flavor.",
        )
    return words


def _default(job: ScopedExplanation, resource: str) -> str:
    return "".join(
        f" LimitRange {each.limit_range} sets the {resource} request of each container that has none."
        for each in defaulted(job, [resource])
    )


def _not_covered(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    uncovered = finding.names or tuple(row.resource for row in job.fit if row.flavor is None)
    if not (added := list(defaulted(job, uncovered))):
        return words
    resources, ranges = listing(each.resource for each in added), listing({each.limit_range: 0 for each in added})
    origin = "not from the Job" if all(each.alone for each in added) else "for each container that has none"
    own = [name for name in uncovered if name not in {each.resource for each in added}]
    return Words(
        f"{words.summary} The request for {resources} comes from LimitRange {ranges}, {origin}.",
        f"An administrator must add {resources} to the ClusterQueue, exclude it in Kueue's configuration "
        "(excludeResourcePrefixes), or take the default out of the LimitRange."
        + (f" For {listing(own)}, use another queue or do without." if own else ""),
    )
