"""Small clusters whose answer differs from one release of Kueue to another, or with a feature gate."""

import json

import pytest
import yaml

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model.release_evidence import parse_release
from tests.support.checks import case_expectations, case_objects
from tests.support.scenes import (
    API,
    Scene,
    admitted,
    cluster_queue,
    condition,
    core,
    flavor,
    local_queue,
    pick,
    pod_set,
    workload,
)

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"


def kueue(version, **settings):
    """Kueue's ConfigMap, labelled with its release."""
    document = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings}
    data = {"controller_manager_config.yaml": yaml.safe_dump(document)}
    return core("ConfigMap", "kueue-manager-config", "kueue-system", {"app.kubernetes.io/version": version}, data=data)


def scene_on(release, objects, **options):
    """The cluster as with `--kueue-version`, which also takes 0.15 for any of its patches."""
    scene = Scene(*objects, **options)
    scene.store.stated_release = parse_release(release) if release else None
    scene.state = StateBuilder().analyse(scene.store.view(scene.state.view.now))
    return scene


def dry_run(objects, *pod_sets, release=None):
    return scene_on(release, objects).one("dry-run", namespace="team", local_queue="lq", pod_sets=json.dumps(pod_sets))


def racks(gpus_by_node, levels=("rack", HOSTNAME), finalizers=()):
    """A Topology and Nodes. A Node's name is its rack and a number, as `a1`."""
    topology = {
        "apiVersion": API,
        "kind": "Topology",
        "metadata": {"name": "racks", "finalizers": list(finalizers)},
        "spec": {"levels": [{"nodeLabel": level} for level in levels]},
    }
    objects = [topology, core("Pod", "dns", "kube-system", spec={"nodeName": "elsewhere", "containers": [{}]})]
    for name, gpus in gpus_by_node.items():
        status = {"allocatable": {GPU: gpus, "pods": 110}, "conditions": [condition("Ready", True)]}
        objects.append(core("Node", name, labels={"pool": "p", "rack": name[0], HOSTNAME: name}, status=status))
    return objects


def placed_flavor(name="f"):
    return flavor(name, nodeLabels={"pool": "p"}, topologyName="racks")


def topology_queue(gpus_by_node, **options):
    return [*racks(gpus_by_node, **options), placed_flavor(), cluster_queue("cq", {"f": {GPU: 100}}), local_queue()]


def running_on(node, gpus, queue="cq", in_flavor="f"):
    made = admitted("running", {GPU: gpus}, queue=queue, in_flavor=in_flavor)
    (assignment,) = made["status"]["admission"]["podSetAssignments"]
    assignment["topologyAssignment"] = {"levels": [HOSTNAME], "domains": [{"values": [node], "count": 1}]}
    return made


def affinity(**term):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def asking(**request):
    return {"topologyRequest": request}


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("old-fair-sharing-within-nominal", {"0.15.5": "waits", "0.15.6": "preempts", "0.15": "unknown"}),
        ("old-selector-against-unlabelled-flavor", {"0.18.1": "waits", "0.17.6": "starts", "0.17": "unknown"}),
        ("old-zero-request-not-covered", {"0.15.8": "never", "0.16.0": "starts"}),
        ("topology-two-flavors-for-one-pod-set", {"0.17.4": "starts", "0.17.5": "never", "0.17": "unknown"}),
        ("new-topology-checks-each-node", {"0.19.2": "starts", "0.20.0": "waits"}),
        ("new-finished-pod-set-frees-nodes", {"0.19.2": "waits", "0.20.0": "starts"}),
    ],
)
def test_a_dry_run_follows_the_release_and_is_unknown_where_the_possible_ones_differ(name, outcomes):
    case = case_expectations(name)
    (check,) = (check for check in case["checks"] if check["table"] == "dry-run")
    for version, outcome in outcomes.items():
        row = scene_on(version, case_objects(name), now=case["now"]).one("dry-run", **check["params"])
        assert row["outcome"] == outcome, version
        assert ("Kueue's release" in row["summary"]) == (outcome == "unknown")
        assert outcome != "unknown" or "Submit it" not in row["action"]


