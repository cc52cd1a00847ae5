"""Without finished runs, time limits give a latest start."""

import json

from kueue_board.forecast import Basis
from tests.forecast.clusters import NOW
from tests.support.checks import case_input
from tests.support.service import eventually, run_cli
from tests.web.pages.reading import page


def latest_starts(cluster):
    estimates = cluster.estimates()
    return {name: estimate.latest - NOW for name, estimate in estimates.items() if estimate.basis is Basis.TIME_LIMITS}


def test_the_limits_of_those_ahead_add_up_until_one_has_none(cluster):
    cluster.queue()
    cluster.running("holder", since=-400, maximumExecutionTimeSeconds=1000)
    cluster.waiting("first", maximumExecutionTimeSeconds=300)
    cluster.waiting("second")
    cluster.waiting("third")
    latest = latest_starts(cluster)
    assert latest.keys() == {"first", "second"}
    assert 600 <= latest["first"] <= 605
    assert 900 <= latest["second"] <= 910
    assert cluster.estimates()["third"].basis is Basis.NO_HISTORY


def test_a_holder_without_a_limit_keeps_its_quota(cluster):
    cluster.queue()
    cluster.running("limited", since=-10, cpus=2, maximumExecutionTimeSeconds=100)
    cluster.running("unlimited", since=-10, cpus=2)
    cluster.waiting("large")
    cluster.waiting("small", cpus=2)
    assert latest_starts(cluster).keys() == {"small"}


def test_an_admission_check_has_no_bound(cluster):
    cluster.queue(admissionChecksStrategy={"admissionChecks": [{"name": "provision"}]})
    cluster.running("holder", since=-400, maximumExecutionTimeSeconds=1000)
    cluster.waiting("next")
    assert latest_starts(cluster) == {}


def test_a_bound_is_shown_as_one_and_has_no_median():
    source = ("-n", "llm", "--from-file", case_input("only-time-limits"))
    (row,) = json.loads(run_cli("why", "next", *source, "-o", "json").stdout)["rows"]
    assert (row["eta_seconds"], row["eta_low_seconds"]) == (None, None)
    assert 0 < row["eta_high_seconds"] <= 60
    text = " ".join(run_cli("why", "next", *source).stdout.split())
    assert f"Within {row['eta_high_seconds']} s at the latest. This is a bound" in text
    assert "80%" not in text


def test_a_dry_run_gets_a_bound_too(cluster, tmp_path):
    cluster.queue()
    cluster.running("holder", since=-400, maximumExecutionTimeSeconds=1000)
    cluster.store()  # It fills in the queue's usage.
    path = tmp_path / "objects.json"
    path.write_text(json.dumps({"kind": "List", "items": cluster.objects}))
    asked = ("get", "dry-run", "namespace=q", "requests=cpu=4", "--from-file", path, "-o", "json")
    (row,) = json.loads(run_cli(*asked, "--now", "2027-01-15T08:00:00Z").stdout)["rows"]
    assert 600 <= row["eta_high_seconds"] <= 605


def test_the_site_shows_the_bound(serve):
    service = serve("--from-file", case_input("only-time-limits"))
    eventually(lambda: service.rows("why", namespace="llm", job="next")[0]["eta_high_seconds"])
    assert "at the latest This is a bound" in page(service, "/why", namespace="llm", job="next").text
    assert "at the latest" in page(service, "/pending-workloads").text
