"""What a tenant is told does not depend on any name that it may not see."""

import pytest

from kueue_board.forecast import Forecast
from kueue_board.model import kinds
from kueue_board.model.pending import Poll, QueueKey
from kueue_board.model.steps import finish
from kueue_board.scope import EVERYTHING, Scope, ScopedState
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.declare import Columns, Query, Table
from kueue_board.tables.errors import ForbiddenError, TableError
from kueue_board.tables.reply import answer_in_steps, ask
from tests.support import recordings
from tests.support.scenes import Scene, admitted, cluster_queue, condition, flavor, local_queue, pick, workload
from tests.web.access.neighbours import (
    HIDDEN,
    MARK,
    NEXT_DOOR,
    OTHER_MARK,
    REASONS,
    TENANT,
    honest_questions,
    neighbourhood,
    prying_questions,
)

OWN = Scope(frozenset([TENANT]))
UNREAD = {
    "everything is read": (),
    "without Workloads": (kinds.WORKLOADS,),
    "without ClusterQueues": (kinds.CLUSTER_QUEUES, kinds.COHORTS, kinds.NAMESPACES),
    "without LocalQueues": (kinds.LOCAL_QUEUES,),
}


def scene_with(mark, forbidden=()):
    scene = Scene.of(neighbourhood(mark), forbidden=forbidden, shares=True)
    for namespace, name in (("", HIDDEN["cluster_queue"]), (NEXT_DOOR, HIDDEN["local_queue"])):
        key = QueueKey(namespace.replace(MARK, mark), name.replace(MARK, mark))
        scene.state.view.polls[key] = Poll(None, "Kueue's visibility API answered 500")
    return scene


@pytest.fixture(scope="module")
def scene():
    return scene_with(MARK)


def told(scene, scope, table, question):
    """All that the reply holds, in both formats, or the error."""
    try:
        reply = ask(ScopedState(scene.state, Forecast(), scope, scene.record, memo=scene.memo), table, question.items())
        return b"".join((*reply.json(), *reply.csv())).decode()
    except TableError as error:
        return f"{error.status} {error}"


def test_the_neighbours_touch_the_tenant_in_every_way(scene):
    assert {row["job"]: row["reason"] for row in scene.rows("jobs", tenant=TENANT)} == REASONS
    for job in ("behind", "held-up", "victim", "requeued", "migrated", "outsider", "misselected", "dangling"):
        assert MARK in str(scene.why(job)), job
    assert f"{MARK}-worker" in scene.why("preemptor")["action"]
    assert f"training-run-{MARK}" in scene.why("short")["summary"].partition("held but not used by")[2]
    assert MARK in scene.one("why", job="training-run")["summary"]
    telling = {table for table, question in honest_questions() if MARK in told(scene, EVERYTHING, table, question)}
    assert TABLES.keys() - telling <= {"tables", "priority-classes", "what-if-problems"}


@pytest.mark.parametrize("forbidden", UNREAD.values(), ids=UNREAD)
def test_no_reply_holds_a_neighbours_name(forbidden):
    scene = scene_with(MARK, forbidden)
    for table, question in honest_questions():
        assert MARK not in told(scene, OWN, table, question), (table, question)


@pytest.mark.parametrize("forbidden", UNREAD.values(), ids=UNREAD)
def test_no_filter_sort_or_count_changes_when_the_neighbours_are_renamed(forbidden):
    scene, renamed = scene_with(MARK, forbidden), scene_with(OTHER_MARK, forbidden)
    sorted_questions = [
        (table.name, {"sort": column.name, **({"job": "short"} if table.name == "blockers" else {})})
        for table in TABLES.values()
        for column in table.columns
        if column.type == "string"
    ]
    for table, question in (*honest_questions(), *prying_questions(), *sorted_questions):
        assert told(scene, OWN, table, question) == told(renamed, OWN, table, question), (table, question)


def test_others_stand_as_nameless_counts_and_positions_count_them(scene):
    blockers = scene.rows("blockers", tenant=TENANT, job="short")
    assert [pick(row, "relation count held") for row in blockers if row["blocker"] is None] == [
        ("holding", 2, 7),
        ("ahead", 1, None),
    ]
    behind = scene.why("behind", tenant=TENANT)
    assert pick(behind, "position_in_cluster_queue blocked_by blocked_by_namespace") == (1, None, None)
    assert "behind a Workload of another namespace, which is at the head" in behind["summary"]
    assert scene.why("victim", tenant=TENANT)["message"] == (
        "Preempted to accommodate a workload due to reclamation within the cohort; preemptee path: /all/ours/shared"
    )


