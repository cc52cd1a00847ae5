"""Each fault of the set-up is found once, on the object to change, and a sound set-up has none."""

import re
from pathlib import Path

import pytest

from kueue_board.diagnosis.admin.problems import find_problems
from kueue_board.diagnosis.admin.problems.codes import ProblemCode
from kueue_board.diagnosis.admin.problems.spelling import SimilarNames
from kueue_board.model import kinds
from kueue_board.model.steps import finish
from tests.support.scenes import Scene, cluster_queue, cohort, condition, core, flavor, local_queue, multikueue, pick
from tests.support.setups import GPU, configuration, kueue_object, node, topology, unapplied

RECLAIMS = {"reclaimWithinCohort": "Any"}
PROVISIONING = kueue_object("AdmissionCheck", "scale-up", controllerName="kueue.x-k8s.io/provisioning-request")

PROVISIONING_CONFIG = kueue_object("ProvisioningRequestConfig", "spot", provisioningClassName="any")


def queue(name="new", quota=0, in_flavor="f", **spec):
    return cluster_queue(name, {in_flavor: {GPU: quota}}, **{"cohortName": "research", "preemption": RECLAIMS, **spec})


def checks(*names, **more):
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": name, **more} for name in names]}}


def provisioning(config):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": config}
    return kueue_object("AdmissionCheck", "new", **PROVISIONING["spec"], parameters=parameters)


def inactive(item, reason="Broken"):
    return {**item, "status": {"conditions": [condition("Active", False, reason, "it is broken")]}}


