"""The facts of an explanation that take long. Wording cannot pause, so they are worked out before it."""

from ...model.steps import Steps
from ..cache.node_room import find_awaiting_pods
from .explanation import Explanation
from .stuck_holders import find_idle


def prepare(job: Explanation) -> Steps[None]:
    """Work out, with pauses, a new explanation's prediction and what it needs to know of the whole cluster."""
    if not job.waits_for_quota:
        return
    job.prediction = yield from job.predict()
    yield from find_idle(job.cluster)
    if job.cluster.view.node_usage is not None:
        yield from find_awaiting_pods(job.cluster)
