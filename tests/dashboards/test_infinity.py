"""The model of Infinity: it must shape frames as the plugin does, and must not let a mismatch pass."""

import json

import httpx
import pytest

from dashboards.queries import Query, chosen
from dashboards.variables import names
from tests.support import infinity
from tests.support.infinity import ContractError, Field, QueryFailedError
from tests.support.viewer import Viewer

TARGET = Query("workloads").target(["priority", "job", "created"])
ROW = {"priority": 7, "job": "train", "created": "1970-01-01T00:00:02Z"}


def body(*rows):
    return json.dumps({"meta": {}, "rows": rows})


def answering(handler):
    return httpx.Client(base_url="http://service.test", transport=httpx.MockTransport(handler))


def test_fields_come_in_alphabetical_order_with_times_in_milliseconds():
    assert infinity.to_frame(TARGET, body(ROW, dict.fromkeys(ROW))) == [
        Field("created", "time", [2000, None]),
        Field("job", "string", ["train", None]),
        Field("priority", "number", [7, None]),
    ]


def test_no_rows_give_no_fields_except_a_variables_computed_one():
    variable = names("namespace", "Namespace", Query("namespaces"))
    assert infinity.to_frame(TARGET, body()) == []
    assert infinity.to_frame(variable["query"]["infinityQuery"], body()) == [Field("__value", "string", [])]


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (body(ROW | {"priority": "500m"}), "declared as a number"),
        (body(ROW | {"priority": True}), "declared as a number"),
        (body(ROW | {"job": ["a"]}), "declared as a string"),
        (body(ROW | {"created": "1970-01-01 00:00:02+00:00"}), "not an RFC 3339 time"),
        (body(ROW | {"priority": float("nan")}), "NaN"),
        (body(ROW, {"priority": 1, "created": None}), "no column 'job'"),
        ('{"items": []}', "no key 'rows'"),
    ],
)
def test_a_reply_that_infinity_would_garble_is_refused(reply, complaint):
    with pytest.raises(ContractError, match=complaint):
        infinity.to_frame(TARGET, reply)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"parser": "uql"}, "parser"),
        ({"pagination_mode": "offset"}, "pagination_mode"),
        ({"url": "/v1/workloads?namespace=$namespace"}, "not a literal"),
        ({"url_options": {"method": "GET", "params": [{"key": "limit", "value": 5}]}}, "all strings"),
        ({"columns": []}, "declare its columns"),
        ({"computed_columns": [{"selector": "priority * 2", "text": "double"}]}, "computed columns"),
    ],
)
def test_a_feature_that_is_not_modelled_is_refused(change, complaint):
    with (
        answering(lambda _: httpx.Response(200, text=body(ROW))) as client,
        pytest.raises(ContractError, match=complaint),
    ):
        infinity.run(TARGET | change, client, str)


def test_an_error_status_fails_the_query():
    with (
        answering(lambda _: httpx.Response(403, text=body(ROW))) as client,
        pytest.raises(QueryFailedError, match="403"),
    ):
        infinity.run(TARGET, client, str)


@pytest.mark.parametrize(
    ("many", "choice", "sent"), [(True, [], "*"), (True, ["a", "b&c"], "a,b&c"), (False, [], "a"), (False, ["z"], "z")]
)
def test_variables_reach_the_service_as_grafana_writes_them(many, choice, sent):
    asked = []

    def service(request):
        asked.append(request.url.params.get("namespace"))
        return httpx.Response(200, text=body({"name": "z"}, {"name": "a"}))

    dashboard = {"templating": {"list": [names("namespace", "Namespace", Query("namespaces"), many=many)]}}
    with answering(service) as client:
        viewer = Viewer(dashboard, client, {"namespace": choice})
        viewer.run(Query("local-queues", chosen("namespace")).target(["name"]))
        with pytest.raises(ContractError, match="names no variable"):
            viewer.run(Query("local-queues", chosen("cohort")).target(["name"]))
    assert asked == [None, sent]