SOUND = [
    *(core("Namespace", name) for name in ("kube-system", "team")),
    flavor(nodeLabels={"pool": "a"}),
    *(node(f"a{index}", pool="a", rack="r0") for index in range(2)),
    node("b0", pool="b"),
    topology(),
    queue("cq", (8, 8, 8)),
    queue("sibling", 8),
    local_queue(),
    *multikueue("dispatch", {"east": None}),
    configuration(),
]
B = flavor("b", nodeLabels={"pool": "b"})
GOLD = {"matchLabels": {"tier": "gold"}}
USAGE_BASED = {"admissionMode": "UsageBasedAdmissionFairSharing"}
# What is added to the sound set-up, the only problem, and words of its sentences.
FAULTS = [
    ([queue(quota="8 GPUs")], "error Unreadable new", "8 GPUs"),
    ([unapplied(queue(quota=(0, None, 1)))], "error InvalidSpec new", "above its nominalQuota"),
    ([B, unapplied(queue("new", (8, 1), "b", cohortName=None))], "error InvalidSpec new", "has no cohort"),
    ([unapplied(cluster_queue("new", {"f": {"cpu": 1}}, {"f": {GPU: 0}}))], "error InvalidSpec new", "lists f more"),
    ([B, unapplied(cluster_queue("new", {"f": {"cpu": 1}, "b": {GPU: 0}}))], "error InvalidSpec new", "of b differ"),
    ([PROVISIONING, unapplied(queue(**checks("scale-up", onFlavors=["x"])))], "error InvalidSpec new", "has x"),
    (
        [unapplied(queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}))],
        "error InvalidSpec new",
        "reclaimWithinCohort is Never",
    ),
    ([cohort("research", {"f": {GPU: (0, 1)}})], "error InvalidSpec research", "has no parent"),
    ([flavor("new", topologyName="hall")], "error InvalidSpec new", "no nodeLabels"),
    ([topology("new", "kubernetes.io/hostname", "rack")], "error InvalidSpec new", "lowest level"),
    ([local_queue("sibbling", "new")], "error ClusterQueueMissing new", "Did you mean sibling?"),
    ([local_queue(None, "new")], "error ClusterQueueMissing new", "names no ClusterQueue"),
    ([queue(namespaceSelector=GOLD), local_queue("new", "way")], "error NamespaceNotAllowed way", "tier=gold"),
    ([queue(namespaceSelector=None), local_queue("new", "way")], "error NoNamespaceSelector new", "no namespace"),
    ([queue(namespaceSelector=GOLD)], "warning NoMatchingNamespace new", "tier=gold"),
    ([inactive(queue("new", 1, "gone"), "FlavorNotFound")], "error FlavorMissing new", "ResourceFlavor gone"),
    ([cohort("research", {"gone": {GPU: 1}})], "warning FlavorMissing research", "cannot be used"),
    ([flavor(nodeLabels={"pool": "a"}, topologyName="halls")], "error TopologyMissing f", "Did you mean hall?"),
    ([flavor("new", nodeLabels={"pool": "a"}, topologyName="x")], "warning TopologyMissing new", "Topology x"),
    ([queue(**checks("x", "y"))], "error AdmissionCheckMissing new", "AdmissionChecks x and y, which do not"),
    ([inactive(PROVISIONING), queue(**checks("scale-up"))], "error AdmissionCheckInactive scale-up", "it is broken."),
    ([inactive(PROVISIONING)], "warning AdmissionCheckInactive scale-up", "it is broken."),
    (
        [PROVISIONING, inactive(queue(**checks("scale-up")), "AdmissionCheckInactive")],
        "error AdmissionCheckInactive scale-up",
        "has not accepted it",
    ),
    (
        [*multikueue("other", {"east": None}), inactive(queue(**checks("dispatch", "other")))],
        "error AdmissionChecksConflict new",
        "several",
    ),
    ([PROVISIONING, unapplied(queue(**checks("dispatch", "scale-up")))], "error AdmissionChecksConflict new", "beside"),
    (
        [B, unapplied(cluster_queue("new", {"f": {GPU: 0}, "b": {GPU: 1}}, **checks("dispatch", onFlavors=["b"])))],
        "error AdmissionChecksConflict new",
        "only some flavors",
    ),
    (
        [PROVISIONING_CONFIG, provisioning("spott"), queue(**checks("new"))],
        "error ProvisioningConfigMissing new",
        "spot?",
    ),
    ([queue("sibling", 8, namespaceSelector=None)], "warning NoNamespaceSelector sibling", "no namespace"),
    ([queue("sibling", 8, **checks("x"))], "warning AdmissionCheckMissing sibling", "does not exist"),
    ([multikueue("new", {})[0], queue(**checks("new"))], "error MultiKueueConfigMissing new", "new-config"),
    ([*multikueue("new", {"west": None})[:2], queue(**checks("new"))], "error WorkerClusterMissing new-config", "west"),
    (
        [*multikueue("new", {"west": None, "east": None})[:2], queue(**checks("new"))],
        "warning WorkerClusterMissing new-config",
        "west",
    ),
    (multikueue("dispatch", {"east": "no route"}), "warning WorkerClusterInactive east", "no route."),
    (
        [cohort("research", parent="y"), cohort("y", parent="x"), cohort("x", parent="y")],
        "error CohortCycle x",
        "x > y > x",
    ),
    ([inactive(queue(), "Terminating")], "error ClusterQueueInactive new", "it is broken."),
    ([inactive(queue(stopPolicy="Hold"), "Stopped")], "warning QueueStopped new", "Hold"),
    ([local_queue(stopPolicy="HoldAndDrain")], "warning QueueStopped lq", "HoldAndDrain"),
    ([queue(quota=(0, 4), cohortName="reserch")], "warning LoneCohort new", "Did you mean research?"),
    ([cohort("new", parent="researhc")], "warning LoneCohort new", "parentName"),
    ([queue(cohortName=None)], "warning NoQuota new", "no quota"),
    ([queue(quota=(0, 17))], "warning BorrowingLimitHasNoEffect new", "17 GPUs in flavor f against 16"),
    (
        [cohort("research", {"f": {GPU: (0, 1)}}, parent="top")],
        "warning BorrowingLimitHasNoEffect research",
        "1 GPU in flavor f against 0",
    ),
    ([queue("sibling", (8, 0))], "warning LendingLimitHasNoEffect cq", "8 GPUs"),
    ([B, cohort("research", {"b": {GPU: 8}})], "warning QuotaUnusable research", "8 GPUs in flavor b"),
    (
        [queue("cq", (8, None, 3), preemption={})],
        "warning QuotaNotReclaimable cq",
        "may lend quota, and cannot take it back: 3 GPUs",
    ),
    ([queue(fairSharing={"weight": 2})], "warning SettingNotEnabled new", "enable fairSharing"),
    ([queue(admissionScope=USAGE_BASED)], "warning SettingNotEnabled new", "enable admissionFairSharing"),
    ([flavor(nodeLabels={"pool": "B"})], "warning FlavorHasNoNodes f", "Nodes have pool=b and pool=a."),
    (
        [flavor(nodeLabels={"pool": "a"}, topologyName="hall"), node("a2", pool="a")],
        "warning NodesLackTopologyLabel f",
        "1 Node of ResourceFlavor f (a2)",
    ),
    ([cohort("research", {"f": {GPU: 1}})], "warning QuotaExceedsNodes f", "17 GPUs against 16"),
    ([node("a1", cordoned=True, pool="a")], "warning QuotaExceedsNodes f", "against 8. It has 1 unusable Node: a1."),
    ([cluster_queue("new", {"f": {"nvidia.com/gpus": 1}})], "warning QuotaExceedsNodes f", "gpus against 0"),
    ([flavor("any"), queue("new", 9, "any")], "warning QuotaExceedsSharedNodes any", "25 GPUs against 24"),
    (
        [flavor("twin", nodeLabels={"rack": "r0"}), queue("new", 1, "twin")],
        "warning QuotaExceedsSharedNodes f",
        "f and twin",
    ),
]
CREDITS = cluster_queue("new", {"f": {"example.com/credits": 100}})
HARMLESS = {
    "nothing": [],
    "an unused flavor": [flavor("spare", nodeLabels={"pool": "none"})],
    "quota for workers": [queue(quota=100, **checks("dispatch"))],
    "quota for Nodes to come": [PROVISIONING, queue(quota=100, **checks("scale-up"))],
    "a queue that is there to lend": [queue("sibling", 8, preemption={})],
    "a queue that lends nothing": [queue("cq", (8, None, 0), preemption={})],
    "a lone queue of a Cohort": [cohort("reserch"), B, queue("new", 8, "b", cohortName="reserch")],
    "a series of cohorts": [B, *(queue(name, 4, "b", cohortName=f"team-{name}") for name in "ab")],
    "a weight under fair sharing": [queue(fairSharing={"weight": 2}), configuration(fairSharing={})],
    "flavors that divide shared Nodes": [flavor("any"), queue("new", 8, "any")],
    "a resource that is made up": [
        CREDITS,
        configuration(resources={"transformations": [{"input": GPU, "outputs": {"example.com/credits": "1"}}]}),
    ],
}


