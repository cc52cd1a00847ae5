"""No cluster or request may cost without bound. These tests count work and objects; the benchmark measures time."""

import gc
import tracemalloc

import orjson
import pytest

from kueue_board.model.store import Store
from kueue_board.sources.files import load_documents
from tests.support.scenes import Scene, cluster_queue, core, flavor, local_queue, pod_set, workload

HOST = "kubernetes.io/hostname"


def racks():
    topology = {**flavor("racks", levels=[{"nodeLabel": HOST}]), "kind": "Topology"}
    node = core("Node", "n", labels={HOST: "n"}, status={"allocatable": {"cpu": 4, "pods": 10}})
    return Scene(topology, node, flavor(topologyName="racks"), cluster_queue("cq", {"f": {"cpu": 4}}), local_queue())


def excluding(text):
    term = {"matchExpressions": [{"key": "k", "operator": "NotIn", "values": [text]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


@pytest.mark.parametrize(
    "made",
    [
        lambda text: pod_set({"cpu": 1}, name=text),
        lambda text: pod_set({f"example.com/{text}": 1}),
        lambda text: pod_set({"cpu": " " * (len(text) + int(text[:4])) + "1"}),
        lambda text: pod_set({"cpu": 1}, nodeSelector={"k": text}),
        lambda text: pod_set({"cpu": 1}, affinity=excluding(text)),
        lambda text: pod_set({"cpu": 1}, tolerations=[{"key": text, "operator": "Exists"}]),
    ],
    ids=["name", "resource", "quantity", "selector", "affinity", "toleration"],
)
@pytest.mark.parametrize("table", ["dry-run", "options"])
def test_dry_runs_leave_their_input_in_no_cache(table, made):
    scene, size = racks(), 30_000

    def ask(number):
        scene.rows(table, namespace="team", pod_sets=orjson.dumps([made(f"{number:04}".ljust(size, "x"))]).decode())

    ask(0)
    tracemalloc.start()
    for number in range(1, 21):
        ask(number)
    gc.collect(1)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 5 * size


def test_a_workload_keeps_its_record_however_many_other_shapes_were_read_since():
    store, first = Store(), workload("first", {"cpu": 1})
    load_documents(store, [first, *(workload(f"j{n}", {"memory": n}) for n in range(9_000))])
    before = store.view(0)
    load_documents(store, [first])
    assert store.view(0).records == before.records
