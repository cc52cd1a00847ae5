"""A tenant, `team`, among neighbours that touch its Jobs in every way. Each of their names and UIDs holds MARK."""

import json

from kueue_board.tables.catalog import TABLES
from tests.support import scenes
from tests.support.recordings import Recording, visibility_item
from tests.support.scenes import admitted, cluster_queue, cohort, condition, core, flavor, local_queue, workload

TENANT = "team"
# They sort alike among other names, since a note tells only of the first unknown values of a list.
MARK, OTHER_MARK = "aqxjv", "aqkfy"
"""One sorts before the tenant's names and one after, so that an order cannot depend on them unseen."""
NEXT_DOOR, SIBLING = f"{MARK}-next-door", f"{MARK}-sibling"
SIBLING_QUEUE = f"research-queue-{MARK}"
REASONS = {
    "short": "WaitingForQuota",
    "behind": "BlockedByHead",
    "held-up": "WaitingForPodsReady",
    "victim": "Evicting",
    "requeued": "WaitingForQuota",
    "migrated": "WaitingForQuota",
    "outsider": "NamespaceNotAllowed",
    "misselected": "NamespaceNotAllowed",
    "dangling": "ClusterQueueMissing",
    "running": "PodsUnschedulable",
    "unlabelled": "NotQueued",
    "unintegrated": "NotQueued",
    "preemptor": "WaitingForPreemptedWorkloads",
    "dispatched": "UnsatisfiedAdmissionChecks",
}
"""The tenant's Jobs."""
HIDDEN = {
    "namespace": NEXT_DOOR,
    "job": f"training-run-{MARK}",
    "workload": f"wl-training-run-{MARK}",
    "local_queue": f"{MARK}-lq",
    "cluster_queue": SIBLING_QUEUE,
    "cohort": f"{MARK}-cohort",
    "flavor": f"{MARK}-flavor",
    "user": f"{MARK}-user",
    "preempted_by": f"{MARK}-urgent",
    "blocked_by": f"{MARK}-head",
    "blocked_by_namespace": NEXT_DOOR,
    "worker_cluster": f"{MARK}-worker",
}

_ONE, _TWO = {"cpu": 1}, {"cpu": 2}
_ROUTES = {"shared": "shared", "strict": "strict", "roomy": "roomy", "closed": "closed", "lost": "research-queue"}
_URGENT = f"uid-Workload-{SIBLING}-wl-{MARK}-urgent"
_PREEMPTED = (
    f"Preempted to accommodate a workload (UID: {_URGENT}, JobUID: {MARK}-job-uid) due to reclamation within the "
    f"cohort; preemptor path: /all/{MARK}-cohort/{SIBLING_QUEUE}; preemptee path: /all/ours/shared"
)
_MIGRATED = f"Evicted to accommodate a workload (UID: {_URGENT}) due to migration to more favorable resource flavor"


def _kueue(kind, name, **spec):
    return {**flavor(name, **spec), "kind": kind}


def _setup():
    members = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [NEXT_DOOR]}]}
    return [
        *(core("Namespace", name, labels={"kubernetes.io/metadata.name": name}) for name in (TENANT, NEXT_DOOR)),
        core("Namespace", SIBLING),
        flavor(),
        flavor(f"{MARK}-flavor", topologyName=f"{MARK}-topology", nodeLabels={"pool": MARK}),
        _kueue("Topology", f"{MARK}-topology", levels=[{"nodeLabel": f"{MARK}-rack"}]),
        _kueue("AdmissionCheck", f"{MARK}-check", controllerName=f"{MARK}-controller"),
        *scenes.multikueue(f"{MARK}-dispatch", {f"{MARK}-worker": f"{MARK} is unreachable", "east": None}),
        cohort("all"),
        cohort("ours", parent="all"),
        cohort(f"{MARK}-cohort", parent="all"),
        cluster_queue("shared", {"f": {"cpu": 8}}, used={"f": {"cpu": 5}}, cohortName="ours", pending=4),
        cluster_queue("strict", {"f": _TWO}, queueingStrategy="StrictFIFO", pending=2),
        cluster_queue("roomy", {"f": {"cpu": 9}}, used={"f": _ONE}, pending=2),
        cluster_queue("closed", {"f": _TWO}, namespaceSelector=members),
        cluster_queue(
            SIBLING_QUEUE,
            {"f": _ONE, f"{MARK}-flavor": _ONE},
            used={"f": {"cpu": 4}},
            cohortName=f"{MARK}-cohort",
            admissionChecksStrategy={"admissionChecks": [{"name": f"{MARK}-{name}"} for name in ("check", "dispatch")]},
            pending=1,
        ),
        cluster_queue(f"{MARK}-unreadable", {"f": {"cpu": f"{MARK}-cores"}}),
    ]


