"""The other LocalQueues of a Job's namespace that could admit it, where its own cannot."""

from ..cache.workload import workload_info
from ..reasons.codes import Reason
from .explanation import Explanation
from .options import resubmitted
from .requeue import is_up_to_the_scheduler
from .room import lack_of_nodes

_MOST_TRIED = 10
_ABOUT_ITS_QUEUE = (
    Reason.LOCAL_QUEUE_STOPPED,
    Reason.CLUSTER_QUEUE_STOPPED,
    Reason.NAMESPACE_NOT_ALLOWED,
    Reason.RESOURCE_NOT_COVERED,
    Reason.NO_MATCHING_FLAVOR,
    Reason.EXCEEDS_MAX_QUOTA,
)


def queues_that_would_do(job: Explanation) -> list[str]:
    """Return the LocalQueues in which it would at most have to wait, if its own queue is what stands in its way."""
    if job.reason not in _ABOUT_ITS_QUEUE or not job.waits_for_quota or job.info.workload.shape is None:
        return []
    others = sorted(job.info.context.local_queues.keys() - {job.info.workload.local_queue})
    return [name for name in others[:_MOST_TRIED] if _would_only_wait(job, name)]


def _would_only_wait(job: Explanation, local_queue: str) -> bool:
    workload = resubmitted(job.info.workload, job.cluster.view.now)._replace(local_queue=local_queue)
    info = workload_info(workload, job.info.context)
    findings = job.cluster.findings(info)
    only_waits = all(
        is_up_to_the_scheduler(finding) or finding.reason is Reason.BLOCKED_BY_HEAD for finding in findings
    )
    return only_waits and lack_of_nodes(job.cluster, info) is None
