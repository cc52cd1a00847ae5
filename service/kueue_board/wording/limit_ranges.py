"""Notes that name the LimitRange behind a request or a bound, where the sentence alone would blame the Job."""

from ..diagnosis.reasons.codes import Finding, Reason
from ..diagnosis.why.causes import bounding_limit_ranges, defaulted
from ..model.requests import Violation
from .explanation import ScopedExplanation, Words
from .quota import uncovered_resources
from .units import listing


def with_limit_ranges(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words with the LimitRanges that have a part in the finding, if any do."""
    if finding.reason is Reason.RESOURCE_NOT_COVERED:
        return _with_uncovered_defaults(job, finding, words)
    if finding.reason in (Reason.EXCEEDS_MAX_QUOTA, Reason.WAITING_FOR_QUOTA) and job.short:
        return Words(words.summary + _default_note(job, job.short.resource), words.action)
    if finding.reason is Reason.INVALID_REQUEST and job.demand and job.demand.violation:
        violation = job.demand.violation
        return Words(words.summary + _bound_note(job, violation) + _default_note(job, violation.resource), words.action)
    return words


def _bound_note(job: ScopedExplanation, violation: Violation) -> str:
    if violation.rule == "limit":
        return ""  # The bound is the container's own.
    names = bounding_limit_ranges(job, violation)
    return f" The bound is set by LimitRange {listing(names)}." if names else ""


def _default_note(job: ScopedExplanation, resource: str) -> str:
    return "".join(
        f" LimitRange {default.limit_range} sets the {resource} request of each container that has none."
        for default in defaulted(job, [resource])
    )


def _with_uncovered_defaults(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Address an administrator instead, where a LimitRange adds a resource that the queue has no quota for."""
    uncovered = uncovered_resources(job, finding)
    defaults = list(defaulted(job, uncovered))
    if not defaults:
        return words

    added = [default.resource for default in defaults]
    limit_ranges = dict.fromkeys(default.limit_range for default in defaults)
    origin = "not from the Job" if all(default.alone for default in defaults) else "for each container that has none"
    note = f" The request for {listing(added)} comes from LimitRange {listing(limit_ranges)}, {origin}."

    action = (
        f"An administrator must add {listing(added)} to the ClusterQueue, exclude it in Kueue's configuration "
        "(excludeResourcePrefixes), or take the default out of the LimitRange."
    )
    requested_by_job = [resource for resource in uncovered if resource not in added]
    if requested_by_job:
        action += f" The Job itself asks for {listing(requested_by_job)}: leave that out, or have it added too."
    return Words(words.summary + note, action)