def found(scene):
    return [" ".join(pick(row, "severity code name")) for row in scene.rows("problems")]


@pytest.mark.parametrize(("added", "problem", "words"), FAULTS, ids=[each[1] for each in FAULTS])
def test_a_fault_is_reported_once(added, problem, words):
    scene = Scene(*SOUND, *added)
    assert found(scene) == [problem]
    assert words in " ".join(pick(scene.one("problems"), "summary action"))


@pytest.mark.parametrize("added", HARMLESS.values(), ids=HARMLESS)
def test_a_sound_setup_has_none(added):
    reply = Scene(*SOUND, *added).table("problems")
    assert (reply["rows"], reply["meta"]["warning"]) == ([], None)


def test_every_code_is_tried_and_has_a_line_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/problems.md").read_text()
    assert sorted(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == sorted(ProblemCode)
    tried_elsewhere = {ProblemCode.TOPOLOGY_FLAVORS_CONFLICT, ProblemCode.KUEUE_NOT_WORKING, ProblemCode.DEFINED_TWICE}
    assert {problem.split()[1] for _, problem, _ in FAULTS} == set(ProblemCode) - tried_elsewhere


@pytest.mark.parametrize("kind", [*kinds.SETUP, kinds.NODES, kinds.NAMESPACES, kinds.CONFIG], ids=lambda k: k.source)
def test_a_kind_that_cannot_be_read_is_mentioned_and_not_missing(kind):
    selector = {"matchLabels": {"team": "yes"}}
    objects = [
        *SOUND,
        core("Namespace", "team", labels={"team": "yes"}),
        flavor(nodeLabels={"pool": "a"}, topologyName="hall"),
        cohort("pool", {"f": {GPU: 8}}),
        queue("sibling", (0, 8), cohortName="pool"),
        queue("cq", 8, cohortName="pool", namespaceSelector=selector),
        queue("remote", 8, cohortName=None, **checks("dispatch")),
        PROVISIONING_CONFIG,
        provisioning("spot"),
        queue("weighted", cohortName="pool", fairSharing={"weight": 2}),
        configuration(fairSharing={}),
    ]
    assert found(Scene(*objects)) == []
    for scene in (Scene(*objects, forbidden=[kind]), Scene(*(each for each in objects if each["kind"] != kind.name))):
        reply = scene.table("problems")
        # Files without Cohorts are taken at their word.
        if not (kind is kinds.COHORTS and scene.state.view.unsaved(kind)):
            assert reply["rows"] == []
            assert kind.title in reply["meta"]["warning"]


def test_kueues_word_stands_in_for_what_cannot_be_read():
    lost = {**local_queue("gone"), "status": {"conditions": [condition("Active", False, "ClusterQueueDoesNotExist")]}}
    assert found(Scene(lost, forbidden=[kinds.CLUSTER_QUEUES])) == ["error ClusterQueueMissing lq"]
    broken = inactive(queue(quota=1), "FlavorNotFound")
    assert found(Scene(broken, forbidden=[kinds.FLAVORS])) == ["error ClusterQueueInactive new"]


def test_manifests_with_a_few_namespaces_and_no_configuration_get_no_false_warning():
    objects = flavor(), core("Namespace", "other"), queue(quota=8, namespaceSelector=GOLD), local_queue("new")
    assert found(Scene(*map(unapplied, objects))) == []
    assert found(Scene(flavor(), node("n"), CREDITS)) == []


def test_many_queues_that_cannot_reclaim_are_reported_once():
    def lenders(count):
        names = [f"q{index}" for index in range(count)]
        return found(Scene(*(queue(n, 1, preemption={}) for n in names), *(local_queue(n, n) for n in names)))

    assert len(lenders(5)) == 5
    assert lenders(6) == ["warning QuotaNotReclaimable research"]


def test_a_problem_keeps_its_key_while_its_figures_change():
    (less,), (more,) = (finish(find_problems(Scene(*SOUND, queue(quota=n)).state)) for n in (1, 2))
    assert (less.key == more.key, less == more) == (True, False)


@pytest.mark.parametrize("typed", ["reserach", "reseach", "researchh", "Research", "rasearch", "re-search", "esearch"])
def test_one_typing_mistake_is_similar(typed):
    assert SimilarNames(["research", "production", typed]).to(typed) == ("research",)


@pytest.mark.parametrize("names", ["team-a team-b", "pool1 pool12", "cpu-pool gpu-pool", "a100 h100", "east west"])
def test_a_series_is_not(names):
    assert SimilarNames(names.split()).to(*names.split()) == ()
