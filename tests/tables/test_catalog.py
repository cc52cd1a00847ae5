"""What holds for every table, and the figures that must agree between tables."""

import re
from collections import Counter

import pytest

from kueue_board.tables.catalog import TABLES
from tests.support import recordings
from tests.support.scenes import Scene, flavor, pick

TYPES = {"string": (str,), "time": (str,), "number": (int, float), "boolean": (bool,)}


@pytest.fixture(scope="module", params=recordings.NAMES)
def scene(request):
    return Scene.of(request.param, shares=True)


def test_rows_are_flat_with_the_declared_keys_and_types(scene):
    jobs = [{"namespace": row["namespace"], "job": row["job"]} for row in scene.rows("jobs", limit=90)]
    about_a_job = [name for name, table in TABLES.items() if any(each.name == "job" for each in table.parameters)]
    questions = [(name, {}) for name in TABLES if name not in about_a_job]
    # One Job after another, so that its tables share their work.
    questions += [(name, job) for job in jobs for name in about_a_job]
    for name, parameters in questions:
        table = TABLES[name]
        for row in scene.rows(name, **parameters):
            assert list(row) == [column.name for column in table.columns]
            for column in table.columns:
                value = row[column.name]
                assert value is None or (type(value) in TYPES[column.type] and value != ""), (name, column.name, value)
                assert column.type != "time" or value is None or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", value)


@pytest.mark.parametrize("group_by", ["cluster_queue", "namespace", "reason", "kueue_reason"])
def test_a_summary_counts_the_rows_of_pending_workloads(scene, group_by):
    rows = scene.rows("pending-workloads")
    groups = scene.rows("summary", group_by=group_by)
    assert {each[group_by]: each["pending"] for each in groups if each["pending"]} == Counter(
        row[group_by] for row in rows
    )
    assert sum(each["pending_cpu"] or 0 for each in groups) == pytest.approx(sum(row["cpu"] for row in rows))
    assert max(each["oldest_wait_seconds"] or 0 for each in groups) == max(row["wait_seconds"] for row in rows)


def test_queues_count_the_same_rows_and_why_gives_the_same_reason(scene):
    rows = scene.rows("pending-workloads")
    by_queue, by_local = (
        Counter(row["cluster_queue"] for row in rows),
        Counter(pick(row, "namespace local_queue") for row in rows),
    )
    assert all(row["pending"] == by_queue[row["name"]] for row in scene.rows("cluster-queues"))
    assert all(row["pending"] == by_local[pick(row, "namespace name")] for row in scene.rows("local-queues"))
    for row in rows:
        verdict = scene.one("why", namespace=row["namespace"], workload=row["name"], columns="reason")
        assert verdict["reason"] == row["reason"]


def test_jobs_by_reason_are_those_of_the_whole_table(scene):
    rows = scene.rows("jobs")
    for reason in {row["reason"] for row in rows}:
        assert scene.rows("jobs", reason=reason) == [row for row in rows if row["reason"] == reason]


def test_summary_filters_before_it_groups_and_has_real_zeros():
    zoo = Scene.of("zoo-v0.19.2")
    assert pick(zoo.one("summary", namespace="team-a"), "pending admitted pending_gpu admitted_gpu") == (2, 1, 8, 6)
    assert pick(zoo.one("summary", gpu=7), "pending never_starting") == (1, 1)
    assert pick(zoo.one("summary", namespace="nope"), "pending admitted pending_gpu oldest_wait_seconds") == (
        0,
        0,
        0,
        None,
    )
    assert zoo.rows("summary", group_by="namespace", sort="-pending,namespace", limit=1)[0]["namespace"] == "config"


def test_same_named_local_queues_each_have_their_own_positions():
    zoo = Scene.of("zoo-v0.11.4")
    rows = zoo.rows("pending-workloads", job="waiter")
    assert [pick(row, "namespace position_in_cluster_queue position_in_local_queue") for row in rows] == [
        ("speech", 0, 0),
        ("vision", 1, 0),
    ]


def test_the_parts_of_a_workload():
    owners = Scene.of("owners-v0.19.2")
    assert [pick(row, "pod_set resource per_pod total") for row in owners.rows("requests", job="llm")] == [
        ("leader", "cpu", 2, 2),
        ("worker", "cpu", 1, 6),
        ("worker", "nvidia.com/gpu", 1, 6),
    ]
    assert [row["pod"] for row in owners.rows("pods", workload="ring")] == ["ring-0", "ring-1", "ring-2"]
    assert owners.one("topologies")["missing_labels"] == "topology-rack"
    zoo = Scene.of("zoo-v0.19.2")
    assert pick(zoo.one("events", job="over-resource-quota"), "object_kind reason") == ("Job", "FailedCreate")
    assert pick(zoo.one("workload-checks"), "job check state") == ("awaiting-budget", "budget", "Pending")
    assert pick(zoo.one("local-queue-usage", namespace="vision", resource="cpu"), "reserved nominal available") == (
        6,
        8,
        2,
    )
    assert pick(Scene.of("topology-v0.11.4").one("placements"), "domain pods") == ("node-0", 3)


def test_files_without_a_kind_do_not_pass_for_a_cluster_without_it():
    reply = Scene(flavor()).table("workloads")
    assert reply["rows"] == []
    assert "the files hold none" in reply["meta"]["warning"]
