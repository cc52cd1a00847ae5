"""Comparing tables with a recording's expected.json."""

import pytest


def differences(expected_job: dict, rows) -> dict:
    """`rows(table, **parameters)` gives a table's rows. Returns each wrong column as (got, expected)."""
    wanted = dict(expected_job)
    where = {"namespace": wanted.pop("namespace"), "job": wanted.pop("job")}
    (why,) = rows("why", **where)
    workloads = rows("workloads", **where)
    wrong = {}
    if (mentions := wanted.pop("mentions", "")) not in f"{why['summary']} {why['action']}":
        wrong["mentions"] = why["summary"], mentions
    if wanted.pop("no_workload", False) and workloads:
        wrong["no_workload"] = workloads, []
    for column, value in wanted.items():
        sources = [row for row in (why, *workloads) if column in row]
        assert sources, f"no table has {column}"
        for row in sources:
            if row[column] != (pytest.approx(value) if isinstance(value, float) else value):
                wrong[column] = row[column], value
    return wrong


FLEET = [f"fleet-v0.19.2/{name}" for name in ("manager", "worker-east", "worker-west")]


def workers_of(rows) -> list[dict]:
    return [{key: row[key] for key in ("name", "active", "message")} for row in rows("worker-clusters")]
