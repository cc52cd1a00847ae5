"""Who could preempt a Job that holds quota: against what Kueue did, against the scheduler, and rule by rule."""

import random
from copy import deepcopy
from dataclasses import replace
from unittest.mock import patch

import pytest

from kueue_board.history.log import AdmittedRun
from kueue_board.history.questions import ListedRun
from kueue_board.history.record import Record, Settings
from kueue_board.history.similar_runs import summarize
from kueue_board.model import kinds
from kueue_board.model.times import parse_time
from kueue_board.scheduler.evaluate import evaluate
from kueue_board.scheduler.flavors import options_for
from kueue_board.scheduler.ordering import QueueOrder
from tests.support import recordings
from tests.support.hidden_changes import quotas_of
from tests.support.scenes import (
    NOW,
    Scene,
    admitted,
    cluster_queue,
    cohort,
    condition,
    core,
    flavor,
    local_queue,
    pick,
    workload,
)
from tests.support.trials import FOLDER, trial_scene, trials_of

FLAGS = "on_borrowed_quota preemptible_in_queue preemptible_by_cohort"
TRIALS = sorted(
    str(path.parent.relative_to(FOLDER)) for path in FOLDER.rglob("expected.json") if "change" not in path.parent.name
)
RECLAIMS = {"reclaimWithinCohort": "Any"}


def marks(scene):
    return {f"{row['namespace']}/{row['job']}": row for row in scene.rows("admitted-workloads", limit=5000)}


@pytest.mark.parametrize("kind", TRIALS)
def test_every_victim_of_kueue_was_marked_as_exposed_to_its_preemptor(kind):
    rows = marks(trial_scene(kind))
    for trial in trials_of(kind):
        for step in trial.get("steps", ()):
            if step["was"] == "preempted" and step["job"] in rows and step["by"].endswith("/new"):
                column = "preemptible_in_queue" if step["reason"] == "InClusterQueue" else "preemptible_by_cohort"
                assert rows[step["job"]][column] is True, step


@pytest.mark.parametrize("kind", TRIALS)
def test_no_job_is_marked_that_no_policy_reaches(kind):
    scene = trial_scene(kind)
    for row in marks(scene).values():
        tree = scene.state.tree_of[row["cluster_queue"]].tree
        queue = tree.members[row["cluster_queue"]]
        if row["preemptible_in_queue"]:
            assert queue.preempts_within != "Never"
        if row["preemptible_by_cohort"]:
            assert any(other.reclaims != "Never" for other in tree.members.values() if other is not queue)
            assert any(status.borrowed for status in tree.queue_status(queue.name).values())


def random_request(rng, state, name, priorities):
    """Return a new request for a queue, made of one or two pod sets of its tree with other amounts."""
    template = rng.choice(state.snapshot(name).candidates()).request
    pod_sets = []
    for pod_set in rng.choices(template.options.pod_sets, k=rng.choice([1, 1, 2])):
        amounts = {key: int(amount * rng.uniform(0.1, 3)) for key, amount in pod_set.amounts.items()}
        kept = {key: amount for key, amount in amounts.items() if amount and rng.random() < 0.8}
        pod_sets.append(pod_set._replace(amounts=kept, flavors={}))
    options = options_for(tuple(pod_sets), state.queues[name].members.layout)
    return replace(template, queue=name, options=options, order=QueueOrder(0, -rng.choice(priorities), state.view.now))


def with_random_policies(kind, rng):
    """Return the state of a trial's clusters under other policies. A queue in no cohort gets a lender beside it."""
    recording = recordings.load(kind, FOLDER)
    objects = recording.objects
    queues = [item for item in objects if item["kind"] == "ClusterQueue"]
    for queue in list(queues):
        field = "cohort" if queue["apiVersion"].endswith("v1beta1") else "cohortName"
        if not queue["spec"].get(field):
            queue["spec"][field] = queue["metadata"]["name"]
            lender = deepcopy(queue) | {"status": cluster_queue("idle")["status"]}
            lender["metadata"] = {"name": queue["metadata"]["name"] + "-lender"}
            for _, quota in quotas_of(queue):
                quota["nominalQuota"] = rng.choice([0, 1, quota["nominalQuota"]])
            queues.append(lender)
            objects.append(lender)
    for queue in queues:
        policies = {
            "withinClusterQueue": rng.choice(["Never", "LowerPriority"]),
            "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any"]),
        }
        if policies["reclaimWithinCohort"] != "Never" and rng.random() < 0.4:
            policies["borrowWithinCohort"] = {"policy": "LowerPriority", "maxPriorityThreshold": rng.choice([0, 10])}
        queue["spec"]["preemption"] = policies
    return Scene(*objects, now=recording.expected["recorded_at"]).state


