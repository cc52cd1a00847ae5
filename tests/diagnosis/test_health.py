"""Whether Kueue works: each sign that it does not, and what must not be taken for one."""

import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model import kinds
from kueue_board.model.kueue_manager import LEASE_NAME
from kueue_board.model.store import Store
from kueue_board.model.times import format_time, parse_time
from kueue_board.sources.files import load_files
from kueue_board.sources.snapshot_content import ManagedObjects, saved_fields
from tests.support import recordings
from tests.support.checks import CASE_NAMES, case_scene
from tests.support.scenes import (
    NOW,
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    flavor,
    local_queue,
    owned_by,
    owner,
    pick,
    workload,
)

BROKEN_CASES = {"kueue-wedged", "kueue-crash-looping"}
ROOT = recordings.FOLDER.parents[1]
POD = "kueue-controller-manager-abc"
WEBHOOK = (
    'Error creating: failed calling webhook "mpod.kb.io": failed to call webhook: Post '
    '"https://kueue-webhook-service.kueue-system.svc:443/mutate--v1-pod": x509: certificate has expired'
)


def ago(seconds):
    return format_time(parse_time(NOW) - seconds)


def made(item, seconds_ago):
    item["metadata"]["creationTimestamp"] = ago(seconds_ago)
    return item


def kueue_pod(ready=True, since=3000, name=POD, waiting=None, restarts=0, **meta):
    state = {"waiting": {"reason": waiting}} if waiting else {}
    status = {
        "phase": "Running",
        "conditions": [condition("Ready", ready, at=ago(since))],
        "containerStatuses": [{"name": "manager", "restartCount": restarts, "state": state}],
    }
    labels = {"control-plane": "controller-manager", "app.kubernetes.io/name": "kueue"}
    pod = core("Pod", name, "kueue-system", labels, spec={"containers": [{"name": "manager"}]}, status=status)
    pod["metadata"].update(meta)
    return pod


def lease(renewed=1, holder=f"{POD}_1234", duration=15):
    spec = {"holderIdentity": holder, "renewTime": ago(renewed), "leaseDurationSeconds": duration}
    return core("Lease", LEASE_NAME, "kueue-system", spec=spec) | {"apiVersion": "coordination.k8s.io/v1"}


def config(text):
    content = f"apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n{text}"
    return core("ConfigMap", "kueue-manager-config", "kueue-system", data={"controller_manager_config.yaml": content})


def job(name, age=200, namespace="team", suspend=True, labels=None, **rest):
    labels = {"kueue.x-k8s.io/queue-name": "lq", **(labels or {})}
    return made(core("Job", name, namespace, labels, spec={"suspend": suspend}, **rest), age)


def ended_with_quota(name):
    done = job(name, 3000, suspend=False, status={"conditions": [condition("Complete", True, at=ago(200))]})
    return [done, made(admitted(name, {"cpu": 1}), 3000)]


def webhook_event(first=600, last=20, message=WEBHOOK):
    subject = {"kind": "ReplicaSet", "name": "payroll-5d"}
    fields = {"type": "Warning", "involvedObject": subject, "message": message, "count": 9, "lastTimestamp": ago(last)}
    return made(core("Event", "payroll-5d.17ab", "team", **fields), first)


def worked(seconds_ago):
    return made(workload("recent", {"cpu": 99}), seconds_ago)


def scene(*objects):
    setup = [flavor(), cluster_queue("cq", {"f": {"cpu": 8}}), local_queue(), local_queue(namespace="other")]
    return Scene(*setup, made(workload("old", {"cpu": 99}), 3000), *objects)


def verdict(of, **parameters):
    rows = of.rows("problems", code="KueueNotWorking", **parameters)
    return rows[0] if rows else None


