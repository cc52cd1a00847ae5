"""Lists and watches of a real API server, spoiled on the way by a proxy."""

import json

import pytest

from tests.sources.cluster import checks
from tests.sources.cluster.checks import ends_like_a_fresh_start, names, new_workload, printed_rows, sound, warned
from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.kinds import KUEUE_GROUP
from tests.support.proxy import Proxy, answer, cut_short, error_event, refuse
from tests.support.service import eventually, eventually_equal, run_cli

BACKLOG = 510
"""Two pages."""


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    return new_module_cluster(recordings.backlog(BACKLOG))


@pytest.fixture(scope="module")
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


@pytest.fixture(scope="module")
def service(proxy, module_serve):
    """One service lives through all the faults."""
    return module_serve("--kubeconfig", proxy.kubeconfig())


@pytest.fixture(autouse=True)
def _lift_faults(proxy):
    """A test that fails leaves its faults, which would fail all those after it."""
    yield
    proxy.lift_all()


@pytest.fixture
def doomed(cluster, service, request):
    """A Workload for the test to delete. Seeing it arrive also clears the backoff that earlier faults built up."""
    made = cluster.create(new_workload(cluster, request.node.originalname.replace("_", "-")))
    eventually(lambda: made["metadata"]["name"] in names(sound(service, columns="name")), "the new Workload")
    return made


def watch(request):
    return request.watches("workloads")


def second_page(request):
    return request.lists("workloads") and "continue" in request.query


def lists_since(proxy, start: int) -> int:
    return sum(request.lists("workloads") and "continue" not in request.query for request in proxy.seen[start:])


def backlog_alone(service) -> None:
    eventually_equal(lambda: len(sound(service, columns="name")), BACKLOG)


def test_creating_changing_and_deleting_show_without_a_list(cluster, proxy, service):
    start = len(proxy.seen)

    def priorities():
        return [row["priority"] for row in service.rows("workloads", name="newcomer")]

    made = cluster.create(new_workload(cluster, "newcomer"))
    eventually_equal(priorities, [0])
    proxy.end_watches()
    cluster.patch(made, {"spec": {"priority": 7}})
    eventually_equal(priorities, [7])
    cluster.delete(made)
    eventually_equal(priorities, [])
    assert lists_since(proxy, start) == 0


@pytest.mark.parametrize("expired", [refuse(410), error_event(410)], ids=["as-a-status", "inside-the-stream"])
def test_an_expired_watch_is_listed_again(expired, cluster, proxy, service, doomed):
    outage = proxy.spoil(lambda request: request.resource == "workloads", refuse(429))
    proxy.end_watches()
    warned(service, "429", limit=1)
    cluster.delete(doomed)
    gone, start = proxy.spoil(watch, expired, times=1), len(proxy.seen)
    outage.lift()
    backlog_alone(service)
    eventually(lambda: gone.hits and lists_since(proxy, start), "a new list")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (refuse(410), "no longer has their changes"),
        (cut_short, "cut short"),
        (answer(b'{"metadata": {}, "items": [{"meta'), "cut short or is not JSON"),
        (answer(b'{"metadata": {}}'), "not a list"),
    ],
    ids=["410", "connection-cut", "json-cut", "no-items"],
)
def test_a_list_that_fails_half_way_leaves_the_last_rows(fault, cause, cluster, proxy, service, doomed):
    spoiled = proxy.spoil(second_page, fault)
    proxy.spoil(watch, refuse(410), times=1)
    proxy.end_watches()
    eventually(lambda: spoiled.hits, "the second page")
    cluster.delete(doomed)
    reply = warned(service, cause, limit=1)
    assert (reply["meta"]["stale"], reply["meta"]["total"]) == (True, BACKLOG + 1)
    spoiled.lift()
    backlog_alone(service)


def cached(request):
    return request.lists("workloads") and "resourceVersionMatch" in request.query


def test_only_the_first_list_comes_from_the_cache_and_it_is_paged(cluster, serve):
    with Proxy(cluster) as own:
        own.spoil(watch, refuse(410), times=1)
        serve("--kubeconfig", own.kubeconfig())
        eventually(lambda: sum(map(second_page, own.seen)) == 2, "two lists of two pages")
        lists = [request for request in own.seen if request.lists("workloads")]
    assert [(cached(each), second_page(each)) for each in lists] == [
        (True, False),
        (False, True),
        (False, False),
        (False, True),
    ]


@pytest.mark.parametrize("refusal", [refuse(400), refuse(429, "storage is (re)initializing")], ids=["400", "429"])
def test_a_server_that_refuses_a_cached_list_is_asked_for_a_plain_one(cluster, refusal):
    with Proxy(cluster) as own:
        fault = own.spoil(cached, refusal)
        done = run_cli("get", "workloads", "--kubeconfig", own.kubeconfig(), "--output", "json")
    assert (fault.hits, len(printed_rows(done))) == (1, BACKLOG)


