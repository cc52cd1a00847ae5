"""`wait`, on files, a real API server and a service. The tests play Kueue's part, by writing the Workloads' status."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from kueue_board.cli.clients import UnavailableError
from kueue_board.cli.wait import wait_for
from kueue_board.cli.wait.verdict import Judge, Verdict
from kueue_board.model.times import format_time
from tests.support.accounts import Account, rule
from tests.support.processes import Process, clean_environment, free_port
from tests.support.scenes import admitted, cluster_queue, condition, flavor, local_queue, workload
from tests.support.service import PROGRAM, SOURCE, eventually, run_cli

CPU = {"cpu": 1}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    objects = [
        flavor(),
        cluster_queue("cq", {"f": {"cpu": 3}}, used={"f": {"cpu": 3}}),
        local_queue(),
        admitted("unseen", CPU),
        admitted("ready", CPU, conditions=[condition("PodsReady", True)]),
        admitted("evicted", CPU, conditions=[condition("Evicted", True, "Preempted")]),
        admitted("done", CPU, conditions=[condition("Finished", True, "Succeeded")]),
        admitted("failed", CPU, conditions=[condition("Finished", True, "Failed")]),
        workload("waits", CPU),
        workload("huge", {"cpu": 100}),
        workload("off", CPU, active=False),
        workload("twin", CPU),
        workload("twin", CPU, namespace="other"),
    ]
    path = tmp_path_factory.mktemp("saved") / "objects.json"
    path.write_text(json.dumps({"kind": "List", "items": objects}))
    return path


@pytest.mark.parametrize(
    ("job", "goal", "code", "said"),
    [
        ("unseen", "admitted", 0, "Admitted: "),
        ("unseen", "running", 1, "its Pods cannot be seen"),
        ("ready", "running", 0, "Admitted: "),
        ("ready", "finished", 4, "Timed out"),
        ("evicted", "admitted", 4, "Evicting: "),
        ("done", "running", 0, "Finished: "),
        ("failed", "finished", 3, "Finished: "),
        ("waits", "admitted", 4, "WaitingForQuota: "),
        ("huge", "admitted", 3, "ExceedsMaxQuota: "),
        ("off", "admitted", 4, "Deactivated: "),
        ("absent", "admitted", 3, "NotFound: "),
        ("twin", "admitted", 1, "choose one with -n"),
    ],
)
def test_files_are_looked_at_once(saved, job, goal, code, said):
    ended = run_cli("wait", job, "--for", goal, "--from-file", saved)
    assert (ended.returncode, said in ended.stdout + ended.stderr) == (code, True), ended


def test_a_wrong_duration_is_named():
    ended = run_cli("wait", "train", "--for", "admitted", "--timeout", "2 hours")
    assert (ended.returncode, "not a duration such as" in ended.stderr) == (2, True)


def test_a_service_that_never_answered_is_an_error_and_no_time_out():
    ended = run_cli("wait", "train", "--for", "admitted", "--timeout", "0", "--url", f"http://127.0.0.1:{free_port()}")
    assert (ended.returncode, "Connection refused" in ended.stderr) == (1, True)


def reply(second, reason, stale=False, as_of=None, **columns):
    """A reply, with the second at which it is received."""
    row = {"reason": reason, "status": None, "never_starts": False, "succeeded": None, "found_in": None, **columns}
    return {"meta": {"as_of": format_time(second if as_of is None else as_of), "stale": stale}, "rows": [row]}, second


def settles_at(*replies):
    """Return the index of the reply that ends a wait for the finish, and the verdict."""
    judge = Judge("finished")
    for index, seen in enumerate(replies):
        judge.see(*seen)
        if judge.is_settled:
            return index, judge.verdict
    return None


def test_a_job_is_gone_only_once_it_has_stayed_away():
    found = reply(0, "Running")
    assert settles_at(found, reply(1, "NotFound"), reply(4, "Backoff"), reply(7, "NotFound")) is None
    assert settles_at(found, reply(1, "NotFound"), reply(6, "NotFound")) == (2, Verdict.UNREACHABLE)
    assert settles_at(*(reply(second, "NotFound") for second in (0, 12, 15))) == (2, Verdict.UNREACHABLE)


def test_a_job_that_never_starts_ends_the_wait_though_the_clock_of_the_service_stands_still():
    replies = (reply(second, "ExceedsMaxQuota", as_of=0, never_starts=True) for second in (0, 4, 5))
    assert settles_at(*replies) == (2, Verdict.UNREACHABLE)


def test_an_earlier_jobs_success_does_not_end_the_wait_for_one_just_submitted():
    earlier_job = reply(0, "Finished", succeeded=True)
    assert settles_at(earlier_job, reply(2, "WaitingForQuota"), reply(60, "Running")) is None
    assert settles_at(earlier_job, reply(6, "Finished", succeeded=True)) == (1, Verdict.REACHED)
    assert settles_at(reply(0, "Running"), reply(1, "Finished", succeeded=True)) == (1, Verdict.REACHED)


def test_a_job_that_looked_gone_just_before_an_outage_times_out(monkeypatch):
    def answer(second, reason):
        seen, _ = reply(second, reason, summary="")
        seen["meta"]["warning"] = None
        return seen

    answers = [answer(0, "Running"), answer(2, "NotFound"), UnavailableError("the service cannot be reached")]
    follower = SimpleNamespace(answers=lambda _deadline: iter(answers))
    monkeypatch.setattr("kueue_board.cli.wait.Follower", lambda *_: follower)
    assert wait_for(None, {"job": "train"}, "finished", timeout=600) == 4


def test_a_job_is_not_given_up_during_an_outage():
    outage = (reply(second, "NotFound", stale=True, as_of=2) for second in (30, 600))
    assert settles_at(reply(0, "Running"), reply(1, "NotFound"), *outage) is None


def test_what_was_read_before_the_wait_decides_nothing():
    earlier_run = reply(0, "Finished", stale=True, succeeded=True)
    assert settles_at(earlier_run, earlier_run, reply(9, "Finished", succeeded=True)) == (2, Verdict.REACHED)


def test_a_job_is_followed_through_an_outage_and_a_readmission(new_cluster, serve, tmp_path):
    cluster = new_cluster("single-queue-v0.19.2")
    kubeconfig = cluster.write_kubeconfig({"token": cluster.token})
    service = serve("--kubeconfig", kubeconfig, "--auth", "kubernetes", token=cluster.token)
    waiting, doomed, *_ = service.rows("pending-workloads")
    namespace = waiting["namespace"]
    researcher = Account(cluster)
    researcher.grant(
        rule("kueue.x-k8s.io", "workloads", "list"),
        rule("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", "get"),
        namespace=namespace,
    )
    as_admin = ("--kubeconfig", kubeconfig)
    as_researcher = ("--kubeconfig", researcher.kubeconfig)
    through_service = (*as_researcher, "--url", service.url, "--use-kubeconfig-token")

    def path_of(row):
        return f"/apis/kueue.x-k8s.io/v1beta2/namespaces/{row['namespace']}/workloads/{row['name']}"

    def set_status(admission, *conditions):
        stamped = [{**item, "lastTransitionTime": cluster_time} for item in conditions]
        cluster.patch_status(path_of(waiting), {"admission": admission, "conditions": stamped})

    def all_print(waiters, text, times=1):
        eventually(lambda: all(waiter.require_running() or waiter.output.count(text) >= times for waiter in waiters))

    cluster_time = service.table("workloads")["meta"]["as_of"]
    statuses = (item["status"] for item in cluster.recording.of_kind("Workload"))
    admission = next(status["admission"] for status in statuses if "admission" in status)
    has_quota = (condition("QuotaReserved", True, "QuotaReserved"), condition("Admitted", True, "Admitted"))

    with ExitStack() as stack:

        def start(row, goal, *flags):
            command = [*PROGRAM, "wait", row["job"], "-n", row["namespace"], "--for", goal, *flags]
            waiter = Process(command, tmp_path / f"{free_port()}.log", clean_environment(tmp_path, PYTHONPATH=SOURCE))
            stack.callback(waiter.kill)
            return waiter

        for_finish = [start(waiting, "finished", *source) for source in (as_admin, through_service)]
        for_admission = start(waiting, "admitted", *as_researcher)
        for_doomed = start(doomed, "admitted", *as_admin)
        impatient = start(waiting, "admitted", "--timeout", "3s", *through_service)
        all_print([*for_finish, for_admission, for_doomed], "Z ")
        assert impatient.popen.wait(60) == 4

        cluster.api_server.kill()
        service.process.kill()
        all_print(for_finish[:1], "Warning: Workloads")
        all_print(for_finish[1:], "Still waiting")
        cluster.restart_api_server()
        service.process.start()

        set_status(admission, *has_quota)
        assert for_admission.popen.wait(120) == 0
        all_print(for_finish, " PodsNotCreated: ")
        set_status(admission, *has_quota, condition("Evicted", True, "Preempted"))
        all_print(for_finish, " Evicting: ")
        set_status(None, condition("QuotaReserved", False, "Pending"))
        eventually(lambda: all(" Evicting: " not in waiter.output.splitlines()[-1] for waiter in for_finish))
        set_status(admission, *has_quota)
        all_print(for_finish, " PodsNotCreated: ", times=2)

        # As with `ttlSecondsAfterFinished: 0`, it is deleted before anyone looks again.
        for_finish[0].freeze()
        set_status(admission, *has_quota, condition("Finished", True, "Succeeded"))
        for row in (waiting, doomed):
            cluster.delete(path_of(row))
            cluster.delete(f"/apis/batch/v1/namespaces/{row['namespace']}/jobs/{row['job']}")
        for_finish[0].thaw()
        assert [waiter.popen.wait(60) for waiter in (*for_finish, for_doomed)] == [0, 0, 3]
        assert not any("Traceback" in waiter.output for waiter in (*for_finish, for_admission, for_doomed, impatient))
