"""Whether a Job can ever start is unknown, and never "no", where what would show it cannot be read."""

import json

import pytest

from kueue_board.model import kinds
from tests.support import recordings
from tests.support.scenes import Scene, cluster_queue, cohort, core, flavor, local_queue, pick, workload
from tests.tables.test_saved_files import without
from tests.web.pages.reading import page

UNCOVERED = "couldn't assign flavors to pod set main: resource nvidia.com/gpu unavailable in ClusterQueue"
WAITS = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor f, 2 more needed"
TOO_LARGE = (
    "couldn't assign flavors to pod set main: insufficient quota for cpu in flavor f, "
    "request > maximum capacity (6 > 4)"
)
NO_COHORTS = "Whether 1 pending Workload can ever start is not known without the Cohorts, which the files do not hold."


@pytest.mark.parametrize("name", ["gpus-v0.19.2", "zoo-v0.19.2", "topology-v0.11.4"])
def test_a_missing_kind_never_turns_a_verdict_or_a_count_into_all_is_well(name):
    whole = without(name)
    hopeless = {row["name"] for row in whole.rows("pending-workloads", never_starts="true")}
    hopeless_by_queue = {row["name"]: row["never_starting"] for row in whole.rows("cluster-queues")}
    for kind in ("LocalQueue", "ClusterQueue", "Cohort", "ResourceFlavor", "Topology", "Node", "Namespace"):
        partial = without(name, kind)
        for row in partial.rows("pending-workloads"):
            if row["name"] in hopeless:
                assert False not in pick(row, "never_starts stuck"), (kind, row["job"])
            else:
                assert not row["never_starts"], (kind, row["job"])
        for row in partial.rows("cluster-queues", never_starting=0):
            assert hopeless_by_queue[row["name"]] == 0, (kind, row["name"])


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("LocalQueue", "No LocalQueues: the files hold none."),
        ("ClusterQueue", "No ClusterQueues: the files hold none."),
        ("ResourceFlavor", "is not known without the ResourceFlavors, which the files do not hold."),
        ("Topology", "is not known without the Topologies"),
        ("Node", "is not known without the Nodes' sizes"),
    ],
)
def test_a_pod_larger_than_any_node_is_not_said_to_start_in_time(kind, said):
    scene = without("gpus-v0.19.2", kind)
    assert pick(scene.one("why", job="huge-pod"), "never_starts stuck") == (None, None)
    summary = scene.table("summary")
    assert summary["rows"][0]["never_starting"] is None
    assert said in summary["meta"]["warning"]


def test_the_same_holds_where_nodes_are_forbidden_and_only_those_it_concerns_are_told():
    scene = Scene.of("gpus-v0.19.2", forbidden=[kinds.NODES])
    assert scene.one("pending-workloads", job="huge-pod")["never_starts"] is None
    assert "the Nodes' sizes" in scene.table("local-queues", tenant="racks")["meta"]["warning"]
    assert scene.table("local-queues", tenant="both")["meta"]["warning"] is None


def test_a_queue_whose_pending_workloads_cannot_be_traced_is_not_summed_as_empty():
    scene = without("gpus-v0.19.2", "LocalQueue")
    figures = "pending workloads pending_gpu never_starting admitted"
    assert pick(scene.one("summary", cluster_queue="racks"), figures) == (None, None, None, None, 4)
    by_queue = {row["cluster_queue"]: row["pending"] for row in scene.rows("summary", group_by="cluster_queue")}
    assert (by_queue["racks"], by_queue[None]) == (None, 9)
    assert scene.one("summary", namespace="racks")["pending"] == 3


def test_a_count_that_may_be_low_says_by_how_many():
    objects = [flavor(), cluster_queue("cq", {"f": {"cpu": 4}}, cohortName="east"), local_queue()]
    scene = Scene(
        *objects, workload("open", {"cpu": 6}), workload("hopeless", {"nvidia.com/gpu": 1}, message=UNCOVERED)
    )
    assert pick(scene.one("summary"), "never_starting may_never_start") == (1, 1)


def test_idle_gpus_are_not_given_in_silence_without_the_topologies():
    assert "The files hold no Topologies" in without("gpus-v0.19.2", "Topology").table("capacity")["meta"]["warning"]


def served(serve, folder, objects):
    (folder / "objects.json").write_text(json.dumps({"kind": "List", "items": objects}))
    return serve("--from-file", folder / "objects.json")


def test_the_first_page_and_the_metrics_give_no_zero_without_the_local_queues(serve, tmp_path):
    objects = [item for item in recordings.load("gpus-v0.19.2").objects if item["kind"] != "LocalQueue"]
    service = served(serve, tmp_path, objects)
    assert "Can never start unknown" in page(service, "/").text
    lines = service.get("/metrics").text.splitlines()
    counts = [line for line in lines if line.startswith(("kueue_board_pending_workloads", "kueue_board_never_start"))]
    assert [line for line in counts if 'namespace="racks"' in line]
    assert not [line for line in counts if 'cluster_queue="racks"' in line]
    assert not [line for line in counts if "never_starting" in line and 'namespace="racks"' in line]


