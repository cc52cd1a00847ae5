"""Clusters recorded from a live Kueue, and large ones grown from them."""

import gzip
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import orjson

FOLDER = Path(__file__).resolve().parent.parent / "recordings"
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/expected.json"))


@dataclass
class Recording:
    kueue: str
    objects: list[dict]
    visibility: dict[str, dict] = field(default_factory=dict)  # Kueue's reply, by path
    expected: dict = field(default_factory=dict)

    def of_kind(self, kind: str) -> list[dict]:
        return [item for item in self.objects if item["kind"] == kind]

    def find(self, kind: str, name: str, namespace: str | None = None) -> dict:
        (found,) = (
            item
            for item in self.of_kind(kind)
            if item["metadata"]["name"] == name and namespace in (None, item["metadata"].get("namespace"))
        )
        return found

    def workload_of(self, job: str, namespace: str | None = None) -> dict:
        (found,) = (
            item
            for item in self.of_kind("Workload")
            if namespace in (None, item["metadata"]["namespace"])
            and any(owner["name"] == job for owner in item["metadata"].get("ownerReferences", ()))
        )
        return found


def load(name: str, parent: Path = FOLDER) -> Recording:
    """A fresh copy, which the caller may change."""
    folder = parent / name
    expected = orjson.loads((folder / "expected.json").read_bytes())
    objects = orjson.loads(gzip.decompress((folder / "objects.json.gz").read_bytes()))["items"]
    return Recording(expected["kueue"], objects, orjson.loads((folder / "visibility.json").read_bytes()), expected)


def file_arguments(name: str) -> list[str]:
    """The flags that serve a recording from its files, at the moment it was made."""
    folder = FOLDER / name
    now = orjson.loads((folder / "expected.json").read_bytes())["recorded_at"]
    return [
        "--from-file",
        str(folder / "objects.json.gz"),
        "--from-file",
        str(folder / "visibility.json"),
        "--now",
        now,
    ]


def clone(template: dict, name: str, namespace: str | None = None) -> dict:
    """A copy of an object under another name and UID."""
    made = orjson.loads(orjson.dumps(template))
    made["metadata"].update(name=name, uid=str(uuid.uuid4()), **({"namespace": namespace} if namespace else {}))
    made["metadata"].pop("resourceVersion", None)
    if made["kind"] == "Namespace":
        made["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name
    return made


def backlog(workloads: int, queues: int = 1) -> Recording:
    """Pending Jobs `train-000000`… dealt over ClusterQueues `team-0000`…, each with a namespace and a `user-queue`."""
    source = load("single-queue-v0.19.2")
    first = {item["kind"]: item for item in source.objects}
    waiting = next(item for item in source.of_kind("Workload") if "resourceRequests" in item.get("status", {}))
    made = Recording(source.kueue, [first["ResourceFlavor"]])
    for index in range(queues):
        team, numbers, items = f"team-{index:04}", range(index, workloads, queues), []
        cluster_queue, local_queue = clone(first["ClusterQueue"], team), clone(first["LocalQueue"], "user-queue", team)
        local_queue["spec"]["clusterQueue"] = team
        for queue in (local_queue, cluster_queue):
            queue["status"]["pendingWorkloads"] = len(numbers)
        made.objects += [clone(first["Namespace"], team), cluster_queue, local_queue]
        for position, number in enumerate(numbers):
            workload = clone(waiting, f"job-train-{number:06}", team)
            meta = workload["metadata"]
            meta["ownerReferences"][0].update(name=f"train-{number:06}", uid=str(uuid.uuid4()))
            meta["labels"]["kueue.x-k8s.io/job-uid"] = meta["ownerReferences"][0]["uid"]
            made.objects.append(workload)
            items.append(visibility_item(workload, position, position))
        root = "/apis/visibility.kueue.x-k8s.io/v1beta2"
        reply = {"kind": "PendingWorkloadsSummary", "apiVersion": root[6:], "metadata": {}, "items": items}
        made.visibility[f"{root}/clusterqueues/{team}/pendingworkloads"] = reply
        made.visibility[f"{root}/namespaces/{team}/localqueues/user-queue/pendingworkloads"] = reply
    return made


def visibility_item(workload: dict, in_cluster_queue: int, in_local_queue: int) -> dict:
    """A Workload as the visibility API lists it."""
    shown = ("name", "namespace", "creationTimestamp", "ownerReferences")
    return {
        "metadata": {key: value for key, value in workload["metadata"].items() if key in shown},
        "priority": workload["spec"].get("priority", 0),
        "localQueueName": workload["spec"]["queueName"],
        "positionInClusterQueue": in_cluster_queue,
        "positionInLocalQueue": in_local_queue,
    }
