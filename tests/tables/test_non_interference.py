"""A tenant's replies stay the same when anything changes that docs/access.md does not let it learn."""

import json

import pytest

from kueue_board.scope.redaction import without_node_details
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.errors import TableError
from tests.support import recordings
from tests.support.hidden_changes import CHANGES, HOSTNAME, SECRET, names, of_kind, own_queues, quotas_of
from tests.support.scenes import Scene, cluster_queue, core, flavor, local_queue, pick, pod_set

GPU = "nvidia.com/gpu"
TAINT = {"key": "reserved-for", "value": "payroll", "effect": "NoSchedule"}
TENANTS = [
    ("gpus-v0.19.2", "racks"),
    ("gpus-v0.19.2", "oversold"),
    ("gpus-v0.19.2", "light"),
    ("gpus-v0.19.2", "setup"),
    ("zoo-v0.19.2", "nlp"),
    ("zoo-v0.19.2", "config"),
    ("zoo-v0.11.4", "team-a"),
    ("topology-v0.11.4", "default"),
]


def with_taints(objects):
    """No recording has a tainted Node, so taint every other one, and have the messages say so."""
    for node in of_kind(objects, "Node")[1::2]:
        node.setdefault("spec", {})["taints"] = [TAINT]
    text = json.dumps(objects)
    text = text.replace("; excluded: ", '; excluded: taint \\"reserved-for=payroll:NoSchedule\\": 1, ')
    text = text.replace("are available: ", "are available: 1 node(s) had untolerated taint {reserved-for: payroll}, ")
    return json.loads(text)


def affinity(key, operator, *values):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def dry_runs(objects, tenant):
    resources = {quota["name"] for queue in own_queues(objects, tenant) for _, quota in quotas_of(queue)}
    requests = {GPU if GPU in resources else "cpu": 1}
    probes = [
        {},
        *({"nodeSelector": {HOSTNAME: name}} for name in sorted(names(objects, "Node"))[::3]),
        {"nodeSelector": {SECRET: "7"}},
        {"affinity": affinity(SECRET, "Gt", "5")},
        {"affinity": affinity(SECRET, "DoesNotExist")},
        {"tolerations": [TAINT]},
    ]
    for probe in probes:
        for count in (1, 3, 12):
            yield {"namespace": tenant, "pod_sets": json.dumps([pod_set(requests, count, **probe)])}


def questions(scene, objects, tenant):
    jobs = [row["job"] for row in scene.rows("jobs", tenant=tenant)]
    for table in TABLES.values():
        parameters = {parameter.name for parameter in table.parameters}
        if table.name != "tables":
            yield table.name, {}
        if "on" in parameters:
            yield table.name, {"on": "ClusterQueue"}
        if "job" in parameters:
            yield from ((table.name, {"namespace": tenant, "job": job}) for job in jobs)
        if "pod_sets" in parameters:
            yield from ((table.name, question) for question in dry_runs(objects, tenant))


def reply(scene, tenant, table, question):
    try:
        return json.dumps(scene.table(table, tenant=tenant, **question)).split(", ")
    except TableError as error:
        return error.status, str(error)


@pytest.mark.parametrize(("name", "tenant"), TENANTS)
def test_no_reply_changes_with_what_the_tenant_may_not_learn(name, tenant):
    recording = recordings.load(name)
    now = recording.expected["recorded_at"]
    objects = with_taints(recording.objects)
    objects += [core("ResourceQuota", "cap", name, spec={"hard": {"pods": "8"}}) for name in (tenant, "elsewhere")]
    changed = json.loads(json.dumps(objects))
    for change in CHANGES:
        changed = change(changed, tenant)
    before, after = Scene(*objects, now=now, shares=True), Scene(*changed, now=now, shares=True)

    assert SECRET in str(after.rows("cluster-queues"))
    for table, question in questions(before, objects, tenant):
        assert reply(after, tenant, table, question) == reply(before, tenant, table, question), (table, question)


def two_nodes(levels, *others):
    """The flavor declares the label `pool` and the taint `gpu`."""
    declared = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    status = {"allocatable": {GPU: 8, "pods": 110}, "conditions": [{"type": "Ready", "status": "True"}]}
    nodes = [
        core("Node", name, labels={HOSTNAME: name, "pool": "a"}, spec={"taints": taints}, status=status)
        for name, taints in (("open", [declared]), ("kept", [declared, TAINT]))
    ]
    topology = {**flavor("hosts", levels=[{"nodeLabel": level} for level in levels]), "kind": "Topology"}
    pool = flavor(nodeLabels={"pool": "a"}, nodeTaints=[declared], topologyName="hosts" if levels else None)
    return Scene(
        *others, *nodes, *[topology][: len(levels)], pool, cluster_queue("cq", {"f": {GPU: 64}}), local_queue()
    )


