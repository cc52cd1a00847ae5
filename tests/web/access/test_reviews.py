"""What reviews cost a real API server and how long their answers last, on a clock that the test turns."""

import asyncio
import gc
import weakref
from collections import Counter

import pytest
from starlette.datastructures import Headers

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.model import kinds
from kueue_board.model.errors import BoardError, one_line
from kueue_board.model.store import Store
from kueue_board.sources.kube.api import Api
from kueue_board.sources.kube.credentials import Credentials
from kueue_board.web.auth import AccessError, KubernetesAuthority, reviews
from kueue_board.web.auth.cache import AnswerCache
from tests.support.accounts import Account
from tests.support.kinds import KUEUE_GROUP
from tests.support.scenes import Scene, local_queue
from tests.support.waiting import eventually
from tests.web.access import rights
from tests.web.access.rights import LIST_WORKLOADS, LOCAL_POSITIONS


def state_with(*namespaces):
    return Scene(*(local_queue(namespace=name) for name in namespaces)).state


THOUSAND = ("vision", "speech", *(f"team-{number}" for number in range(998)))


class Gate:
    """An authority whose reviews go to the cluster and are counted. `trouble` stands in for the API server."""

    def __init__(self, runner, api):
        self._runner, self._api = runner, api
        self.now, self.state, self.trouble = 0.0, state_with(*THOUSAND), None
        self._made, self._open, self.most_open = Counter(), 0, 0
        self._authority = KubernetesAuthority(self._post, clock=lambda: self.now)

    async def _post(self, path, body):
        self._made[body["kind"]] += 1
        self._open += 1
        self.most_open = max(self.most_open, self._open)
        try:
            if self.trouble:
                await self.trouble(body)
            return await self._api.post(path, body)
        finally:
            self._open -= 1

    def ask(self, token, *named, at_once=1):
        """The namespaces that it may see, None for all, or the status of the refusal."""

        async def one():
            try:
                headers = Headers({"authorization": f"Bearer {token}"})
                return (await self._authority.scope(headers, self.state, named or None)).namespaces
            except AccessError as error:
                return error.status

        async def together():
            return await asyncio.gather(*(one() for _ in range(at_once)))

        (answer,) = set(self._runner.run(together()))
        return answer

    def made(self):
        """TokenReviews and SubjectAccessReviews since the last call."""
        made, self._made = self._made, Counter()
        return made["TokenReview"], made["SubjectAccessReview"]


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster("zoo-v0.19.2")


@pytest.fixture
def gate(cluster):
    with asyncio.Runner() as runner:
        api = runner.run(Api(Credentials(str(cluster.kubeconfig), None)).__aenter__())
        yield Gate(runner, api)
        runner.run(api.__aexit__())


def test_fifty_requests_of_an_administrator_cost_three_reviews(cluster, gate):
    token = rights.administrator(cluster).token
    assert (gate.ask(token, at_once=50), gate.made()) == (None, (1, 2))
    gate.now += 29
    assert (gate.ask(token, at_once=50), gate.made()) == (None, (0, 0))
    gate.now += 1
    assert (gate.ask(token, at_once=50), gate.made()) == (None, (1, 2))


def test_a_tenant_who_names_its_namespace_is_spared_the_sweep(cluster, gate):
    token = rights.tenant_of(cluster, "vision").token
    for _ in range(2):
        assert (gate.ask(token, "vision", at_once=50), gate.made()) == ({"vision"}, (1, 4))
        gate.now += 30


def test_a_thousand_namespaces_are_swept_once_for_all_of_a_tenants_requests_and_tokens(cluster, gate):
    account = rights.tenant_of(cluster, "vision")
    assert (gate.ask(account.token, at_once=50), gate.made()) == ({"vision"}, (1, 1005))
    assert gate.most_open <= 8
    assert (gate.ask(account.token, at_once=50), gate.made()) == ({"vision"}, (0, 0))
    for _ in range(16):
        gate.now += 30
        assert (gate.ask(account.token, at_once=50), gate.made()) == ({"vision"}, (1, 4))
    assert (gate.ask(account.new_token()), gate.made()) == ({"vision"}, (1, 4))
    made_up = [f"made-up-{number}" for number in range(2000)]
    assert (gate.ask(account.token, *made_up), gate.made()) == ({"vision"}, (0, 0))
    gate.state = state_with(*THOUSAND, "newcomer")
    assert (gate.ask(account.token, at_once=50), gate.made()) == ({"vision"}, (0, 1))


def test_refusals_are_remembered_too(cluster, gate):
    gate.state, nobody = state_with("vision", "speech"), Account(cluster).token
    assert ([gate.ask("wrong", at_once=50) for _ in range(2)], gate.made()) == ([401, 401], (1, 0))
    assert ([gate.ask(nobody, at_once=50) for _ in range(2)], gate.made()) == ([403, 403], (1, 4))


