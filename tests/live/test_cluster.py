"""`pytest -m live`: the tables against the Kueue cluster that the kubeconfig points to. It only reads.

The cluster may be busy, so each comparison is tried again until one sees it standing still.
"""

import json
import os
import subprocess
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest

from kueue_board.diagnosis.reasons.message import parse_message
from kueue_board.model.quantity import parse_nanos
from tests.support import tools
from tests.support.service import Service, eventually

pytestmark = pytest.mark.live
ALL = {"limit": 100_000}


def kubectl(*arguments):
    return json.loads(
        subprocess.run([tools.program("kubectl"), "get", *arguments], capture_output=True, check=True).stdout
    )


def items(resource):
    return kubectl(f"{resource}.kueue.x-k8s.io", "--all-namespaces", "--output", "json")["items"]


def number(quantity):
    return pytest.approx(float(Fraction(parse_nanos(quantity), 10**9)), abs=1e-3, rel=1e-9)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # Credential plugins need the user's own environment.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KUEUE_BOARD_")}
    with Service(tmp_path_factory.mktemp("live"), env={**environment, "HOME": str(Path.home())}) as running:
        yield running


def test_kueues_own_kinds_are_read(service):
    states = service.states()
    assert [states[source] for source in ("workloads", "clusterqueues", "localqueues", "visibility")] == ["ok"] * 4


def test_every_workload_has_its_row_and_its_priority(service):
    def agree():
        listed = {
            (item["metadata"]["namespace"], item["metadata"]["name"]): item["spec"].get("priority", 0)
            for item in items("workloads")
        }
        return listed == {(row["namespace"], row["name"]): row["priority"] for row in service.rows("workloads", **ALL)}

    eventually(agree, "the rows to equal kubectl's list")


def test_what_the_workloads_hold_adds_up_to_what_kueue_has_reserved(service):
    def agree():
        holding = {
            (row["namespace"], row["name"])
            for row in service.rows("workloads", status="admitted,quota_reserved", **ALL)
        }
        held = Counter()
        for row in service.rows("requests", **ALL):
            if (row["namespace"], row["workload"]) in holding:
                held[row["cluster_queue"], row["flavor"], row["resource"]] += row["total"]
        for queue in items("clusterqueues"):
            for flavor in queue.get("status", {}).get("flavorsReservation", ()):
                for usage in (each for each in flavor["resources"] if each["name"] != "pods"):
                    assert held[queue["metadata"]["name"], flavor["name"], usage["name"]] == number(usage["total"])
        return True

    eventually(agree, "the totals to equal Kueue's reservations")


def test_positions_are_kueues(service):
    (visibility,) = service.rows("status", source="visibility")
    root = f"/apis/visibility.kueue.x-k8s.io/{visibility['api_version']}/clusterqueues"
    for queue in service.rows("cluster-queues", sort="-pending", limit=10):

        def agree(name=queue["name"]):
            listed = kubectl("--raw", f"{root}/{name}/pendingworkloads?limit=1000").get("items") or []
            rows = service.rows("pending-workloads", cluster_queue=name, limit=1000)
            # Older releases order equal Workloads anew on every call.
            theirs = [
                (item["positionInClusterQueue"], item["priority"], item["metadata"]["creationTimestamp"])
                for item in listed
            ]
            ours = [(row["position_in_cluster_queue"], row["priority"], row["created"]) for row in rows]
            return theirs == [each for each in ours if each[0] is not None]

        eventually(agree, f"the positions of {queue['name']} to equal Kueue's")


def test_every_message_is_understood_and_every_maximum_is_kueues(service):
    strict = {row["name"] for row in service.rows("cluster-queues", strategy="StrictFIFO")}
    most = {
        (row["cluster_queue"], row["flavor"], row["resource"]): row["max_available"]
        for row in service.rows("quotas", **ALL)
    }
    for row in service.rows("pending-workloads", status="pending", **ALL):
        if row["reason"] == "Unknown":
            (why,) = service.rows("why", namespace=row["namespace"], workload=row["name"])
            assert "not understood" not in why["summary"]
        # Behind a StrictFIFO head, and once it is out of the line, a message is not kept current.
        if row["message"] and row["cluster_queue"] not in strict and row["position_in_cluster_queue"] is not None:
            for complaint in parse_message(None, row["message"]).complaints:
                if complaint.potential_available is not None:
                    scale = 1000 if complaint.resource == "cpu" else 1
                    assert most[row["cluster_queue"], complaint.flavor, complaint.resource] == pytest.approx(
                        complaint.potential_available / scale
                    )
