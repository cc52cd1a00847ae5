"""The figures are the tables', unknown is absent, and users cannot multiply the series."""

from collections import Counter

import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.reasons.codes import NEEDS_A_PERSON, NOT_RUNNING
from kueue_board.model import kinds
from kueue_board.model.pending import Poll, QueueKey
from kueue_board.web.metrics import samples
from tests.support import recordings
from tests.support.kinds import ADD_ONS
from tests.support.scenes import Scene, admitted, cluster_queue, flavor, local_queue, workload
from tests.web.metrics.scrapes import Replica, scrape

PLACE = "cluster_queue namespace local_queue"


def queue(cpus=4, used=0, **spec):
    return flavor(), cluster_queue("cq", {"f": {"cpu": cpus}}, used={"f": {"cpu": used}}, **spec), local_queue()


def nonzero(sums):
    return {key: value for key, value in sums.items() if value}


def place(row):
    named = "" if row["reason"] == "LocalQueueMissing" else row["local_queue"]
    return row["cluster_queue"] or "", row["namespace"], named


@pytest.fixture(scope="module", params=recordings.NAMES)
def recorded(request):
    scene = Scene.of(request.param)
    return scene, scrape(scene)


def test_counts_are_the_rows_of_the_tables(recorded):
    scene, metrics = recorded
    pending, running = scene.rows("pending-workloads"), scene.rows("workloads", status="admitted")
    assert pending
    for name, rows in {
        "pending_workloads": pending,
        "never_starting_workloads": [row for row in pending if row["never_starts"]],
        "admitted_not_running_workloads": [row for row in running if row["reason"] in NOT_RUNNING],
    }.items():
        assert nonzero(metrics.sums(name, f"{PLACE} reason")) == Counter((*place(row), row["reason"]) for row in rows)
    assert nonzero(metrics.sums("admitted_workloads", PLACE)) == Counter(map(place, running))


def test_waits_are_the_tables(recorded):
    scene, metrics = recorded
    rows = scene.rows("pending-workloads", sort="wait_seconds")
    oldest = {place(row): row["wait_seconds"] for row in rows}
    startable = {
        place(row): row["wait_seconds"]
        for row in rows
        if row["reason"] not in NEEDS_A_PERSON and not row["never_starts"]
    }
    assert nonzero(metrics.sums("pending_oldest_wait_seconds", PLACE)) == nonzero(oldest)
    assert nonzero(metrics.sums("pending_oldest_startable_wait_seconds", PLACE)) == nonzero(startable)
    for (name, bound), count in metrics.sums("pending_workloads_by_wait", "cluster_queue le").items():
        assert count == sum(place(row)[0] == name and row["wait_seconds"] <= float(bound) for row in rows)
    assert metrics.total("pending_workloads_by_wait", le="+Inf") == len(rows)


def test_quota_and_demand_are_the_tables(recorded):
    scene, metrics = recorded
    rows = scene.rows("quotas")
    for column in ("nominal", "reserved", "available", "max_available"):
        known = {(r["cluster_queue"], r["flavor"], r["resource"]): r[column] for r in rows if r[column] is not None}
        assert metrics.sums(f"quota_{column}", "cluster_queue flavor resource") == known
    demand = metrics.sums("pending_demand", "cluster_queue resource")
    for row in rows:
        assert demand.get((row["cluster_queue"], row["resource"]), 0) == pytest.approx(row["pending_demand"] or 0)
    summary = scene.one("summary")
    assert (metrics.total("pending_demand", resource="cpu") or 0) == pytest.approx(summary["pending_cpu"])
    assert (metrics.total("pending_demand", resource="memory") or 0) == summary["pending_memory_bytes"]


def test_queues_and_sources_are_the_tables(recorded):
    scene, metrics = recorded
    rows = scene.rows("cluster-queues")
    assert metrics.sums("cluster_queue_active", "cluster_queue") == {row["name"]: row["active"] for row in rows}
    assert metrics.sums("cluster_queue_stopped", "cluster_queue") == {r["name"]: bool(r["stop_policy"]) for r in rows}
    assert metrics.sums("cluster_queue_info", "cluster_queue cohort strategy") == {
        (row["name"], row["cohort"] or "", row["strategy"]): 1 for row in rows
    }
    status = [row for row in scene.rows("status") if row["source"] not in ADD_ONS or row["state"] == "ok"]
    assert nonzero(metrics.sums("source_state", "source state")) == {(r["source"], r["state"]): 1 for r in status}
    for column in ("objects", "age_seconds"):
        known = {row["source"]: row[column] for row in status if row[column] is not None}
        assert metrics.sums(f"source_{column}", "source") == known


def test_a_queue_counted_in_slices_gives_the_same(monkeypatch):
    scene = Scene.of("zoo-v0.19.2")
    whole = scrape(scene)
    monkeypatch.setattr(samples, "_LARGEST_BATCH", 2)
    assert [s for s in scrape(scene).samples if "cluster_queue" in s.labels] == [
        s for s in whole.samples if "cluster_queue" in s.labels
    ]


def test_an_empty_queue_has_real_zeros():
    # Files with no Workload at all say nothing about Workloads.
    metrics = scrape(Scene(*queue(queueingStrategy="StrictFIFO"), workload("a", {"cpu": 1}, namespace="elsewhere")))
    for name in (
        "pending_workloads",
        "never_starting_workloads",
        "admitted_workloads",
        "pending_demand",
        "pending_oldest_wait_seconds",
        "pending_workloads_by_wait",
        "head_blocked_workloads_that_fit",
    ):
        assert metrics.total(name, cluster_queue="cq") == 0, name


