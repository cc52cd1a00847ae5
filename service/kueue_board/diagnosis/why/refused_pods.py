"""Whether a ResourceQuota of a Job's namespace would refuse the Pods that Kueue lets in."""

from ...model import kinds
from ...scheduler.evaluate import Decision
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.resource_quota import QuotaRefusal, quota_refusal
from .prediction import Prediction
from .room import runs_elsewhere


def refusal_of_pods(
    cluster: ClusterState, info: WorkloadInfo, decision: Decision, prediction: Prediction
) -> QuotaRefusal | None:
    """Return the refusal of the decision's Pods: now if Kueue would admit them, and else at any usage."""
    namespace = info.workload.namespace
    quotas = cluster.view.of(kinds.RESOURCE_QUOTAS, namespace)
    if not (quotas and decision.options) or runs_elsewhere(cluster, info, decision.flavors):
        return None
    own_victims = (victim for victim in prediction.gone if victim.workload.namespace == namespace)
    leaving = [pod_set for victim in own_victims if victim.demand for pod_set in victim.demand.pod_sets]
    refusal = quota_refusal(quotas.values(), decision.options.pod_sets, info.context.limits or (), leaving)
    return refusal if refusal and (refusal.lasting or prediction.admitted) else None
