"""What-if covers the whole change: its fields, deletions, priority classes, and why nobody is affected."""

import json

import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model.release_evidence import parse_release
from kueue_board.tables.errors import BadQueryError
from tests.support.scenes import API, Scene, admitted, cluster_queue, cohort, flavor, local_queue, pick, workload


def cpus(amount):
    return {"f": {"cpu": amount}}


def priority_class(name, value):
    return {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": name}, "value": value}


def what_if(scene, *objects, table="what-if", **parameters):
    return scene.table(table, objects=json.dumps(objects), **parameters)


def effects(reply):
    return [pick(row, "job effect") for row in reply["rows"]]


def test_each_changed_field_is_given_before_and_after():
    scene = Scene(flavor(), cluster_queue("cq", cpus(4), cohortName="all"), local_queue())
    edited = cluster_queue("cq", cpus(("1500m", 2)), cohortName="all", stopPolicy="Hold")
    rows = what_if(scene, flavor(), edited, cohort("all", cpus(8)), table="what-if-changes", prune="true")["rows"]
    assert [pick(row, "name operation field before after") for row in rows] == [
        ("cq", "changed", "nominalQuota of cpu in f", "4", "1500m"),
        ("cq", "changed", "stopPolicy", None, "Hold"),
        ("cq", "changed", "borrowingLimit of cpu in f", None, "2"),
        ("all", "created", "nominalQuota of cpu in f", None, "8"),
        ("lq", "deleted", None, None, None),
    ]


@pytest.mark.parametrize(
    ("deleted", "effect", "problem"),
    [
        ("ResourceFlavor", "blocked", "FlavorMissing"),
        ("ClusterQueue", "blocked", "ClusterQueueMissing"),
        ("LocalQueue", "blocked", None),
        ("Cohort", "never_starts", None),
    ],
)
def test_prune_deletes_what_the_files_lack(deleted, effect, problem):
    queue = cluster_queue("cq", cpus(2), used=cpus(3), cohortName="all")
    setup = flavor(), cohort("all", cpus(2)), queue, local_queue()
    scene = Scene(*setup, cohort("other"), admitted("running", {"cpu": 3}), workload("next", {"cpu": 3}))
    files = [cohort("other"), *(item for item in setup if item["kind"] != deleted)]
    assert effects(what_if(scene, *files)) == []
    assert effects(what_if(scene, *files, prune="true")) == [("next", effect)]
    problems = what_if(scene, *files, table="what-if-problems", prune="true", severity="error")["rows"]
    assert [row["code"] for row in problems] == ([problem] if problem else [])


@pytest.mark.parametrize("parameters", [{"prune": "yes", "objects": "[]"}, {"prune": "true", "nominal_quota": 1}])
def test_a_wrong_prune_is_refused(parameters):
    with pytest.raises(BadQueryError, match="prune"):
        Scene(flavor(), cluster_queue("cq", cpus(1)), workload("any", {"cpu": 1})).table("what-if", **parameters)


def test_a_priority_class_reaches_the_workloads_that_have_it():
    queue = cluster_queue("cq", cpus(1), used=cpus(1), preemption={"withinClusterQueue": "LowerPriority"})
    waiting = workload("next", {"cpu": 1}, priority=1, priorityClassRef={"name": "low"})
    scene = Scene(
        flavor(), queue, local_queue(), priority_class("low", 1), admitted("old", {"cpu": 1}, priority=5), waiting
    )
    assert effects(what_if(scene, priority_class("low", 9))) == [("old", "preempted"), ("next", "starts")]
    assert effects(what_if(scene, priority_class("low", 4))) == []
    pruned = what_if(scene, flavor(), queue, local_queue(), prune="true")
    assert "New Jobs that name the WorkloadPriorityClass low would not be queued" in pruned["meta"]["warning"]


@pytest.mark.parametrize(
    "left_out",
    [
        {"apiVersion": API, "kind": "ProvisioningRequestConfig", "metadata": {"name": "new"}},
        cluster_queue("cq", cpus(1), concurrentAdmissionPolicy={"migration": {"mode": "TryPreferredFlavors"}}),
    ],
)
def test_what_is_left_out_is_never_called_the_same(left_out):
    scene = Scene(flavor(), cluster_queue("cq", cpus(1)), local_queue(), workload("any", {"cpu": 2}))
    assert "the same as the present set-up" in what_if(scene, flavor())["meta"]["warning"]
    warning = what_if(scene, flavor(), left_out)["meta"]["warning"]
    assert "the same as" not in warning
    assert "not tried" in warning


@pytest.mark.parametrize(("limit", "expected"), [(20, [("BorrowingLimitHasNoEffect", True)]), (6, [])])
def test_a_problem_is_shown_if_it_gets_worse(limit, expected):
    def borrower(limit):
        return cluster_queue("cq", cpus((1, limit)), cohortName="all")

    scene = Scene(flavor(), cohort("all", cpus(2)), borrower(10), local_queue())
    rows = what_if(scene, borrower(limit), table="what-if-problems")["rows"]
    assert [pick(row, "code existed") for row in rows] == expected


def test_where_no_job_is_affected_it_says_why():
    scene = Scene(flavor(), cluster_queue("cq", cpus(8), used=cpus(6)), local_queue(), admitted("running", {"cpu": 6}))
    lowered = scene.table("what-if", cluster_queue="cq", nominal_quota=4)
    assert lowered["rows"] == []
    assert "holds 6 CPUs in f, which is over its new maximum of 4" in lowered["meta"]["warning"]
    raised = scene.table("what-if", cluster_queue="cq", nominal_quota=9)["meta"]["warning"]
    assert "No Job is affected now: Kueue lets 1 running Job finish." in raised
    assert "maximum" not in raised


def on_release(release, *objects):
    scene = Scene(*objects)
    scene.store.stated_release = parse_release(release)
    scene.state = StateBuilder().analyse(scene.store.view(scene.state.view.now))
    return scene


@pytest.mark.parametrize(
    ("release", "policy", "noted"), [("0.13", "Any", True), ("0.13", "Never", False), ("0.13.6", "Any", False)]
)
def test_a_rule_that_matters_and_differs_within_the_range_is_noted(release, policy, noted):
    queue = cluster_queue("cq", cpus(1), cohortName="all")
    scene = on_release(release, flavor(), queue, local_queue(), workload("next", {"cpu": 2}))
    edited = cluster_queue("cq", cpus(2), cohortName="all", preemption={"reclaimWithinCohort": policy})
    assert ("differ in preemption" in (what_if(scene, edited)["meta"]["warning"] or "")) is noted


@pytest.mark.parametrize(
    ("release", "affected", "noted"), [("0.15.2", 0, True), ("0.15.3", 2, False), ("0.15", 2, True)]
)
def test_an_older_release_gives_a_new_priority_only_to_new_jobs(release, affected, noted):
    queue = cluster_queue("cq", cpus(1), used=cpus(1), preemption={"withinClusterQueue": "LowerPriority"})
    waiting = workload("next", {"cpu": 1}, priority=1, priorityClassRef={"name": "low"})
    running = admitted("old", {"cpu": 1}, priority=5)
    scene = on_release(release, flavor(), queue, local_queue(), priority_class("low", 1), running, waiting)
    reply = what_if(scene, priority_class("low", 9))
    assert len(reply["rows"]) == affected
    assert ("only new Jobs get the new value" in (reply["meta"]["warning"] or "")) is noted
