"""Totals, as the `workloads` and `requests` tables show them."""

import pytest

from tests.support.scenes import Scene, admitted, condition, core, pick, pod_set, workload


def container(requests=None, limits=None, **fields):
    return {"resources": {"requests": requests, "limits": limits}, **fields}


def total(*objects, columns="cpu"):
    return pick(Scene(*objects).one("workloads"), columns)


SIDECAR = container({"cpu": "1"}, restartPolicy="Always")


@pytest.mark.parametrize(
    ("pod", "cpu"),
    [
        ({"containers": [container({"cpu": "1"}), container({"cpu": "500m"})]}, 1.5),
        ({"containers": [container(limits={"cpu": "2"})]}, 2),
        ({"initContainers": [container({"cpu": "4"})]}, 4),
        ({"initContainers": [SIDECAR]}, 2),
        ({"initContainers": [SIDECAR, container({"cpu": "4"})]}, 5),
        ({"initContainers": [container({"cpu": "4"}), SIDECAR]}, 4),
        ({"resources": {"requests": {"cpu": "3"}}, "overhead": {"cpu": "250m"}}, 3.25),
        ({"containers": [container({"cpu": "400u"}), container({"cpu": "400u"})]}, 0.001),
    ],
)
def test_a_pods_request_is_multiplied_by_the_count(pod, cpu):
    assert total(workload("a", pod_set({"cpu": "1"}, 3, **pod)), columns="cpu requests_source") == (cpu * 3, "estimate")


def test_a_limit_ranges_default_request_beats_the_containers_own_limit():
    limits = core("LimitRange", "r", "team", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]})
    assert total(limits, workload("a", pod_set({}, containers=[container(limits={"cpu": "4"})]))) == (1,)


def test_kueues_recorded_total_is_not_multiplied():
    recorded = {"resourceRequests": [{"name": "main", "resources": {"cpu": "6", "pods": "3"}}]}
    made = workload("a", pod_set({"cpu": "1"}, 3), status=recorded)
    assert total(made, columns="cpu pods requests_source") == (6, 3, "kueue")


def test_a_recorded_total_from_before_an_edit_gives_way():
    made = workload("a", pod_set({"cpu": "1"}, 2), message="old")
    made["status"]["resourceRequests"] = [{"name": "main", "resources": {"cpu": "8"}}]
    made["status"]["conditions"][0]["observedGeneration"], made["metadata"]["generation"] = 1, 2
    assert total(made, columns="cpu requests_source") == (2, "estimate")


def test_what_is_held_shrinks_as_pods_finish_but_not_once_all_is_over():
    shrunk = {
        "spec": pod_set({"cpu": "2"}, 4),
        "count": 4,
        "status": {"reclaimablePods": [{"name": "main", "count": 3}]},
    }
    assert total(admitted("a", {"cpu": "8"}, **shrunk), columns="cpu pods requests_source") == (2, 1, "admission")
    assert total(admitted("a", {"cpu": "8"}, conditions=[condition("Finished", True)], **shrunk)) == (8,)


def test_partial_admission_counts_what_was_admitted():
    assert total(admitted("a", {"cpu": "3"}, 3, spec=pod_set({"cpu": "1"}, 10)), columns="cpu pods") == (3, 3)


def test_gpus_of_all_vendors_add_up_and_slices_do_not():
    made = workload("a", pod_set({"nvidia.com/gpu": 1, "amd.com/gpu": 2, "nvidia.com/mig-1g.10gb": 4}, 2))
    listed = "amd.com/gpu=4, nvidia.com/gpu=2, nvidia.com/mig-1g.10gb=8"
    assert total(made, columns="gpu accelerators") == (6, listed)


def test_unresolved_device_claims_make_gpu_unknown():
    made = workload("a", pod_set({"cpu": 1}, resourceClaims=[{"resourceClaimTemplateName": "two"}]))
    assert total(made, columns="cpu gpu") == (1, None)


def test_an_unreadable_quantity_is_null_with_a_warning():
    scene = Scene(workload("a", pod_set({"cpu": "2", "memory": "12 gigs"}, 2)))
    reply = scene.table("workloads")
    assert pick(reply["rows"][0], "cpu memory_bytes") == (4, None)
    assert "team/wl-a has a value that cannot be read: memory: '12 gigs' is not a quantity" in reply["meta"]["warning"]
    assert [pick(row, "resource per_pod total") for row in scene.rows("requests")] == [
        ("cpu", 2, 4),
        ("memory", None, None),
    ]
