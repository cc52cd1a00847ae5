"""What would start a Job now, and what Kueue's rules make of cases on which the trials seldom turn."""

import pytest
import yaml

from tests.diagnosis.test_gpus import gpus
from tests.support.scenes import (
    Scene,
    admitted,
    cluster_queue,
    cohort,
    core,
    flavor,
    local_queue,
    pick,
    pod_set,
    workload,
)

GPU, RACK, HOST = "nvidia.com/gpu", "example.com/rack", "kubernetes.io/hostname"
SPOT = {"key": "spot", "value": "true", "effect": "NoSchedule"}


def kueue(kind, name, **fields):
    return {**flavor(name), "kind": kind, **fields}


def configuration(**settings):
    text = yaml.safe_dump({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings})
    return core("ConfigMap", "kueue-manager-config", "kueue-system", data={"controller_manager_config.yaml": text})


def options(scene, job="waits", **parameters):
    return {pick(row, "change value outcome") for row in scene.rows("options", namespace="team", job=job, **parameters)}


def busy(*more, waits=None, groups=({"f": {GPU: 8}},), **spec):
    """Six of eight GPUs are held, and a Job waits for four."""
    queue = cluster_queue("cq", *groups, used={"f": {GPU: 6}}, **spec)
    runs = admitted("runs", {GPU: 6}, namespace="other", priority=10)
    waits = waits or workload("waits", pod_set({GPU: 1}, 4))
    return Scene(queue, flavor(), local_queue(), local_queue(namespace="other"), runs, waits, *more)


def test_fewer_pods_or_the_least_quota():
    assert options(busy()) == {("pods", "2", "starts"), ("quota", "10", "starts")}


def test_fewer_pods_must_fit_every_resource():
    queue = cluster_queue("cq", {"f": {GPU: 8, "cpu": 8}}, used={"f": {GPU: 5, "cpu": 6}})
    jobs = admitted("runs", {GPU: 5, "cpu": 6}), workload("waits", pod_set({GPU: 1, "cpu": 1}, 4))
    assert options(Scene(queue, flavor(), local_queue(), *jobs)) == {
        ("pods", "2", "starts"),
        ("quota", f"cpu=10,{GPU}=9", "starts"),
    }


def test_only_a_queue_with_room_is_offered():
    others = [cluster_queue(name, {"f": {GPU: quota}}) for name, quota in (("roomy", 4), ("small", 3))]
    found = options(busy(*others, local_queue("roomy", "roomy"), local_queue("small", "small")), change="local_queue")
    assert found == {("local_queue", "roomy", "starts")}


def test_the_lowest_priority_class_that_preempts_and_a_tenant_learns_only_how_many():
    classes = [kueue("WorkloadPriorityClass", f"p{value}", value=value) for value in (10, 20, 30)]
    earlier = workload("earlier", {GPU: 1}, active=False, priorityClassRef={"name": "p20"})
    scene = busy(*classes, earlier, preemption={"withinClusterQueue": "LowerPriority"})
    question = {"job": "waits", "change": "priority_class"}
    assert pick(scene.one("options", **question), "value would_preempt") == ("p20", "other/runs")
    own = scene.one("options", tenant="team", **question)
    assert pick(own, "value outcome would_preempt would_preempt_count") == ("p20", "preempts", None, 1)
    assert "other/runs" not in own["detail"] + scene.why("waits", tenant="team")["action"]


def test_a_policy_is_offered_where_it_would_find_a_victim():
    urgent = workload("waits", pod_set({GPU: 1}, 4), priority=20)
    assert options(busy(waits=urgent), change="policy") == {("policy", "withinClusterQueue=LowerPriority", "preempts")}
    assert not options(busy(), change="policy")


def test_a_toleration_or_a_selector_opens_another_flavor():
    groups = [{"f": {GPU: 8}, "g": {GPU: 8}}]
    assert ("toleration", "spot=true:NoSchedule", "starts") in options(
        busy(flavor("g", nodeTaints=[SPOT]), groups=groups)
    )
    picky = workload("waits", pod_set({GPU: 1}, 4, nodeSelector={"zone": "a"}))
    found = options(busy(flavor("g", nodeLabels={"zone": "b"}), groups=groups, waits=picky))
    assert ("node_selector", "zone=a", "starts") in found


