"""A request that is judged by its totals alone gets the diagnosis that the scheduler would give it."""

import json
from random import Random

import pytest

from kueue_board.diagnosis.admin import edited_state
from kueue_board.diagnosis.cache.members import QueueMembers
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, pod_set, workload

_REFUSED = "couldn't assign flavors to pod set main: "
_MESSAGES = (
    None,
    None,
    _REFUSED + "insufficient unused quota for cpu in flavor f, 1 more needed",
    _REFUSED + "flavor f doesn't match node affinity",
    _REFUSED + 'topology "racks" allows to fit only 1 out of 2 pod(s)',
)


def _queue(rng, used):
    quotas = {name: {"cpu": rng.randint(2, 9), "pods": rng.randint(1, 6)} for name in "fg"}
    return cluster_queue("cq", quotas, used=used, pending=12)


def _waiting(rng, number):
    pod_sets = []
    for name in ("main", "other")[: rng.randint(1, 2)]:
        requests = {"cpu": rng.randint(1, 3), **rng.choice([{}] * 7 + [{"example.com/uncovered": 1}])}
        fields = rng.choice([{}, {}, {"minCount": 1}]) if name == "main" else {}
        selector = rng.choice([{}, {}, {"pool": "f"}, {"pool": "g"}, {"pool": "none"}])
        pod_sets.append(pod_set(requests, rng.randint(1, 3), name, fields, nodeSelector=selector))
    return workload(f"job-{number}", *pod_sets, message=rng.choice(_MESSAGES))


@pytest.mark.parametrize("seed", range(20))
def test_the_totals_agree_with_the_scheduler_now_and_after_an_edit(monkeypatch, seed):
    rng = Random(seed)
    used = {name: {"cpu": rng.choice([0, 2, 6])} for name in "fg"}
    flavors = [flavor(name, nodeLabels={"pool": name}) for name in "fg"]
    objects = [_queue(rng, used), local_queue(), *flavors, *(_waiting(rng, number) for number in range(12))]
    edit = json.dumps([_queue(rng, used)])

    def answers():
        scene = Scene(*objects)
        findings = {info.workload.name: scene.state.findings(info) for info in scene.state.infos()}
        return findings, scene.rows("what-if", objects=edit, sort="job")

    by_totals = answers()
    monkeypatch.setattr(QueueMembers, "decided_by_totals", False)
    monkeypatch.setattr(edited_state._RequeuedMembers, "fill", QueueMembers.fill)
    assert by_totals == answers()
