"""`-w`, against a real API server and a service."""

import signal
from contextlib import ExitStack

from kueue_board.cli.rows import RowPrinter
from kueue_board.cli.watch import ChangedRows
from tests.support.accounts import Account, rule
from tests.support.processes import Process, clean_environment
from tests.support.service import PROGRAM, SOURCE, eventually


def test_only_rows_that_changed_are_printed_again(capsys):
    changed = ChangedRows("workloads", RowPrinter("workloads"))
    for rows in (
        [("a", "Backoff", 1), ("b", "Backoff", 1), ("c", "Backoff", 1)],
        [("a", "Backoff", 2), ("b", "Running", 2)],
    ):
        changed.print([dict(zip(("job", "reason", "wait_seconds"), row, strict=True)) for row in rows])
    assert capsys.readouterr().out.splitlines()[4:] == ["c    Backoff   1 s  (gone)", "b    Running   2 s"]


def test_a_change_in_the_cluster_is_printed(new_cluster, serve, tmp_path):
    cluster = new_cluster("single-queue-v0.19.2")
    kubeconfig = cluster.write_kubeconfig({"token": cluster.token})
    service = serve("--kubeconfig", kubeconfig)
    waiting = service.rows("pending-workloads")[0]
    namespace, team = waiting["namespace"], Account(cluster)
    team.grant(rule("kueue.x-k8s.io", "workloads localqueues"), namespace=namespace)
    asked = ("get", "wl", "-n", namespace, "--columns", "job,reason")
    commands = [
        (*asked, "--kubeconfig", cluster.write_kubeconfig({"token": team.token})),
        (*asked, "--url", service.url),
        ("why", f"wl/{waiting['name']}", "-A", "--kubeconfig", kubeconfig),
    ]
    environment = clean_environment(tmp_path, PYTHONPATH=SOURCE)
    with ExitStack() as stack:
        watchers = []
        for index, command in enumerate(commands):
            watchers.append(Process([*PROGRAM, *command, "-w"], tmp_path / f"{index}.log", environment))
            stack.callback(watchers[-1].kill)
        eventually(lambda: all(each.require_running() or waiting["job"] in each.output for each in watchers))
        path = f"/apis/kueue.x-k8s.io/v1beta2/namespaces/{namespace}/workloads/{waiting['name']}"
        cluster.patch(path, {"spec": {"active": False}})
        eventually(lambda: all(each.require_running() or "Deactivated" in each.output for each in watchers))
        for each in watchers:
            each.popen.send_signal(signal.SIGINT)
            assert (each.popen.wait(30), "Traceback" in each.output) == (130, False)
        assert [each.output.count(f"{waiting['job']} ") for each in watchers[:2]] == [2, 2]