def test_what_cannot_be_read_has_no_series():
    objects = (*queue(queueingStrategy="StrictFIFO"), workload("a", {"cpu": 1}), admitted("b", {"cpu": 1}))
    blind = scrape(Scene(*objects, forbidden=[kinds.WORKLOADS]))
    assert blind.total("quota_nominal") == 4
    assert not [s.name for s in blind.samples if "workloads" in s.name or "pending" in s.name]
    no_queues = scrape(Scene(*objects, forbidden=[kinds.CLUSTER_QUEUES, kinds.PODS]))
    assert (no_queues.total("pending_workloads"), no_queues.total("admitted_workloads")) == (1, 1)
    for name in ("quota_nominal", "cluster_queue_active", "cluster_queue_stopped", "admitted_not_running_workloads"):
        assert no_queues.total(name) is None, name
    assert scrape(Scene(*objects)).total("problems") == 0
    assert scrape(Scene(*objects, forbidden=[kinds.LOCAL_QUEUES])).total("problems") is None


@pytest.mark.parametrize(("poll", "pending"), [(Poll(read_at=1), 0), (Poll(error="it answered 500"), None)])
def test_without_workloads_a_zero_needs_an_answer_for_that_queue(poll, pending):
    scene = Scene(*queue(), forbidden=[kinds.WORKLOADS])
    scene.store.report(kinds.VISIBILITY, state="ok", loaded=True)
    scene.store.polls[QueueKey("", "cq")] = poll
    scene.state = StateBuilder().analyse(scene.store.view(2))
    metrics = scrape(scene)
    assert metrics.total("pending_workloads") == metrics.total("pending_workloads_by_wait") == pending
    assert metrics.total("admitted_workloads") is None


def test_a_replica_that_is_still_loading_reports_only_its_health():
    replica = Replica(Scene(*queue(), workload("a", {"cpu": 1})))
    replica.engine.ready = False
    metrics = replica.scrape()
    assert (metrics.total("build_info"), metrics.total("pending_workloads")) == (1, None)


def test_users_cannot_add_series():
    def series(count):
        lost = [workload(f"lost-{n}", {"cpu": 1}, queueName=f"invented-{n}") for n in range(count)]
        odd = [workload(f"odd-{n}", {"cpu": 1, f"invented-{n}.example/gpu": 1}) for n in range(count)]
        metrics = scrape(Scene(*queue(), *lost, *odd))
        assert "invented" not in metrics.text
        assert metrics.total("pending_workloads", local_queue="", reason="LocalQueueMissing") == count
        assert metrics.total("pending_workloads", reason="ResourceNotCovered") == count
        return len(metrics.samples)

    assert series(1) == series(40)


def test_names_from_a_file_stay_text():
    name = 'a"b\\n\n} 1 %s é'
    assert scrape(Scene(cluster_queue(name))).sums("cluster_queue_info", "cluster_queue") == {name: 1}


@pytest.mark.parametrize(
    ("strategy", "used", "fitting"), [("StrictFIFO", 2, 2), ("StrictFIFO", 4, 0), ("BestEffortFIFO", 2, None)]
)
def test_only_those_that_fit_count_as_blocked_by_the_head(strategy, used, fitting):
    line = [workload(f"job-{n}", {"cpu": cpus}, priority=-n) for n, cpus in enumerate((4, 1, 2, 3, 9))]
    metrics = scrape(Scene(*queue(used=used, queueingStrategy=strategy), *line))
    assert metrics.total("head_blocked_workloads_that_fit") == fitting


def test_waits_grow_in_a_queue_that_has_not_changed():
    job = workload("a", {"cpu": 1})
    job["metadata"]["creationTimestamp"] = "2026-01-01T00:59:00Z"
    scene, builder = Scene(*queue(), job), StateBuilder()
    replica, seen, states = Replica(scene), [], set()
    for later in (0, 1):
        replica.engine.cluster = builder.analyse(scene.store.view(scene.state.view.now + later))
        states.add(replica.engine.cluster.queues["cq"])
        metrics = replica.scrape()
        seen.append((metrics.total("pending_oldest_wait_seconds"), metrics.total("pending_workloads_by_wait", le="60")))
    assert (len(states), seen) == (1, [(60, 1), (61, 0)])


@pytest.mark.parametrize(
    ("kind", "state", "loaded", "stale"),
    [
        (kinds.WORKLOADS, "stale", True, 1),
        (kinds.CLUSTER_QUEUES, "forbidden", True, 1),
        (kinds.CLUSTER_QUEUES, "forbidden", False, 0),
        (kinds.COHORTS, "absent", True, 0),
        (kinds.VISIBILITY, "stale", True, 0),
    ],
)
def test_stale_means_that_the_figures_rest_on_old_objects(kind, state, loaded, stale):
    scene = Scene(*queue(), workload("a", {"cpu": 1}))
    scene.store.report(kind, state=state, loaded=loaded)
    scene.state = StateBuilder().analyse(scene.store.view(scene.state.view.now))
    metrics = scrape(scene)
    assert (metrics.total("stale"), metrics.total("pending_workloads")) == (stale, 1)