def test_a_watch_cut_inside_an_event_resumes_without_a_list(cluster, proxy, service, doomed):
    cut, start = proxy.spoil(watch, cut_short, times=1), len(proxy.seen)
    proxy.end_watches()
    eventually(lambda: cut.hits, "the watch")
    cluster.delete(doomed)
    backlog_alone(service)
    assert lists_since(proxy, start) == 0


def test_a_watch_that_never_gets_past_an_event_gives_way_to_a_list(cluster, proxy, service, doomed):
    poisoned, start = proxy.spoil(watch, answer(b"<html>\n")), len(proxy.seen)
    proxy.end_watches()
    as_of = warned(service, "not JSON", limit=1)["meta"]["as_of"]
    eventually(lambda: poisoned.hits >= 3, "the watch to be resumed")
    # Only a list, and no watch that merely opens, may make the rows any newer.
    assert service.table("workloads", limit=1)["meta"]["as_of"] == as_of or lists_since(proxy, start)
    cluster.delete(doomed)
    eventually_equal(lambda: service.table("workloads", limit=1)["meta"]["total"], BACKLOG)
    poisoned.lift()
    backlog_alone(service)


def test_retry_after_is_obeyed_and_a_list_goes_on_where_it_was(cluster, proxy, service, doomed):
    cluster.delete(doomed)
    backlog_alone(service)
    start = len(proxy.seen)
    proxy.spoil(watch, refuse(429, retry_after=3), times=1)
    proxy.spoil(watch, refuse(410), times=1)
    paused = proxy.spoil(second_page, refuse(429, retry_after=2), times=1)
    proxy.end_watches()
    eventually(lambda: paused.hits, "the second page")
    backlog_alone(service)
    watches, pages = ([each.at for each in proxy.seen[start:] if which(each)] for which in (watch, second_page))
    assert watches[1] - watches[0] >= 3
    assert pages[1] - pages[0] >= 2
    assert lists_since(proxy, start) == 1


def test_a_malformed_object_is_reported_and_the_others_are_served(cluster, service):
    broken = new_workload(cluster, "broken")
    broken["spec"]["podSets"] = "three"
    cluster.create(broken)
    assert warned(service, "Workload team-0000/broken is malformed")["meta"]["total"] == BACKLOG
    assert "broken" in service.rows("status", source="workloads")[0]["message"]
    cluster.delete(broken)
    backlog_alone(service)


def test_an_object_nested_deeper_than_the_parser_goes_hides_nothing(cluster, service):
    deep = new_workload(cluster, "deep")
    deep["spec"]["nested"] = "here"
    body = json.dumps(deep).replace('"here"', '{"a}\\"":' * 1500 + "1" + "}" * 1500)
    path = f"/apis/{KUEUE_GROUP}/v1beta2/namespaces/team-0000/workloads"
    cluster.http.post(path, content=body, headers={"Content-Type": "application/json"}).raise_for_status()
    eventually(lambda: "deep" in names(sound(service, columns="name")), "the watch")
    listed = run_cli("get", "workloads", "-o", "json", "--kubeconfig", cluster.kubeconfig)
    assert len(printed_rows(listed)) == BACKLOG + 1
    cluster.http.delete(f"{path}/deep").raise_for_status()
    backlog_alone(service)


def test_after_all_that_it_equals_a_fresh_start(cluster, service, serve):
    ends_like_a_fresh_start(service, serve, "--kubeconfig", cluster.kubeconfig)


@pytest.mark.parametrize("fault", [refuse(410), refuse(429), cut_short], ids=["410", "429", "cut"])
def test_get_lists_again_after_a_passing_fault(fault, cluster):
    with Proxy(cluster) as proxy:
        spoiled = proxy.spoil(second_page, fault, times=1)
        done = run_cli("get", "workloads", "-o", "json", "--kubeconfig", proxy.kubeconfig())
    assert (spoiled.hits, len(printed_rows(done))) == (1, BACKLOG)


def test_a_right_is_revoked_granted_in_part_and_granted_again(cluster, serve):
    account = Account(cluster)
    account.grant(*checks.OTHER_RIGHTS, checks.QUEUE_RIGHTS, checks.CLUSTER_QUEUE_POSITIONS)
    binding = account.grant(checks.WORKLOAD_RIGHTS)
    doomed = cluster.create(new_workload(cluster, "doomed"))
    with Proxy(cluster) as proxy:
        service = serve("--kubeconfig", proxy.kubeconfig({"token": account.token}))
        cluster.delete(binding)
        eventually(lambda: not account.may("watch", "workloads", KUEUE_GROUP), "the right to go")
        proxy.end_watches()
        reply = warned(service, "forbidden; grant list and watch on workloads.kueue.x-k8s.io")
        assert (reply["meta"]["stale"], reply["meta"]["total"]) == (True, BACKLOG + 1)
        assert service.get("/readyz").status_code == 200

        account.grant(rule(KUEUE_GROUP, "workloads", "list"))
        eventually(lambda: "not watched" in (service.rows("status", source="workloads")[0]["message"] or ""))
        cluster.delete(doomed)
        backlog_alone(service)

        account.grant(checks.WORKLOAD_RIGHTS)
        ends_like_a_fresh_start(service, serve, "--kubeconfig", account.kubeconfig)
