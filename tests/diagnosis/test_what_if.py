"""What a change to the set-up would do, against what Kueue did and against cases that the trials lack."""

import json

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model import kinds
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.catalog import problems
from kueue_board.tables.catalog import what_if as what_if_table
from kueue_board.tables.errors import BadQueryError, ForbiddenError
from kueue_board.tables.reply import ask
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    cohort,
    condition,
    flavor,
    local_queue,
    pod_set,
    workload,
)
from tests.support.trials import trial_scene, trials_of

SHORT = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor f, {} more needed"
URGENT = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def effects(scene, *objects, **parameters):
    rows = scene.rows("what-if", **(parameters or {"objects": json.dumps(objects)}))
    return {row["job"]: row["effect"] for row in rows}


def detail(scene, job, *objects):
    return scene.one("what-if", objects=json.dumps(objects), job=job)["detail"]


def queue(cpu=4, **spec):
    return cluster_queue("cq", {"f": {"cpu": cpu}}, **{"used": {"f": {"cpu": 4}}, **spec})


def full(*more, cq=None, **options):
    """Four CPUs are held, one Job waits for two, and one asks for more than there is."""
    jobs = [admitted("runs", {"cpu": 4}), workload("waits", {"cpu": 2}, priority=5, message=SHORT.format(2))]
    return Scene(cq or queue(), flavor(), local_queue(), *jobs, workload("giant", {"cpu": 7}), *more, **options)


@pytest.mark.parametrize("trial", trials_of("change"), ids=lambda trial: f"{trial['tree']}-{trial['edit']}")
def test_it_names_the_jobs_that_kueue_started_and_preempted(trial):
    rows = trial_scene("change").rows("what-if", objects=json.dumps([trial["object"]]))

    def having(effect):
        return sorted(f"{row['namespace']}/{row['job']}" for row in rows if row["effect"] == effect)

    assert (having("starts"), having("preempted")) == (sorted(trial["started"]), sorted(trial["preempted"]))
    assert not having("unknown")


@pytest.mark.parametrize(
    ("nominal", "expected"),
    [
        ("6", {"waits": "starts"}),
        ("5500m", {}),
        ("7", {"waits": "starts", "giant": "can_start"}),
        ("13", {"waits": "starts", "giant": "starts"}),
        ("1", {"waits": "never_starts"}),
    ],
)
def test_one_quota_as_parameters(nominal, expected):
    assert effects(full(), cluster_queue="cq", nominal_quota=nominal) == expected


def test_it_changes_nothing():
    scene = full()
    before = scene.table("workloads"), scene.table("quotas")
    assert effects(scene, queue(13, stopPolicy="HoldAndDrain"))
    assert (scene.table("workloads"), scene.table("quotas")) == before


def test_the_details_give_the_cause():
    scene = full()
    assert detail(scene, "waits", queue(1)).endswith("it asks for 2 CPUs, and cq can have at most 1 in f.")
    assert detail(scene, "runs", queue(**URGENT)).startswith("It would be preempted by team/waits, to make room")
    missing = cluster_queue("cq", {"typo": {"cpu": 4}})
    assert detail(scene, "waits", missing).endswith("its ClusterQueue is inactive (FlavorNotFound: typo).")


def test_the_status_in_a_file_does_not_replace_the_live_usage():
    assert effects(full(), queue(5, used={})) == {}


def test_stopping_a_queue_drains_it_only_with_hold_and_drain():
    assert effects(full(), queue(stopPolicy="Hold")) == {"waits": "blocked"}
    assert effects(full(), queue(stopPolicy="HoldAndDrain")) == {"runs": "evicted", "waits": "blocked"}


def test_draining_a_local_queue_frees_quota_for_another():
    scene = full(local_queue(name="other"), workload("next", {"cpu": 3}, queueName="other"))
    stopped = local_queue(stopPolicy="HoldAndDrain")
    assert effects(scene, stopped) == {"runs": "evicted", "waits": "blocked", "next": "starts"}