@pytest.mark.parametrize("named", [(), ("vision",)])
@pytest.mark.parametrize("namespace", ["vision", None])
def test_a_revoked_right_ends_in_thirty_seconds(cluster, gate, namespace, named):
    gate.state, account = state_with(*THOUSAND[:200]), Account(cluster)
    binding = account.grant(LIST_WORKLOADS, LOCAL_POSITIONS, rights.ALL_POSITIONS, namespace=namespace)
    before = gate.ask(account.token, *named)
    assert before == (namespace and {namespace})
    cluster.delete(binding)
    eventually(lambda: not account.may("list", "workloads", KUEUE_GROUP, "vision"), "the right to end")
    gate.now += 29
    assert gate.ask(account.token, *named) == before
    gate.now += 1
    assert gate.ask(account.token, *named) == 403


def test_a_deleted_accounts_token_stops_working(cluster, gate):
    account = rights.administrator(cluster)
    assert gate.ask(account.token) is None
    cluster.delete(f"/api/v1/namespaces/default/serviceaccounts/{account.name}")
    with cluster.client(account.token) as client:
        eventually(lambda: client.get("/api").status_code == 401, "the API server to forget the token")
    gate.now += 30
    assert gate.ask(account.token) == 401


def test_a_new_right_is_found_when_it_is_named_or_at_the_next_sweep(cluster, gate):
    gate.state, account = state_with("etl", *THOUSAND[:99]), rights.tenant_of(cluster, "vision")
    assert gate.ask(account.token) == {"vision"}
    for namespace in ("speech", "etl"):
        account.grant(LIST_WORKLOADS, LOCAL_POSITIONS, namespace=namespace)
    assert gate.ask(account.token, "speech") == {"speech", "vision"}
    assert gate.ask(account.token) == {"vision", "speech"}
    gate.now += 51
    assert gate.ask(account.token) == {"vision", "speech", "etl"}


def test_while_namespaces_are_loading_a_tenant_is_not_told_that_it_has_no_rights(cluster, gate):
    store, token = Store(), rights.tenant_of(cluster, "vision").token
    store.report(kinds.LOCAL_QUEUES)
    gate.state = StateBuilder().analyse(store.view(0))
    assert gate.ask(token) == 503
    gate.state = state_with("vision")
    assert gate.ask(token) == {"vision"}


def test_a_namespace_that_the_service_was_given_counts_although_it_is_empty(cluster, gate):
    store = Store()
    store.report(kinds.WORKLOADS, "vision", state="ok", loaded=True)
    gate.state = StateBuilder().analyse(store.view(0))
    assert gate.ask(rights.tenant_of(cluster, "vision").token) == {"vision"}


def test_an_old_state_is_not_kept_alive(cluster, gate):
    gate.state = state_with("vision")
    old = weakref.ref(gate.state)
    assert gate.ask(rights.tenant_of(cluster, "vision").token) == {"vision"}
    gate.state = None
    gc.collect()
    assert old() is None


def test_when_the_api_server_is_gone_old_answers_run_out_and_nobody_gets_in(new_cluster):
    cluster = new_cluster(kueue=False)
    with asyncio.Runner() as runner:
        api = runner.run(Api(Credentials(str(cluster.kubeconfig), None)).__aenter__())
        gate = Gate(runner, api)
        assert gate.ask(cluster.token) is None
        cluster.api_server.kill()
        assert (gate.ask(cluster.token), gate.ask("unknown")) == (None, 503)
        gate.now += 30
        assert gate.ask(cluster.token) == 503
        cluster.restart_api_server()
        assert gate.ask(cluster.token) is None
        runner.run(api.__aexit__())


def test_a_sweep_that_fails_is_not_begun_again_by_each_waiting_request(cluster, gate):
    async def refuse(body):
        if body["spec"].get("resourceAttributes", {}).get("namespace"):
            raise BoardError("the API server is overloaded")

    token, gate.trouble, gate.state = rights.tenant_of(cluster, "vision").token, refuse, state_with(*THOUSAND[:100])
    assert (gate.ask(token, at_once=50), gate.made()) == (503, (1, 10))
    gate.trouble = None
    assert gate.ask(token) == {"vision"}


def test_a_review_that_never_ends_is_given_up(gate, monkeypatch, caplog):
    monkeypatch.setattr(reviews, "DEADLINE_SECONDS", 0.05)
    gate.trouble = lambda _: asyncio.Event().wait()
    assert gate.ask("any") == 503
    assert "tokenreviews.authentication.k8s.io failed: timed out" in caplog.text


def test_a_token_that_an_error_quotes_in_part_stays_out_of_the_log(cluster, gate, caplog):
    async def quote(body):
        raise BoardError(one_line(f"a webhook denied the request {body}"))

    token, gate.trouble = Account(cluster).token, quote
    assert gate.ask(token) == 503
    assert "a webhook denied the request" in caplog.text
    assert token[:8] not in caplog.text


def test_the_cache_is_bounded_and_drops_the_longest_unused():
    cache, asked = AnswerCache(3, lambda _: 60, lambda: 0), []

    async def get(*keys):
        async def answer():
            asked.append(key)

        for key in keys:
            await cache.get(key, answer)

    asyncio.run(get(*"abcadab"))
    assert ("".join(asked), len(cache._answers)) == ("abcdb", 3)
