"""`NAME__gte`, `NAME__lte`, and filters on columns that hold lists."""

import pytest

from kueue_board.tables.catalog import TABLES
from kueue_board.tables.errors import BadQueryError
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue, workload

GPU = "nvidia.com/gpu"


@pytest.fixture(scope="module")
def scene():
    return Scene(
        flavor("a100", nodeLabels={"model": "a100", "zone": "east"}),
        flavor("a100-spot"),
        cluster_queue("cq", {"a100": {GPU: 8}, "a100-spot": {GPU: 8}}),
        cluster_queue("spot", {"a100-spot": {GPU: 8}}),
        local_queue(),
        *(workload(f"gpus-{count}", {GPU: count}) for count in (1, 4, 8)),
    )


def jobs(scene, table="workloads", **parameters):
    return [row["job"] for row in scene.rows(table, **parameters)]


def test_bounds_are_inclusive_and_combine(scene):
    assert jobs(scene, gpu__gte=4) == ["gpus-4", "gpus-8"]
    assert jobs(scene, gpu__lte=4) == ["gpus-1", "gpus-4"]
    assert jobs(scene, gpu__gte=1.5, gpu__lte=7) == ["gpus-4"]
    assert jobs(scene, gpu__gte=4, gpu="1,8") == ["gpus-8"]
    assert len(jobs(scene, gpu__gte="")) == 3
    assert jobs(scene, gpu__lte=0) == []


def test_a_null_passes_no_comparison(scene):
    assert jobs(scene, run_seconds__gte=0) == jobs(scene, run_seconds__lte=10**9) == []


def test_times_take_the_forms_of_from_and_to(scene):
    created = scene.one("workloads", job="gpus-4")["created"]
    assert jobs(scene, created__gte=created) == ["gpus-4", "gpus-8"]
    assert jobs(scene, created__lte=created.replace("Z", " 00:00")) == ["gpus-1", "gpus-4"]
    assert len(jobs(scene, created__gte="now-2h", created__lte="now")) == 3
    assert jobs(scene, created__gte="now-1m") == []


def test_a_summary_compares_what_it_sums(scene):
    assert scene.one("summary", gpu__gte=4)["pending"] == 2


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"gpu__gte": "many"}, "gpu__gte must be a number"),
        ({"gpu__gte": "nan"}, "gpu__gte must be a number"),
        ({"created__lte": "today"}, "created__lte must be a time"),
        ({"job__gte": "a"}, "on a column of numbers or times"),
        ({"gpu__gt": "1"}, "the comparisons are NAME__gte and NAME__lte"),
    ],
)
def test_a_wrong_comparison_is_named(scene, parameters, said):
    with pytest.raises(BadQueryError, match=said):
        scene.rows("workloads", **parameters)


def test_a_list_matches_any_whole_member(scene):
    def names(table, **parameters):
        return [row["name"] for row in scene.rows(table, **parameters)]

    assert names("cluster-queues", flavors="a100") == ["cq"]
    assert names("cluster-queues", flavors="a100-spot") == ["cq", "spot"]
    assert names("cluster-queues", flavors="h100,a100") == ["cq"]
    assert names("cluster-queues", flavors="spot") == []
    assert names("resource-flavors", node_labels="zone=east") == ["a100"]


def test_every_column_that_is_joined_with_commas_is_declared_a_list():
    columns = [(table.name, column) for table in TABLES.values() for column in table.columns]
    joined = [(table, column) for table, column in columns if "joined with commas" in column.description]
    assert joined
    assert [(table, column.name) for table, column in joined if not column.is_list] == []
