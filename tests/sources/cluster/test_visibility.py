"""Positions, through a real API server's aggregation layer. Kueue's own server is a stand-in with recorded replies."""

import itertools

import pytest

from tests.sources.cluster import checks
from tests.sources.cluster.checks import ends_like_a_fresh_start, positions, printed_rows, sound, warned
from tests.support import recordings
from tests.support.accounts import Account
from tests.support.kinds import VISIBILITY_GROUP
from tests.support.proxy import Proxy, answer, refuse
from tests.support.scenes import Scene
from tests.support.service import eventually, eventually_equal, run_cli

RECORDING = "zoo-v0.11.4"
"""Its Kueue mixes up vision/main and speech/main, which are both on the ClusterQueue `basic`."""
BASIC = f"/apis/{VISIBILITY_GROUP}/v1beta1/clusterqueues/basic/pendingworkloads"
UNPLACED = (None, None)


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    return new_module_cluster(RECORDING)


@pytest.fixture(scope="module")
def right():
    return positions(Scene.of(RECORDING).rows("workloads"))


@pytest.fixture(autouse=True)
def _kueue_recovers(cluster):
    yield
    cluster.visibility.recover()
    cluster.visibility.replies = dict(cluster.recording.visibility)


def calls(proxy, start=0) -> list:
    return [request for request in proxy.seen[start:] if request.resource == "pendingworkloads"]


def is_call(request) -> bool:
    return request.resource == "pendingworkloads"


def account_with(cluster, *rules) -> Account:
    account = Account(cluster)
    account.grant(*checks.OTHER_RIGHTS, *rules)
    return account


def test_one_queue_fails_then_all_do_then_kueue_restarts_with_short_lists(cluster, serve, right):
    service = serve("--kubeconfig", cluster.kubeconfig)
    in_basic = positions(sound(service, cluster_queue="basic"))
    but_for_basic = {**right, **dict.fromkeys(in_basic, UNPLACED)}

    cluster.visibility.fail(500, "basic")
    reply = warned(service, "No positions for ClusterQueue basic: Kueue's visibility API answered 500")
    assert positions(reply["rows"]) == but_for_basic
    assert service.table("workloads", cluster_queue="strict")["meta"]["warning"] is None

    cluster.visibility.fail(503)
    cluster.visibility.fail(503, "basic")
    reply = warned(service, "Positions cannot be read: Kueue's visibility API answered 503")
    assert positions(reply["rows"]) == dict.fromkeys(right, UNPLACED)
    assert (service.states()["visibility"], service.get("/readyz").status_code) == ("unavailable", 200)

    whole = cluster.visibility.replies.pop(BASIC)
    cluster.visibility.recover()
    warned(service, "ClusterQueue basic: Kueue's visibility API does not know the queue")
    cluster.visibility.replies[BASIC] = {**whole, "items": [{**whole["items"][-1], "positionInClusterQueue": 0}]}
    warned(service, "ClusterQueue basic: Kueue listed fewer Workloads than are waiting")
    eventually_equal(lambda: positions(service.rows("workloads")), but_for_basic)

    cluster.visibility.replies[BASIC] = whole
    assert positions(sound(service)) == right
    ends_like_a_fresh_start(service, serve, "--kubeconfig", cluster.kubeconfig)


def test_kueue_is_asked_while_its_queues_are_empty(new_cluster, serve):
    recording = recordings.backlog(0)
    with Proxy(new_cluster(recording)) as proxy:
        service = serve("--kubeconfig", proxy.kubeconfig())
        eventually_equal(lambda: service.states()["visibility"], "ok")
        outage = proxy.spoil(lambda request: request.path.startswith(f"/apis/{VISIBILITY_GROUP}/"), refuse(503))
        eventually_equal(lambda: service.states()["visibility"], "stale")
        (row,) = service.rows("status", source="visibility")
        assert "does not answer" in row["message"]
        outage.lift()
        eventually_equal(lambda: service.states()["visibility"], "ok")
        assert not calls(proxy)


def test_overload_pauses_every_call_and_keeps_the_positions(cluster, proxy, serve, right):
    service = serve("--kubeconfig", proxy.kubeconfig())
    sound(service)
    start, overload = len(proxy.seen), proxy.spoil(is_call, refuse(429, retry_after=2))
    assert positions(warned(service, "Old or incomplete positions")["rows"]) == right
    eventually(lambda: overload.hits >= 9, "three rounds of calls")
    overload.lift()
    moments = [call.at for call in calls(proxy, start)][:9]
    assert all(fifth - first >= 2 for first, fifth in zip(moments, moments[4:], strict=False))
    assert positions(sound(service)) == right


@pytest.mark.parametrize("body", [b'{"items": 3}', b'{"items": [{"metadata": {}}]}', b'{"items": [{"met'])
def test_a_malformed_reply_costs_only_its_queues_positions(body, proxy):
    proxy.spoil(lambda request: request.path == BASIC, answer(body))
    done = run_cli("get", "workloads", "-o", "json", "--kubeconfig", proxy.kubeconfig())
    placed = {row["cluster_queue"] for row in printed_rows(done) if row["position_in_cluster_queue"] is not None}
    assert ("basic" in placed, "strict" in placed) == (False, True)
    assert "No positions for ClusterQueue basic" in done.stdout