def test_past_the_budget_an_option_is_unknown(monkeypatch):
    monkeypatch.setattr("kueue_board.diagnosis.why.explanation.MOST_WORK", 100)
    assert ("pods", None, "unknown") in options(busy())


def racks(*more):
    """Two racks of two Nodes with eight GPUs. Each rack has one Node with an SSD."""
    status = {"allocatable": {GPU: 8, "pods": 110}, "conditions": [{"type": "Ready", "status": "True"}]}
    labels = [
        {"pool": "gpu", RACK: rack, HOST: f"node-{rack}-{disk}", "disk": disk}
        for rack in "ab"
        for disk in ("ssd", "hdd")
    ]
    return Scene(
        *(core("Node", each[HOST], labels=each, spec={}, status=status) for each in labels),
        core("Pod", "dns", "kube-system", spec={"nodeName": "node-a-ssd", "containers": []}),
        kueue("Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]}),
        flavor(nodeLabels={"pool": "gpu"}, topologyName="racks"),
        cluster_queue("cq", {"f": {GPU: 64}}),
        local_queue(),
        *more,
    )


def in_one_rack(pods, **pod):
    return workload("waits", pod_set({GPU: 8}, pods, fields={"topologyRequest": {"required": RACK}}, **pod))


def affinity(*terms):
    expressions = [{"matchExpressions": [{"key": key, "operator": op, "values": [value]}]} for key, op, value in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": expressions}}}


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ({}, ("starts", 2)),
        ({"nodeSelector": {"disk": "ssd"}}, ("never", 1)),
        ({"nodeSelector": {"disk": "tape"}}, ("never", 0)),
        ({"affinity": affinity(("disk", "NotIn", "ssd"))}, ("never", 1)),
        ({"affinity": affinity(("disk", "NotIn", "ssd"), (RACK, "In", "b"))}, ("starts", 2)),
    ],
)
def test_selectors_and_affinity_narrow_the_nodes_of_a_topology(pod, expected):
    assert pick(racks(in_one_rack(2, **pod)).why("waits"), "outcome pods_that_fit") == expected


def test_a_topology_is_widened_or_its_selector_dropped_and_no_node_is_named_to_a_tenant():
    scene = racks(in_one_rack(2, nodeSelector={"disk": "ssd"}))
    changes = {("pods", "1"), ("requests", f"{GPU}=4"), ("node_selector", "disk=ssd"), ("topology", "preferred")}
    assert options(scene) == {(*each, "starts") for each in changes}
    for table in ("why", "why-steps", "fit", "blockers", "options"):
        assert "node-" not in str(scene.table(table, tenant="team", job="waits")), table


def test_a_dry_run_warns_of_pods_that_no_node_holds():
    scene = racks(flavor("plain"), cluster_queue("flat", {"plain": {GPU: 64}}), local_queue("flat", "flat"))
    row = scene.one("dry-run", namespace="team", local_queue="flat", requests=f"{GPU}=12")
    assert (row["outcome"], row["action"].startswith("Submit it")) == ("starts", False)
    assert "each Pod asks for 12 GPUs, and the largest Node of flavor plain has 8" in row["summary"]


@pytest.mark.parametrize(
    ("asked", "outcome", "said"), [(4, "unknown", "Kueue would preempt for it"), (5, "waits", "preempts nothing")]
)
def test_fair_sharing_reclaims_nominal_quota_whatever_the_shares(asked, outcome, said):
    """The borrower's weight makes its share the lower one, so it is also first in line once it has been evicted."""
    reclaims = {"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any"}}
    scene = Scene(
        configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}),
        flavor(),
        cohort("all"),
        cluster_queue("cq", {"f": {GPU: 4, "cpu": 0}}, **reclaims),
        cluster_queue(
            "big", {"f": {GPU: 4, "cpu": 8}}, used={"f": {GPU: 8}}, cohortName="all", fairSharing={"weight": 99}
        ),
        local_queue(),
        admitted("borrower", {GPU: 8}, queue="big", namespace="other"),
    )
    row = scene.one("dry-run", namespace="team", requests=f"{GPU}={asked},cpu=4")
    assert (row["outcome"], said in row["summary"]) == (outcome, True)


