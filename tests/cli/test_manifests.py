"""`dry-run -f`: the Pods that Kueue would queue for each kind."""

import json

import pytest
import yaml

from kueue_board.cli.clients.local import Local
from kueue_board.cli.manifest import dry_run_reply, read_manifests
from kueue_board.cli.options import Origin
from kueue_board.model.fields import Reading
from kueue_board.model.pod_set import read_pod_set
from kueue_board.model.requests import estimate
from kueue_board.sources.files import FileError
from kueue_board.tables.hypothetical import shape_from
from tests.support import recordings
from tests.support.scenes import cluster_queue, condition, core, flavor, local_queue, pick, workload
from tests.support.service import run_cli

KUEUE = "kueue.x-k8s.io/"
QUEUES = [flavor(), cluster_queue("cq", {"f": {"cpu": 9}}), local_queue()]


def pod(cpu=1, annotations=None, **spec):
    container = {"name": "node", "env": [{"name": "KEY", "value": "private"}], "resources": {"requests": {"cpu": cpu}}}
    return {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [container], **spec}}


def made(kind, spec, name="x", queue="lq", annotations=None, **labels):
    labels = {KUEUE + key.replace("_", "-"): value for key, value in {"queue_name": queue, **labels}.items() if value}
    meta = {"name": name, "namespace": "team", "labels": labels, "annotations": annotations or {}}
    return {"kind": kind, "metadata": meta, "spec": spec}


def role(replicas, cpu=1):
    return {"replicas": replicas, "template": pod(cpu)}


def member(name, cpu, size):
    return made("Pod", pod(cpu)["spec"], name, annotations={f"{KUEUE}pod-group-total-count": size}, pod_group_name="g")


