"""Kueue's rules, with run times that are known exactly: 100 s for a `short` Job and 1000 s for a `long` one."""

from random import Random

import pytest

from kueue_board.forecast.scenario import describe
from kueue_board.forecast.simulation import Simulation
from kueue_board.model.steps import finish
from tests.forecast.clusters import NOW, Cluster, condition, format_time


class Known:
    def seconds(self, traits, elapsed=0):
        return {"short": 100, "long": 1000}[traits.first_word]


def starts(cluster):
    """To the nearest ten seconds, which hides Kueue's delays."""
    cluster = cluster.state()
    [tree] = cluster.trees.values()
    queues = finish(describe(cluster, tree, front=100))
    snapshot = tree.snapshot.recounted(holder.admitted for queue in queues for holder in queue.holders)
    simulation = Simulation(snapshot, queues, NOW, Known(), Random(0), {})
    returning = [arrival for queue in queues for arrival in queue.returning]
    finish(simulation.play(returning, budget=10_000))
    return {name: round(start, -1) for (_, name, _), start in simulation.starts.items()}


@pytest.mark.parametrize(("strategy", "small_one"), [("BestEffortFIFO", 0), ("StrictFIFO", 800)])
def test_a_small_job_overtakes_only_under_best_effort(cluster, strategy, small_one):
    cluster.queue(queueingStrategy=strategy)
    cluster.running("long-holder", since=-300, cpus=3)
    cluster.waiting("short-big", 4)
    cluster.waiting("short-small", 1)
    assert starts(cluster) == {"short-big": 700, "short-small": small_one}


def test_priority_goes_before_age(cluster):
    cluster.queue()
    cluster.running("short-holder", since=0)
    cluster.waiting("short-old")
    cluster.waiting("long-urgent", priority=5)
    assert starts(cluster) == {"long-urgent": 100, "short-old": 1100}


def test_a_job_takes_the_first_free_flavor_that_it_may_use(cluster):
    cluster.queue(flavors={"old": 4, "new": 4})
    cluster.running("long-holder", since=0, flavor="old")
    cluster.running("short-holder", since=0, flavor="new")
    cluster.waiting("short-pinned", pool="old")
    cluster.waiting("short-any")
    assert starts(cluster) == {"short-any": 100, "short-pinned": 1000}


@pytest.mark.parametrize(
    ("own", "lender", "start"), [({}, {}, 100), ({"borrowingLimit": 3}, {}, 1000), ({}, {"lendingLimit": 3}, 1000)]
)
def test_borrowing_stays_within_the_limits(cluster, own, lender, start):
    cluster.queue(limits=own, cohortName="all")
    cluster.queue("lender", limits=lender, cohortName="all")
    cluster.running("long-holder", since=0)
    cluster.running("short-holder", since=0, queue="lender")
    cluster.waiting("short-borrower")
    assert starts(cluster) == {"short-borrower": start}


def test_a_queue_gets_its_own_quota_before_an_older_borrower(cluster):
    cluster.queue(cohortName="all")
    cluster.queue("owner", cohortName="all")
    cluster.running("long-holder", since=0)
    cluster.running("short-holder", since=0, queue="owner")
    cluster.waiting("short-borrower")
    cluster.waiting("short-owner", queue="owner")
    assert starts(cluster) == {"short-owner": 100, "short-borrower": 200}


def test_a_strict_head_keeps_borrowers_off_the_quota_that_it_waits_for(cluster):
    cluster.queue(cpus=0, cohortName="all")
    cluster.queue("owner", cohortName="all", queueingStrategy="StrictFIFO")
    cluster.running("long-borrower", since=0, cpus=2)
    cluster.waiting("short-borrower", 2)
    cluster.waiting("short-owner", 4, queue="owner")
    assert starts(cluster) == {"short-owner": 1000, "short-borrower": 1100}


def test_under_fair_sharing_the_queue_with_the_smaller_share_borrows_first(cluster):
    for name, cpus in (("q", 0), ("light", 0), ("lender", 8)):
        cluster.queue(name, cpus, cohortName="all")["status"]["fairSharing"] = {"weightedShare": 0}
    cluster.running("long-holder", since=0)
    cluster.running("short-holder", since=0, queue="lender")
    cluster.waiting("short-heavy")
    cluster.waiting("short-light", queue="light")
    assert starts(cluster) == {"short-light": 100, "short-heavy": 200}


