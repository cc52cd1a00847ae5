"""The SQLite file: where it is, who may read it, what is never overwritten, and that old ones still open."""

import gzip
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, event

from kueue_board.history import keeper, schema
from kueue_board.history.database import Database, migrate
from kueue_board.history.location import ClusterIdentity
from kueue_board.history.pod_sets import decode_pod_sets, encode_pod_sets
from kueue_board.model import kinds
from kueue_board.model.pod_set import Container, PodSet, TopologyRequest
from kueue_board.model.selectors import Requirement, read_tolerations
from kueue_board.web.metrics.health import OF_THE_SERVICE
from tests.history.following import Followed
from tests.support.job_log import LoggedJob, LoggedRun, seeded_log
from tests.support.scenes import Scene, core, pick

JOB = LoggedJob("train", "vision", "ada", 8, 0, [LoggedRun(10, 460, "a100")])
KEPT_FILES = sorted(Path(__file__).with_name("records").glob("schema-*.db.gz"))


def kube_system(uid):
    namespace = core("Namespace", "kube-system", None)
    namespace["metadata"]["uid"] = uid
    return namespace


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_each_cluster_has_a_private_file_whatever_its_address(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    first = Followed(kube_system("one"), history=None)
    first.play([JOB], 600)
    first.stop()
    for uid, server, runs in (("two", "a", 0), ("one", "tunnel", 1)):
        followed = Followed(kube_system(uid), history=None, server=server, now=700)
        assert len(followed.rows("runs")) == runs
        followed.stop()
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("kueue-board/*")] == [0o600, 0o600]


def test_a_command_makes_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert Followed(history=None, writes=False).table("usage")["rows"] == []
    assert list(tmp_path.iterdir()) == []


def damaged(path):
    path.write_bytes(b"not a database, but somebody's notes\n" * 50)


def of_a_later_release(path):
    Followed(history=path).stop()
    run_sql(path, f"UPDATE {schema.VERSION_TABLE} SET version_num = '99'")


def of_another_program(path):
    run_sql(path, "CREATE TABLE dashboards (id)")


def of_another_cluster(path):
    Followed(history=path, server="b").stop()


@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (damaged, "not a database"),
        (of_a_later_release, "a later release"),
        (of_another_program, "another program's"),
        (of_another_cluster, "another cluster"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_left_as_it_is(tmp_path, make, cause, writes):
    path = tmp_path / "record.db"
    make(path)
    before = path.read_bytes()
    followed = Followed(history=path, writes=writes)
    followed.settle()
    followed.play([JOB], 600)
    reply = followed.table("usage")
    assert reply["rows"][0]["gpu_hours"] == 1
    assert cause in reply["meta"]["warning"] and str(path) in reply["meta"]["warning"]
    assert str(tmp_path) not in str([followed.table(table, tenant="vision") for table in ("usage", "status")])
    followed.stop()
    assert path.read_bytes() == before


def test_a_folder_that_cannot_be_written_costs_only_the_record(tmp_path):
    (tmp_path / "file").touch()
    followed = Followed(history=tmp_path / "file" / "record.db")
    followed.settle()
    followed.play([JOB], 600)
    assert followed.rows("usage")[0]["gpu_hours"] == 1
    assert followed.rows("status", source="history")[0]["state"] == "unavailable"
    metrics = b"".join(text for family in OF_THE_SERVICE for text in family.text([followed.scoped()]))
    assert b"\nkueue_board_history_failing 1" in metrics


def test_a_full_disk_is_told_and_nothing_is_lost_once_there_is_room(tmp_path, monkeypatch):
    """SQLite's limit on pages stands in for the disk: it fails in the same way."""
    monkeypatch.setattr(keeper, "_RETRY_SECONDS", 0)
    followed, pages, jobs = Followed(history=tmp_path / "record.db"), [1], seeded_log(40, most_runs=1)
    followed.settle()
    engine = followed.record._stored.database._engine
    event.listen(engine, "checkout", lambda connection, *_: connection.execute(f"PRAGMA max_page_count = {pages[0]}"))
    followed.play(jobs, 5000)
    followed.settle()
    reply = followed.table("usage", group_by="none", start=0)
    assert "disk is full" in reply["meta"]["warning"] and not reply["rows"][0]["complete"]
    pages[0] = 10**6
    followed.until_stored()
    assert pick(followed.rows("usage", group_by="none", start=0)[0], "runs complete") == (40, True)
    followed.stop()


def assert_migrates_to_the_schema(url):
    engine = create_engine(url)
    with engine.begin() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()


def test_a_new_file_is_made_without_alembic_and_as_alembic_would(tmp_path, monkeypatch):
    path = tmp_path / "record.db"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "alembic", None)
        with closing(Database(str(path), ClusterIdentity("https://cluster", None))) as database, database.writing():
            pass
    assert_migrates_to_the_schema(f"sqlite:///{path}")


def test_the_revisions_make_the_schema():
    assert_migrates_to_the_schema("sqlite://")


@pytest.mark.parametrize("revision", range(1, int(schema.REVISION) + 1))
def test_a_file_of_each_schema_opens_whole(tmp_path, revision):
    """Each was written by `Followed(history=path).play(seeded_log(12), 8000)`, and is never made again."""
    path = tmp_path / "record.db"
    path.write_bytes(gzip.decompress(KEPT_FILES[revision - 1].read_bytes()))
    stored, fresh = Followed(history=path, now=8000), Followed()
    fresh.play(seeded_log(12), 8000)
    for table in ("usage", "runs", "timeline"):
        assert stored.rows(table, start=0) == fresh.rows(table, start=0) != []
    stored.stop()
    assert all(decode_pod_sets(spec) for (spec,) in run_sql(path, "SELECT spec FROM pod_sets"))


@pytest.mark.parametrize("recording", ["zoo-v0.19.2", "gpus-v0.19.2"])
def test_pod_sets_come_back_as_they_were(recording):
    shapes = {workload.shape.pod_sets for workload in Scene.of(recording).state.view.all(kinds.WORKLOADS)}
    assert {decode_pod_sets(encode_pod_sets(pod_sets)) for pod_sets in shapes} == shapes


def test_every_field_of_a_pod_set_comes_back():
    selector = (Requirement("rack", "In", ("r1",)),)
    pod_set = PodSet(
        name="workers",
        pods=4,
        containers=(Container("app", (("cpu", 1),), (("cpu", 2),)),),
        min_pods=2,
        overhead=(("cpu", 3),),
        node_selector=selector,
        affinity=(selector,),
        tolerations=read_tolerations({"tolerations": [{"key": "spot", "operator": "Exists"}]}),
        topology=TopologyRequest("required", "rack", (), None),
        claims=("gpu",),
        runtime_class="kata",
    )
    assert all(pod_set)
    assert decode_pod_sets(encode_pod_sets((pod_set,))) == (pod_set,)
