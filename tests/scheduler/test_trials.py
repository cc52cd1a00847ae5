"""Dry runs against what Kueue did when the same manifest was submitted."""

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model.steps import finish
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.catalog.dry_run import dry_runs
from kueue_board.tables.declare import Query
from tests.support.trials import dry_run_parameters, trial_scene, trials_of

SUBMITTED = ("preempt", "fair", "podsets", "preempt-rare", "topology")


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
    by_pod_set = trial["flavors"].values() if kind == "podsets" else [trial["flavors"]]
    assert row["flavors"].split(", ") == sorted({name for each in by_pod_set for name in each.values()})


@pytest.mark.parametrize(("kind", "trial"), each_trial("topology", having="fits_pods"))
def test_as_many_pods_fit_as_kueue_says(kind, trial):
    row = trial_scene(kind).one("dry-run", **dry_run_parameters(trial["manifest"]))
    annotations = trial["manifest"]["spec"]["template"]["metadata"]["annotations"]
    size = int(annotations["kueue.x-k8s.io/podset-slice-size"]) if trial["fits_unit"] == "slice" else 1
    assert row["pods_that_fit"] == trial["fits_pods"] * size, row["summary"]


@pytest.mark.parametrize(("kind", "trial"), each_trial("topology", having="placement"))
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
