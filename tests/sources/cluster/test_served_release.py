"""Kueue's release, as a real API server's discovery and schemas show it."""

import json

from tests.support.service import eventually_equal, run_cli


def workload_schema(most_pod_sets, least_min_count):
    min_count = {"type": "integer", "minimum": least_min_count}
    pod_set = {"type": "object", "properties": {"minCount": min_count}}
    spec = {"type": "object", "properties": {"podSets": {"type": "array", "maxItems": most_pod_sets, "items": pod_set}}}
    return {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}


def test_the_workloads_schema_tells_the_minor_release(new_cluster):
    cluster = new_cluster()
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/workloads.kueue.x-k8s.io"

    def release():
        result = run_cli("get", "status", "--kubeconfig", cluster.kubeconfig, "-o", "json")
        return next(row["kueue_version"] for row in json.loads(result.stdout)["rows"] if row["source"] == "release")

    for most_pod_sets, least_min_count, expected in ((10, 1, "0.18"), (18, 1, "0.19"), (18, 0, "0.20")):
        crd = cluster.request("GET", path, None)
        crd["spec"]["versions"][0]["schema"] = workload_schema(most_pod_sets, least_min_count)
        cluster.request("PUT", path, crd)
        eventually_equal(release, expected)