def test_nothing_is_preempted_in_a_stopped_queue():
    def outcome(**stop):
        lender = cluster_queue("cq", {"f": {GPU: 4}}, cohortName="all", preemption={"reclaimWithinCohort": "Any"})
        borrower = cluster_queue("big", {"f": {GPU: 0}}, used={"f": {GPU: 4}}, cohortName="all", **stop)
        runs = admitted("borrower", {GPU: 4}, queue="big", namespace="other")
        scene = Scene(flavor(), lender, borrower, local_queue(), runs)
        return scene.one("dry-run", namespace="team", requests=f"{GPU}=1")["outcome"]

    assert (outcome(), outcome(stopPolicy="Hold")) == ("preempts", "waits")


@pytest.mark.parametrize(("gate", "head"), [(True, "boosted"), (False, "important")])
def test_a_priority_boost_counts_only_with_its_feature_gate(gate, head):
    boosted, important = workload("boosted", {GPU: 8}), workload("important", {GPU: 8}, priority=5)
    boosted["metadata"]["annotations"] = {"kueue.x-k8s.io/priority-boost": "10"}
    settings = configuration(featureGates={"PriorityBoost": gate})
    scene = busy(settings, boosted, waits=important, queueingStrategy="StrictFIFO")
    behind = scene.why("important" if gate else "boosted")
    assert pick(behind, "reason blocked_by") == ("BlockedByHead", head)
    assert ("boost" in behind["summary"].replace("boosted", "")) is gate


def test_the_configuration_excludes_and_transforms_resources():
    rules = {
        "excludeResourcePrefixes": ["example.com/"],
        "transformations": [{"input": "nvidia.com/mig-3g", "strategy": "Replace", "outputs": {GPU: "1"}}],
    }

    def outcome(requests, *config):
        return busy(*config, waits=flavor("unused")).one("dry-run", namespace="team", requests=requests)["outcome"]

    known = configuration(resources=rules)
    assert [outcome(f"nvidia.com/mig-3g={n}", known) for n in (2, 3, 9)] == ["starts", "waits", "never"]
    assert [outcome("example.com/nic=1", *each) for each in ([known], [configuration()], [])] == [
        "starts",
        "never",
        "unknown",
    ]


@pytest.mark.parametrize(
    ("namespace", "job", "said"),
    [
        ("urgent", "victim", "It was preempted by hotfix (1 min 14 s ago)"),
        ("again", "victim", "admitted again 49 s ago, after it was preempted by hotfix (1 min 1 s ago)"),
        ("again", "patient", "nothing that runs in the queue has a lower priority"),
        ("owner", "mine", "may not take back quota that others have borrowed (reclaimWithinCohort: Never)"),
        ("heavy", "important", "the LocalQueue that has used the least is served first"),
    ],
)
def test_the_story_of_a_preemption(namespace, job, said):
    assert said in gpus().why(job, namespace)["summary"]


def test_more_quota_is_not_advised_where_the_nodes_are_full():
    status = {"allocatable": {GPU: 8, "pods": 110}, "conditions": [{"type": "Ready", "status": "True"}]}
    scene = busy(core("Node", "only", spec={}, status=status))
    assert "could not hold its Pods" in scene.one("options", job="waits", change="quota")["detail"]
    assert ("quota" in scene.why("waits")["action"], "quota" in busy().why("waits")["action"]) == (False, True)


@pytest.mark.parametrize(("cpu", "expected"), [(4, ("starts", None, 0)), (7, ("preempts", "team/runs", 1))])
def test_a_job_that_is_admitted_only_in_the_played_cycles_is_no_victim(cpu, expected):
    """While `first` is the head, `borrower` gets the idle quota, which the next cycle takes back."""
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    cluster = (
        cluster_queue("cq", {"f": {"cpu": 8}}, used={"f": {"cpu": 2}}, cohort="all", preemption=preemption),
        cluster_queue("guests", {"f": {"cpu": 0}}, cohort="all"),
        flavor(),
        local_queue(),
        local_queue("guests", namespace="other"),
        admitted("runs", {"cpu": 2}, priority=0),
        workload("first", {"cpu": 1}, priority=9),
        workload("borrower", {"cpu": 4}, namespace="other"),
    )
    submitted = Scene(*cluster, workload("waits", {"cpu": cpu}, priority=5)).why("waits")
    dry_run = Scene(*cluster).one("dry-run", namespace="team", requests=f"cpu={cpu}", priority_value=5)
    for row in (submitted, dry_run):
        assert pick(row, "outcome would_preempt would_preempt_count") == expected
        assert "borrower" not in row["summary"]
