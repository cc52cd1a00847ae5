"""A command lists only some kinds, and must still print the table that a service would."""

from dataclasses import replace
from functools import cache

import pytest

from kueue_board.cli.clients import reply_of
from kueue_board.cli.clients.local import Local, kinds_for
from kueue_board.cli.options import Origin
from kueue_board.model import kinds
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.query import parse_query
from tests.support.scenes import Scene


@pytest.mark.parametrize("recording", ["zoo-v0.19.2", "edges-v0.19.2"])
def test_the_kinds_that_get_lists_give_the_served_rows(recording):
    scene = cache(lambda unlisted: Scene.of(recording, forbidden=unlisted))
    for name, table in TABLES.items():
        for asked in ({}, {"columns": table.brief}):
            listed = kinds_for(name, parse_query(table, asked.items()))
            unlisted = frozenset(kinds.WATCHED).difference(listed)
            assert scene(unlisted).rows(name, **asked) == scene(frozenset()).rows(name, **asked), name


def test_a_column_has_its_kinds_listed_under_any_name():
    query = parse_query(TABLES["quotas"], [("columns", "flavor")])
    renamed = TABLES["quotas"].by_name["has_nodes"].renamed("usable")
    assert kinds.NODES not in kinds_for("quotas", query)
    assert kinds.NODES in kinds_for("quotas", replace(query, columns=[renamed]))


def test_get_equals_the_service_on_a_real_api_server(recorded_cluster, serve):
    cluster = recorded_cluster("zoo-v0.19.2")
    kubeconfig = cluster.write_kubeconfig({"token": cluster.token})
    service = serve("--kubeconfig", kubeconfig)
    of_the_setup = "resource-flavors", "admission-checks", "cluster-queues", "local-queues", "problems"
    for name in (*of_the_setup, "quotas", "capacity", "events"):
        columns = ",".join(each.name for each in TABLES[name].columns if each.unit != "seconds")
        listed = reply_of(Local(Origin(kubeconfig=str(kubeconfig)), None), name, [("columns", columns)])["rows"]
        assert listed, name
        assert listed == service.rows(name, columns=columns), name
