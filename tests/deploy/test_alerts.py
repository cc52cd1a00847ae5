"""The alert rules under `promtool test rules`. Series have one sample a minute."""

import re
from typing import NamedTuple

import pytest
import yaml

from tests.support import tools
from tests.web.metrics.queries import ROOT, RULES, alerts

QUEUE = {"cluster_queue": "gpus"}
LOCAL = {**QUEUE, "namespace": "vision", "local_queue": "main"}
BOTH = ("a", "b")
IDLE = "KueueGPUsIdleWhileJobsWait"


class Threshold(NamedTuple):
    alert: str
    metric: str
    labels: dict
    good: int
    bad: int
    minutes: int
    description: str
    severity: str = "warning"


THRESHOLDS = [
    Threshold(
        "KueueJobStuck", 'stuck_jobs{reason="PodsStarting"}', {"namespace": "vision"}, 0, 1, 15,
        "1 in namespace vision will not be helped by waiting.",
    ),
    Threshold(
        "KueueWorkloadNeverStarts", "never_starting_workloads", {**LOCAL, "reason": "ExceedsMaxQuota"}, 0, 1, 15,
        "1 in LocalQueue vision/main cannot start, however much quota comes free: ExceedsMaxQuota.",
    ),
    Threshold(
        "KueueWorkloadQueueMissing", "pending_workloads", {"namespace": "vision", "reason": "LocalQueueMissing"},
        0, 1, 15, "1 in namespace vision cannot start: LocalQueueMissing.",
    ),
    Threshold(
        "KueueWorkloadWaitsLong", "pending_oldest_startable_wait_seconds", LOCAL, 43200, 43201, 10,
        "The longest wait in LocalQueue vision/main is 12h 0m 1s.",
    ),
    Threshold(
        "KueueWorkloadAdmittedNotRunning", "admitted_not_running_workloads", {**LOCAL, "reason": "PodsUnschedulable"},
        0, 1, 15, "1 in LocalQueue vision/main admitted and not running: PodsUnschedulable.",
    ),
    Threshold(
        "KueueClusterQueueHeadBlocks", "head_blocked_workloads_that_fit", QUEUE, 0, 1, 30,
        "1 in ClusterQueue gpus would fit in the free quota, but for the Workload in front.",
    ),
    Threshold(
        "KueueClusterQueueInactive", "cluster_queue_active", QUEUE, 1, 0, 10,
        "ClusterQueue gpus is inactive, and has no stop policy.",
    ),
    Threshold(
        "KueueQueueLeftStopped", "pending_workloads", {**LOCAL, "reason": "ClusterQueueStopped"}, 0, 1, 240,
        "1 in LocalQueue vision/main cannot start: ClusterQueueStopped.",
    ),
    Threshold(
        "KueueSetupError", 'problems{severity="error"}', {"code": "FlavorMissing"}, 0, 1, 15,
        "1 with the problem FlavorMissing. Run kueue-board check.",
    ),
]  # fmt: skip
each_threshold = pytest.mark.parametrize("case", THRESHOLDS, ids=lambda case: case.alert)


def selector(name, labels):
    """The name may bring labels of its own."""
    start = name.replace("}", ",") if "{" in name else name + "{"
    return start + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"


def series(metric, values, replicas=BOTH, **labels):
    """A number stays for five hours; text is in promtool's notation."""
    name = metric if metric == "up" else f"kueue_board_{metric}"
    target = {"job": "kueue-board", "namespace": "kueue-board"}
    return [
        {
            "series": selector(name, {**target, "instance": replica, "pod": replica, **labels}),
            "values": values if isinstance(values, str) else f"{values}+0x300",
        }
        for replica in replicas
    ]