def _pod_and_event(job, namespace, said):
    pod = core("Pod", f"{job}-pod", namespace, {"kueue.x-k8s.io/podset": "main"}, spec={"containers": []})
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": f"wl-{job}"}
    pod["status"] = {"phase": "Pending", "conditions": [condition("PodScheduled", False, "Unschedulable", said)]}
    about = {"kind": "Pod", "name": f"{job}-pod", "namespace": namespace}
    event = core("Event", f"{job}.1", namespace, type="Warning", reason="Failed", message=said, involvedObject=about)
    return pod, event


def _tenant():
    def requeued(job, reason, message):
        told = [condition(kind, kind != "QuotaReserved", reason, message) for kind in ("Evicted", "QuotaReserved")]
        return workload(job, _TWO, queueName="shared", status={"conditions": told})

    preempted = [condition(kind, True, "Preempted", _PREEMPTED) for kind in ("Evicted", "Preempted")]
    bad_selector = f'invalid namespace selector: values[0]: Invalid value: "{NEXT_DOOR} "'
    return [
        *(local_queue(target, name) for name, target in _ROUTES.items()),
        workload("short", _TWO, queueName="shared"),
        workload("behind", _ONE, queueName="strict"),
        workload("held-up", _ONE, queueName="roomy"),
        admitted("victim", _ONE, queue="shared", queueName="shared", conditions=preempted),
        requeued("requeued", "Preempted", _PREEMPTED),
        requeued("migrated", "FlavorMigration", _MIGRATED),
        workload("outsider", _ONE, queueName="closed"),
        workload("misselected", _ONE, queueName="closed", message=bad_selector),
        workload("dangling", _ONE, queueName="lost"),
        admitted("running", _ONE, queue="shared", queueName="shared", conditions=[condition("PodsReady", True)]),
        *_pod_and_event("running", TENANT, "0/1 nodes are available"),
        core("Job", "unlabelled", TENANT, spec={"suspend": True}),
        scenes.owner("RayJob", "unintegrated", queue="shared"),
        workload("preemptor", _TWO, queueName="shared", priority=-1, message="Pending the preemption of 1 workload(s)"),
        scenes.dispatched("dispatched", "dispatch", ["east"], queue="shared", queueName="shared"),
    ]


def _neighbours():
    def via(queue):
        return {"namespace": NEXT_DOOR, "queueName": f"{MARK}-{queue}", "priority": 100}

    sibling = {"namespace": SIBLING, "queueName": f"{MARK}-lq"}
    ready = [condition("PodsReady", True)]
    check = {"admissionChecks": [{"name": f"{MARK}-check", "state": "Ready", "message": MARK}]}
    holder = admitted(HIDDEN["job"], {"cpu": 3}, queue="shared", conditions=ready, status=check, **via("lq"))
    holder["metadata"]["labels"] = {"user": HIDDEN["user"]}
    assignment = holder["status"]["admission"]["podSetAssignments"][0]
    assignment["topologyAssignment"] = {"levels": ["rack"], "domains": [{"values": [f"{MARK}-rack"], "count": 1}]}
    starting = admitted(f"{MARK}-starting", _ONE, queue="roomy", **via("roomy"))
    starting["status"]["conditions"][1]["lastTransitionTime"] = "2026-01-01T00:01:00Z"
    malformed = workload(f"{MARK}-malformed", _ONE, **via("lq"))
    malformed["spec"]["podSets"] = f"{MARK}-text"
    evicted = condition("Evicted", True, "Preempted", f"Preempted (UID: uid-Workload-{TENANT}-wl-preemptor, JobUID: 1)")
    remote = {"clusterName": HIDDEN["worker_cluster"]}
    blocking = "waiting for all admitted workloads to be in PodsReady condition"
    return [
        local_queue("shared", f"{MARK}-lq", NEXT_DOOR),
        *(local_queue(name, f"{MARK}-{name}", NEXT_DOOR) for name in ("strict", "roomy")),
        local_queue(SIBLING_QUEUE, f"{MARK}-lq", SIBLING),
        holder,
        *_pod_and_event(HIDDEN["job"], NEXT_DOOR, f"{MARK} says the scheduler"),
        workload(f"{MARK}-ahead", _TWO, **via("lq")),
        workload(f"{MARK}-head", {"cpu": 3}, **via("strict")),
        starting,
        workload(f"{MARK}-awaiting", _ONE, message=blocking, **via("roomy")),
        admitted(f"{MARK}-borrower", {"cpu": 4}, queue=SIBLING_QUEUE, conditions=ready, **sibling),
        workload(f"{MARK}-urgent", _ONE, **sibling),
        malformed,
        workload(f"{MARK}-unreadable", {"cpu": f"{MARK}-cores"}, namespace=SIBLING, queueName=f"{MARK}-nowhere"),
        core("Job", f"{MARK}-unlabelled", NEXT_DOOR, spec={"suspend": True}),
        scenes.owner("RayJob", f"training-run-{MARK}-ray", NEXT_DOOR, status={"message": MARK}),
        admitted(
            f"{MARK}-evicted", {"cpu": 0}, queue="shared", conditions=[*ready, evicted], status=remote, **via("lq")
        ),
        # The tenant has a Job of this name too.
        admitted("short", {"cpu": 0}, queue="shared", conditions=ready, **via("lq")),
    ]


