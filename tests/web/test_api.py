"""The HTTP surface, and its schema."""

import subprocess
import sys
from pathlib import Path

import pytest

from kueue_board.tables.catalog import TABLES


@pytest.fixture(scope="module")
def zoo(recorded_service):
    return recorded_service("zoo-v0.19.2")


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/v1/nope", 404, "pending-workloads"),
        ("/v1/workloads/", 404, "pending-workloads"),
        ("/v1/workloads?limit=-1", 400, "0 to 100000"),
        ("/v1/workloads?%00=%ff", 400, "choose from"),
        ("/v1/why?job=a&job=b", 400, "one value"),
        ("/v1/workloads?job=" + "a" * 40_000, 414, "32,768"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_are_json_that_names_the_choices(zoo, path, status, said):
    reply = zoo.http.get(path)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert said in reply.json()["error"]


def test_nothing_can_be_written(zoo):
    assert {zoo.http.request(method, "/v1/workloads").status_code for method in ("POST", "PUT", "DELETE")} == {405}


def test_csv_carries_its_meta_in_headers(zoo):
    reply = zoo.get("/v1/workloads", format="csv", limit=1, columns="job,cpu")
    assert reply.text == "job,cpu\r\nover-resource-quota,2\r\n"
    assert [reply.headers[name] for name in ("content-type", "x-total-count", "x-truncated")] == [
        "text/csv; charset=utf-8",
        "36",
        "true",
    ]


def test_the_schema_and_the_table_of_tables_agree(zoo):
    schemas = zoo.get("/openapi.json").json()["components"]["schemas"]
    listed = [(row["table"], row["column"]) for row in zoo.rows("tables")]
    assert listed == [(name, column) for name in TABLES for column in schemas[f"{name}-row"]["properties"]]


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(zoo, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{zoo.url}/openapi.json", "--checks", checks]
    command += [
        "--seed",
        "1",
        "--max-examples",
        "25",
        "--phases",
        "fuzzing",
        "--suppress-health-check",
        "all",
        "--no-color",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
    assert f"Tested: {len(TABLES) + 2}" in done.stdout
