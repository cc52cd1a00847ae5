"""A Job's `summary` and `action`: the sentence of its first finding's cause, and the notes that any cause may get."""

from ..diagnosis.reasons.codes import Cause, Finding
from . import checks, cluster_queue, pending, pods, quota, submission, topology, webhooks, workload
from . import job as job_step
from .disagreement import with_disagreement
from .explanation import ScopedExplanation, Words
from .limit_ranges import with_limit_ranges
from .nodes import hidden_nodes_note
from .options import offers, other_queue_note
from .overdue import with_overdue
from .phrases import Sentence
from .pod_sets import with_pod_sets
from .preemption import last_preemption_note
from .room import resource_quota_action, resource_quota_note, room_action, room_note
from .safety import safety_note, with_safety_advice
from .stuck import with_stuck
from .unreadable import with_doubt

SENTENCES: dict[Cause, Sentence] = {
    **job_step.SENTENCES,
    **submission.SENTENCES,
    **webhooks.SENTENCES,
    **workload.SENTENCES,
    **cluster_queue.SENTENCES,
    **quota.SENTENCES,
    **topology.SENTENCES,
    **pending.SENTENCES,
    **checks.SENTENCES,
    **pods.SENTENCES,
}
"""There is no default: every cause has its own entry."""


def words_for(job: ScopedExplanation, finding: Finding) -> Words:
    """Return the summary and the action for one of the Job's findings, wording each only once."""
    if id(finding) not in job.worded:
        words = SENTENCES[finding.cause](job, finding)
        words = with_limit_ranges(job, finding, words)
        words = with_doubt(job, finding, words)
        words = with_overdue(job, finding, words)
        words = with_stuck(job, finding, words)
        words = with_pod_sets(job, finding, words)
        words = checks.with_autoscaler(job, finding, words)
        job.worded[id(finding)] = with_disagreement(job, finding, words)
    return job.worded[id(finding)]


def summary_of(job: ScopedExplanation) -> str:
    """Return why the Job waits, or that it does not."""
    summary = words_for(job, job.findings[0]).summary
    summary += room_note(job) + resource_quota_note(job)
    return summary + hidden_nodes_note(job) + last_preemption_note(job) + safety_note(job)


def action_of(job: ScopedExplanation) -> str:
    """Return what to do next, followed by the changes that would start the Job now."""
    action = room_action(job) or resource_quota_action(job) or words_for(job, job.findings[0]).action
    return with_safety_advice(job, action) + other_queue_note(job) + offers(job)
