"""What Kueue makes of a new Job, release by release: its request, its priority, and whether it takes it at all."""

import json

import pytest

from kueue_board.model import kinds
from kueue_board.tables.errors import BadQueryError
from tests.support.kueue_objects import config_map, manager
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, pick, workload

KUEUE = "kueue.x-k8s.io/"
QUEUES = [flavor(), cluster_queue("cq", {"f": {"cpu": 10, "example.com/gpu": 4}}), local_queue()]
RACK = "example.com/rack"


def made(kind, name, api, **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": "team"}, **fields}


def pod_set(count=1, name="main", resources=None, annotations=None, spec=None, **fields):
    container = {"resources": resources or {"requests": {"cpu": "1"}}}
    metadata = {"annotations": {f"{KUEUE}podset-{key}": value for key, value in (annotations or {}).items()}}
    template = {"metadata": metadata, "spec": {"containers": [container], **(spec or {})}}
    return {"name": name, "count": count, "template": template, **fields}


def ask(objects, *pod_sets, queues=QUEUES, forbidden=(), **parameters):
    scene = Scene(*queues, *objects, forbidden=forbidden)
    return scene.one("dry-run", namespace="team", pod_sets=json.dumps(pod_sets or [pod_set()]), **parameters)


LIMIT_RANGE = made("LimitRange", "l", "v1", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]})


@pytest.mark.parametrize(("release", "cpu", "outcome"), [("v0.19.2", 1, "starts"), ("v0.19.3", 16, "never")])
def test_a_limit_comes_before_a_default_request(release, cpu, outcome):
    row = ask([config_map(release), LIMIT_RANGE], pod_set(resources={"limits": {"cpu": "16"}}))
    assert pick(row, "cpu outcome") == (cpu, outcome)


@pytest.mark.parametrize(("limit", "outcome"), [("16", "unknown"), ("2", "starts")])
def test_between_two_releases_the_request_is_unknown_only_where_it_matters(limit, outcome):
    pods = [manager("kueue:v0.19.2"), manager("kueue:v0.19.3", name="b")]
    assert ask([*pods, LIMIT_RANGE], pod_set(resources={"limits": {"cpu": limit}}))["outcome"] == outcome


@pytest.mark.parametrize(("release", "cpu"), [("v0.19.2", 1), ("v0.20.0", 3)])
def test_a_pods_own_request_counts_at_least_its_containers(release, cpu):
    small_pod = pod_set(resources={"requests": {"cpu": "3"}}, spec={"resources": {"requests": {"cpu": "1"}}})
    assert ask([config_map(release)], small_pod)["cpu"] == cpu


@pytest.mark.parametrize(("release", "outcome"), [("v0.19.2", "starts"), ("v0.20.0", "never")])
def test_an_excluded_resource_feeds_a_transformation(release, outcome):
    rule = {"input": "vendor.io/card", "strategy": "Retain", "outputs": {"example.com/gpu": "5"}}
    settings = config_map(release, resources={"excludeResourcePrefixes": ["vendor.io"], "transformations": [rule]})
    row = ask([settings], pod_set(resources={"requests": {"cpu": "1", "vendor.io/card": "1"}}))
    assert pick(row, "outcome reason") == (outcome, "ExceedsMaxQuota" if outcome == "never" else "PendingEvaluation")


def device_class(name, resource):
    return made("DeviceClass", name, "resource.k8s.io/v1", spec={"extendedResourceName": resource})


@pytest.mark.parametrize(
    ("release", "classes", "cards", "reason"),
    [
        ("v0.19.2", [device_class("cards", "vendor.io/card")], "4", "PendingEvaluation"),
        ("v0.19.2", [device_class("cards", "vendor.io/card")], "5", "ExceedsMaxQuota"),
        ("v0.19.2", [device_class("cards", "vendor.io/other")], "1", "ResourceNotCovered"),
        ("v0.19.2", [], "1", "Unknown"),
        ("v0.18.3", [device_class("cards", "vendor.io/card")], "1", "ResourceNotCovered"),
    ],
)
def test_a_resource_that_a_device_class_backs_counts_under_its_mapped_name(release, classes, cards, reason):
    mapping = {"name": "example.com/gpu", "deviceClassNames": ["cards"]}
    settings = config_map(release, resources={"deviceClassMappings": [mapping]})
    assert ask([settings, *classes], pod_set(resources={"limits": {"vendor.io/card": cards}}))["reason"] == reason


def priority_class(name, value, **fields):
    return made("PriorityClass", name, "scheduling.k8s.io/v1", value=value, **fields)


PRIORITIES = [priority_class("usual", 7, globalDefault=True), priority_class("urgent", 90)]
DEFAULT_CLASS = made("WorkloadPriorityClass", "default", f"{KUEUE}v1beta2", value=50)


