"""Dry runs against what Kueue did when the same manifest was submitted."""

import random
from collections import Counter

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model.admission import Domain
from kueue_board.model.steps import finish
from kueue_board.scheduler.domains import Placement, kind_of_pod
from kueue_board.scheduler.pod_counts import PodCounts
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.catalog.dry_run import dry_runs
from kueue_board.tables.declare import Query
from tests.support.trials import dry_run_parameters, trial_scene, trials_of

TOPOLOGY = ("topology", "v0.11.4/topology")
SUBMITTED = (
    "v0.15.8/podsets",
    "preempt",
    "fair",
    "podsets",
    "preempt-rare",
    "v0.11.4/preempt",
    "v0.11.4/fair",
    "v0.11.4/podsets",
    *TOPOLOGY,
)


def each_trial(*kinds, having="manifest"):
    found = [(kind, trial) for kind in kinds for trial in trials_of(kind) if having in trial]
    return [pytest.param(kind, trial, id=f"{kind}-{trial['tree']}") for kind, trial in found]


@pytest.mark.parametrize(("kind", "trial"), each_trial(*SUBMITTED))
def test_a_dry_run_gets_kueues_outcome_victims_and_flavors(kind, trial):
    row = trial_scene(kind).one("dry-run", **dry_run_parameters(trial["manifest"]))
    if not trial["admitted"]:
        assert row["outcome"] in ("waits", "never"), row["summary"]
        assert row["starts_now"] is False
        return
    assert row["outcome"] == ("preempts" if trial["victims"] else "starts"), row["summary"]
    assert sorted(filter(None, (row["would_preempt"] or "").split(", "))) == sorted(trial["victims"])
    by_pod_set = trial["flavors"].values() if kind.endswith("podsets") else [trial["flavors"]]
    flavors = sorted({name for of_pod_set in by_pod_set for name in of_pod_set.values()})
    assert (row["flavors"] or "") == ", ".join(flavors)


@pytest.mark.parametrize(("kind", "trial"), each_trial(*TOPOLOGY, having="fits_pods"))
def test_as_many_pods_fit_as_kueue_says(kind, trial):
    row = trial_scene(kind).one("dry-run", **dry_run_parameters(trial["manifest"]))
    annotations = trial["manifest"]["spec"]["template"]["metadata"]["annotations"]
    size = int(annotations["kueue.x-k8s.io/podset-slice-size"]) if trial["fits_unit"] == "slice" else 1
    assert row["pods_that_fit"] == trial["fits_pods"] * size, row["summary"]


@pytest.mark.parametrize(("kind", "trial"), each_trial(*TOPOLOGY, having="placement"))
def test_pods_are_placed_where_kueue_placed_them(kind, trial):
    scoped = ScopedState(trial_scene(kind).state, Forecast(), EVERYTHING)
    (job,) = finish(dry_runs(scoped, Query(arguments=dry_run_parameters(trial["manifest"])))).items
    (placement,) = job.prediction.decision.placements
    names = {values[-1] if placement.by_node else "/".join(values): pods for values, pods in placement.domains}
    assert names == trial["placement"]


def test_a_workload_that_kueue_takes_to_fit_is_told_why_nothing_is_preempted():
    (trial,) = (each for each in trials_of("preempt-rare") if "no longer fits" in each["message"])
    row = trial_scene("preempt-rare").one("dry-run", **dry_run_parameters(trial["manifest"]))
    assert "PreemptionOverBorrowing" in row["summary"]


def test_counting_only_the_promising_leaves_agrees_with_counting_all():
    scene, rng, compared = trial_scene("topology"), random.Random(1), Counter()
    for name, shared in scene.state.rooms.items():
        pod_sets = [each for info in scene.state.queues[f"{name}-q0"].infos for each in info.demand.pod_sets]
        room = shared.copy()
        for pod_set in rng.choices(pod_sets, k=6) if pod_sets and room.topology.leaves else ():
            pod_set = pod_set._replace(pods=rng.choice([2, 4, 8]))
            pods = PodCounts(room.topology, room.free, kind_of_pod(pod_set)).pods
            level = room.topology.required_level(pod_set.spec)
            expected = min(pod_set.pods, sum(pods[0]) if level is None else max(pods[level]))
            room._counts.clear()
            assert room.fitting(pod_set) == expected, name
            compared[expected == pod_set.pods] += 1
            somewhere = [Domain(rng.choice(room.topology.leaves), 1)]
            room.add(Placement(name, pod_set.per_pod, room.topology.by_node, somewhere), rng.choice([1, -1]))
    assert min(compared[True], compared[False]) > 20
