"""What a waiting Job is told of why Kueue preempts nobody in its cohort."""

import pytest

from tests.diagnosis.test_options import GPU, configuration
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, flavor, local_queue, workload

OVER_OWN_QUOTA = "may not take quota back from others"
TOO_FEW = "stopping all the Jobs that the policies allow would not make enough room"
INACTIVE = "a queue that borrows is inactive"


def queue(name, nominal, used=0, cohort="all", **spec):
    return cluster_queue(name, {"f": {GPU: nominal}}, used={"f": {GPU: used}}, cohortName=cohort, **spec)


def reclaiming(nominal, policy="LowerPriority", **spec):
    return queue("cq", nominal, preemption={"reclaimWithinCohort": policy}, **spec)


def runs(queue, gpus, priority=0):
    return admitted(f"{queue}-{priority}", {GPU: gpus}, queue=queue, namespace="other", priority=priority)


def summary(gpus, *objects):
    waits = workload("waits", {GPU: gpus}, priority=100)
    return Scene(flavor(), cohort("all"), local_queue(), waits, *objects).why("waits")["summary"]


@pytest.mark.parametrize(("lender_in", "said"), [("ours", TOO_FEW), ("all", OVER_OWN_QUOTA)])
def test_a_job_over_its_queues_quota_may_take_back_what_its_cohort_has_lent(lender_in, said):
    objects = [
        cohort("ours", parent="all"),
        reclaiming(0, cohort="ours"),
        queue("idle", 4, cohort=lender_in),
        queue("borrower", 0, used=4),
        runs("borrower", 1),
        runs("borrower", 3, priority=200),
    ]
    assert said in summary(4, *objects)
    assert ("Kueue would preempt other/borrower-0" in summary(1, *objects)) is (lender_in == "ours")


@pytest.mark.parametrize(
    "beside",
    [
        [],
        [queue("within", 2, used=2), runs("within", 2)],
        [queue("lender", 2), queue("important", 0, used=2), runs("important", 2, priority=200)],
    ],
    ids=["alone", "beside one within its quota", "beside a borrower of higher priority"],
)
def test_a_stopped_borrower_is_given_as_the_cause(beside):
    stopped = queue("stopped", 0, used=4, stopPolicy="Hold")
    assert INACTIVE in summary(2, reclaiming(4), stopped, runs("stopped", 4), *beside)


def test_a_stopped_queue_within_its_quota_is_not_given_as_the_cause():
    stopped = queue("stopped", 2, used=2, stopPolicy="Hold")
    important = queue("important", 0, used=4)
    said = summary(2, reclaiming(4), stopped, runs("stopped", 2), important, runs("important", 4, priority=200))
    assert "nothing in the queues that borrow has a lower priority" in said


def test_nothing_is_taken_from_queues_within_their_quota():
    said = summary(4, reclaiming(2, "Any"), queue("within", 4, used=4), runs("within", 4))
    assert "no other queue of the cohort is borrowing" in said


def test_fair_sharing_protects_a_borrower_with_the_lower_share():
    fair_sharing = configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare"]})
    borrower = queue("borrower", 0, used=1)
    said = summary(4, fair_sharing, reclaiming(0), queue("idle", 4), borrower, runs("borrower", 1))
    assert "fair sharing allows too little preemption" in said