def test_an_unknown_release_spoils_no_answer_that_all_its_rules_agree_on():
    objects = [flavor(), local_queue(), admitted("low", {"cpu": 8})]
    objects.append(
        cluster_queue(
            "cq", {"f": {"cpu": 8}}, used={"f": {"cpu": 8}}, preemption={"withinClusterQueue": "LowerPriority"}
        )
    )
    row = scene_on("0.11 to 0.20", [*objects, workload("high", {"cpu": 4}, priority=9)]).why("high")
    assert pick(row, "outcome would_preempt") == ("preempts", "team/low")


@pytest.mark.parametrize(("version", "chosen"), [("0.16.1", "lent"), ("0.16.2", "own")])
def test_the_two_preferences_had_each_others_meaning(version, chosen):
    fungibility = {"whenCanBorrow": "TryNextFlavor", "preference": "PreemptionOverBorrowing"}
    queue = cluster_queue(
        "cq",
        {"own": {"cpu": 4}, "lent": {"cpu": 0}},
        used={"own": {"cpu": 4}},
        cohortName="all",
        flavorFungibility=fungibility,
        preemption={"withinClusterQueue": "LowerPriority"},
    )
    objects = [kueue(version), queue, cluster_queue("lender", {"lent": {"cpu": 4}}, cohortName="all"), local_queue()]
    objects += [flavor("own"), flavor("lent"), admitted("low", {"cpu": 4}, in_flavor="own", priority=-1)]
    assert dry_run(objects, pod_set({"cpu": 4}))["flavors"] == chosen


@pytest.mark.parametrize(
    ("version", "gates", "least", "outcome"),
    [
        ("0.19.2", {}, 2, "starts"),
        ("0.19.2", {"PartialAdmission": False}, 2, "never"),
        ("0.19.2", {}, 0, "never"),
        ("0.20.0", {}, 0, "starts"),
    ],
)
def test_partial_admission_follows_its_gate_and_the_least_count(version, gates, least, outcome):
    objects = [kueue(version, featureGates=gates), flavor(), cluster_queue("cq", {"f": {"cpu": 4}}), local_queue()]
    assert dry_run(objects, pod_set({"cpu": 1}, 8, fields={"minCount": least}))["outcome"] == outcome


@pytest.mark.parametrize(
    ("finalizers", "outcome"), [((), "starts"), (("kueue.x-k8s.io/resource-in-use",), "never")], ids=["off", "on"]
)
def test_an_older_release_places_pods_only_if_its_topologies_show_that_the_gate_is_set(finalizers, outcome):
    objects = [kueue("0.13.4"), *topology_queue({"a1": 4}, finalizers=finalizers)]
    assert dry_run(objects, pod_set({GPU: 8}))["outcome"] == outcome


@pytest.mark.parametrize(("version", "outcome"), [("0.14.4", "starts"), ("0.14.5", "never"), ("0.14", "unknown")])
def test_node_affinity_counts_in_a_topology_from_its_release(version, outcome):
    on_the_small_node = affinity(matchFields=[{"key": "metadata.name", "operator": "In", "values": ["a1"]}])
    objects = [kueue(version), *topology_queue({"a1": 4, "a2": 8})]
    assert dry_run(objects, pod_set({GPU: 8}, affinity=on_the_small_node), release=version)["outcome"] == outcome
    assert dry_run(objects, pod_set({GPU: 4}, affinity=on_the_small_node), release=version)["outcome"] == "starts"


@pytest.mark.parametrize(
    ("version", "gates", "outcome"),
    [("0.17.4", {}, "starts"), ("0.17.4", {"TASHandleOverlappingFlavors": True}, "waits"), ("0.18.0", {}, "waits")],
)
def test_flavors_with_the_same_nodes_share_their_room_from_its_release(version, gates, outcome):
    objects = [kueue(version, featureGates=gates), *topology_queue({"a1": 8}), placed_flavor("g")]
    objects += [cluster_queue("other", {"g": {GPU: 8}}, used={"g": {GPU: 8}}), running_on("a1", 8, "other", "g")]
    assert dry_run(objects, pod_set({GPU: 8}))["outcome"] == outcome


def test_slices_above_the_required_level_never_start():
    fields = asking(required=HOSTNAME, podSetSliceRequiredTopology="rack", podSetSliceSize=2)
    row = dry_run(topology_queue({"a1": 8}), pod_set({GPU: 1}, 2, fields=fields))
    assert pick(row, "outcome reason") == ("never", "NoMatchingFlavor")
    assert "above the level" in row["summary"]


