"""No cluster or request may cost without bound. These tests count work and objects; the benchmark measures time."""

import gc
import random
import tracemalloc

import orjson
import pytest

from kueue_board.diagnosis import queue
from kueue_board.diagnosis.members import QueueMembers
from kueue_board.diagnosis.state import StateBuilder
from kueue_board.model import steps
from kueue_board.model.store import Store
from kueue_board.sources.files import load_documents
from tests.support.scenes import Scene, cluster_queue, core, flavor, local_queue, pick, pod_set, workload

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


def one_cpu_in_each(flavors):
    quotas = {f"f{n}": {"cpu": 1} for n in range(flavors)}
    return *map(flavor, quotas), cluster_queue("cq", quotas), local_queue()


@pytest.mark.parametrize(
    ("cpus", "reason", "outcome"),
    [
        (["1"] * 16, "PendingEvaluation", "starts"),
        (["1"] * 18, "ExceedsMaxQuota", "never"),
        (["600m"] * 18, "ExceedsMaxQuota", "never"),
        (["500m"] * 32, "PendingEvaluation", "starts"),
        # They can never start, which only a search of every assignment would show.
        (["900m"] * 15 + ["400m"] * 3 + ["1m"] * 12, "Unknown", "unknown"),
    ],
)
def test_many_pod_sets_are_never_told_to_wait_in_an_empty_queue(cpus, reason, outcome):
    pod_sets = [pod_set({"cpu": cpu}, name=f"p{n}") for n, cpu in enumerate(cpus)]
    scene = Scene(*one_cpu_in_each(16), workload("x", *pod_sets))
    assert pick(scene.why("x"), "reason outcome") == (reason, outcome)


def changed(scene, builder, *objects):
    load_documents(scene.store, objects)
    scene.state = builder.analyse(scene.store.view(scene.state.view.now))


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(given) or function(*given, **named))
    return calls


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
def test_a_change_works_out_only_the_requests_that_are_new(monkeypatch, strategy):
    def queue_with(used, nominal=100):
        made = cluster_queue("cq", {"f": {"cpu": nominal}}, used={"f": {"cpu": used}}, pending=used)
        return made | {"metadata": {"name": "cq"}, "spec": made["spec"] | {"queueingStrategy": strategy}}

    def afresh():
        fresh = StateBuilder().analyse(scene.state.view)
        return [fresh.findings(info) for info in fresh.infos()]

    jobs = [workload(f"j{n}", {"cpu": n}) for n in range(1, 51)]
    scene, builder = Scene(flavor(), queue_with(90), local_queue(), *jobs), StateBuilder()
    changed(scene, builder)
    diagnosed, evaluated = calls_of(monkeypatch, QueueMembers, "diagnose"), calls_of(monkeypatch, queue, "evaluate")
    for change, work in [
        (workload("urgent", {"cpu": 60}, priority=9), (1, 1)),
        (workload("j7", {"cpu": 7}, active=False), (1, 1)),
        (queue_with(70), (0, 51)),
        (queue_with(0, nominal=40), (51, 40)),
    ]:
        del diagnosed[:], evaluated[:]
        changed(scene, builder, change)
        assert (len(diagnosed), len(evaluated)) == work
        assert [scene.state.findings(info) for info in scene.state.infos()] == afresh()


def test_batches_are_sized_by_the_time_that_they_take(monkeypatch):
    now, sizes = [0.0], {}
    monkeypatch.setattr(steps, "perf_counter", lambda: now[0])
    for cost in (1e-6, 1e-3, 1):
        for batch in steps.batches(range(1000), 500):
            now[0] += cost * len(batch)
            sizes[cost] = max(sizes.get(cost, 0), len(batch))
    assert sizes == {1e-6: 500, 1e-3: 8, 1: 1}


@pytest.mark.parametrize("reverse", [False, True])
def test_a_sort_in_steps_is_stable(monkeypatch, reverse):
    monkeypatch.setattr(steps, "_SORTED_AT_ONCE", 7)
    keys = random.Random(1).choices(range(5), k=50)
    found = steps.finish(steps.sorted_indexes(range(50), keys, reverse))
    assert found == sorted(range(50), key=keys.__getitem__, reverse=reverse)
