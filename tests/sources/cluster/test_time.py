"""What goes by the clock: ours against the API server's, and a watch that expires while nothing happens."""

import json
import sys
import threading

import httpx
import pytest

from tests.sources.cluster.checks import new_workload, sound, warned
from tests.support.proxy import refuse
from tests.support.service import eventually, run_cli


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    return new_module_cluster("single-queue-v0.19.2")


def after(statements: str) -> tuple[str, ...]:
    """The program, with something changed first."""
    return sys.executable, "-c", f"{statements}; from kueue_board.cli import main; main()"


def with_clock(ahead: int) -> tuple[str, ...]:
    return after(f"import time; time.time = lambda real=time.time: real() + {ahead}")


def test_a_wrong_clock_is_in_the_warning_the_status_and_the_log(cluster, serve):
    service = serve("--kubeconfig", cluster.kubeconfig, program=with_clock(7230))
    said = "kueue-board's clock is 2 h ahead of the API server's"
    assert not warned(service, said)["meta"]["stale"]
    assert said in service.rows("status", source="workloads")[0]["message"]
    eventually(lambda: service.output.count(said) == 1, "one line in the log")


@pytest.mark.parametrize(("ahead", "said"), [(-10830, "clock is 3 h behind the API server's"), (10, None)])
def test_a_command_warns_of_a_clock_that_is_far_off(ahead, said, cluster):
    done = run_cli("get", "cluster-queues", "-o", "json", "--kubeconfig", cluster.kubeconfig, program=with_clock(ahead))
    warning = json.loads(done.stdout)["meta"]["warning"]
    assert said in warning if said else warning is None


def hold_lists(proxy, resource: str) -> threading.Event:
    """Until the event is set."""
    released = threading.Event()
    proxy.spoil(lambda request: request.lists(resource), lambda request: released.wait(60) and request.forward())
    return released


def test_an_expired_watch_of_events_is_listed_again_and_is_not_stale(cluster, proxy, serve):
    patient = after("from kueue_board.sources.kube import reflector; reflector._SLOW_LIST_SECONDS = 600")
    service = serve("--kubeconfig", proxy.kubeconfig(), program=patient)
    eventually(lambda: proxy.answered_watches("events") == 2, "the watches")
    for name in ("one", "two", "three"):
        revision = cluster.create(new_workload(cluster, name))["metadata"]["resourceVersion"]
    # As the API server does every five minutes.
    httpx.post(f"{cluster.etcd_url}/v3/kv/compaction", json={"revision": revision}, trust_env=False).raise_for_status()
    start = len(proxy.seen)
    held = hold_lists(proxy, "events")
    proxy.end_watches()
    eventually(
        lambda: sum(each.lists("events") for each in proxy.seen[start:]) == 2, "both kinds of Event to be listed"
    )
    listed_at = service.table("status")["meta"]["as_of"]
    eventually(lambda: service.table("status")["meta"]["as_of"] > listed_at, "a later state")
    meta = service.table("events")["meta"]
    held.set()
    assert (meta["stale"], meta["warning"], "WARNING" in service.output) == (False, None, False)


def test_rows_go_stale_while_the_list_after_an_expired_watch_takes_long(proxy, serve):
    impatient = after("from kueue_board.sources.kube import reflector; reflector._SLOW_LIST_SECONDS = 1")
    service = serve("--kubeconfig", proxy.kubeconfig(), program=impatient)
    eventually(lambda: proxy.answered_watches("workloads"), "the watch")
    held = hold_lists(proxy, "workloads")
    proxy.spoil(lambda request: request.watches("workloads"), refuse(410), times=1)
    proxy.end_watches()
    assert warned(service, "being listed again")["meta"]["stale"]
    held.set()
    assert sound(service)
