"""Whether a ResourceQuota of a Job's namespace would refuse the Pods that Kueue lets in."""

from collections import Counter

from ...model import kinds
from ...model.requests import PodSetDemand
from ...scheduler.evaluate import Decision
from ..cache.cluster import ClusterState
from ..cache.created_pods import with_own_limits
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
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
    leaving = [with_own_limits(pod_set) for victim in own_victims for pod_set in _existing_pods(cluster, victim)]
    wanted = [with_own_limits(pod_set) for pod_set in decision.options.pod_sets]
    refusal = quota_refusal(quotas.values(), wanted, info.context.limits or (), leaving)
    return refusal if refusal and (refusal.lasting or prediction.admitted) else None


def _existing_pods(cluster: ClusterState, info: WorkloadInfo) -> list[PodSetDemand]:
    """Return a Workload's pod sets, each with only the Pods that exist. Where they cannot be seen, all do."""
    pod_sets = info.demand.pod_sets if info.demand else ()
    pods = cluster.namespace(info.workload.namespace).pods_of(info.workload)
    not_created = info.after_quota is not None and info.after_quota.reason is Reason.PODS_NOT_CREATED
    if info.workload.status == "admitted" and not pods and not not_created:
        return list(pod_sets)
    live = Counter(info.pod_set_name(pod) for pod in pods if not pod.ended)
    return [pod_set.resized(min(pod_set.pods, live[pod_set.spec.name])) for pod_set in pod_sets]
