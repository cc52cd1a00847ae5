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