@pytest.fixture
def check(tmp_path):
    """`firing` gives, for some minutes, the labels of every such alert that fires then.

    No rule reads another's result, so only the alert's own is evaluated, unless `all_rules` is set.
    """

    def run(alert, inputs, firing, all_rules=False, **more):
        (rule,) = (rule for rule in alerts() if rule["alert"] == alert)
        rules = RULES if all_rules else tmp_path / "rule.yaml"
        (tmp_path / "rule.yaml").write_text(yaml.safe_dump({"groups": [{"name": alert, "rules": [rule]}]}))
        alerting = selector("ALERTS", {"alertname": alert, "alertstate": "firing"})
        query = f"count without (alertname, alertstate, severity) ({alerting})"
        expectations = [
            {
                "expr": query,
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": selector("", each), "value": 1} for each in fired],
            }
            for minute, fired in firing.items()
        ]
        test = {"interval": "1m", "input_series": inputs, "promql_expr_test": expectations, **more}
        (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(rules)], "tests": [test]}))
        tools.run("promtool", "test", "rules", tmp_path / "test.yaml")

    return run


def test_a_stuck_job_that_changes_its_reason_keeps_the_timer(check):
    where = {"namespace": "vision"}
    backoff = series("stuck_jobs", "1+0x9 stale", reason="Backoff", **where)
    starting = series("stuck_jobs", "_x10 1+0x20", reason="PodsStarting", **where)
    check("KueueJobStuck", backoff + starting, {14: [], 16: [where]})


def test_promtool_accepts_the_rules():
    assert f"{len(alerts())} rules found" in tools.run("promtool", "check", "rules", RULES).stdout


def test_a_wrong_expectation_fails(check):
    with pytest.raises(RuntimeError, match="FAILED"):
        check("KueueClusterQueueInactive", series("cluster_queue_active", 0, **QUEUE), {20: []})