def _positions(objects):
    routes = {
        (item["metadata"]["namespace"], item["metadata"]["name"]): item["spec"]["clusterQueue"]
        for item in objects
        if item["kind"] == "LocalQueue"
    }
    lines = {name: [] for name in ("shared", "strict", "roomy", SIBLING_QUEUE)}
    waiting = (item for item in objects if item["kind"] == "Workload" and "admission" not in item["status"])
    for item in sorted(waiting, key=lambda item: -item["spec"].get("priority", 0)):
        line = lines.get(routes.get((item["metadata"]["namespace"], item["spec"]["queueName"])))
        if line is not None:
            line.append(visibility_item(item, len(line), 0))
    lines["closed"] = []
    version = "visibility.kueue.x-k8s.io/v1beta2"
    summary = {"kind": "PendingWorkloadsSummary", "apiVersion": version, "metadata": {}}
    return {
        f"/apis/{version}/clusterqueues/{name}/pendingworkloads": {**summary, "items": items}
        for name, items in lines.items()
    }


_OBJECTS = [*_setup(), *_tenant(), *_neighbours()]


def neighbourhood(mark=MARK) -> Recording:
    """With another `mark`, the same cluster but for the neighbours' names."""
    objects, visibility = json.loads(json.dumps([_OBJECTS, _positions(_OBJECTS)]).replace(MARK, mark))
    return Recording("v0.19.2", objects, visibility, {"recorded_at": scenes.NOW})


def honest_questions():
    """Every table, with no name in the question but the tenant's own."""
    for table in TABLES.values():
        parameters = {parameter.name for parameter in table.parameters}
        yield table.name, {}
        if "namespace" in table.filters:
            yield table.name, {"namespace": TENANT}
        if "job" in parameters:
            for job in (*REASONS, "training-run"):
                yield table.name, {"namespace": TENANT, "job": job}
                yield table.name, {"job": job}
        if "requests" in parameters:
            for requests in ("cpu=1", "cpu=2"):
                yield table.name, {"namespace": TENANT, "requests": requests}
        if "nominal_quota" in parameters:
            yield table.name, {"cluster_queue": "shared", "nominal_quota": "20"}
        if "group_by" in parameters:
            for group in table.by_name.keys() & {column.name for column in table.source_columns}:
                yield table.name, {"group_by": group}
                yield table.name, {"group_by": group, "search": "e"}


def prying_questions():
    """Every table, with a neighbour's name wherever a name can be given."""
    for table in TABLES.values():
        parameters = {parameter.name for parameter in table.parameters}
        yield table.name, {"search": MARK}
        for key in sorted(parameters | table.filters.keys()):
            if key == "name":
                yield table.name, {key: ",".join(HIDDEN.values())}
            elif key in HIDDEN:
                yield table.name, {key: HIDDEN[key]}
                if key != "namespace" and "namespace" in parameters:
                    yield table.name, {key: HIDDEN[key], "namespace": TENANT}
                    yield table.name, {key: HIDDEN[key], "namespace": NEXT_DOOR}
                    yield table.name, {key: HIDDEN[key], "namespace": f"{TENANT},{NEXT_DOOR}"}
