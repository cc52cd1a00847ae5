"""What a new state keeps of the last must be what it would have worked out."""

import copy

import pytest

from kueue_board.diagnosis.admin.problems import find_problems
from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model import kinds
from kueue_board.model.steps import finish
from tests.support.scenes import Scene, cluster_queue, core, flavor, local_queue, workload

NOW = 1_800_000_000
QUOTA = {"f": {"cpu": 4}}
SELECTOR = {"matchLabels": {"tier": "gold"}}


def namespace(name, **labels):
    return core("Namespace", name, labels=labels)


def before_and_after(change):
    """Return a state, the next one after a change to the store, and the latter as it is without a predecessor."""
    queue = cluster_queue("cq", QUOTA, namespaceSelector=SELECTOR)
    namespaces = [namespace("kube-system"), namespace("team", tier="gold")]
    store = Scene(flavor(), queue, local_queue(), *namespaces, workload("waits", {"cpu": 1})).store
    builder = StateBuilder()
    before = builder.analyse(store.view(NOW))
    assert finish(find_problems(before)) == []
    change(store, copy.deepcopy(queue))
    return before, builder.analyse(store.view(NOW)), StateBuilder().analyse(store.view(NOW))


def test_usage_and_workloads_leave_the_setup_as_it_is():
    def use(store, queue):
        queue["status"] = cluster_queue("cq", QUOTA, used={"f": {"cpu": 2}}, pending=2)["status"]
        store.apply(kinds.CLUSTER_QUEUES, queue)
        store.apply(kinds.WORKLOADS, workload("other", {"cpu": 1}, namespace="elsewhere"))

    before, after, _ = before_and_after(use)
    assert after.setup_memo is before.setup_memo
    assert after.namespaces["team"] is before.namespaces["team"]


CHANGES = {
    "a flavor is deleted": lambda store, _: store.delete(kinds.FLAVORS, flavor()),
    "a Namespace loses a label": lambda store, _: store.apply(kinds.NAMESPACES, namespace("team")),
    "a LocalQueue is redirected": lambda store, _: store.apply(kinds.LOCAL_QUEUES, local_queue("gone")),
    "a queue is stopped": lambda store, queue: store.apply(
        kinds.CLUSTER_QUEUES, queue | {"spec": queue["spec"] | {"stopPolicy": "Hold"}}
    ),
    "a queue is malformed": lambda store, queue: store.apply(kinds.CLUSTER_QUEUES, queue | {"spec": "nonsense"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_setup_shows_in_the_problems_and_the_workloads(change):
    before, after, fresh = before_and_after(CHANGES[change])
    assert finish(find_problems(after)) == finish(find_problems(fresh)) != []
    reasons = [[state.reason(info) for info in state.infos()] for state in (before, after, fresh)]
    assert reasons[0] != reasons[1] == reasons[2]
