"""An option's `query`, and a Workload as the parameters of a dry run."""

from urllib.parse import parse_qsl

import pytest

from kueue_board.model.fields import Reading
from kueue_board.model.pod_set import read_pod_set, shape_of
from kueue_board.model.store import Store
from kueue_board.model.workload import Workload
from kueue_board.tables.hypothetical import shape_from
from kueue_board.tables.resubmission import dry_run_parameters
from tests.support import recordings

RECORDINGS = ("zoo-v0.19.2", "edges-v0.19.2", "gpus-v0.19.2")


def meaning(pod_set):
    """A pod set without what makes no difference: its name, limits beside requests, and the default operator."""
    containers = sorted((item.role, sorted(dict(item.limits + item.requests).items())) for item in pod_set.containers)
    tolerations = [item._replace(operator=item.operator or "Equal") for item in pod_set.tolerations]
    return pod_set._replace(name="", containers=containers, tolerations=tolerations)


def test_the_pod_sets_of_every_recorded_workload_survive_as_parameters():
    as_json = set()
    objects = [item for name in (*RECORDINGS, "owners-v0.19.2") for item in recordings.load(name).objects]
    for item in objects:
        if item["kind"] == "Workload":
            shape = shape_of(tuple(read_pod_set(pod_set, Reading()) for pod_set in item["spec"]["podSets"]))
            workload = Workload("n", "w", 0, "q", 0, None, None, shape=shape)
            parameters = dry_run_parameters(workload, None, Store().view(0))
            as_json.add("pod_sets" in parameters)
            assert list(map(meaning, shape_from(parameters).pod_sets)) == list(map(meaning, shape.pod_sets))
    assert as_json == {True, False}


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_query_of_each_option_has_the_outcome_that_the_option_promises(recorded_service, name):
    service = recorded_service(name)
    tried = set()
    for job in service.rows("pending-workloads"):
        for option in service.rows("options", namespace=job["namespace"], workload=job["name"]):
            if not option["query"]:
                assert option["change"] in ("policy", "quota", "stop") or option["value"] is None, option
                continue
            table, _, query = option["query"].partition("?")
            rows = service.rows(table, **dict(parse_qsl(query)))
            tried.add(table)
            if table == "dry-run":
                assert [row["outcome"] for row in rows] == [option["outcome"]], option
            else:
                assert (job["name"], "starts") in [(row["workload"], row["effect"]) for row in rows], option
    assert tried == {"dry-run", "what-if"}


def test_a_job_does_not_wait_behind_the_one_that_it_replaces(recorded_service):
    zoo = recorded_service("zoo-v0.19.2")
    head = zoo.rows("pending-workloads", cluster_queue="strict", sort="position_in_cluster_queue")[0]
    asked = {"namespace": head["namespace"], "local_queue": head["local_queue"], "requests": "cpu=1m"}
    (beside,) = zoo.rows("dry-run", **asked)
    (instead,) = zoo.rows("dry-run", **asked, instead_of=head["name"])
    assert (beside["blocked_by"], beside["ahead"] - instead["ahead"]) == (head["job"], 1)
    assert instead["blocked_by"] != head["job"]
    reply = zoo.get("/v1/dry-run", **asked, instead_of="gone").json()
    assert (reply["rows"][0]["ahead"], "No Workload 'gone'" in reply["meta"]["warning"]) == (beside["ahead"], True)