@pytest.mark.parametrize(("policy", "start"), [("Never", 1000), ("LowerPriority", 100)])
def test_an_urgent_job_preempts_once_its_equals_are_gone(cluster, policy, start):
    cluster.queue(preemption={"withinClusterQueue": policy})
    cluster.running("long-lowly", since=0, cpus=2)
    cluster.running("short-equal", since=0, cpus=2, priority=5)
    cluster.waiting("short-urgent", priority=5)
    assert starts(cluster) == {"short-urgent": start}


def test_a_preempted_job_runs_again_before_those_behind_it(cluster):
    cluster.queue(preemption={"withinClusterQueue": "LowerPriority"})
    cluster.running("long-victim", since=-900, created=-20_000_000)
    cluster.waiting("short-urgent", priority=5)
    cluster.waiting("short-last")
    assert starts(cluster) == {"short-urgent": 0, "short-last": 1100}


@pytest.mark.parametrize(("policy", "start"), [("Never", 1000), ("LowerPriority", 1000), ("Any", 100)])
def test_a_queue_reclaims_what_it_lent(cluster, policy, start):
    cluster.queue(cohortName="all", preemption={"reclaimWithinCohort": policy})
    cluster.queue("borrower", cpus=0, cohortName="all")
    cluster.running("short-own", since=0, cpus=2)
    cluster.running("long-borrower", since=0, cpus=2, queue="borrower")
    cluster.waiting("short-owner")
    assert starts(cluster) == {"short-owner": start}


def test_time_limits_end_runs(cluster):
    cluster.queue()
    holder = cluster.running("long-holder", since=-100, maximumExecutionTimeSeconds=500)
    holder["status"]["accumulatedPastExecutionTimeSeconds"] = 200
    cluster.waiting("long-first")
    cluster.job("long-first", since=0, activeDeadlineSeconds=50)
    cluster.waiting("long-second")
    assert starts(cluster) == {"long-first": 200, "long-second": 250}


def test_a_job_in_backoff_comes_back_at_its_time(cluster):
    cluster.queue()
    status = cluster.waiting("short-retry")["status"]
    status["conditions"] = [condition("Requeued", -5, "PodsReadyTimeout", "False")]
    status["requeueState"] = {"requeueAt": format_time(NOW + 600)}
    assert starts(cluster) == {"short-retry": 600}


def test_admission_checks_add_the_time_that_they_have_taken(cluster):
    cluster.add("AdmissionCheck", "nodes", status={"conditions": [condition("Active", 0)]})
    cluster.queue(admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]})
    cluster.running("short-holder", since=0)["status"]["conditions"][0] = condition("QuotaReserved", -60)
    cluster.waiting("short-next")
    assert starts(cluster) == {"short-next": 160}


@pytest.mark.parametrize("seed", range(10))
def test_a_lone_queue_starts_its_jobs_as_the_only_busy_queue_of_a_cohort_does(seed):
    """The first takes a short cut, and the second goes through the scheduler's cycles."""

    def played(*others):
        rng, cluster = Random(seed), Cluster()
        strategy = rng.choice(["BestEffortFIFO", "StrictFIFO"])
        cluster.queue(flavors={"old": 4, "new": 6}, queueingStrategy=strategy, cohortName="all")
        for name in others:
            cluster.queue(name, flavors={"old": 0}, cohortName="all")
        for index in range(12):
            name, pool = f"{rng.choice(['short', 'long'])}-{index}", rng.choice([None, "old", "new"])
            cluster.waiting(name, rng.randint(1, 4), pool=pool, priority=rng.randint(0, 1))
        return starts(cluster)

    alone = played()
    assert len(alone) == 12
    assert alone == played("idle")


def test_in_a_large_cohort_the_owner_goes_first_and_then_the_oldest_borrower(cluster):
    for index in reversed(range(40)):
        cluster.queue(f"b{index:02}", cpus=1, cohortName="all")
        cluster.running(f"long-{index}", since=0, cpus=1, queue=f"b{index:02}")
        cluster.waiting(f"short-{index}", queue=f"b{index:02}")
    cluster.queue("owner", cohortName="all")
    cluster.waiting("short-owner", queue="owner")
    found = starts(cluster)
    assert [found[f"short-{name}"] for name in ("owner", 39, 38, 37)] == [0, 100, 200, 300]