@pytest.mark.parametrize(
    ("objects", "parameters", "priority"),
    [
        ([], {}, 7),
        ([], {"pod_priority_class": "urgent"}, 90),
        ([], {"pod_priority_class": "system-node-critical"}, 2_000_001_000),
        ([], {"priority_value": 0}, 0),
        ([], {"kind": "Workload"}, 0),
        ([DEFAULT_CLASS, config_map("v0.19.2")], {}, 7),
        ([DEFAULT_CLASS, config_map("v0.20.0")], {"pod_priority_class": "urgent"}, 50),
        ([DEFAULT_CLASS, manager(args=["--feature-gates=WorkloadPriorityClassDefaulting=true"])], {}, 50),
    ],
)
def test_the_priority_that_kueue_gives(objects, parameters, priority):
    for rival, ahead in ((priority, 1), (priority - 1, 0)):
        waiting = workload("rival", {"cpu": 99}, priority=rival)
        assert ask([*PRIORITIES, *objects, waiting], **parameters)["ahead"] == ahead


def test_a_priority_class_that_is_missing_or_unread():
    row = ask(PRIORITIES, pod_priority_class="urgnet")
    assert row["reason"] == "NotQueued"
    assert "Did you mean urgent?" in row["summary"]
    assert "urgent" not in ask(PRIORITIES, pod_priority_class="urgnet", tenant="team")["summary"]
    unread = ask(PRIORITIES, pod_priority_class="urgent", forbidden=[kinds.POD_PRIORITY_CLASSES])
    assert unread["outcome"] == "unknown"


@pytest.mark.parametrize(("name", "said"), [("urgnet", "does not exist"), ("urgent", "made no Workload for it.")])
def test_why_knows_whether_a_jobs_priority_class_exists(name, said):
    job = made("Job", "j", "batch/v1", spec={"suspend": True, "template": {"spec": {"priorityClassName": name}}})
    job["metadata"]["labels"] = {f"{KUEUE}queue-name": "lq"}
    row = Scene(*QUEUES, *PRIORITIES, workload("other", {"cpu": 1}), job).why("j")
    assert row["reason"] == "NotQueued"
    assert said in row["summary"]
    assert "cannot be seen" not in row["summary"]


SANDBOX = made(
    "RuntimeClass",
    "sandbox",
    "node.k8s.io/v1",
    overhead={"podFixed": {"cpu": "250m"}},
    scheduling={"nodeSelector": {"pool": "sandbox"}},
)
IN_SANDBOX = {"runtimeClassName": "sandbox"}


def test_a_runtime_class_adds_its_overhead():
    assert pick(ask([SANDBOX], pod_set(9, spec=IN_SANDBOX)), "cpu outcome") == (11.25, "never")
    assert ask([SANDBOX], pod_set(spec={"runtimeClassName": "other"}))["reason"] == "InvalidRequest"
    assert ask([], pod_set(9, spec=IN_SANDBOX))["outcome"] == "starts"


@pytest.mark.parametrize(("kind", "reason"), [("Pod", "PendingEvaluation"), ("Job", "InvalidRequest")])
def test_kueue_sees_a_runtime_classes_selector_only_on_pods(kind, reason):
    flavors = [
        made("ResourceFlavor", name, f"{KUEUE}v1beta2", spec={"nodeLabels": {"pool": name}})
        for name in ("plain", "sandbox")
    ]
    queues = [*flavors, cluster_queue("cq", {"plain": {"cpu": 9}, "sandbox": {"cpu": 9}}), local_queue()]
    assert ask([SANDBOX], pod_set(spec=IN_SANDBOX), queues=queues, kind=kind)["reason"] == reason


@pytest.mark.parametrize(
    ("release", "kind", "reason"),
    [("v0.19.2", "Job", "NotQueued"), ("v0.14.2", "Job", "PendingEvaluation"), ("v0.14.2", "Pod", "NotQueued")],
)
def test_a_namespace_that_kueue_does_not_manage(release, kind, reason):
    settings = config_map(
        release,
        integrations={"frameworks": ["batch/job", "deployment"]},
        managedJobsNamespaceSelector={"matchLabels": {"batch": "yes"}},
    )
    assert ask([settings, made("Namespace", "team", "v1")], kind=kind)["reason"] == reason


def test_a_kind_that_kueue_does_not_manage():
    row = ask([config_map()], kind="JobSet")
    assert pick(row, "reason starts_now") == ("NotQueued", False)
    assert "this JobSet: jobset.x-k8s.io/jobset is not among its integrations" in row["summary"]
    with pytest.raises(BadQueryError, match="kind takes one of"):
        ask([], kind="Jobset")


def fields(spec=None, labels=None, **annotations):
    annotated = {KUEUE + key.replace("_", "-"): value for key, value in annotations.items()}
    return json.dumps({"metadata": {"labels": labels, "annotations": annotated}, "spec": spec})


def sets(number):
    return [pod_set(name=f"p{index}", resources={"requests": {"cpu": "1m"}}) for index in range(number)]