JOB = {"parallelism": 5, "completions": 3, "template": pod()}
RAY = {"headGroupSpec": {"template": pod(2)}, "workerGroupSpecs": [{"groupName": "w", "numOfHosts": 2, **role(3)}]}
TRAIN_JOB = made("TrainJob", {"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 4}})
TRAINER = {"metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}, "spec": JOB}
RUNTIME = {
    "mlPolicy": {"numNodes": 1},
    "template": {"spec": {"replicatedJobs": [{"name": "node", "template": TRAINER}]}},
}


@pytest.fixture
def saved(tmp_path):
    def save(*objects):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(yaml.safe_dump_all(objects))
        return path

    return save


@pytest.fixture
def answer(saved):
    def ask(*objects, cluster=QUEUES):
        return dry_run_reply(Local(Origin(from_file=(saved(*cluster),)), None), *read_manifests([saved(*objects)]))

    return ask


@pytest.mark.parametrize(
    ("objects", "pods_and_cpu"),
    [
        ([made("Job", JOB)], [(3, 3)]),
        ([made("CronJob", {"jobTemplate": {"spec": JOB}})], [(3, 3)]),
        ([made("JobSet", {"replicatedJobs": [{"name": "a", "replicas": 2, "template": {"spec": JOB}}]})], [(6, 6)]),
        ([made("StatefulSet", role(4))], [(4, 4)]),
        ([made("Deployment", role(4))], [(1, 1)]),
        ([made("PyTorchJob", {"pytorchReplicaSpecs": {"Worker": role(3), "Master": role(1, 2)}})], [(1, 2), (3, 3)]),
        ([made("TFJob", {"tfReplicaSpecs": {"Worker": role(3), "PS": role(2)}})], [(2, 2), (3, 3)]),
        ([made("MPIJob", {"mpiReplicaSpecs": {"Launcher": {"template": pod()}, "Worker": role(2)}})], [(1, 1), (2, 2)]),
        ([made("RayCluster", {**RAY, "enableInTreeAutoscaling": True})], [(1, 2.5), (6, 6)]),
        ([made("RayService", {"rayClusterConfig": RAY})], [(1, 2), (6, 6)]),
        ([made("RayJob", {"rayClusterSpec": RAY})], [(1, 2), (6, 6), (1, 0.5)]),
        (
            [
                made(
                    "LeaderWorkerSet",
                    {"leaderWorkerTemplate": {"size": 4, "leaderTemplate": pod(2), "workerTemplate": pod()}},
                )
            ],
            [(1, 2), (3, 3)],
        ),
        ([TRAIN_JOB, made("ClusterTrainingRuntime", RUNTIME, "torch", None)], [(4, 4)]),
        ([made("AppWrapper", {"components": [{"template": made("Deployment", role(4))}]})], [(4, 4)]),
        ([member("a", 1, "3"), member("b", 2, "3"), member("c", 2, "3")], [(1, 1), (2, 4)]),
        ([member("a", 1, "5")], [(5, 5)]),
    ],
    ids=lambda value: value[0]["kind"] if isinstance(value[0], dict) else "",
)
def test_each_kind_has_kueues_pod_sets(saved, objects, pods_and_cpu):
    (manifest,), notes = read_manifests([saved(*objects)])
    demand = estimate(shape_from(manifest.parameters), ())
    assert ([(each.pods, each.amounts["cpu"] / 1000) for each in demand.pod_sets], notes) == (pods_and_cpu, [])


def placed_workload():
    term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a&b", "c,d"]}]}
    placing = {
        "nodeSelector": {"pool": "gpu"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoSchedule"}],
        "initContainers": [{"restartPolicy": "Always", "resources": {"limits": {"cpu": "250m"}}}],
    }
    topologies = [
        {"required-topology": "rack", "group-name": "g"},
        {"preferred-topology": "block", "slice-required-topology": "rack", "slice-size": "2"},
        {"unconstrained-topology": "true"},
    ] * 6
    templates = (
        pod(1, {f"{KUEUE}podset-{key}": value for key, value in each.items()}, **placing) for each in topologies
    )
    pod_sets = [{"name": f"s{i}", "count": 4, "minCount": 2, "template": each} for i, each in enumerate(templates)]
    return made("Workload", {"queueName": "lq", "priority": -7, "podSets": pod_sets}, queue=None)


def test_all_that_decides_admission_is_kept_and_nothing_else(saved):
    item = placed_workload()
    (manifest,), _ = read_manifests([saved(item)])
    assert shape_from(manifest.parameters).pod_sets == tuple(
        read_pod_set(each, Reading()) for each in item["spec"]["podSets"]
    )
    assert "private" not in str(manifest.parameters)


def test_a_service_gives_the_same_answer_as_the_files(saved, serve):
    cluster, path = saved(*QUEUES), saved(placed_workload(), made("Deployment", role(12)))
    origins = ("--from-file", cluster), ("--url", serve("--from-file", cluster).url)
    local, remote = (json.loads(run_cli("dry-run", "-f", path, "-o", "json", *each).stdout)["rows"] for each in origins)
    assert local == remote
    assert pick(remote[0], "reason pods cpu priority") == ("InvalidRequest", 72, 90, -7)


def test_a_file_of_several_objects_has_a_row_for_each_job(answer):
    big = made("Job", {"template": pod(10)}, "big")
    reply = answer(made("Job", JOB), made("ConfigMap", {}, queue=None), big, made("SparkApplication", {}, "pi"))
    assert [pick(row, "job outcome") for row in reply["rows"]] == [("x", "starts"), ("big", "never")]
    assert "The SparkApplication 'pi' cannot be tried" in reply["meta"]["warning"]


def test_a_deployment_says_how_many_replicas_have_room(answer):
    rows = answer(made("Deployment", role(12)), made("Deployment", role(4, 2)))["rows"]
    assert [row["summary"].partition("room for ")[2] for row in rows] == ["at least 9 of them.", "all of them."]


def test_replicas_have_no_more_room_than_the_nodes(answer):
    node = core("Node", "a", status={"allocatable": {"cpu": 5}, "conditions": [condition("Ready", True)]})
    (row,) = answer(made("Deployment", role(8)), cluster=[*QUEUES, node])["rows"]
    assert row["summary"].endswith("room for at least 5 of them.")


def test_a_train_job_without_its_runtime_counts_its_own_nodes(answer):
    trainer = {"numNodes": 4, "resourcesPerNode": {"requests": {"cpu": 2}}}
    reply = answer(made("TrainJob", {"runtimeRef": {"name": "torch"}, "trainer": trainer}))
    assert pick(reply["rows"][0], "pods cpu") == (4, 8)
    assert "Only the nodes of the TrainJob 'x' are counted" in reply["meta"]["warning"]


def test_a_job_may_start_with_fewer_pods(answer):
    job = made("Job", {"parallelism": 20, "template": pod()}, annotations={f"{KUEUE}job-min-parallelism": "5"})
    assert "9 of its 20 Pods would start" in answer(job)["rows"][0]["summary"]


def test_an_unlabelled_job_goes_to_the_default_queue(answer):
    job = made("Job", JOB, queue=None)
    (row,) = answer(job, cluster=[*QUEUES, local_queue(name="default")])["rows"]
    assert pick(row, "local_queue starts_now") == ("default", True)
    assert answer(job)["rows"][0]["action"].startswith(
        f"It names no queue, so first add the label {KUEUE}queue-name: lq"
    )


def test_a_pod_priority_class_is_found_in_the_files_or_in_other_workloads(answer):
    job = made("Job", {"template": pod(priorityClassName="urgent")})
    other = workload("other", {"cpu": 1}, priority=70, priorityClassRef={"kind": "PriorityClass", "name": "urgent"})
    given = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 50}
    replies = answer(job, given), answer(job, cluster=[*QUEUES, other]), answer(job)
    assert [reply["rows"][0]["priority"] for reply in replies] == [50, 70, 0]
    assert "priority 0 is assumed" in replies[2]["meta"]["warning"]


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (made("SparkApplication", {}), "kind SparkApplication cannot be worked out; give --pods and --requests"),
        ({**made("Job", JOB), "apiVersion": "batch.volcano.sh/v1alpha1"}, "kind Job.batch.volcano.sh"),
        (made("Service", {}, queue=None), "only Service; give --pods"),
        (TRAIN_JOB, "ClusterTrainingRuntime 'torch', which must be given with -f too"),
        (made("Job", {}), "the Job 'x': it has no containers"),
        (made("Job", {"template": pod("2 cores")}), "'2 cores' is not a quantity"),
    ],
)
def test_a_manifest_without_known_pods_gets_a_message(saved, item, said):
    with pytest.raises(FileError, match=said):
        read_manifests([saved(item)])


def test_a_topology_can_be_given_without_a_manifest():
    def outcome(*flags):
        shape = ["-n", "racks", "--pods", "3", "--requests", "nvidia.com/gpu=8", *flags]
        done = run_cli("dry-run", *shape, "-o", "json", *recordings.file_arguments("gpus-v0.19.2"))
        return json.loads(done.stdout)["rows"][0]["outcome"]

    assert (outcome(), outcome("--topology", "required:rack")) == ("waits", "never")