@pytest.mark.parametrize("kind", ["preempt", "fair", "topology", "v0.11.4/preempt", "v0.11.4/fair"])
def test_every_victim_of_the_scheduler_is_marked_whatever_is_requested(kind):
    rng = random.Random(1)
    state = with_random_policies(kind, rng)
    priorities = [priority_class.value for priority_class in state.view.all(kinds.PRIORITY_CLASSES)]
    victims = 0
    for name in state.tree_of:
        if state.queues[name].members.faults or not state.snapshot(name).candidates():
            continue
        snapshot = state.snapshot(name).copy()
        for _ in range(12):
            for victim in evaluate(snapshot, random_request(rng, state, name, priorities)).targets:
                request = victim.workload.request
                exposure = state.exposure(request.subject)
                assert exposure.in_queue if request.queue == name else exposure.by_cohort, (name, request.queue)
                victims += 1
    assert victims > 20


def priority_class(name, value):
    return {**flavor(name), "kind": "WorkloadPriorityClass", "value": value}


def borrower(*others, lender=None, lends=4, priority=0, own=None, **options):
    """The Job `run` holds 6 CPUs on a quota of 2."""
    lender = {"cohortName": "all", "preemption": RECLAIMS, **(lender or {})}
    return Scene(
        flavor(),
        priority_class("low", 0),
        priority_class("high", 100),
        cluster_queue("cq", {"f": {"cpu": 2}}, used={"f": {"cpu": 6}}, **{"cohortName": "all", **(own or {})}),
        cluster_queue("lender", {"f": {"cpu": lends}}, **lender),
        local_queue(),
        local_queue("lender", namespace="other"),
        admitted("run", {"cpu": 6}, priority=priority, **options),
        *others,
    )


def while_borrowing(threshold):
    policy = {"policy": "LowerPriority", "maxPriorityThreshold": threshold}
    return {"preemption": {**RECLAIMS, "borrowWithinCohort": policy}}


POOL = cohort("all", {"f": {"cpu": 4}})
BY_PRIORITY = {"preemption": {"reclaimWithinCohort": "LowerPriority"}}
WITHIN = {"preemption": {"withinClusterQueue": "LowerPriority"}}


@pytest.mark.parametrize(
    ("others", "options", "in_queue", "by_cohort"),
    [
        ([], {}, False, True),
        ([], {"lender": {"preemption": {}}}, False, False),
        ([], {"lender": {"stopPolicy": "Hold"}}, False, False),
        ([], {"own": {"stopPolicy": "Hold", **WITHIN}}, False, False),
        ([], {"lender": BY_PRIORITY, "own": WITHIN}, True, True),
        ([], {"lender": BY_PRIORITY, "own": WITHIN, "priority": 100}, False, False),
        ([POOL], {"lends": (4, None, 0)}, False, False),
        ([POOL], {"lends": 0}, False, False),
        ([POOL], {"lends": 0, "lender": while_borrowing(10), "priority": 10}, False, True),
        ([POOL], {"lends": 0, "lender": while_borrowing(10), "priority": 11}, False, False),
        ([cohort("near", {"f": {"cpu": 4}}, parent="all")], {"own": {"cohortName": "near"}}, False, False),
        ([cohort("far", {"f": {"cpu": 4}}, parent="all")], {"lends": 0, "lender": {"cohortName": "far"}}, False, True),
    ],
)
def test_each_policy_and_limit_decides(others, options, in_queue, by_cohort):
    scene = borrower(*others, **options)
    assert pick(scene.why("run"), FLAGS) == (True, in_queue, by_cohort)
    assert pick(scene.one("admitted-workloads"), FLAGS) == (True, in_queue, by_cohort)


