"""No cluster or request may cost without bound. These tests count work and objects; the benchmark measures time."""

import gc
import random
import tracemalloc

import orjson
import pytest

from kueue_board.diagnosis.cache import cluster_queue as queue_cache
from kueue_board.diagnosis.cache import members, ordering
from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.cache.members import QueueMembers
from kueue_board.model import steps
from kueue_board.model.caches import recent_values
from kueue_board.model.store import Store
from kueue_board.sources.files import load_documents
from kueue_board.wording.units import near_names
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
    held = [trace.size for trace in tracemalloc.take_snapshot().traces]
    tracemalloc.stop()
    # A table of the whole process may grow by any amount, in one block. Kept inputs would be 20 blocks.
    assert sum(min(block, size) for block in held) < 10 * size


def test_a_workload_keeps_its_record_however_many_other_shapes_were_read_since():
    store, first = Store(), workload("first", {"cpu": 1})
    load_documents(store, [first, *(workload(f"j{n}", {"memory": n}) for n in range(9_000))])
    before = store.view(0)
    load_documents(store, [first])
    assert store.view(0).records == before.records


def test_shared_values_are_bounded_by_their_size():
    share = recent_values(1000, 10_000)
    first = share("x" * 3000)
    assert share("".join(["x"] * 3000)) is first
    for letter in "abc":
        share((letter * 3000,))
    assert share("".join(["x"] * 3000)) is not first


@pytest.mark.parametrize("typed", ["trian-004711", "train-0o4711", "train-04711", "xtrain-004711"])
def test_a_mistyped_name_is_found_among_many(typed):
    names = [f"{stem}-{number:06}" for stem in ("eval", "train") for number in range(5000)]
    assert "train-004711" in near_names(typed, names)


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
        # Kueue would put the small ones together, though each belongs beside a large one.
        (["400m"] * 16 + ["600m"] * 16, "Unknown", "unknown"),
        (["600m"] * 16 + ["400m"] * 16, "PendingEvaluation", "starts"),
        # They can never start, which only a search of every assignment would show.
        (["900m"] * 15 + ["400m"] * 3 + ["1m"] * 12, "Unknown", "unknown"),
    ],
)
def test_many_pod_sets_are_never_told_to_wait_in_an_empty_queue(cpus, reason, outcome):
    pod_sets = [pod_set({"cpu": cpu}, name=f"p{n}") for n, cpu in enumerate(cpus)]
    scene = Scene(*one_cpu_in_each(16), workload("x", *pod_sets))
    assert pick(scene.why("x"), "reason outcome") == (reason, outcome)


def test_a_request_that_fits_only_in_flavors_that_kueue_never_picks_is_unknown():
    cpus = ["400m", "400m", "600m", "600m"]
    objects = *one_cpu_in_each(2), workload("x", *(pod_set({"cpu": cpu}, name=f"p{n}") for n, cpu in enumerate(cpus)))
    row = Scene(*objects).why("x")
    assert pick(row, "reason outcome") == ("Unknown", "unknown")
    assert "one pod set at a time" in row["summary"]


def test_the_classes_of_a_long_queue_that_keep_no_options_are_diagnosed_as_the_others(monkeypatch):
    monkeypatch.setattr(members, "MANY_CLASSES", 2)
    jobs = (workload(f"j{n}", {"cpu": n}) for n in range(1, 10))
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8}}, used={"f": {"cpu": 3}}), local_queue(), *jobs)
    reasons = [row["reason"] for row in scene.rows("workloads")]
    assert reasons == ["PendingEvaluation"] * 5 + ["WaitingForQuota"] * 3 + ["ExceedsMaxQuota"]
    assert sum(each.options is not None for each in scene.state.queues["cq"].members.classes) == 3


@pytest.mark.parametrize("priority", [-1, 0, 2, 4, 5])
def test_a_dry_run_counts_those_ahead_in_a_line_of_many_blocks(monkeypatch, priority):
    monkeypatch.setattr(ordering, "_BLOCK_SIZE", 3)
    jobs = (workload(f"j{n}", {"cpu": 1}, priority=n % 5) for n in range(20))
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 1}}, used={"f": {"cpu": 1}}), local_queue(), *jobs)
    row = scene.one("dry-run", namespace="team", requests="cpu=1", priority_value=priority)
    assert row["ahead"] == sum(n % 5 >= priority for n in range(20))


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

    monkeypatch.setattr(QueueMembers, "decided_by_totals", False)  # As under a topology, each needs the scheduler.
    jobs = [workload(f"j{n}", {"cpu": n}) for n in range(1, 51)]
    scene, builder = Scene(flavor(), queue_with(90), local_queue(), *jobs), StateBuilder()
    changed(scene, builder)
    diagnosed, evaluated = (
        calls_of(monkeypatch, QueueMembers, "diagnose"),
        calls_of(monkeypatch, queue_cache, "evaluate"),
    )
    for change, work in [
        (workload("urgent", {"cpu": 60}, priority=9), (1, 1)),
        (workload("j7", {"cpu": 7}, active=False), (1, 0)),
        (workload("twin", {"cpu": 9}), (0, 0)),
        (queue_with(70), (0, 30)),
        (queue_with(0, nominal=40), (51, 40)),
    ]:
        del diagnosed[:], evaluated[:]
        changed(scene, builder, change)
        assert (len(diagnosed), len(evaluated)) == work
        assert [scene.state.findings(info) for info in scene.state.infos()] == afresh()


def test_another_quota_works_out_only_the_requests_that_their_totals_do_not_settle(monkeypatch):
    jobs = [workload(f"j{n}", {"cpu": n}) for n in range(1, 51)]
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 50}}, used={"f": {"cpu": 47}}), local_queue(), *jobs)
    diagnosed = calls_of(monkeypatch, QueueMembers, "diagnose")
    evaluated = calls_of(monkeypatch, queue_cache, "evaluate")
    rows = scene.rows("what-if", cluster_queue="cq", nominal_quota=48)
    assert [pick(row, "job effect") for row in rows] == [("j49", "never_starts"), ("j50", "never_starts")]
    assert (len(diagnosed), len(evaluated)) == (2, 0)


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