@pytest.mark.parametrize(
    ("nodes", "outcome"),
    [
        ({"a1": 3, "a2": 2}, "starts"),
        ({"a1": 5}, "starts"),
        ({"a1": 3, "a2": 1, "a3": 1}, "never"),
        ({"a1": 3, "b1": 2}, "never"),
        ({"a1": 2, "a2": 2, "a3": 2}, "never"),
    ],
)
def test_a_partial_slice_needs_one_domain_beside_the_whole_ones(nodes, outcome):
    fields = asking(required="rack", podSetSliceRequiredTopology=HOSTNAME, podSetSliceSize=3)
    assert dry_run([kueue("0.20.0"), *topology_queue(nodes)], pod_set({GPU: 1}, 5, fields=fields))["outcome"] == outcome


@pytest.mark.parametrize(("version", "outcome"), [("0.19.0", "never"), ("0.19.1", "starts")])
def test_a_leader_without_requests_gets_its_groups_flavor(version, outcome):
    fields = asking(required="rack", podSetGroupName="group")
    pod_sets = pod_set({}, name="leader", fields=fields), pod_set({GPU: 4}, 2, name="worker", fields=fields)
    assert dry_run([kueue(version), *topology_queue({"a1": 8})], *pod_sets)["outcome"] == outcome


def test_a_pod_set_without_requests_gets_a_flavor_that_covers_pods():
    objects = [*racks({"a1": 8}), placed_flavor(), cluster_queue("cq", {"f": {GPU: 8, "pods": 8}}), local_queue()]
    assert dry_run(objects, pod_set({}))["outcome"] == "starts"


@pytest.mark.parametrize(("reclaims", "reason"), [("Never", "WaitingForQuota"), ("Any", "PendingEvaluation")])
def test_a_waiting_head_keeps_its_room_in_the_topology(reclaims, reason):
    strict = cluster_queue(
        "strict",
        {"f": {GPU: 50}},
        used={"f": {GPU: 2}},
        cohortName="all",
        queueingStrategy="StrictFIFO",
        preemption={"reclaimWithinCohort": reclaims},
    )
    objects = [
        *racks({"a1": 8}),
        placed_flavor(),
        strict,
        local_queue("strict", "first"),
        running_on("a1", 2, "strict"),
    ]
    objects += [cluster_queue("cq", {"f": {GPU: 50}}, cohortName="all"), local_queue()]
    objects += [workload("head", {GPU: 8}, queueName="first"), workload("small", {GPU: 1})]
    row = Scene(*objects).why("small")
    assert pick(row, "reason outcome") == (reason, "starts" if reclaims == "Any" else "waits")


@pytest.mark.parametrize(
    ("api", "section", "blocks"),
    [
        ("v1beta1", {"enable": True}, True),
        ("v1beta1", {"enable": True, "blockAdmission": False}, False),
        ("v1beta1", {"blockAdmission": True}, False),
        ("v1beta2", {"timeout": "5m"}, False),
        ("v1beta2", {"blockAdmission": True}, True),
    ],
)
def test_admission_is_blocked_as_each_version_of_the_configuration_has_it(api, section, blocks):
    config = kueue("0.19.2", apiVersion=f"config.kueue.x-k8s.io/{api}", waitForPodsReady=section)
    objects = [config, flavor(), cluster_queue("cq", {"f": {"cpu": 8}}, used={"f": {"cpu": 1}}), local_queue()]
    starting = admitted("starting", {"cpu": 1})
    ready = admitted("ready", {"cpu": 1}, conditions=[condition("PodsReady", True)])
    assert dry_run([*objects, starting], pod_set({"cpu": 1}))["starts_now"] is not blocks
    assert dry_run([*objects, ready], pod_set({"cpu": 1}))["starts_now"] is True


def test_check_reports_a_queue_whose_pod_sets_get_two_topology_flavors():
    rows = Scene(*case_objects("topology-two-flavors-for-one-pod-set")).rows("problems", code="TopologyFlavorsConflict")
    assert [pick(row, "severity kind") for row in rows] == [("error", "ClusterQueue")]


def test_check_warns_of_a_topology_that_kueue_ignores():
    (row,) = Scene(*case_objects("gate-topology-off")).rows("problems", code="SettingNotEnabled")
    assert "TopologyAwareScheduling" in row["summary"]