NOT_WORKING = {
    "no Pod is ready": (lambda: [kueue_pod(ready=False, since=91)], f"Pod {POD} has not been ready"),
    "a crash loop": (lambda: [kueue_pod(False, 5, waiting="CrashLoopBackOff", restarts=4)], "4 restarts"),
    "nobody renews the Lease": (lambda: [lease(renewed=91)], "Lease was last renewed"),
    "scaled to zero": (lambda: [kueue_pod(deletionTimestamp=ago(99)), lease(91, "")], "No Pod of its controller"),
    "a long Lease of a dead holder": (lambda: [kueue_pod(), lease(200, "gone_1", 3600)], "held by gone_1"),
    "a stranger holds the Lease": (lambda: [kueue_pod(), lease(holder="laptop_1"), job("a")], "none of its Pods"),
    "Jobs get no Workload": (lambda: [job("a"), job("b", namespace="other")], "no Workload for 2 Jobs"),
    "a leader that does nothing": (lambda: [lease(), job("a"), job("b"), job("c")], "no Workload for 3 Jobs"),
    "quota is not released": (lambda: [*ended_with_quota("a"), *ended_with_quota("b")], "2 finished Jobs"),
    "the webhook fails": (lambda: [kueue_pod(), lease(), webhook_event()], "certificate has expired"),
}
NO_ALARM = {
    "a quiet cluster": lambda: [kueue_pod(), lease()],
    "a restart": lambda: [kueue_pod(ready=False, since=60), lease(renewed=60), job("a", 50), job("b", 50)],
    "a rolling restart": lambda: [kueue_pod(deletionTimestamp=ago(5)), kueue_pod(False, 5, f"{POD}2"), lease(5, "")],
    "one of two replicas crashes": lambda: [kueue_pod(), kueue_pod(False, 900, f"{POD}2", "CrashLoopBackOff", 9)],
    "one odd Job": lambda: [job("a")],
    "one odd CronJob": lambda: [owned_by(core("CronJob", "nightly", "team"), job(name)) for name in "abc"],
    "odd Jobs, while others are queued": lambda: [job("a"), job("b"), job("c"), worked(150)],
    "Jobs with a fault of their own": lambda: [job(n, labels={"kueue.x-k8s.io/priority-class": "x"}) for n in "abc"],
    "Jobs that Kueue does not manage": lambda: [job(name, namespace="unmanaged") for name in "abc"],
    "a Lease that is left over": lambda: [lease(renewed=2000), worked(500)],
    "leader election is off": lambda: [lease(renewed=2000), config("leaderElection: {leaderElect: false}")],
    "another Lease is used": lambda: [lease(renewed=2000), config("leaderElection: {resourceName: mine}")],
    "a stranger leads an idle cluster": lambda: [kueue_pod(), lease(holder="laptop_1")],
    "the webhook failed during a restart": lambda: [webhook_event(first=60)],
    "the webhook failed long ago": lambda: [webhook_event(first=2000, last=400)],
    "the webhook has recovered": lambda: [webhook_event(), kueue_pod(since=10)],
    "another operator's webhook fails": lambda: [webhook_event(message=WEBHOOK.replace("kueue", "otel"))],
}


@pytest.mark.parametrize("situation", NOT_WORKING)
def test_it_is_a_problem_with_its_evidence(situation):
    objects, evidence = NOT_WORKING[situation]
    problem = verdict(scene(*objects()))
    assert problem["severity"] == "error"
    assert evidence in problem["summary"]


@pytest.mark.parametrize("situation", NO_ALARM)
def test_it_raises_no_alarm(situation):
    assert verdict(scene(*NO_ALARM[situation]())) is None


@pytest.mark.parametrize("situation", NOT_WORKING)
def test_a_tenant_learns_the_fact_and_none_of_the_evidence(situation):
    def replies(of):
        return [
            of.table("problems", tenant="team"),
            of.table("why", tenant="team", namespace="team", job="old", columns="summary,action"),
            of.table("dry-run", tenant="team", namespace="team", requests="cpu=1", columns="summary,action"),
        ]

    objects, _ = NOT_WORKING[situation]
    seen = replies(scene(*objects()))
    assert seen == replies(scene(lease(renewed=999, holder="")))
    assert all(reply["rows"][0]["summary"].startswith("Kueue is not working.") for reply in seen)


def test_nothing_promises_a_start():
    broken = scene(lease(renewed=200), made(workload("fits", {"cpu": 1}), 900))
    dry_run = broken.one("dry-run", namespace="team", requests="cpu=1")
    assert pick(dry_run, "starts_now outcome") == (False, "waits")
    assert "Submit" not in dry_run["action"]
    assert broken.why("fits")["outcome"] == "waits"
    assert {row["outcome"] for row in broken.rows("options", namespace="team", job="old")} == {"waits"}
    assert broken.table("summary")["meta"]["warning"].startswith("Kueue is not working")
    assert "The Job also needs this" in broken.why("old")["action"]


def test_a_running_job_keeps_its_own_action():
    running = made(admitted("runs", {"cpu": 1}, conditions=[condition("PodsReady", True)]), 3000)
    during = scene(running, lease(renewed=200)).why("runs")
    assert during["summary"].startswith("Kueue is not working.")
    assert pick(during, "reason action") == pick(scene(running).why("runs"), "reason action")


def test_it_shows_and_clears_while_no_other_object_changes():
    store, builder, now = scene(lease()).store, StateBuilder(), parse_time(NOW)
    assert builder.analyse(store.view(now + 80)).health.working is True
    assert builder.analyse(store.view(now + 100)).health.working is False
    store.apply(kinds.KUEUE_LEASE, lease(renewed=-100))
    assert builder.analyse(store.view(now + 101)).health.working is True


