"""What the tests of the cluster source look for."""

import json

from tests.support import recordings
from tests.support.accounts import rule
from tests.support.kinds import KUEUE_GROUP, VISIBILITY_GROUP
from tests.support.waiting import eventually

OTHER_RIGHTS = (
    rule(KUEUE_GROUP, "cohorts resourceflavors topologies admissionchecks workloadpriorityclasses", "list watch"),
    rule("", "namespaces limitranges pods events nodes", "list watch"),
    rule("batch", "jobs", "list watch"),
)
QUEUE_RIGHTS = rule(KUEUE_GROUP, "clusterqueues localqueues", "list watch")
WORKLOAD_RIGHTS = rule(KUEUE_GROUP, "workloads", "list watch")
CLUSTER_QUEUE_POSITIONS = rule(VISIBILITY_GROUP, "clusterqueues/pendingworkloads", "get")
LOCAL_QUEUE_POSITIONS = rule(VISIBILITY_GROUP, "localqueues/pendingworkloads", "get")

_TABLES = (
    *("status", "workloads", "jobs", "summary", "cluster-queues", "local-queues", "quotas", "cohorts"),
    *("resource-flavors", "topologies", "namespaces", "pods", "events"),
)
_BY_THE_CLOCK = ("_seconds", "_as_of", "last_success", "eta_basis", "estimated_start")


def picture(service) -> dict:
    """All that the service says, less what goes by the clock and where it keeps its record."""
    found = {}
    for table in _TABLES:
        reply = service.get(f"/v1/{table}")
        body = reply.json()
        found[table, "state"] = (
            reply.status_code,
            body.get("error"),
            *map(body.get("meta", {}).get, ("stale", "warning")),
        )
        rows = [row for row in body.get("rows", ()) if row.get("source") != "history"]
        for index, row in enumerate(rows):
            found[table, index] = {name: value for name, value in row.items() if not name.endswith(_BY_THE_CLOCK)}
    return found


def ends_like_a_fresh_start(service, serve, *flags) -> None:
    fresh = serve(*flags)

    def alike():
        ours, theirs = picture(service), picture(fresh)
        unlike = [(ours.get(key), theirs.get(key)) for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
        assert not unlike, unlike[:2]
        return True

    eventually(alike, "the tables of a fresh start")
    fresh.stop()
    assert "Traceback" not in service.output


def warned(service, cause: str, table: str = "workloads", **params) -> dict:
    """Wait for a reply whose warning names the cause."""

    def check():
        reply = service.table(table, **params)
        assert cause in (reply["meta"]["warning"] or ""), reply["meta"]
        return reply

    return eventually(check, f"a warning with {cause!r}")


def sound(service, table: str = "workloads", **params) -> list[dict]:
    """Wait for a reply that is current and lacks nothing."""

    def check():
        reply = service.table(table, **params)
        assert (reply["meta"]["stale"], reply["meta"]["warning"]) == (False, None), reply["meta"]
        return reply

    return eventually(check, "a reply without a warning")["rows"]


def names(rows) -> set[str]:
    return {row["name"] for row in rows}


def positions(rows) -> dict:
    return {
        (row["namespace"], row["name"]): (row["position_in_cluster_queue"], row["position_in_local_queue"])
        for row in rows
    }


def new_workload(cluster, name: str) -> dict:
    """A copy of one of the recording's pending Workloads, without an owner or a status."""
    waiting = next(each for each in cluster.recording.of_kind("Workload") if "admission" not in each.get("status", {}))
    made = recordings.clone(waiting, name)
    made["metadata"] = {"name": name, "namespace": made["metadata"]["namespace"]}
    made.pop("status", None)
    return made


def printed_rows(done) -> list[dict]:
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"]


def only_line(done) -> str:
    """What a failed command said, which must be one line."""
    assert (done.returncode, done.stdout) == (1, ""), done
    (line,) = done.stderr.splitlines()
    return line