def two_cohorts(quota=4, **options):
    return [
        flavor(),
        cluster_queue("cq", {"f": {"cpu": quota}}, cohortName="east"),
        cluster_queue("other", {"f": {"cpu": 4}}, used={"f": {"cpu": 4}}, cohortName="west"),
        local_queue(),
        workload("big", {"cpu": 6}, **options),
    ]


def test_a_job_that_needs_two_cohorts_is_unknown_without_their_objects(serve, tmp_path):
    scene = Scene(*two_cohorts())
    verdict = scene.why("big")
    assert pick(verdict, "reason never_starts stuck outcome") == ("Unknown", None, None, "unknown")
    assert "kubectl get cohorts" in verdict["action"]
    service = served(serve, tmp_path, two_cohorts())
    assert "Can never start unknown" in page(service, "/").text
    for path in ("/", "/cluster-queues", "/local-queues", "/cohorts", "/namespaces"):
        assert NO_COHORTS in page(service, path).text


def test_it_is_known_with_the_cohorts_where_kueue_agrees_or_under_a_borrowing_limit():
    parents = [cohort("east", parent="all"), cohort("west", parent="all")]
    assert Scene(*two_cohorts(), *parents).why("big")["reason"] == "WaitingForQuota"
    assert Scene(*two_cohorts(), cohort("east")).why("big")["never_starts"] is True
    assert Scene(*two_cohorts(quota=(4, 1))).why("big")["never_starts"] is True

    assert Scene(*two_cohorts(message=TOO_LARGE)).why("big")["never_starts"] is True
    waits = Scene(*two_cohorts(message=WAITS))
    assert waits.why("big")["never_starts"] is None
    assert "Cohorts cannot be read" in waits.table("cluster-queues")["meta"]["warning"]


def verdicts(scene):
    rows = scene.rows("workloads", columns="namespace,name,never_starts,stuck", limit=5000)
    return {(row["namespace"], row["name"], name): row[name] for row in rows for name in ("never_starts", "stuck")}


@pytest.mark.parametrize("kind", [kinds.LOCAL_QUEUES, kinds.CLUSTER_QUEUES, kinds.LIMIT_RANGES], ids=lambda k: k.name)
def test_an_old_message_of_kueues_settles_no_verdict(kind):
    """The recording has Jobs whose queues have shrunk, grown or been made since Kueue last tried them."""
    whole = verdicts(Scene.of("edges-v0.19.2"))
    partials = [Scene.of("edges-v0.19.2", forbidden=[kind])]
    if kind is not kinds.LIMIT_RANGES:
        partials.append(without("edges-v0.19.2", kind.name))
    for partial in partials:
        wrong = [key for key, verdict in verdicts(partial).items() if verdict not in (None, whole[key])]
        assert wrong == []


def test_files_without_limit_ranges_leave_no_verdict_open_behind_a_head():
    """Most clusters have none, and their files cannot show that."""
    rows = Scene.of("busy-v0.19.2").rows("pending-workloads", reason="BlockedByHead")
    assert {pick(row, "never_starts stuck") for row in rows} == {(False, False)}


def test_kueues_last_word_gives_the_reason_and_is_said_to_be_unconfirmed():
    scene = without("edges-v0.19.2", "LocalQueue")
    verdict = "reason never_starts stuck outcome"
    assert pick(scene.one("why", job="now-too-big"), verdict) == ("WaitingForQuota", None, None, "unknown")
    was_too_big = scene.one("why", job="was-too-big")
    assert pick(was_too_big, verdict) == ("ExceedsMaxQuota", None, None, "unknown")
    assert was_too_big["summary"].startswith("At Kueue's last attempt it could not start")
    assert "not known without the LocalQueues" in was_too_big["summary"]


@pytest.mark.parametrize(
    ("quota", "message", "never_starts"),
    [(4, WAITS, None), (4, TOO_LARGE, None), (6, WAITS, False), ((4, 1), TOO_LARGE, True), ((4, 1), WAITS, None)],
)
def test_without_the_right_to_read_cohorts_only_the_queues_own_quota_settles_it(quota, message, never_starts):
    scene = Scene(*two_cohorts(quota, message=message), forbidden=[kinds.COHORTS])
    assert pick(scene.why("big"), "never_starts stuck") == (never_starts, never_starts)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (kinds.FLAVORS, None),
        (kinds.FLAVORS, "couldn't assign flavors to pod set main: flavor f doesn't match node affinity"),
        (kinds.NAMESPACES, WAITS),
        (kinds.NAMESPACES, "Workload namespace doesn't match ClusterQueue selector"),
        (kinds.LIMIT_RANGES, "resources didn't satisfy LimitRange constraints: requests must not be above the max"),
    ],
)
def test_what_could_rule_a_job_out_or_in_must_be_read(kind, message):
    selector = {"matchLabels": {"tier": "batch"}}
    objects = [
        flavor(),
        cluster_queue("cq", {"f": {"cpu": 4}}, used={"f": {"cpu": 4}}, namespaceSelector=selector),
        local_queue(),
        core("Namespace", "team", labels={"tier": "batch"}),
        core("LimitRange", "house", "team", spec={"limits": []}),
        workload("small", {"cpu": 2}, message=message),
    ]
    assert pick(Scene(*objects).why("small"), "never_starts stuck") == (False, False)
    assert pick(Scene(*objects, forbidden=[kind]).why("small"), "never_starts stuck") == (None, None)