def test_resuming_a_queue_starts_what_it_had_drained():
    drained = [condition("QuotaReserved", False, "Inadmissible", "ClusterQueue cq is inactive")]
    drained.append(condition("Requeued", False, "ClusterQueueStopped", "The ClusterQueue is stopped"))
    stopped = queue(used={}, stopPolicy="HoldAndDrain")
    stopped["status"]["conditions"] = [condition("Active", False, "Stopped")]
    scene = Scene(stopped, flavor(), local_queue(), workload("was", {"cpu": 1}, status={"conditions": drained}))
    assert effects(scene, queue()) == {"was": "starts"}


def test_new_objects_start_the_jobs_that_named_them():
    scene = full(workload("lost", {"cpu": 1}, queueName="new", message="LocalQueue new doesn't exist"))
    new = cluster_queue("second", {"g": {"cpu": 1}}), local_queue("second", "new")
    assert effects(scene, *new, flavor("g")) == {"lost": "starts"}
    assert effects(scene, *new) == {}


def test_kueues_message_about_the_old_flavor_is_set_aside():
    said = "couldn't assign flavors to pod set main: untolerated taint {spot true NoSchedule <nil>} in flavor f"
    tainted = flavor(nodeTaints=[{"key": "spot", "value": "true", "effect": "NoSchedule"}])
    scene = Scene(queue(used={}), tainted, local_queue(), workload("plain", {"cpu": 1}, message=said))
    assert effects(scene, flavor()) == {"plain": "starts"}


def test_new_node_labels_leave_a_job_without_a_flavor():
    scene = full(workload("picky", pod_set({"cpu": 1}, nodeSelector={"zone": "a"})))
    assert effects(scene, flavor(nodeLabels={"zone": "b"})) == {"picky": "never_starts"}


def test_dropping_a_resource_is_not_taken_for_kueue_ignoring_it():
    cq = cluster_queue("cq", {"f": {"cpu": 4, "memory": "9Gi"}}, used={"f": {"cpu": 4}})
    counted = {"resourceRequests": [{"name": "main", "resources": {"cpu": 1, "memory": "1Gi"}}]}
    both = workload("both", {"cpu": 1, "memory": "1Gi"}, message=SHORT.format(1), status=counted)
    assert effects(full(both, cq=cq), queue(6))["both"] == "unknown"


def test_a_cohorts_quota_reaches_its_queues():
    scene = full(cohort("all", {"f": {"cpu": 0}}), cq=queue(cohortName="all"))
    assert effects(scene, cohort="all", nominal_quota=2) == {"waits": "starts"}
    assert effects(scene, cohort("all", parent="top"), cohort("top", {"f": {"cpu": 2}})) == {"waits": "starts"}


@pytest.mark.parametrize(("strategy", "effect"), [("BestEffortFIFO", "can_start"), ("StrictFIFO", "starts")])
def test_kueue_does_not_requeue_the_cohort_that_a_queue_leaves(strategy, effect):
    def borrower(**spec):
        return cluster_queue("guest", {"f": {"cpu": 0}}, used={"f": {"cpu": 4}}, **spec)

    own = queue(used={}, cohortName="all", queueingStrategy=strategy)
    jobs = admitted("runs", {"cpu": 4}, queue="guest"), workload("waits", {"cpu": 2}, message=SHORT.format(2))
    scene = Scene(own, borrower(cohortName="all"), flavor(), local_queue(), *jobs)
    assert effects(scene, borrower()) == {"waits": effect}


def test_a_job_that_would_start_anyway_is_not_an_effect():
    scene = Scene(queue(used={}), flavor(), local_queue(), workload("fresh", {"cpu": 1}))
    assert effects(scene, queue(9)) == {}