def dry_run(scene, gpus=8, tolerations="gpu", **parameters):
    return scene.one("dry-run", namespace="team", requests=f"{GPU}={gpus}", tolerations=tolerations, **parameters)


@pytest.mark.parametrize("levels", [[], [HOSTNAME], ["pool"]], ids=str)
def test_a_hidden_node_answers_as_a_missing_one(levels):
    scene = two_nodes(levels)
    present, missing = ({"node_selector": f"{HOSTNAME}={name}"} for name in ("open", "absent"))
    assert dry_run(scene, **present) != dry_run(scene, **missing)
    assert dry_run(scene, tenant="team", **present) == dry_run(scene, tenant="team", **missing)
    assert "only an administrator's dry run" in dry_run(scene, tenant="team", **missing)["summary"]
    assert dry_run(scene, tenant="team", **missing)["action"] != "Submit it."


def test_a_runtime_classes_selector_shows_no_hidden_node():
    def answer(node, **parameters):
        scheduling = {"nodeSelector": {HOSTNAME: node}}
        runtime = {**core("RuntimeClass", "vm"), "apiVersion": "node.k8s.io/v1", "scheduling": scheduling}
        return dry_run(two_nodes([HOSTNAME], runtime), kind="Pod", runtime_class="vm", **parameters)

    assert answer("open") != answer("absent")
    assert answer("open", tenant="team") == answer("absent", tenant="team")


def test_an_admission_that_depends_on_hidden_nodes_is_unknown():
    scene = two_nodes([HOSTNAME])
    assert dry_run(scene, pods=2, tolerations="gpu,reserved-for")["outcome"] == "starts"
    for probe in ({"tolerations": "gpu,reserved-for"}, {"tolerations": "gpu,other"}, {"node_selector": "zone=a"}):
        row = dry_run(scene, tenant="team", pods=2, **probe)
        assert pick(row, "outcome starts_now never_starts pods_that_fit") == ("unknown", None, None, None)
        assert dry_run(scene, tenant="team", pods=9, **probe)["reason"] == "ExceedsMaxQuota"


def test_what_the_flavor_declares_is_answered_as_for_an_administrator():
    scene = two_nodes([HOSTNAME])
    for pods, outcome in ((1, "starts"), (3, "never")):
        row = dry_run(scene, tenant="team", pods=pods, node_selector="pool=a")
        assert pick(row, "outcome summary") == (outcome, dry_run(scene, pods=pods, node_selector="pool=a")["summary"])


def test_a_pod_larger_than_every_node_is_told_so_whatever_it_selects():
    row = dry_run(two_nodes([]), gpus=9, tenant="team", node_selector="zone=a")
    assert "the largest Node of flavor f has 8" in row["summary"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            'Total nodes: 4; excluded: resource "cpu": 1, taint "a=b:NoSchedule": 2, taint "c:NoExecute": 1',
            'Total nodes: 4; excluded: resource "cpu": 1, taints: 3',
        ),
        (
            "1 node(s) had untolerated taint {a: b}, 2 node(s) had untolerated taint {c: }, 3 Insufficient cpu.",
            "3 node(s) had untolerated taint(s), 3 Insufficient cpu.",
        ),
        ("1 node(s) had taint {a: b}, that the pod didn't tolerate.", "1 node(s) had untolerated taint(s)."),
        ("did not tolerate example.com/team=b:NoSchedule; next", "did not tolerate (hidden); next"),
        ('taints on node: []v1.Taint{v1.Taint{Key:"a"}, v1.Taint{Key:"b"}}', "taints on node: (hidden)"),
        ("no replacement for unhealthy node(s): gpu-1,gpu-2", "no replacement for unhealthy node(s)"),
        ("multiple TAS assigned node failures, including: a, b", "multiple TAS assigned node failures"),
        ("untolerated taint {spot true NoSchedule <nil>} in flavor spot",) * 2,
    ],
)
def test_quoted_messages_lose_taints_and_failed_nodes(message, shown):
    assert without_node_details(message) == shown