def test_each_alert_has_a_runbook():
    names = [rule["alert"] for rule in alerts()]
    assert re.findall(r"^## (Kueue\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE) == names
    assert [rule["annotations"]["runbook"] for rule in alerts()] == [f"docs/alerts.md#{n.lower()}" for n in names]
    assert all(rule["annotations"]["runbook_url"] == rule["annotations"]["runbook"] for rule in alerts())
    assert {rule["labels"]["severity"] for rule in alerts()} == {"warning", "critical"}
    tested = {IDLE, "KueueNotWorking", *(case.alert for case in THRESHOLDS)}
    assert {name for name in names if not name.startswith("KueueBoard")} == tested


@each_threshold
def test_two_replicas_raise_one_alert_once_it_has_lasted(check, case):
    (rule,) = (rule for rule in alerts() if rule["alert"] == case.alert)
    worded = {
        "exp_labels": {**case.labels, "severity": case.severity},
        "exp_annotations": {**rule["annotations"], "description": case.description},
    }
    check(
        case.alert,
        series(case.metric, f"{case.bad}+0x{case.minutes} {case.good}", **case.labels) + series("stale", 0),
        {case.minutes - 1: [], case.minutes: [case.labels], case.minutes + 1: []},
        all_rules=True,
        alert_rule_test=[{"alertname": case.alert, "eval_time": f"{case.minutes}m", "exp_alerts": [worded]}],
    )


@each_threshold
def test_each_cluster_is_judged_by_its_own_fresh_replicas(check, case):
    """The replicas have the same addresses in every cluster, and `a` is the stale one where there is one."""
    clusters = {
        "at-the-threshold": (case.good, case.good, 0),
        "over": (case.bad, case.bad, 0),
        "over-says-the-stale-one": (case.bad, case.good, 1),
        "over-says-the-fresh-one": (case.good, case.bad, 1),
    }
    inputs = []
    for cluster, (a, b, stale) in clusters.items():
        for replica, value, is_stale in (("a", a, stale), ("b", b, 0)):
            inputs += series(case.metric, value, [replica], cluster=cluster, **case.labels)
            inputs += series("stale", is_stale, [replica], cluster=cluster)
    firing = [{**case.labels, "cluster": cluster} for cluster in ("over", "over-says-the-fresh-one")]
    check(case.alert, inputs, {case.minutes + 5: firing})


@pytest.mark.parametrize(
    "case", [case for case in THRESHOLDS if "namespace" in case.labels], ids=lambda case: case.alert
)
def test_namespaces_stay_apart_where_prometheus_overrides_honor_labels(check, case):
    (rule,) = (rule for rule in alerts() if rule["alert"] == case.alert)
    inputs, worded = series("stale", 0), []
    for namespace in ("speech", "vision"):
        labels = {**case.labels, "namespace": "kueue-board", "exported_namespace": namespace}
        inputs += series(case.metric, case.bad, **labels)
        annotations = {**rule["annotations"], "description": case.description.replace("vision", namespace)}
        worded.append({"exp_labels": {**labels, "severity": case.severity}, "exp_annotations": annotations})
    fired = {"alertname": case.alert, "eval_time": f"{case.minutes}m", "exp_alerts": worded}
    check(case.alert, inputs, {}, alert_rule_test=[fired])


def test_idle_gpus_are_judged_against_their_own_flavor_by_fresh_replicas(check):
    def flavor(name, idle, allocatable, replicas=BOTH):
        labels = {"flavor": name, "resource": "nvidia.com/gpu"}
        figures = {"flavor_gpus_idle_while_waiting": idle, "flavor_allocatable": allocatable}
        return [each for metric, values in figures.items() for each in series(metric, values, replicas, **labels)]

    inputs = [
        *flavor("over", "9+0x60 8", 80),
        *flavor("a-tenth", 8, 80),
        *flavor("large", 9, 800),
        *flavor("no-nodes", 0, 0),
        *flavor("says-the-stale-one", 80, 80, ["c"]),
        *series("stale", 0),
        *series("stale", 1, ["c"]),
    ]
    (rule,) = (rule for rule in alerts() if rule["alert"] == IDLE)
    over = {"flavor": "over", "resource": "nvidia.com/gpu"}
    description = "9 of nvidia.com/gpu in flavor over are free, and Jobs wait for them."
    worded = {
        "exp_labels": {**over, "severity": "warning"},
        "exp_annotations": {**rule["annotations"], "description": description},
    }
    fired = {"alertname": IDLE, "eval_time": "60m", "exp_alerts": [worded]}
    check(IDLE, inputs, {59: [], 60: [over], 61: []}, alert_rule_test=[fired])


def test_a_short_outage_of_every_replica_does_not_end_an_alert(check):
    case = THRESHOLDS[0]
    inputs = series(case.metric, 1, **case.labels) + series("stale", "0+0x19 1 0+0x4 1+0x20")
    check(case.alert, inputs, {20: [case.labels], 22: [case.labels], 30: []})


@pytest.mark.parametrize(
    ("alert", "inputs"),
    [
        (
            "KueueClusterQueueInactive",
            series("cluster_queue_active", 0, **QUEUE) + series("cluster_queue_stopped", 1, **QUEUE),
        ),
        ("KueueWorkloadAdmittedNotRunning", series("admitted_not_running_workloads", 1, reason="PodsStarting")),
        ("KueueWorkloadQueueMissing", series("pending_workloads", 1, reason="WaitingForQuota")),
        ("KueueQueueLeftStopped", series("pending_workloads", 1, reason="WaitingForQuota")),
        ("KueueSetupError", series("problems", 1, severity="warning", code="QuotaExceedsNodes")),
        ("KueueSetupError", series("problems", 1, severity="error", code="KueueNotWorking")),
        ("KueueBoardDataStale", series("source_state", 1, source="nodes", state="forbidden") + series("stale", 0)),
        ("KueueBoardCannotReadWorkloads", series("source_state", 1, source="nodes", state="forbidden")),
    ],
)
def test_what_is_normal_raises_nothing(check, alert, inputs):
    check(alert, inputs, {250: []})


def test_kueue_not_working_fires_at_once_and_even_if_it_has_made_every_replica_stale(check):
    inputs = [
        *series("kueue_working", "1 1 0 0 0 1", cluster="recovers"),
        *series("kueue_working", 0, cluster="all-stale"),
        *series("stale", 1, cluster="all-stale"),
        *series("kueue_working", 0, ["a"], cluster="says-the-stale-one"),
        *series("stale", 1, ["a"], cluster="says-the-stale-one"),
        *series("kueue_working", 1, ["b"], cluster="says-the-stale-one"),
    ]
    stale, recovers = {"cluster": "all-stale"}, {"cluster": "recovers"}
    check("KueueNotWorking", inputs, {1: [stale], 2: [stale, recovers], 5: [stale]})


@pytest.mark.parametrize(
    ("alert", "inputs", "labels", "description"),
    [
        (
            "KueueSetupError",
            series("problems", 2, severity="error", code="FlavorMissing")
            + series("problem_object_info", 1, code="FlavorMissing", object="ClusterQueue b")
            + series("problem_object_info", 1, code="FlavorMissing", object="ClusterQueue a")
            + series("problem_object_info", 1, code="FlavorMissing", object="ClusterQueue far", cluster="other"),
            {"code": "FlavorMissing"},
            "2 with the problem FlavorMissing: ClusterQueue a, ClusterQueue b. Run kueue-board check.",
        ),
        (
            "KueueWorkloadQueueMissing",
            series("pending_workloads", 1, reason="ClusterQueueMissing", **LOCAL),
            {**LOCAL, "reason": "ClusterQueueMissing"},
            "1 in namespace vision, LocalQueue main, cannot start: ClusterQueueMissing (gpus).",
        ),
        (
            "KueueBoardReplicaStale",
            series("source_state", 1, ["a"], state="stale") + series("source_state", 0, ["b"], state="stale"),
            {},
            "50% of the replicas have a source that they cannot read: a.",
        ),
    ],
    ids=["set-up", "queue", "replica"],
)
def test_an_alert_names_its_objects(check, alert, inputs, labels, description):
    (rule,) = (rule for rule in alerts() if rule["alert"] == alert)
    worded = {
        "exp_labels": {**labels, "severity": "warning"},
        "exp_annotations": {**rule["annotations"], "description": description},
    }
    check(alert, inputs, {}, alert_rule_test=[{"alertname": alert, "eval_time": "20m", "exp_alerts": [worded]}])


def test_stale_data_is_one_alert_for_a_cluster(check):
    inputs = [
        *series("stale", 0, cluster="fresh"),
        *series("source_state", 0, cluster="fresh", source="workloads", state="stale"),
        *series("stale", 1, ["a"], cluster="one"),
        *series("stale", 0, ["b"], cluster="one"),
        *series("stale", 1, cluster="all"),
        *series("source_state", 1, cluster="all", source="workloads", state="stale"),
        *series("source_state", 1, cluster="all", source="pods", state="stale"),
        *series("stale", 0, cluster="never-read"),
        *series("source_state", 1, cluster="never-read", source="workloads", state="unavailable"),
    ]
    check("KueueBoardDataStale", inputs, {9: [], 10: [{"cluster": "all"}, {"cluster": "never-read"}]})
    check("KueueBoardReplicaStale", inputs, {14: [], 15: [{"cluster": "one"}]})


def test_a_record_that_one_replica_cannot_write(check):
    inputs = [*series("history_failing", "1+0x10 0", ["a"]), *series("history_failing", 0, ["b"])]
    check("KueueBoardHistoryFailing", inputs, {9: [], 10: [{}], 11: []})


def test_forbidden_workloads(check):
    inputs = series("source_state", "1+0x15 0", source="workloads", state="forbidden")
    check("KueueBoardCannotReadWorkloads", inputs, {14: [], 15: [{"state": "forbidden"}], 16: []})


def test_down_names_the_cluster_that_has_no_replica_left(check):
    inputs = [
        *series("build_info", 1, ["a"], cluster="one-left"),
        *series("build_info", "1+0x4 stale", ["b"], cluster="one-left"),
        *series("build_info", "1+0x4 stale", cluster="gone"),
        *series("up", 0, cluster="refused"),
    ]
    refused, gone = {"cluster": "refused"}, {"cluster": "gone"}
    check("KueueBoardDown", inputs, {9: [], 14: [refused], 15: [refused, gone]})


def test_down_is_one_alert_when_nothing_is_scraped(check):
    check("KueueBoardDown", [], {9: [], 10: [{}]})
    check("KueueBoardDown", series("up", 0, cluster="only"), {10: [{"cluster": "only"}]})