GROUPED = {"required-topology": RACK, "group-name": "g"}
AUTOSCALING = {"shutdownAfterJobFinishes": True, "rayClusterSpec": {"enableInTreeAutoscaling": True}}
REFUSED = [
    ("v0.17.1", sets(9), None, None, "it has 9 pod sets, and a Workload may have 8"),
    ("v0.18.0", sets(11), None, None, "may have 10"),
    ("v0.19.2", sets(19), None, None, "may have 18"),
    ("v0.19.2", [pod_set(2, minCount=0)], None, None, "from 1 to its count, 2"),
    ("v0.20.0", [pod_set(2, minCount=3)], None, None, "from 0 to its count, 2"),
    ("v0.19.2", [pod_set(2, minCount=1), pod_set(2, "b", minCount=1)], None, None, "only one pod set"),
    ("v0.19.2", [pod_set(2)], "Job", fields(job_min_parallelism="2"), "below its count of Pods, 2"),
    ("v0.19.2", [], "Job", fields(job_completions_equal_parallelism="true"), "only on an Indexed Job"),
    ("v0.19.2", [], "Job", fields(labels={f"{KUEUE}max-exec-time-seconds": "1h"}), "whole number above 0"),
    ("v0.19.2", [], "Pod", fields(pod_group_total_count="2"), "is in no group"),
    ("v0.19.2", [], "JobSet", fields(elastic_job="true"), "a JobSet cannot be an elastic Job"),
    ("v0.19.2", [pod_set(2)], "Job", fields(elastic_job="true", job_min_parallelism="1"), "admitted in part"),
    ("v0.19.2", [pod_set(annotations={"preferred-topology": RACK})], "Job", fields(elastic_job="true"), "or prefer"),
    ("v0.19.2", [], "RayJob", fields(), "must delete its cluster"),
    ("v0.19.2", [], "RayJob", fields(AUTOSCALING), "only an elastic Job may use"),
    ("v0.17.1", [], "RayJob", fields(AUTOSCALING, elastic_job="true"), "has no elastic Jobs"),
    ("v0.19.2", [pod_set(name="head")] * 2, "RayCluster", fields(), "named head"),
    ("v0.20.0", [], "RayService", fields(), "without downtime"),
    ("v0.19.2", [pod_set(annotations={"required-topology": RACK, "preferred-topology": RACK})], None, None, "both"),
    ("v0.19.2", [pod_set(annotations={"required-topology": "rack=1"})], None, None, "is not valid"),
    ("v0.19.2", [pod_set(annotations={"slice-size": "1"})], None, None, "only one of"),
    ("v0.19.2", [pod_set(annotations={"slice-required-topology": RACK, "slice-size": "2"})], None, None, "slice size"),
    ("v0.19.2", [pod_set(annotations={"slice-required-topology-constraints": "[]"})], None, None, "one to three"),
    ("v0.19.2", [pod_set(annotations={"group-name": "g"})], None, None, "prefers no topology level"),
    ("v0.19.2", [pod_set(2, name, annotations=GROUPED) for name in "ab"], "JobSet", None, "a single Pod"),
]


def submitted(release, pod_sets, kind, job_fields):
    parameters = {name: value for name, value in {"kind": kind, "job_fields": job_fields}.items() if value}
    return ask([manager(f"kueue:{release}")], *pod_sets, **parameters)


@pytest.mark.parametrize(("release", "pod_sets", "kind", "job_fields", "said"), REFUSED, ids=[r[-1] for r in REFUSED])
def test_what_the_webhook_refuses_never_starts(release, pod_sets, kind, job_fields, said):
    row = submitted(release, pod_sets, kind, job_fields)
    assert pick(row, "outcome reason") == ("never", "InvalidRequest")
    assert said in row["summary"]
    assert "Submit it" not in row["action"]


@pytest.mark.parametrize(
    ("release", "pod_sets", "kind", "job_fields"),
    [
        ("v0.19.2", sets(18), None, None),
        ("v0.20.0", [pod_set(2, minCount=0)], None, None),
        ("v0.19.2", [pod_set(2, minCount=1)], "Job", fields(job_min_parallelism="1")),
        ("v0.19.2", [], "RayJob", fields(AUTOSCALING, elastic_job="true")),
        ("v0.19.2", [], "RayService", fields()),
        ("v0.20.0", [], "RayService", fields({"upgradeStrategy": {"type": "None"}})),
    ],
)
def test_what_the_webhook_takes_starts(release, pod_sets, kind, job_fields):
    assert submitted(release, pod_sets, kind, job_fields)["outcome"] == "starts"


@pytest.mark.parametrize(("release", "refused"), [("v0.11.4", False), ("v0.19.2", True)])
def test_the_unconstrained_annotations_value_is_checked_by_release(release, refused):
    row = submitted(release, [pod_set(annotations={"unconstrained-topology": "yes"})], None, None)
    assert (row["reason"] == "InvalidRequest") == refused


def test_a_refusal_of_only_some_possible_releases_is_unknown():
    assert ask([manager(), manager("kueue:v0.19.1", name="b")], *sets(11))["outcome"] == "unknown"


def test_the_reason_for_unresolved_devices_is_understood():
    waiting = workload("w", {"cpu": 1})
    refusal = {"type": "QuotaReserved", "status": "False", "reason": "DRAResourcesUnresolved", "message": "no template"}
    waiting["status"] = {"conditions": [refusal]}
    row = Scene(*QUEUES, waiting).one("pending-workloads")
    assert row["reason"] == "InvalidRequest"
