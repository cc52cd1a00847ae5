import pytest

from kueue_board.model import kinds
from kueue_board.model.store import Store


def record_of(kind, **parts):
    return Store().parse(kind, {"metadata": {"name": "q"}, **parts}).record


def policies(**spec):
    queue = record_of(kinds.CLUSTER_QUEUES, spec=spec)
    names = "avoids_preemption prefers_preemption preempts_while_borrowing max_priority_threshold check_flavors"
    return [getattr(queue, name) for name in names.split()]


def test_a_cluster_queues_policies_have_kueues_defaults():
    assert policies() == [True, False, False, None, {}]


@pytest.mark.parametrize("when_can_preempt", ["Preempt", "MayStopSearch"])
def test_a_cluster_queues_policies_in_both_versions(when_can_preempt):
    assert policies(
        flavorFungibility={"whenCanPreempt": when_can_preempt, "preference": "PreemptionOverBorrowing"},
        preemption={"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 0}},
        admissionChecksStrategy={"admissionChecks": [{"name": "all"}, {"name": "some", "onFlavors": ["spot"]}]},
    ) == [False, True, True, 0, {"some": ("spot",)}]


@pytest.mark.parametrize(
    ("resources", "consumed"),
    [({}, {}), ({"cpu": "500000000n", "memory": "1Ki"}, {"cpu": 0.5, "memory": 1024}), ({"cpu": "lots"}, None)],
)
def test_a_local_queues_past_usage_is_in_base_units(resources, consumed):
    status = {"fairSharing": {"admissionFairSharingStatus": {"consumedResources": resources}}}
    queue = record_of(kinds.LOCAL_QUEUES, spec={"fairSharing": {"weight": "500m"}}, status=status)
    assert (queue.weight, queue.consumed) == (0.5, consumed)


def test_a_local_queue_without_fair_sharing_has_weight_one_and_unknown_usage():
    queue = record_of(kinds.LOCAL_QUEUES)
    assert (queue.weight, queue.consumed) == (1, None)
