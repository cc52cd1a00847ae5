import copy
import json
from random import Random

import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.forecast import Forecast
from kueue_board.model import kinds
from kueue_board.model.store import MOST_EVENTS, Store, key_of
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.reply import ask
from tests.support import recordings
from tests.support.scenes import core, workload

NOW = 1_800_000_000
ZOO = [item for item in recordings.load("zoo-v0.19.2").objects if kinds.kind_of(item) and item.get("type") != "Normal"]
OF_KIND = {name: [item for item in ZOO if item["kind"] == name] for name in sorted({item["kind"] for item in ZOO})}
IN_A_COHORT = [item for item in OF_KIND["ClusterQueue"] if item["spec"].get("cohortName")]


def relist(store, kind, objects, namespace=""):
    draft = store.draft()
    for item in objects:
        draft.apply(kind, item)
    store.replace(kind, namespace, draft)


def loaded(objects):
    store = Store()
    for kind in kinds.ALL:
        relist(store, kind, [item for item in objects if kinds.kind_of(item) is kind])
        store.report(kind, state="ok", loaded=True)
    return store


def tables_of(board):
    scoped = ScopedState(board, Forecast(), EVERYTHING)
    whole = {name: json.loads(b"".join(ask(scoped, name, ()).json())) for name in TABLES if name != "tables"}
    jobs = ([("namespace", row["namespace"]), ("job", row["job"])] for row in whole["jobs"]["rows"])
    return whole, [ask(scoped, "why", job).rows() for job in jobs]


def changed(item, how, donor):
    item = copy.deepcopy(item)
    if how in ("spec", "status"):
        item[how] = donor.get(how)
    elif how == "malformed":
        item["spec"] = item["status"] = "nonsense"
    elif how == "usage":
        item["status"]["flavorsReservation"] = []
    return item


def watch_events(rng, count):
    for _ in range(count):
        among = OF_KIND[rng.choice([*OF_KIND, *["Workload", "ClusterQueue"] * 4])]
        how = rng.choice(["delete", "same", "spec", "status", "usage", "malformed"])
        if how == "usage":
            among = rng.choice([OF_KIND["ClusterQueue"], IN_A_COHORT])
        item, donor = rng.choices(among, k=2)
        yield how == "delete", changed(item, how, donor), rng.random() < 0.5


def main_tables_of(board):
    """These keep what they work out, which must not outlive a change."""
    scoped = ScopedState(board, Forecast(), EVERYTHING)
    return [ask(scoped, name, ()).rows() for name in ("summary", "jobs", "capacity", "quotas", "cluster-queues")]


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_watch_events_ends_like_a_fresh_list(seed):
    def identity(item):
        return item["kind"], *key_of(kinds.kind_of(item), item)

    store, builder, final = loaded(ZOO), StateBuilder(), {identity(item): item for item in ZOO}
    tables_of(builder.analyse(store.view(NOW)))
    for deleted, item, published in watch_events(Random(seed), 30):
        kind = kinds.kind_of(item)
        if deleted:
            store.delete(kind, item)
            final.pop(identity(item), None)
        else:
            store.apply(kind, item)
            final[identity(item)] = item
        if published:
            view = store.view(NOW)
            assert main_tables_of(builder.analyse(view)) == main_tables_of(StateBuilder().analyse(view))
    fresh = StateBuilder().analyse(loaded(list(final.values())).view(NOW))
    assert tables_of(builder.analyse(store.view(NOW))) == tables_of(fresh)


def test_a_view_does_not_change_with_the_store():
    store = loaded([workload("a", {"cpu": 1})])
    before = store.view(NOW)
    store.apply(kinds.WORKLOADS, workload("b", {"cpu": 1}))
    store.delete(kinds.WORKLOADS, workload("a", {"cpu": 1}))
    assert [list(view.of(kinds.WORKLOADS, "team")) for view in (before, store.view(NOW))] == [["wl-a"], ["wl-b"]]


def test_a_relist_keeps_unchanged_records_and_drops_the_deleted():
    kept, gone = workload("kept", {"cpu": 1}), workload("gone", {"cpu": 1})
    store = loaded([kept, gone])
    record = store.of(kinds.WORKLOADS, "team")["wl-kept"]
    relist(store, kinds.WORKLOADS, [kept])
    (left,) = store.all(kinds.WORKLOADS)
    assert left is record


def test_a_flood_of_unrelated_events_does_not_push_out_ours():
    def event(name, kind, time):
        return core(
            "Event", name, "team", type="Warning", involvedObject={"kind": kind, "name": name}, lastTimestamp=time
        )

    store = loaded([core("Job", "ours", "team"), event("ours", "Job", "2026-01-01T00:00:00Z")])
    for index in range(2 * MOST_EVENTS):
        store.apply(kinds.EVENTS, event(f"web-{index}", "Pod", "2026-01-02T00:00:00Z"))
    assert "ours" in store.of(kinds.EVENTS, "team")
    assert len(store.all(kinds.EVENTS)) <= 1.25 * MOST_EVENTS


def test_a_list_of_one_namespace_replaces_only_its_records_faults_and_counts():
    def of(namespace, name, **spec):
        item = workload(name, {"cpu": 1})
        return {**item, "metadata": {**item["metadata"], "namespace": namespace}, "spec": {**item["spec"], **spec}}

    store = loaded(
        [of(namespace, "old", queueName="old") for namespace in "ab"]
        + [of(namespace, "broken", podSets=1) for namespace in "ab"]
    )
    before = store.view(NOW)
    store.touched.clear()
    relist(store, kinds.WORKLOADS, [of("a", name, queueName="new") for name in "xy"], "a")
    store.delete(kinds.WORKLOADS, of("a", "y"))
    after = store.view(NOW)
    assert (list(before.of(kinds.WORKLOADS, "a")), list(after.of(kinds.WORKLOADS, "a"))) == (["wl-old"], ["wl-x"])
    assert after.of(kinds.WORKLOADS, "b") is before.of(kinds.WORKLOADS, "b")
    assert list(after.faults) == [(kinds.WORKLOADS, "b", "wl-broken")]
    assert (store.waiting, store.touched) == ({("a", "new"): 1, ("b", "old"): 1}, {("a", "old"), ("a", "new")})


def test_each_of_two_workloads_with_the_same_unreadable_request_has_its_fault():
    store = loaded([workload(name, {"cpu": "lots"}) for name in "ab"])
    assert [name for _, _, name in store.view(NOW).faults] == ["wl-a", "wl-b"]
