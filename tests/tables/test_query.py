"""Filters, sorting, paging and formats."""

import csv
import io

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model import steps
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables import select
from kueue_board.tables.errors import BadQueryError, NoSuchTableError
from kueue_board.tables.reply import CHUNK, ask
from tests.support.scenes import Scene, pick, workload


@pytest.fixture(scope="module")
def zoo():
    return Scene.of("zoo-v0.19.2")


def reply(scene, table, *pairs):
    return ask(ScopedState(scene.state, Forecast(), EVERYTHING), table, pairs)


@pytest.mark.parametrize("values", [["etl,sweeps"], ["etl", "sweeps"], ["{etl,sweeps}"], [" etl , sweeps,"]])
def test_every_spelling_of_a_list(zoo, values):
    rows = reply(zoo, "workloads", *(("namespace", value) for value in values)).rows()
    assert [row["namespace"] for row in rows] == ["etl"] * 4 + ["sweeps"] * 4


@pytest.mark.parametrize("value", ["", "*", "$__all", "{}"])
def test_what_means_no_filter(zoo, value):
    assert zoo.table("workloads", namespace=value, cpu=value, sort=value)["meta"]["total"] == 36


def test_filters_of_each_type(zoo):
    assert [row["job"] for row in zoo.rows("workloads", cpu="0.25,16.0")] == ["small", "giant"]
    assert [row["name"] for row in zoo.rows("cluster-queues", active="false")] == ["broken", "held"]
    created = zoo.one("workloads", job="giant")["created"]
    assert "giant" in [row["job"] for row in zoo.rows("workloads", created=created.replace("Z", "+00:00"))]
    message = zoo.one("workloads", job="giant")["message"]
    assert zoo.one("workloads", message=message)["job"] == "giant"
    assert [row["job"] for row in zoo.rows("workloads", search="TRIAL-")] == ["trial-0", "trial-1", "trial-2"]


def test_no_match_is_an_empty_table(zoo):
    assert zoo.table("pending-workloads", cluster_queue="nope") == {
        "meta": {
            "total": 0,
            "returned": 0,
            "truncated": False,
            "as_of": "2026-12-25T05:59:09Z",
            "stale": False,
            "warning": None,
        },
        "rows": [],
    }


@pytest.mark.parametrize(("sort", "positions"), [("", [0, 1, 2, 3]), ("-", [3, 2, 1, 0])])
def test_nulls_sort_last_either_way(zoo, sort, positions):
    rows = zoo.rows("pending-workloads", cluster_queue="basic", sort=f"{sort}position_in_cluster_queue,-job")
    assert [row["position_in_cluster_queue"] for row in rows] == [*positions, None, None]
    assert [row["job"] for row in rows[4:]] == ["paused", "local-queue-held"]


@pytest.mark.parametrize("sort", ["priority,-job", "-priority", "-position_in_cluster_queue,job", "-user", "created"])
def test_a_short_page_is_that_part_of_the_whole_order(zoo, monkeypatch, sort):
    whole = zoo.rows("workloads", sort=sort, columns="name")
    monkeypatch.setattr(select, "_SHORT_PAGE_FACTOR", 1)
    for offset in (0, 2, 30):
        assert zoo.rows("workloads", sort=sort, columns="name", offset=offset, limit=3) == whole[offset : offset + 3]


def test_paging_and_columns(zoo):
    page = zoo.table("workloads", limit=2, offset=33, columns="job,namespace")
    assert pick(page["meta"], "total returned truncated") == (36, 2, True)
    assert [list(row.items()) for row in page["rows"]] == [
        [("job", job), ("namespace", "vision")] for job in ("paused", "typo")
    ]
    assert pick(zoo.table("workloads", offset=35)["meta"], "returned truncated") == (1, False)


def test_a_streamed_reply_holds_few_rows_at_a_time(monkeypatch):
    monkeypatch.setattr(steps, "_BATCH_SECONDS", 3600)
    scene = Scene(*(workload(f"job-{index:05}", {"cpu": 1}) for index in range(CHUNK + 1)))
    reply = ask(ScopedState(scene.state, Forecast(), EVERYTHING), "workloads", [("columns", "job")])
    assert max(chunk.count(b"job-") for chunk in reply.json()) == 250


def test_a_reply_of_several_chunks_is_whole():
    scene = Scene(*(workload(f"job-{index:05}", {"cpu": 1 + index % 3}) for index in range(2 * CHUNK + 1)))
    assert [row["cpu"] for row in scene.rows("workloads")] == [1 + index % 3 for index in range(2 * CHUNK + 1)]


@pytest.mark.parametrize(
    ("table", "name", "value", "said"),
    [
        ("workloads", "queue", "a", "no parameter 'queue'; choose from: .*cluster_queue"),
        ("workloads", "limit", "-1", "limit must be a whole number from 0 to 100000"),
        ("workloads", "limit", "99999999999", "limit must be"),
        ("workloads", "limit", "100001", "limit must be"),
        ("workloads", "offset", "1.5", "offset must be"),
        ("workloads", "sort", "-age", "sort cannot be 'age'; choose from: .*wait_seconds"),
        ("workloads", "columns", "job,nope", "columns cannot be 'nope'"),
        ("workloads", "format", "xml", "choose from: json, csv"),
        ("workloads", "cpu", "nan", "cpu must be a number"),
        ("workloads", "created", "today", "created must be a time"),
        ("workloads", "job", ",".join(map(str, range(2001))), "at most 2,000"),
        ("cluster-queues", "active", "maybe", "true or false"),
        ("summary", "group_by", "colour", "group_by cannot be 'colour'; choose from: .*reason"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_parameter_names_the_choices(zoo, table, name, value, said):
    with pytest.raises(BadQueryError, match=said):
        reply(zoo, table, (name, value))


def test_an_unknown_table_names_the_others(zoo):
    with pytest.raises(NoSuchTableError, match="pending-workloads"):
        reply(zoo, "pending")


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", 'a,"b"\nc']
    scene = Scene(*(workload(f"j{i}", {"cpu": "500m"}, message=text, priority=-5) for i, text in enumerate(texts)))
    body = b"".join(reply(scene, "workloads", ("columns", "message,priority,cpu,user")).csv()).decode()
    header, *rows = csv.reader(io.StringIO(body, newline=""))
    assert header == ["message", "priority", "cpu", "user"]
    assert rows == [[f"'{text}", "-5", "0.5", ""] for text in texts[:-1]] + [[texts[-1], "-5", "0.5", ""]]
