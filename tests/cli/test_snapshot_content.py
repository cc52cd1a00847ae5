"""A snapshot holds no more of what Kueue does not manage than its answers need."""

import json

import pytest

from kueue_board.engine import Engine
from kueue_board.model.store import Store
from kueue_board.scope import EVERYTHING
from kueue_board.sources.files import load_documents
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.reply import ask
from tests.support import recordings
from tests.support.service import run_cli

PRIVATE = "private-matter"
MARKS = {"labels": {"project": PRIVATE}, "annotations": {"note": PRIVATE}}
JOB_KINDS = ("Job", "JobSet", "RayJob", "RayCluster", "PyTorchJob", "LeaderWorkerSet", "AppWrapper", "TrainJob")
JOB_SETS = "jobset.x-k8s.io/v1alpha2"


def add_bystanders(recording):
    """Add objects that Kueue does not manage, beside its own. All that must not be saved is marked as private."""
    namespace = recording.of_kind("Workload")[0]["metadata"]["namespace"]

    def add(api_version, kind, name, **fields):
        metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}", **MARKS}
        metadata["creationTimestamp"] = "2026-01-01T00:00:00Z"
        recording.objects.append({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    pod = {"metadata": MARKS, "spec": {"containers": [{"name": "main", "image": PRIVATE}]}}
    add("v1", "Pod", PRIVATE, spec=pod["spec"])
    add("batch/v1", "Job", "backup", spec={"template": pod}, status={"active": 1})
    add("v1", "LimitRange", "none", spec={"limits": []})
    add(JOB_SETS, "JobSet", "nightly", spec={})
    subjects = [("Pod", PRIVATE), ("Job", "backup"), ("JobSet", "nightly"), ("Ingress", PRIVATE), ("Node", PRIVATE)]
    for kind, name in subjects:
        subject = {"kind": kind, "name": name, "namespace": namespace}
        add("v1", "Event", f"{PRIVATE}.{kind.lower()}", type="Warning", involvedObject=subject, message=PRIVATE)
    for item in recording.of_kind("Namespace"):
        item["metadata"]["annotations"] = MARKS["annotations"]
    for node in recording.of_kind("Node"):
        for condition in node.get("status", {}).get("conditions", ()):
            condition["message"] = PRIVATE
    for event in recording.of_kind("Event"):
        event["related"] = {"kind": "Pod", "name": PRIVATE}


def warn_about_every_job(recording):
    """Give each Job and each Workload's owner an Event, so that leaving out one that is needed changes an answer."""
    subjects = {(job["metadata"]["namespace"], "Job", job["metadata"]["name"]) for job in recording.of_kind("Job")}
    for workload in recording.of_kind("Workload"):
        meta = workload["metadata"]
        subjects |= {(meta["namespace"], owner["kind"], owner["name"]) for owner in meta.get("ownerReferences", ())}
    for number, (namespace, kind, name) in enumerate(sorted(subjects)):
        event = {"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "FailedCreate", "message": name}
        event["metadata"] = {"namespace": namespace, "name": f"warning-{number}", "uid": f"uid-warning-{number}"}
        event["involvedObject"] = {"namespace": namespace, "kind": kind, "name": name}
        recording.objects.append(event)


@pytest.fixture(scope="module", params=["zoo-v0.19.2", "owners-v0.19.2"])
def saved(request, new_module_cluster):
    recording = recordings.load(request.param)
    warn_about_every_job(recording)
    add_bystanders(recording)
    done = run_cli("snapshot", "-", "--kubeconfig", new_module_cluster(recording).kubeconfig)
    assert done.returncode == 0, done.stderr
    return recording, json.loads(done.stdout)


def test_nothing_private_of_bystanders_is_saved(saved):
    _, snapshot = saved
    leaks = {item["kind"] for item in snapshot["items"] if PRIVATE in json.dumps(item)}
    assert leaks == set()
    assert PRIVATE not in json.dumps(snapshot)


def answers(snapshot, jobs):
    store = Store(from_files=True)
    view = store.view(load_documents(store, [*snapshot["items"], {**snapshot, "items": []}]).now)
    scoped = Engine(lambda: view).scoped(EVERYTHING)
    questions = [(table, ()) for table in TABLES.keys() - {"status"}]
    for job in jobs:
        pairs = (("namespace", job["metadata"]["namespace"]), ("job", job["metadata"]["name"]))
        questions += [("why", pairs), ("why-steps", pairs)]
    return {question: json.loads(b"".join(ask(scoped, *question).json())) for question in questions}


def test_what_is_left_out_changes_no_answer(saved):
    recording, snapshot = saved
    trimmed_kinds = (*JOB_KINDS, "Event", "Namespace", "LimitRange", "Node")
    untrimmed = [item for item in recording.objects if item["kind"] in trimmed_kinds]
    whole = {**snapshot, "items": [*snapshot["items"], *untrimmed]}
    jobs = [item for item in untrimmed if item["kind"] in JOB_KINDS]
    expected, actual = answers(whole, jobs), answers(snapshot, jobs)
    assert expected["events", ()]["rows"]
    for question, reply in expected.items():
        assert actual[question] == reply, question
