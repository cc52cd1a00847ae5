"""The order of victims under fair sharing, where the recorded trials do not decide it."""

from tests.support.scenes import Scene, admitted, cluster_queue, flavor, local_queue


def queue(name, nominal=0, used=0):
    policies = {"reclaimWithinCohort": "Any"}
    made = cluster_queue(
        name, {"f": {"cpu": nominal}}, used={"f": {"cpu": used}}, cohortName="all", preemption=policies
    )
    made["status"]["fairSharing"] = {"weightedShare": 0}
    return made


def running(job, cpus, queue_name, minute):
    made = admitted(job, {"cpu": cpus}, queue=queue_name)
    for condition in made["status"]["conditions"]:
        condition["lastTransitionTime"] = f"2026-01-01T00:{minute}:00Z"
    return made


def test_of_two_queues_with_equal_shares_the_first_is_searched_until_a_candidate_is_allowed():
    """The newest Job is in `b`, and too large to take. The next newest is in `c`, which Kueue does not come to."""
    queues = [queue("cq"), queue("b", used=10), queue("c", used=10), queue("lender", nominal=21)]
    in_b = [running("too-large", 8, "b", minute=40), running("small-in-b", 2, "b", minute=20)]
    in_c = [running("small-in-c", 2, "c", minute=30), running("oldest", 8, "c", minute=10)]
    scene = Scene(flavor(), local_queue(), *queues, *in_b, *in_c)
    assert scene.one("dry-run", namespace="team", requests="cpu=3")["would_preempt"] == "team/small-in-b"
