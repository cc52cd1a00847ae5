"""Shares by Kueue's formula, and what each queue is entitled to."""

import copy
import math

from kueue_board.model import kinds
from tests.support import recordings
from tests.support.scenes import Scene, cluster_queue, cohort, flavor, pick
from tests.support.trials import FOLDER

GPU = "nvidia.com/gpu"


def test_each_share_rounds_up_to_kueues_without_reading_it():
    objects, theirs = copy.deepcopy(recordings.load("fair", FOLDER).objects), {}
    for each in objects:
        if each["kind"] in ("ClusterQueue", "Cohort") and (status := each.get("status", {}).pop("fairSharing", None)):
            theirs[each["kind"], each["metadata"]["name"]] = status["weightedShare"]
    ours = {(row["kind"], row["name"]): math.ceil(row["share"]) for row in Scene(*objects).rows("fair-share")}
    assert sum(map(bool, theirs.values())) > 40
    assert {key: ours.get(key, 0) for key in theirs} == theirs


def member(name, quota, used, weight=1, fair=True):
    spec = {"cohortName": "all", "fairSharing": {"weight": weight}}
    made = cluster_queue(name, {"f": {GPU: quota}}, used={"f": {GPU: used}}, **spec)
    made["status"] |= {"fairSharing": {"weightedShare": 0}} if fair else {}
    return made


def shares(*queues, **options):
    reply = Scene(flavor(), cohort("all", {"f": {GPU: 12}}), *queues, **options).table("fair-share")
    return {row["name"]: pick(row, "share rank entitled held") for row in reply["rows"]}, reply["meta"]["warning"]


def test_the_cohorts_own_quota_is_divided_by_weight():
    found, _ = shares(member("a", 4, 10, weight=3), member("b", 4, 8), member("c", 0, 1, weight=0))
    assert found == {
        "all": (0, None, 20, 19),
        "a": (100, 1, 13, 10),
        "b": (200, 2, 7, 8),
        "c": (2**63 - 1, 3, 0, 1),
    }


def test_what_a_borrowing_limit_keeps_from_one_goes_to_the_others():
    found, _ = shares(member("a", (4, 2), 0), member("b", 4, 0))
    assert (found["a"], found["b"]) == ((0, 1, 6, 0), (0, 1, 14, 0))


def test_without_fair_sharing_a_share_has_no_rank():
    found, warning = shares(member("a", 4, 8, fair=False))
    assert found["a"] == (250, None, 16, 8)
    assert "Fair sharing is not known to be on" in warning


def test_a_share_is_unknown_where_the_cohorts_cannot_be_read():
    found, warning = shares(member("a", 4, 8), forbidden=[kinds.COHORTS])
    assert found["a"] == (None, None, None, None)
    assert "Cohorts" in warning


def test_local_queues_are_ranked_by_their_usage():
    light, heavy = Scene.of("gpus-v0.19.2").rows("fair-share", kind="LocalQueue")
    assert (pick(light, "namespace rank"), pick(heavy, "namespace rank")) == (("light", 1), ("heavy", 2))
    assert light["share"] < heavy["share"]
    assert f"{heavy['dominant_resource']}=" in heavy["consumed"]


def test_a_tiny_weight_beside_a_huge_one_is_not_rounded_away():
    queues = member("huge", 0, 0, weight="1e9"), member("tiny", 0, 0, weight="10n")
    rows = Scene(flavor(), cohort("all", {"f": {GPU: 8}}), *queues).rows("fair-share")
    assert {row["name"]: row["entitled"] for row in rows} == {"all": 8, "huge": 8, "tiny": 0}