def test_what_cannot_be_worked_out_is_unknown(monkeypatch):
    unseen = queue()
    unseen["status"]["admittedWorkloads"] = 9
    assert effects(full(cq=unseen), queue(**URGENT)) == {None: "unknown"}
    assert effects(full(forbidden=[kinds.WORKLOADS]), queue(6)) == {None: "unknown"}
    monkeypatch.setattr("kueue_board.diagnosis.admin.what_if.MOST_WORK", 1)
    row = full().one("what-if", cluster_queue="cq", nominal_quota=6)
    assert (row["effect"], "would take too long" in row["detail"]) == ("unknown", True)


@pytest.mark.parametrize(
    ("parameters", "warning"),
    [
        ({"cluster_queue": "cq"}, "No change was given"),
        ({"cluster_queue": "cq", "nominal_quota": 4}, "the same as the present set-up"),
        ({"objects": json.dumps([queue(), {"kind": "Secret"}])}, "not tried: Secret"),
        ({"cluster_queue": "cq", "borrowing_limit": 1}, "Kueue would refuse ClusterQueue cq"),
        ({"objects": json.dumps([local_queue("other")])}, "deleted and created again"),
    ],
)
def test_a_doubtful_change_gets_a_warning(parameters, warning):
    assert warning in full().table("what-if", **parameters)["meta"]["warning"]


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ({"cluster_queue": "cq2", "nominal_quota": 1}, "ClusterQueue 'cq2' does not exist. Did you mean cq?"),
        ({"nominal_quota": 1}, "give either cluster_queue or cohort"),
        ({"cluster_queue": "cq", "flavor": "g", "nominal_quota": 1}, "no quota of the flavor 'g'; choose from: f"),
        ({"cluster_queue": "cq", "resource": "gpu", "nominal_quota": 1}, "resource 'gpu'; choose from: cpu"),
        ({"cluster_queue": "cq", "nominal_quota": "lots"}, "nominal_quota: "),
        ({"cluster_queue": "cq", "nominal_quota": "-1"}, "negative"),
        ({"objects": "{"}, "not JSON"),
        ({"objects": json.dumps([{"kind": "Secret"}])}, "only Secret"),
        ({"objects": json.dumps([queue("many")])}, "nominalQuota is not valid: 'many'"),
        ({"objects": json.dumps([{**queue(), "spec": None}])}, "has no spec"),
    ],
)
def test_a_mistake_gets_an_error(parameters, error):
    with pytest.raises(BadQueryError) as raised:
        full().table("what-if", **parameters)
    assert error in str(raised.value)


def test_it_is_for_administrators():
    with pytest.raises(ForbiddenError):
        full().table("what-if", tenant="team", cluster_queue="cq", nominal_quota=6)


def test_only_the_problems_that_the_change_adds_are_listed():
    scene = full(local_queue("nowhere", "dangling"))
    assert [row["code"] for row in scene.rows("problems")] == ["ClusterQueueMissing"]
    added = scene.rows("what-if-problems", objects=json.dumps([cluster_queue("cq", {"typo": {"cpu": 4}})]))
    assert [(row["code"], row["name"]) for row in added] == [("FlavorMissing", "cq")]


def test_the_effects_and_the_added_problems_share_one_edit_and_one_scan_of_each_state(monkeypatch):
    calls = []
    for module, name in (
        (what_if_table, "edited_state"),
        (what_if_table, "find_problems"),
        (problems, "find_problems"),
    ):
        work = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, work=work, name=name: calls.append(name) or work(*given))
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), local_queue(), workload("large", {"cpu": 2}))
    scoped = ScopedState(scene.state, Forecast(), EVERYTHING)
    change = [("cluster_queue", "cq"), ("nominal_quota", "2")]
    assert [row["effect"] for row in ask(scoped, "what-if", change).rows()] == ["starts"]
    assert ask(scoped, "what-if-problems", change).rows() == ask(scoped, "problems", []).rows() == []
    assert calls == ["edited_state", "find_problems", "find_problems"]
