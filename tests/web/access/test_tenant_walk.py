"""Every table, format and page as a tenant of a real cluster, each straight after an administrator asked the same."""

import html
import re
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

import pytest

from kueue_board.tables.catalog import TABLES
from tests.support.waiting import eventually
from tests.web.access import rights
from tests.web.access.neighbours import (
    HIDDEN,
    MARK,
    NEXT_DOOR,
    OTHER_MARK,
    REASONS,
    SIBLING_QUEUE,
    TENANT,
    honest_questions,
    neighbourhood,
    prying_questions,
)

_LINK = re.compile(r'(?:href|action|src)="([^"#]+)')
_DIGITS = re.compile(r"\d+")


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    cluster = new_module_cluster(neighbourhood())
    cluster.visibility.fail(500, SIBLING_QUEUE)
    return cluster


@pytest.fixture(scope="module")
def service(cluster, module_serve):
    """It asks as an administrator unless it is given a token."""
    token = rights.administrator(cluster).token
    service = module_serve("--kubeconfig", cluster.kubeconfig, "--auth", "kubernetes", token=token)
    eventually(lambda: f"{SIBLING_QUEUE}: Kueue's visibility API answered 500" in service.get("/v1/status").text, "500")
    return service


@pytest.fixture(scope="module")
def tenant(cluster):
    return rights.tenant_of(cluster, TENANT).token


def whole(reply) -> str:
    headers = [f"{name}: {value}" for name, value in reply.headers.items() if name != "date"]
    return "\n".join((str(reply.status_code), *headers, reply.text))


def urls(questions):
    for table, question in questions:
        for output in ("json", "csv"):
            yield f"/v1/{table}?{urlencode({**question, 'format': output})}"


def assert_as_if_missing(service, tenant, url):
    """Clocks move between two requests, so digits are left out here; the tests of the tables compare those too."""

    def answered(mark):
        reply = service.get(url.replace(MARK, mark), tenant)
        assert reply.status_code < 500, url
        return reply.status_code, _DIGITS.sub("#", whole(reply)).replace(mark, "?")

    service.get(url)
    # Once more on a difference, since a wait may have just grown from seconds to minutes. A leak would stay.
    if answered(MARK) != answered(OTHER_MARK):
        assert answered(MARK) == answered(OTHER_MARK), url


def crawl(service, token=None) -> dict:
    """Every page that links lead to from `/`: one for each path, set of parameters, and namespace and Job asked for."""
    pages, waiting, seen = {}, ["/"], set()
    while waiting:
        url = waiting.pop(0)
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        kind = parts.path, frozenset(query), query.get("namespace"), query.get("job"), query.get("name")
        if parts.netloc or parts.scheme or kind in seen:
            continue
        seen.add(kind)
        if token:
            service.get(url)
        reply = pages[url] = service.get(url, token)
        if "html" in reply.headers.get("content-type", ""):
            waiting += [urljoin(url, html.unescape(link)) for link in _LINK.findall(reply.text)]
        elif reply.is_redirect:
            waiting.append(urljoin(url, reply.headers["location"]))
    return pages


def is_closed(url):
    table = TABLES.get(urlsplit(url).path.rpartition("/")[2])
    return table is not None and table.visible is None


def test_the_tenant_gets_its_own_jobs_and_positions(service, tenant):
    assert {row["job"]: row["reason"] for row in service.rows("jobs", token=tenant)} == REASONS
    assert service.rows("why", token=tenant, job="behind")[0]["position_in_cluster_queue"] == 1
    assert service.table("pending-workloads", token=tenant)["meta"]["warning"] is None
    warning = service.table("pending-workloads")["meta"]["warning"]
    assert f"{SIBLING_QUEUE}: Kueue's visibility API answered 500" in warning
    assert f"wl-{MARK}-malformed is malformed" in warning


def test_no_table_holds_a_neighbours_name(service, tenant):
    telling = set()
    for url in (*urls(honest_questions()), "/openapi.json"):
        if MARK in whole(service.get(url)):
            telling.add(urlsplit(url).path.removeprefix("/v1/"))
        reply = service.get(url, tenant)
        assert reply.status_code == (403 if is_closed(url) else 200), url
        assert MARK not in whole(reply), url
    assert TABLES.keys() - telling <= {"tables", "priority-classes"}


def test_a_hidden_name_answers_as_a_missing_one(service, tenant):
    for table, question in prying_questions():
        assert_as_if_missing(service, tenant, f"/v1/{table}?{urlencode(question)}")


def test_no_page_holds_a_neighbours_name(service, tenant):
    pages = crawl(service, tenant)
    assert [url for url, reply in pages.items() if reply.status_code >= 400] == []
    assert [url for url, reply in pages.items() if MARK in whole(reply)] == []
    assert all(any(job in url for url in pages) for job in REASONS)


def test_an_administrators_links_tell_a_tenant_nothing(service, tenant):
    pages = crawl(service)
    assert any(HIDDEN["job"] in url for url in pages)
    for url in pages:
        if MARK in url:
            assert_as_if_missing(service, tenant, url)
        else:
            assert MARK not in whole(service.get(url, tenant)), url


def test_naming_many_namespaces_does_not_tell_which_exist(cluster, service):
    """The tenant's namespace has no LocalQueue, so only its name leads to it."""
    cluster.ensure_namespace("zz-quiet")
    token = rights.tenant_of(cluster, "zz-quiet").token
    for number in range(20):
        padding = ",".join(f"pad-{each}" for each in range(number))
        assert_as_if_missing(service, token, f"/v1/jobs?namespace={padding},{NEXT_DOOR},zz-quiet")
