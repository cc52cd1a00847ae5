"""Kueue's cohort arithmetic."""

from hypothesis import given
from hypothesis import strategies as st

from kueue_board.model import kinds
from tests.support.properties import seeded
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, flavor, local_queue, pick, workload


def cpu(quota):
    return {"f": {"cpu": quota}}


def figures(*objects, **options):
    return {
        row["cluster_queue"]: pick(row, "available max_available") for row in Scene(*objects, **options).rows("quotas")
    }


A = cluster_queue("a", cpu((10, 3)), used=cpu(4), cohortName="c")
B = cluster_queue("b", cpu((20, None, 8)), used=cpu(15), cohortName="c")


def test_borrowing_and_lending_limits():
    assert figures(A, B) == {"a": (9, 13), "b": (11, 30)}


def test_an_absent_limit_is_null_and_zero_is_zero():
    rows = Scene(cluster_queue("a", cpu((1, 0, 0)), cohortName="c"), cluster_queue("b", cpu(1))).rows("quotas")
    assert [pick(row, "borrowing_limit lending_limit") for row in rows] == [(0, 0), (None, None)]


def test_an_overdrawn_cohort_counts_against_what_a_queue_keeps():
    keeper = cluster_queue("a", cpu((4, None, 0)), cohortName="c")
    assert figures(keeper, cluster_queue("b", cpu(1), used=cpu(3), cohortName="c"))["a"] == (2, 5)


def test_a_cohorts_own_quota_is_extra_and_shows_at_its_level():
    scene = Scene(cohort("c", cpu(5), parent="top"), A, B)
    rows = {row["cohort"]: pick(row, "nominal own_nominal reserved available") for row in scene.rows("cohort-quotas")}
    assert rows == {"c": (35, 5, 19, 16), "top": (35, 0, 19, 16)}
    assert [pick(row, "name parent root implicit") for row in scene.rows("cohorts")] == [
        ("c", "top", "top", False),
        ("top", None, "top", True),
    ]


def test_without_the_cohorts_a_members_reach_is_unknown():
    assert figures(A, cluster_queue("alone", cpu(2)), forbidden=[kinds.COHORTS]) == {"a": (None, None), "alone": (2, 2)}


def test_a_cycle_has_no_root_and_no_figures():
    scene = Scene(cohort("c", parent="d"), cohort("d", parent="c"), A)
    assert [row["root"] for row in scene.rows("cohorts")] == [None, None]
    assert (scene.one("quotas")["available"], scene.one("cluster-queues")["active"]) == (None, False)


def test_an_unreadable_quota_makes_the_whole_trees_reach_unknown():
    assert figures(A, cluster_queue("b", cpu("lots"), cohortName="c")) == {"a": (None, None), "b": (None, None)}


def test_usage_is_never_added_up_from_workloads():
    assert figures(cluster_queue("cq", cpu(8), used=cpu(1)), admitted("a", {"cpu": 5})) == {"cq": (7, 8)}
    silent = {**cluster_queue("cq", cpu(8)), "status": None}
    assert figures(silent, admitted("a", {"cpu": 5})) == {"cq": (None, 8)}


_AMOUNT, _LIMIT = st.integers(0, 12), st.none() | st.integers(0, 12)


@st.composite
def trees(draw):
    """Cohorts as (parent, quota) and queues as (cohort, quota, usage)."""

    def quota():
        nominal, lending = draw(_AMOUNT), draw(_LIMIT)
        return nominal, draw(_LIMIT), lending and min(lending, nominal)

    cohorts = [(None, (draw(_AMOUNT), None, None))]
    for _ in range(draw(st.integers(0, 4))):
        cohorts.append((draw(st.integers(0, len(cohorts) - 1)), quota()))
    queues = [(draw(st.integers(0, len(cohorts) - 1)), quota(), draw(_AMOUNT)) for _ in range(draw(st.integers(1, 4)))]
    return cohorts, queues


def objects_of(cohorts, queues):
    made = [cohort(f"c{i}", cpu(q), parent=None if up is None else f"c{up}") for i, (up, q) in enumerate(cohorts)]
    return made + [
        cluster_queue(f"q{i}", cpu(q), used=cpu(used), cohortName=f"c{up}") for i, (up, q, used) in enumerate(queues)
    ]


def within_limits(cohorts, queues):
    """The rule stated from the other side: nobody borrows beyond its limit, and the root is not overdrawn."""

    def balance(quota, spare):
        spare += quota[0]
        if quota[1] is not None and -spare > quota[1]:
            return -(10**6)
        return spare if quota[2] is None else min(spare, quota[2])

    def of_cohort(index):
        below = [of_cohort(i) for i, (up, _) in enumerate(cohorts) if up == index]
        below += [balance(quota, -used) for up, quota, used in queues if up == index]
        return balance(cohorts[index][1], sum(below))

    return of_cohort(0) >= 0


@seeded(150)
@given(trees())
def test_available_is_exactly_what_can_be_added_within_every_limit(tree):
    cohorts, queues = tree
    # Usage that Kueue could have granted: each queue takes what it wants, as far as the limits go.
    granted = [(up, quota, 0) for up, quota, _ in queues]
    for index, (up, quota, wanted) in enumerate(queues):
        while granted[index][2] < wanted and within_limits(
            cohorts, [*granted[:index], (up, quota, granted[index][2] + 1), *granted[index + 1 :]]
        ):
            granted[index] = (up, quota, granted[index][2] + 1)
    up, quota, used = granted[0]
    available, most = figures(*objects_of(cohorts, granted))["q0"]
    idle = [(each[0], each[1], 0) for each in granted[1:]]
    for extra, others in ((used + available, granted[1:]), (most, idle)):
        assert within_limits(cohorts, [(up, quota, extra), *others])
        assert not within_limits(cohorts, [(up, quota, extra + 1), *others])


@seeded(150)
@given(trees(), st.integers(1, 40))
def test_the_reason_follows_from_the_figures_even_when_overdrawn(tree, request):
    scene = Scene(*objects_of(*tree), flavor(), local_queue("q0"), workload("job", {"cpu": request}))
    assert all(0 <= row["available"] <= row["max_available"] for row in scene.rows("quotas"))
    available, most = pick(scene.one("quotas", cluster_queue="q0"), "available max_available")
    expected = (
        "PendingEvaluation" if request <= available else "WaitingForQuota" if request <= most else "ExceedsMaxQuota"
    )
    assert pick(scene.why("job"), "reason shortfall") == (expected, max(0, request - available) or None)


def test_a_job_that_is_too_large_for_a_stopped_queue_never_starts_in_every_table():
    stopped = cluster_queue("cq", {"f": {"cpu": 4}}, stopPolicy="Hold")
    scene = Scene(flavor(), stopped, local_queue(), workload("large", {"cpu": 5}), workload("small", {"cpu": 1}))
    expected = [("large", "ClusterQueueStopped", True), ("small", "ClusterQueueStopped", False)]
    assert [pick(scene.why(job), "job reason never_starts") for job in ("large", "small")] == expected
    assert [pick(row, "job reason never_starts") for row in scene.rows("pending-workloads")] == expected
    assert scene.one("summary")["never_starting"] == 1
    assert scene.one("cluster-queues")["never_starting"] == 1
