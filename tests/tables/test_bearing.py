"""The warning of `why` names only the sources that would have changed its answer."""

import pytest

from kueue_board.model import kinds
from tests.support.scenes import Scene, admitted, cluster_queue, condition, flavor, local_queue, workload

CPU = {"cpu": 1}
ALL_BUT_WORKLOADS = [kind for kind in kinds.WATCHED if kind is not kinds.WORKLOADS]


def scene_without(forbidden, **queue):
    return Scene(
        flavor(),
        cluster_queue("cq", {"f": CPU}, used={"f": CPU}, **queue),
        local_queue(),
        admitted("holds", CPU),
        admitted("done", CPU, conditions=[condition("Finished", True, "Succeeded")]),
        workload("waits", CPU),
        workload("off", CPU, active=False),
        forbidden=forbidden,
    )


def resources_asked_for(scene, job):
    warning = scene.table("why", namespace="team", job=job)["meta"]["warning"] or ""
    granted = warning.partition("grant list and watch on ")[2].partition(". ")[0].rstrip(".")
    return {resource.partition(".")[0] for resource in granted.split(", ") if resource}


@pytest.mark.parametrize(
    ("job", "resources"),
    [
        ("waits", {"localqueues", "clusterqueues", "resourceflavors", "limitranges"}),
        ("holds", {"clusterqueues", "jobs", "pods"}),
        ("absent", {"jobs", "pods"}),
        ("done", set()),
        ("off", set()),
    ],
)
def test_one_who_reads_only_workloads_is_told_of_few_kinds(job, resources):
    assert resources_asked_for(scene_without(ALL_BUT_WORKLOADS), job) == resources


def test_cohorts_are_missed_only_by_a_queue_in_one():
    assert resources_asked_for(scene_without([kinds.COHORTS]), "waits") == set()
    assert resources_asked_for(scene_without([kinds.COHORTS], cohortName="all"), "waits") == {"cohorts"}


@pytest.fixture(scope="module")
def whole():
    return Scene.of("zoo-v0.19.2", shares=True)


@pytest.mark.parametrize("kind", [kind for kind in ALL_BUT_WORKLOADS if not kind.add_on], ids=lambda kind: kind.source)
def test_a_kind_that_is_not_mentioned_would_not_have_changed_the_verdict(kind, whole):
    lacking = Scene.of("zoo-v0.19.2", forbidden=[kind])
    for row in whole.rows("workloads"):
        asked = {"namespace": row["namespace"], "workload": row["name"], "columns": "reason,outcome,never_starts,stuck"}
        reply = lacking.table("why", **asked)
        if kind.title not in (reply["meta"]["warning"] or ""):
            assert reply["rows"] == whole.rows("why", **asked), row["name"]