def test_a_wrong_clock_or_a_stale_source_is_no_evidence():
    store, later = scene(lease(), job("a", 1), job("b", 1), job("c", 1)).store, parse_time(NOW) + 600
    store.clock_ahead = 600
    assert StateBuilder().analyse(store.view(later)).health.working is True
    store.clock_ahead = 0
    for kind in (kinds.KUEUE_LEASE, kinds.WORKLOADS):
        store.report(kind, state="stale")
    assert StateBuilder().analyse(store.view(later)).health.working is None


@pytest.mark.parametrize(
    ("silent_for", "objects", "working"),
    [(91, [], False), (60, [], None), (None, [], None), (600, [lease()], True), (600, [worked(400)], None)],
    ids=["stopped", "restarting", "never answered", "switched off under a leader", "switched off, and work is done"],
)
def test_a_silent_visibility_api(silent_for, objects, working):
    store, now = scene(*objects).store, parse_time(NOW)
    store.report(kinds.VISIBILITY, state="stale", silent=True, silent_since=silent_for and now - silent_for)
    assert StateBuilder().analyse(store.view(now)).health.working is working


def test_a_snapshot_keeps_the_evidence_and_no_bystander():
    pod = kueue_pod(ready=False)
    pod["spec"]["containers"][0] |= {"args": ["--token=s3", "--feature-gates", "A=true"], "env": [{"value": "s3"}]}
    saved = saved_fields(kinds.KUEUE_PODS, pod) | {"kind": "Pod"}
    assert saved["spec"]["containers"] == [{"name": "manager", "args": ["--feature-gates=A=true"]}]
    assert verdict(scene(saved))

    event = ManagedObjects(Store()).saved_part(kinds.EVENTS, "team", "payroll-5d.17ab", webhook_event())
    assert "payroll" not in str({**event, "metadata": {**event["metadata"], "uid": None}})
    assert verdict(scene(event))


# Clusters whose Kueue works


@pytest.mark.parametrize("name", CASE_NAMES)
def test_only_the_cases_of_a_broken_kueue_have_it(name):
    assert case_scene(name).state.health.not_working == (name in BROKEN_CASES)


@pytest.mark.parametrize(
    "folder",
    sorted(path.parent for path in (ROOT / "tests").glob("*/*/objects.json.gz")),
    ids=lambda folder: f"{folder.parent.name}/{folder.name}",
)
def test_no_recording_or_trial_has_it_even_after_a_quiet_hour(folder):
    store = Store(from_files=True)
    loaded = load_files(store, [folder / "objects.json.gz"])
    builder = StateBuilder()
    assert not builder.analyse(store.view(loaded.now)).health.not_working
    assert not builder.analyse(store.view(loaded.now + 3600)).health.not_working


def test_the_demo_does_not_have_it():
    store = Store(from_files=True)
    loaded = load_files(store, [ROOT / "service/kueue_board/sources/demo.json.gz"])
    assert not StateBuilder().analyse(store.view(loaded.now)).health.not_working


def test_manifests_that_were_never_applied_do_not_have_it():
    assert verdict(Scene(files=[ROOT / "examples"])) is None
    exported = [flavor(), cluster_queue("cq", {"f": {"cpu": 8}}), local_queue(), job("a"), job("b")]
    del exported[1]["status"]
    assert verdict(Scene(*exported)) is None


# Waits


def test_the_record_counts_a_wait_from_the_creation_of_the_job():
    """Kueue came back half an hour ago, made the Workload and admitted it in the same second."""
    after = scene(job("late", 2400, suspend=False), made(admitted("late", {"cpu": 1}), 1800))
    details = [row["detail"] for row in after.rows("timeline", namespace="team", job="late")]
    assert any("after waiting for 10 min" in detail for detail in details), details


@pytest.mark.parametrize("kind", ["Job", "JobSet", "Pod"])
def test_a_wait_counts_from_the_creation_of_the_job_and_its_reason_does_not(kind):
    submitted = {
        "Job": job("late"),
        "JobSet": owner("JobSet", "late"),
        "Pod": core("Pod", "late", "team", {"kueue.x-k8s.io/managed": "true"}),
    }[kind]
    row = scene(made(submitted, 2400), made(workload("late", {"cpu": 1}, kind=kind), 5)).why("late")
    assert pick(row, "wait_seconds reason_since") == (2400, ago(5))


def test_a_job_that_waits_for_kueue_is_stuck_until_it_works_again():
    waiting = made(workload("fits", {"cpu": 1}), 110)
    assert scene(waiting, lease(renewed=100)).why("fits")["stuck"] is True
    assert scene(waiting, lease()).why("fits")["stuck"] is False