def test_nothing_is_worked_out_until_it_is_asked_for():
    scene = borrower(workload("waits", {"cpu": 1}))
    scene.rows("workloads", columns="name,reason")
    assert pick(scene.one("pending-workloads"), f"{FLAGS} limit_at") == (None,) * 4
    assert not scene.state._exposures


def test_a_waiting_preemptor_is_named_only_to_those_who_may_see_it():
    scene = borrower(workload("urgent", {"cpu": 4}, namespace="other"))
    assert pick(scene.why("run"), "next_preemptor next_preemptor_namespace") == ("urgent", "other")
    row = scene.why("run", tenant="team")
    assert "about to preempt it for a Workload of another namespace" in row["summary"]
    assert "urgent" not in str(row)
    assert "lender" not in str(row)


def test_a_safe_class_is_offered_only_if_the_namespace_uses_it():
    assert borrower(lender=BY_PRIORITY).why("run")["safe_priority_class"] is None
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}
    scene = borrower(workload("big", {"cpu": 99}, priority=100, priorityClassRef=reference), lender=BY_PRIORITY)
    assert pick(scene.why("run"), "safe_priority_class preemptible_above_priority") == ("high", 0)
    action = scene.why("run")["action"]
    assert "priority class high" in action
    assert "gave up 4 CPUs" in action


def finished(job, namespace):
    end = condition("Finished", True, "Succeeded", at="2026-01-01T00:40:00Z")
    return admitted(job, {"cpu": 1}, namespace=namespace, conditions=[end])


def test_the_record_gives_each_namespace_only_its_own_runs():
    row = borrower(finished("old", "team"), finished("theirs", "other")).why("run", tenant="team")
    assert pick(row, "similar_runs similar_runs_preempted") == (1, 0)
    assert "Preemption ended 0 of" in row["summary"]


def test_a_stored_record_that_is_missing_is_looked_for_once(tmp_path):
    scene = borrower(finished("old", "team"))
    scene.record = Record(Settings(str(tmp_path / "missing.db")))
    with patch("kueue_board.history.record._exists", return_value=False) as exists:
        assert scene.why("run")["similar_runs"] == 1
    assert exists.call_count == 1


def test_lower_priorities_of_its_queue_go_first():
    scene = borrower(admitted("small", {"cpu": 1}, priority=-1))
    assert [scene.why(job)["earlier_candidates"] for job in ("small", "run")] == [0, 1]


def test_a_dry_run_is_judged_as_it_would_run():
    scene = Scene(
        flavor(),
        cluster_queue("cq", {"f": {"cpu": 2}}, cohortName="all"),
        cluster_queue("lender", {"f": {"cpu": 4}}, cohortName="all", preemption=RECLAIMS),
        local_queue(),
    )
    rows = {cpus: scene.one("dry-run", namespace="team", requests=f"cpu={cpus}") for cpus in (2, 3, 7)}
    assert [pick(row, FLAGS) for row in rows.values()] == [(False,) * 3, (True, False, True), (None,) * 3]
    assert "would be on borrowed quota" in rows[3]["summary"]


def test_the_earlier_of_two_time_limits_ends_it():
    limited = {"maximumExecutionTimeSeconds": 7200, "status": {"accumulatedPastExecutionTimeSeconds": 600}}
    assert borrower(**limited).why("run")["limit_at"] == "2026-01-01T02:20:00Z"
    job = core("Job", "run", "team", spec={"activeDeadlineSeconds": 3600}, status={"startTime": "2026-01-01T00:31:00Z"})
    assert borrower(job, **limited).one("workloads")["limit_at"] == "2026-01-01T01:31:00Z"


def test_similar_runs_give_the_preemptions_and_the_likely_end():
    def listed(job, minutes, ending="finished", priority=0):
        run = AdmittedRun(0, minutes * 60, None, "cq", None, 0, ending)
        return ListedRun("team", job, "Job", None, None, "lq", priority, 0, None, run)

    (info,) = borrower().state.infos()
    runs = [listed(f"run-{minutes}", minutes) for minutes in (5, 40, 50, 60, 70, 80)]
    runs += [listed("other", 900), listed("run-1", 45, "preempted"), listed("run-2", 45, "preempted", priority=9)]
    now = parse_time(NOW)
    assert summarize(runs, info.workload, now) == (8, 1, now + 30 * 60)
    assert summarize(runs[:5], info.workload, now).likely_end is None