def test_a_tenants_usage_and_timeline_are_its_own(scene):
    for table in ("usage", "timeline"):
        assert {row["namespace"] for row in scene.rows(table, tenant=TENANT)} == {TENANT}
        assert NEXT_DOOR in {row["namespace"] for row in scene.rows(table)}
    assert [
        scene.one("usage", group_by="cluster_queue", cluster_queue="shared", **who)["runs"]
        for who in ({"tenant": TENANT}, {"namespace": TENANT}, {})
    ] == [2, 2, 5]
    preemption = {"job": "victim", "event": "preempted"}
    assert HIDDEN["preempted_by"] in scene.one("timeline", **preemption)["detail"]
    own = scene.one("timeline", tenant=TENANT, **preemption)
    assert pick(own, "preempted_by preempted_by_namespace") == (None, None)
    assert "for another Workload" in own["detail"]


def test_a_tenants_problems_are_those_of_its_own_local_queues(scene):
    own = scene.rows("problems", tenant=TENANT)
    assert [pick(row, "code namespace name") for row in own] == [
        ("ClusterQueueMissing", TENANT, "lost"),
        ("NamespaceNotAllowed", TENANT, "closed"),
    ]
    assert NEXT_DOOR in scene.one("problems", code="NamespaceNotAllowed")["summary"]
    assert scene.rows("problems", tenant=NEXT_DOOR) == []
    for table in ("capacity", "domains"):
        assert told(scene, OWN, table, {}).startswith("403")


def test_a_tenant_is_not_offered_the_name_of_anothers_cluster_queue():
    scene = Scene(flavor(), cluster_queue("secret", {"f": {"cpu": 1}}), local_queue("secrat"))
    assert "Did you mean secret?" in scene.one("problems")["action"]
    assert "secret" not in str(scene.table("problems", tenant="team"))


def test_a_tenant_sees_the_setup_behind_its_own_queues(scene):
    def names(table, column="name"):
        return {row[column] for row in scene.rows(table, tenant=TENANT)}

    assert names("cluster-queues") == names("quotas", "cluster_queue") == {"shared", "strict", "roomy", "closed"}
    assert (names("cohorts"), names("resource-flavors")) == ({"all", "ours"}, {"f"})
    assert scene.one("quotas", tenant=TENANT, cluster_queue="shared")["reserved"] == 5


def test_a_preemptor_is_named_to_those_who_see_its_namespace():
    message = "Preempted to accommodate a workload (UID: uid-Workload-other-wl-urgent, JobUID: 1) due to Fair Sharing"
    victim = admitted("victim", {"cpu": 1}, conditions=[condition("Evicted", True, "Preempted", message)])
    scene = Scene(victim, workload("urgent", {"cpu": 1}, namespace="other"))
    assert pick(scene.why("victim", tenant="team,other"), "preempted_by message") == ("urgent", message)
    assert scene.why("victim", tenant="team")["preempted_by"] is None


def test_a_table_that_does_not_say_how_it_is_scoped_is_closed_to_tenants(scene):
    column = Columns[str]().name("name", "A namespace.", lambda name, _: name)
    table = Table("newcomer", "", (column,), lambda scoped, _: scoped.cluster.namespaces)
    query = Query(columns=table.columns, limit=10)
    reply = finish(answer_in_steps(table, query, ScopedState(scene.state, Forecast(), EVERYTHING)))
    assert {"name": NEXT_DOOR} in reply.rows()
    with pytest.raises(ForbiddenError, match="newcomer is only for those who may see every namespace"):
        finish(answer_in_steps(table, query, ScopedState(scene.state, Forecast(), OWN)))


@pytest.mark.parametrize("name", ["zoo-v0.11.4", "edges-v0.19.2"])
def test_no_tenant_of_a_recorded_cluster_is_told_of_anothers_workload(name):
    recording = recordings.load(name)
    scene, workloads = Scene.of(recording, shares=True), [item["metadata"] for item in recording.of_kind("Workload")]
    about_a_job = [table.name for table in TABLES.values() if "job" in {each.name for each in table.parameters}]
    for tenant in {meta["namespace"] for meta in workloads}:
        scope = Scope(frozenset([tenant]))
        replies = [told(scene, scope, table, {}) for table in TABLES if table != "tables"]
        for row in scene.rows("jobs", tenant=tenant):
            replies += [told(scene, scope, table, {"job": row["job"]}) for table in about_a_job]
        everything = "".join(replies)
        own = {meta["name"] for meta in workloads if meta["namespace"] == tenant}
        others = [meta for meta in workloads if meta["namespace"] != tenant]
        traces = {meta["uid"] for meta in others} | {f'"{meta["name"]}"' for meta in others if meta["name"] not in own}
        assert all(f'"{name}"' in everything for name in own)
        assert [trace for trace in traces if trace in everything] == [], tenant
