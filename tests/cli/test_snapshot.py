import gzip
import json
import stat
from pathlib import Path

import pytest

from kueue_board.engine import Engine
from kueue_board.model.store import Store
from kueue_board.scope import EVERYTHING
from kueue_board.sources.files import load_files
from kueue_board.sources.snapshot_format import FORMAT
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.reply import ask
from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.expectations import differences
from tests.support.service import run_cli

KEPT = Path(__file__).parent.parent / "snapshots"
TICKING = ("wait_seconds", "run_seconds", "age_seconds", "position_as_of", "gpu_hours", "cpu_hours", "empty_by")


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    recording = recordings.load("zoo-v0.11.4")
    job, workload = recording.find("Job", "giant"), recording.workload_of("giant")
    job["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    for template in (job["spec"]["template"], workload["spec"]["podSets"][0]["template"]):
        template["spec"]["containers"][0].update(
            env=[{"name": "PASSWORD", "value": "hunter2"}],
            command=["hunter2"],
            args=["hunter2"],
            livenessProbe={"exec": {"command": ["hunter2"]}},
        )
    workload["spec"]["absurd"] = json.loads("[" * 400 + "]" * 400)
    return new_module_cluster(recording)


def timeless(rows):
    return [{name: value for name, value in row.items() if not name.endswith(TICKING)} for row in rows]


def test_a_snapshot_gives_the_clusters_tables_and_holds_no_secret(cluster, serve, tmp_path):
    path = tmp_path / "saved.json.gz"
    done = run_cli("snapshot", path, "--kubeconfig", cluster.kubeconfig)
    assert (done.returncode, done.stderr.startswith("Saved ")) == (0, True), done.stderr
    text = gzip.decompress(path.read_bytes()).decode()
    assert ("hunter2" in text, "managedFields" in text, "PASSWORD" in text) == (False, False, True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    live, saved = serve("--kubeconfig", cluster.kubeconfig), serve("--from-file", path)
    for table in TABLES.keys() - {"status", "workloads", "pending-workloads", "replay"}:
        assert timeless(saved.rows(table)) == timeless(live.rows(table)), table
    counts = "cluster_queue,scenario,jobs,never_start"  # The waits of a replay grow with the clock.
    assert saved.rows("replay", columns=counts) == live.rows("replay", columns=counts)
    columns = ",".join(column.name for column in TABLES["workloads"].columns if not column.name.startswith("eta"))
    assert timeless(saved.rows("workloads", columns=columns)) == timeless(live.rows("workloads", columns=columns))
    assert saved.states() == live.states()


def test_a_snapshot_remembers_what_could_not_be_read(cluster, tmp_path):
    account = Account(cluster)
    account.grant(rule("kueue.x-k8s.io", "workloads localqueues", "list"), namespace="speech")
    account.grant(rule("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", "get"), namespace="speech")
    done = run_cli("snapshot", tmp_path / "s", "--kubeconfig", account.kubeconfig, "--namespaces", "speech")
    assert "Warning: " in done.stderr
    reply = json.loads(run_cli("get", "workloads", "-o", "json", "--from-file", tmp_path / "s").stdout)
    assert [(row["job"], row["position_in_local_queue"]) for row in reply["rows"]] == [("waiter", 0)]
    assert "forbidden" in reply["meta"]["warning"]


def test_a_failed_snapshot_leaves_the_older_file(cluster, tmp_path):
    (path := tmp_path / "saved.json").write_text("older")
    done = run_cli("snapshot", path, "--kubeconfig", Account(cluster).kubeconfig)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert ([each.name for each in tmp_path.iterdir()], path.read_text()) == (["saved.json"], "older")
    assert "cannot be written" in run_cli("snapshot", tmp_path / "no/such", "--kubeconfig", cluster.kubeconfig).stderr


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_file_of_every_released_format_opens_whole(version, serve):
    """Each is a snapshot of `zoo-v0.11.4`, written by the release that brought the format. Never write one again.

    From format 2 on, the cluster also had the ConfigMap of `gpus-v0.19.2`.
    """
    service = serve("--from-file", KEPT / f"format-{version}.json.gz")
    assert set(service.states().values()) == {"ok"}
    pods, config = (service.rows("status", source=name)[0] for name in ("boundpods", "configuration"))
    if version == 1:
        assert all(row["state"] == "absent" and "format 1 lacks" in row["message"] for row in (pods, config))
    else:
        assert (pods["state"], pods["objects"], config["state"], config["objects"]) == ("ok", 11, "ok", 1)
    assert [
        wrong for job in recordings.load("zoo-v0.11.4").expected["jobs"] if (wrong := differences(job, service.rows))
    ] == []
    assert [len(service.rows(table)) for table in ("workloads", "cluster-queues", "pods", "events")] == [36, 14, 14, 22]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_format_1_says_what_it_lacks_in_the_answers_that_it_may_change(version):
    store = Store(from_files=True)
    view = store.view(load_files(store, [KEPT / f"format-{version}.json.gz"]).now)
    scoped = Engine(lambda: view).scoped(EVERYTHING)

    def says(table, **query):
        return "format 1 lacks the Nodes' capacity" in (ask(scoped, table, query.items()).meta["warning"] or "")

    job = {"namespace": "speech", "job": "waiter"}
    changed = [says("why", **job), says("options", **job), says("dry-run", namespace="speech", requests="cpu=1")]
    changed += map(says, ("capacity", "domains", "problems", "fair-share", "workloads", "summary"))
    assert changed == [version == 1] * 9
    assert not any([says("quotas"), says("events"), says("workloads", columns="name")])
