"""The object behind a finding is named."""

import pytest

from tests.diagnosis.test_owner_kinds import configuration
from tests.diagnosis.test_owners import BASE, CPU
from tests.support.checks import case_objects
from tests.support.scenes import Scene, cluster_queue, core, local_queue, pick, workload

NO_GPUS = "couldn't assign flavors to pod set main: resource nvidia.com/gpu unavailable in ClusterQueue"


def limit_range(**limit):
    return core("LimitRange", "house", "team", spec={"limits": [{"type": "Container", **limit}]})


@pytest.mark.parametrize(
    ("limit", "requests", "reason", "named"),
    [
        ({"defaultRequest": {"memory": "1Gi"}}, CPU, "ResourceNotCovered", True),
        ({"defaultRequest": {"memory": "1Gi"}}, {"memory": "2Gi"}, "ResourceNotCovered", False),
        ({"default": {"cpu": 9}}, {}, "ExceedsMaxQuota", True),
        ({"default": {"cpu": 99}}, {"cpu": 9}, "ExceedsMaxQuota", False),
        ({"max": CPU}, {"cpu": 2}, "InvalidRequest", True),
    ],
)
def test_a_limit_range_is_named_only_where_it_is_the_cause(limit, requests, reason, named):
    row = Scene(*BASE, limit_range(**limit), workload("x", requests)).why("x")
    assert (row["reason"], "LimitRange house" in row["summary"]) == (reason, named)


@pytest.mark.parametrize(("covers_the_default", "advised"), [({}, False), ({"memory": "8Gi"}, True)])
def test_another_queue_is_advised_only_if_it_also_covers_the_limit_ranges_default(covers_the_default, advised):
    gpus = {"nvidia.com/gpu": 1}
    full = cluster_queue("gpus", {"f": gpus | covers_the_default}, used={"f": gpus})
    default = limit_range(defaultRequest={"memory": "1Gi"})
    row = Scene(*BASE, full, local_queue("gpus", "gpus"), default, workload("x", gpus, message=NO_GPUS)).why("x")
    assert "The Job itself asks for nvidia.com/gpu" in row["action"]
    assert "another queue" not in row["action"]
    assert ("use the LocalQueue gpus" in row["action"]) == advised


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("Workload uses DRA resources but the KueueDRAIntegration feature gate is not enabled", "InvalidRequest"),
        ("KueueDRAIntegration feature does not support use of resource claims", "InvalidRequest"),
        (
            "spec.podSets[0].template.spec.resourceClaims[0]: Invalid value: AdminAccess is not supported",
            "InvalidRequest",
        ),
        ("spec.podSets[0].template.spec.resourceClaims[0]: Internal error: failed to get claim spec", "Gated"),
    ],
)
def test_kueues_refusal_of_device_claims_is_quoted(message, reason):
    row = Scene(*BASE, workload("x", CPU, message=message)).why("x")
    assert (row["reason"], message in row["summary"]) == (reason, True)


def test_a_device_class_that_is_mapped_by_now_needs_only_a_restart():
    mapping = {"name": "example.com/card", "deviceClassNames": ["accel.example.com"]}
    scene = Scene(*case_objects("device-class-not-mapped"), configuration(resources={"deviceClassMappings": [mapping]}))
    assert scene.why("render", "devices")["action"] == "An administrator must restart Kueue."
    assert "Ask again" not in str(scene.rows("why-steps", namespace="devices", job="render"))


def test_a_topology_that_ends_at_the_hostname_is_not_blamed():
    objects = case_objects("topology-ignores-node-taint")
    (placed,) = (item for item in objects if item["kind"] == "Workload")
    placed["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["levels"] = ["kubernetes.io/hostname"]
    row = Scene(*objects).why("pretrain", "racks")
    assert (row["reason"], "Topology" in row["summary"]) == ("PodsUnschedulable", False)


def test_a_hold_is_traced_to_the_owner_even_where_that_cannot_be_read():
    row = Scene(*BASE, workload("x", CPU, kind="RayJob", message="Job is on hold")).why("x")
    assert pick(row, "reason job_kind") == ("Gated", "RayJob")
    assert "kubectl describe rayjob x -n team" in row["action"]
