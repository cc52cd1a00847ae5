"""Wherever a list or a count is only a tenant's own part, the reply says so."""

import pytest

from kueue_board.tables.catalog import TABLES
from tests.diagnosis.test_gpus import gpus
from tests.support.scenes import Scene

OPEN_TABLES = [name for name, table in TABLES.items() if table.visible and not table.predicts]


@pytest.mark.parametrize("table", sorted(set(OPEN_TABLES) - {"tables", "priority-classes"}))
def test_each_list_tells_a_tenant_that_it_is_only_its_part(table):
    assert "your" in gpus().table(table, tenant="racks")["meta"]["scope"]
    assert "scope" not in gpus().table(table)["meta"]


def test_its_own_namespace_is_whole_and_anothers_is_not_empty():
    def meta(table, namespace, **parameters):
        return gpus().table(table, tenant="racks", namespace=namespace, **parameters)["meta"]

    assert "scope" not in meta("workloads", "racks")
    assert "scope" in meta("workloads", "both") and "scope" in meta("workloads", "racks,both")
    assert meta("why", "racks", job="next")["warning"] is None
    for table, question in (("why", {"job": "next"}), ("dry-run", {"requests": "cpu=1"})):
        assert "not one of yours" in meta(table, "both", **question)["warning"]
        assert meta(table, "both", **question) == meta(table, "absent", **question)
    assert "your namespaces" in gpus().one("why", tenant="racks", job="next")["summary"]


def test_the_dashboards_can_tell_whose_workloads_are_counted():
    assert [gpus().one("summary", tenant=who)["scope"] for who in (None, "racks")] == ["all", "yours"]


@pytest.mark.parametrize(("name", "tenant"), [("gpus-v0.19.2", "light"), ("zoo-v0.19.2", "nlp")])
def test_a_figure_that_differs_from_the_administrators_is_declared_as_the_tenants_part(name, tenant):
    scene = Scene.of(name)
    keys = {"quotas": ("cluster_queue", "flavor", "resource"), "cohort-quotas": ("cohort", "flavor", "resource")}
    keys |= dict.fromkeys(
        ("cluster-queues", "cohorts", "resource-flavors", "admission-checks", "topologies"), ("name",)
    )
    differing = set()
    for table, key in keys.items():
        for own in scene.rows(table, tenant=tenant):
            whole = scene.one(table, **{column: own[column] for column in key})
            differing |= {(table, column) for column in own if own[column] != whole[column]}
    assert differing
    assert {(table, column) for table, column in differing if not TABLES[table].by_name[column].own_part} == set()
