"""The kinds other than batch Jobs that Kueue makes Workloads for. Only their queue, suspension and status are read."""

from typing import NamedTuple

from .core import PRIORITY_LABEL, QUEUE_LABEL, Reference, prebuilt_workload, read_parent
from .fields import Condition, Json, Reading, child, conditions, flag, instant, required, share, text, word

MULTIKUEUE = "kueue.x-k8s.io/multikueue"
_ENDS = {"Complete": "Succeeded", "Completed": "Succeeded", "Succeeded": "Succeeded", "Failed": "Failed"}
_LONGEST_MESSAGE = 512


class OwnerObject(NamedTuple):
    """A JobSet, a RayJob or the like."""

    kind: str
    namespace: str
    name: str
    uid: str | None
    created: int | None
    parent: Reference | None
    local_queue: str | None
    priority_class: str | None
    prebuilt_workload: str | None
    user: str | None
    suspended: bool
    remote: bool
    """MultiKueue runs it in another cluster."""
    state: str | None
    """Its controller's word for how it stands, such as `Initializing`."""
    message: str | None
    since: int | None

    @property
    def outcome(self) -> str | None:
        """`Succeeded` or `Failed`, once it has ended."""
        return _ENDS.get(self.state or "")

    @property
    def running(self) -> bool:
        return self.state in ("Running", "Ready", "ready", "Available")

    @property
    def unsettled(self) -> bool:
        """Its status says something other than that it runs."""
        return self.state is not None and not self.running and self.state not in ("Created", "not Suspended")


class OwnerKind(NamedTuple):
    name: str
    group: str
    policy: tuple[str, ...] = ("spec",)
    """The path to `suspend` and `managedBy`."""
    state_field: str = "state"
    """The field of the status that holds its state. Without it, the conditions do."""

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """All that `read` looks at."""
        status = (("status", key) for key in ("conditions", self.state_field, "message", "reason"))
        return ("metadata",), (*self.policy, "suspend"), (*self.policy, "managedBy"), *status

    def read(self, item: Json, reading: Reading) -> OwnerObject:
        meta, status, policy = child(item, "metadata"), child(item, "status"), item
        for key in self.policy:
            policy = child(policy, key)
        own_labels = child(meta, "labels")
        # Of conditions with the same time, the last was written last.
        told = max(reversed(conditions(status)), key=_telling, default=None)
        state = word(status, self.state_field) or (told and (told.type if told.status else f"not {told.type}"))
        message = text(status, "message") or text(status, "reason") or (told and (told.message or told.reason))
        return OwnerObject(
            kind=self.name,
            namespace=word(meta, "namespace") or "default",
            name=required(meta, "name"),
            uid=text(meta, "uid"),
            created=instant(meta, "creationTimestamp"),
            parent=read_parent(meta),
            local_queue=word(own_labels, QUEUE_LABEL),
            priority_class=word(own_labels, PRIORITY_LABEL),
            prebuilt_workload=prebuilt_workload(meta),
            user=reading.user(meta),
            suspended=bool(flag(policy, "suspend")),
            remote=text(policy, "managedBy") == MULTIKUEUE,
            state=share(state),
            message=share(message[:_LONGEST_MESSAGE]) if message else None,
            since=told.since if told else None,
        )


def _telling(condition: Condition) -> tuple[bool, bool, int]:
    """An end says most, then the newest that holds."""
    holds = bool(condition.status)
    return holds and condition.type in _ENDS, holds, condition.since or 0


_RUN_POLICY = ("spec", "runPolicy")
OWNER_KINDS = (
    OwnerKind("AppWrapper", "workload.codeflare.dev", state_field="phase"),
    OwnerKind("JAXJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("JobSet", "jobset.x-k8s.io"),
    OwnerKind("LeaderWorkerSet", "leaderworkerset.x-k8s.io"),
    OwnerKind("MPIJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("PaddleJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("PyTorchJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("RayCluster", "ray.io"),
    OwnerKind("RayJob", "ray.io", state_field="jobDeploymentStatus"),
    OwnerKind("RayService", "ray.io", ("spec", "rayClusterConfig"), "serviceStatus"),
    OwnerKind("TFJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("TrainJob", "trainer.kubeflow.org"),
    OwnerKind("XGBoostJob", "kubeflow.org", _RUN_POLICY),
)