def test_local_queues_stand_in_when_cluster_queues_become_forbidden(cluster, serve, right):
    """Without a right to Workloads, so that the items are the only rows and must not vanish on the way."""
    account = account_with(cluster, checks.QUEUE_RIGHTS, checks.LOCAL_QUEUE_POSITIONS)
    binding = account.grant(checks.CLUSTER_QUEUE_POSITIONS)
    service = serve("--kubeconfig", account.kubeconfig)
    listed = {key: place for key, place in right.items() if place != UNPLACED}
    eventually_equal(lambda: positions(service.rows("workloads")), listed)
    cluster.delete(binding)

    def switched():
        if (found := positions(service.rows("workloads"))) != listed:
            pytest.fail(f"the rows changed to {found}")
        paths = {call.path for call in cluster.visibility.calls if call.user == account.user}
        return {path.split("/")[5] for path in paths if "/localqueues/" in path} == {name for name, _ in listed}

    eventually(switched, "calls for LocalQueues")
    assert [row["position_in_local_queue"] for row in service.rows("workloads", namespace="speech")] == [0]
    ends_like_a_fresh_start(service, serve, "--kubeconfig", account.kubeconfig)


@pytest.mark.parametrize("queues", ["clusterqueues localqueues", "localqueues", "clusterqueues", "cohorts"])
def test_the_local_queue_endpoint_is_found_whichever_queues_can_be_listed(queues, cluster, right):
    listable = {**checks.QUEUE_RIGHTS, "resources": queues.split()}
    account = account_with(cluster, listable, checks.WORKLOAD_RIGHTS, checks.LOCAL_QUEUE_POSITIONS)
    done = run_cli("get", "workloads", "-o", "json", "--kubeconfig", account.kubeconfig)
    assert positions(printed_rows(done)) == right
    # config/dangling has a Workload and no ClusterQueue, so Kueue lists nothing for it, and rightly.
    assert "listed fewer" not in done.stdout


def test_positions_come_once_either_endpoint_is_granted(cluster, serve, right):
    account = account_with(cluster, checks.QUEUE_RIGHTS, checks.WORKLOAD_RIGHTS)
    service = serve("--kubeconfig", account.kubeconfig)
    reply = warned(service, "grant get on clusterqueues/pendingworkloads or localqueues/pendingworkloads")
    assert positions(reply["rows"]) == dict.fromkeys(right, UNPLACED)
    account.grant(checks.CLUSTER_QUEUE_POSITIONS)
    assert positions(sound(service)) == right


def test_viewers_cause_no_request_and_empty_queues_get_no_call(cluster, proxy, serve):
    service = serve("--kubeconfig", proxy.kubeconfig())
    sound(service)
    assert not any("/checked/" in call.path for call in calls(proxy))
    start, before = len(proxy.seen), checks.picture(service)
    for limit in ("-1", "99999999999"):
        assert service.get("/v1/pending-workloads", limit=limit, cluster_queue="basic").status_code == 400
    for offset in range(300):
        service.rows("pending-workloads", cluster_queue="basic,checked,made-up", limit=77, offset=offset)
        service.rows("why", namespace="made-up", job="made-up")
    assert checks.picture(service) == before
    assert {tuple(call.query.items()) for call in calls(proxy)} == {(("limit", "2000"),)}
    assert not any("made-up" in str(request) or "/checked/" in request.path for request in proxy.seen)
    # All that goes on is what time alone brings about: watches, discovery, and a call per queue every ten seconds.
    later = [request for request in proxy.seen[start:] if not is_call(request) and "watch" not in request.query]
    assert all(request.path.count("/") <= 3 and request.path.startswith("/apis/") for request in later)
    for path in {call.path for call in calls(proxy, start)}:
        moments = [call.at for call in calls(proxy, start) if call.path == path]
        assert all(later - earlier > 5 for earlier, later in itertools.pairwise(moments))


def test_a_long_queue_has_every_position_from_one_call_and_many_queues_keep_to_the_ration(new_cluster, serve):
    recording, long = recordings.backlog(60, 60), recordings.backlog(3000)
    others = [item for item in recording.objects if "team-0000" not in map(item["metadata"].get, ("name", "namespace"))]
    recording.objects = [*long.objects, *others[1:]]
    recording.visibility.update(long.visibility)
    for queue in (*long.of_kind("ClusterQueue"), *long.of_kind("LocalQueue")):
        queue["status"]["pendingWorkloads"] = 1
    cluster = new_cluster(recording)

    service = serve("--kubeconfig", cluster.kubeconfig)
    eventually_equal(lambda: service.table("workloads", limit=1)["meta"]["warning"], None)
    rows = service.rows("pending-workloads", cluster_queue="team-0000")
    assert list(positions(rows).values()) == [(index, index) for index in range(3000)]
    assert not any("offset" in call.query for call in cluster.visibility.calls)
    service.stop()

    # Without the Workloads there is only Kueue's count, which is far too low, so the first reply is cut.
    account = account_with(cluster, checks.QUEUE_RIGHTS, checks.CLUSTER_QUEUE_POSITIONS)
    with Proxy(cluster) as proxy:
        proxy.spoil(lambda request: is_call(request) and "team-001" in request.path, refuse(500))
        service = serve("--kubeconfig", proxy.kubeconfig({"token": account.token}))
        eventually_equal(lambda: len(service.rows("pending-workloads", cluster_queue="team-0000")), 3000)
        eventually(lambda: len(calls(proxy)) > 90, "the retries")
        moments = sorted(call.at for call in calls(proxy))
        assert all(later - earlier > 1 for earlier, later in zip(moments, moments[20:], strict=False))
        assert [call.query["limit"] for call in calls(proxy) if "team-0000" in call.path][:2] == ["2000", "17000"]
