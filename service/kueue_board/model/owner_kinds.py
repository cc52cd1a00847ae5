"""The kinds other than batch Jobs that Kueue makes Workloads for. Only their queue, suspension and status are read."""

from typing import NamedTuple

from .core import PRIORITY_LABEL, QUEUE_LABEL, Deletion, Reference, prebuilt_workload, read_deletion, read_parent
from .fields import Condition, Json, Reading, child, conditions, flag, instant, required, share, text, word

MULTIKUEUE = "kueue.x-k8s.io/multikueue"
_OUTCOMES = {
    "Complete": "Succeeded",
    "Completed": "Succeeded",
    "Succeeded": "Succeeded",
    "Failed": "Failed",
    "ValidationFailed": "Failed",
}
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
    """When it ended, or else when its main condition last changed."""
    deletion: Deletion | None = None

    @property
    def outcome(self) -> str | None:
        """Return `Succeeded` or `Failed` once it has ended, and else None."""
        return _OUTCOMES.get(self.state or "")

    @property
    def running(self) -> bool:
        return self.state in ("Running", "Ready", "ready", "Available")

    @property
    def unsettled(self) -> bool:
        """Return whether its status says something other than that it runs, or is about to."""
        return self.state is not None and not self.running and self.state not in ("Created", "not Suspended")


class OwnerKind(NamedTuple):
    """A kind of owner, and where its objects keep the fields that differ from kind to kind."""

    name: str
    group: str
    policy_path: tuple[str, ...] = ("spec",)
    """The path to `suspend` and `managedBy`."""
    state_field: str = "state"
    """The field of the status that holds its state. Without it, the conditions do."""

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """Return the paths of all the fields that `read` looks at."""
        return (
            ("metadata",),
            (*self.policy_path, "suspend"),
            (*self.policy_path, "managedBy"),
            ("status", "conditions"),
            ("status", self.state_field),
            ("status", "message"),
            ("status", "reason"),
            ("status", "endTime"),
        )

    def read(self, item: Json, reading: Reading) -> OwnerObject:
        meta = child(item, "metadata")
        status = child(item, "status")
        policy = item
        for key in self.policy_path:
            policy = child(policy, key)
        owner_labels = child(meta, "labels")

        # The status' own fields come first, and a condition says what they do not.
        condition = _main_condition(status)
        state = word(status, self.state_field)
        if condition and not state:
            state = condition.type if condition.status else f"not {condition.type}"
        message = text(status, "message") or text(status, "reason")
        if condition and not message:
            message = condition.message or condition.reason

        return OwnerObject(
            kind=self.name,
            namespace=word(meta, "namespace") or "default",
            name=required(meta, "name"),
            uid=text(meta, "uid"),
            created=instant(meta, "creationTimestamp"),
            parent=read_parent(meta),
            local_queue=word(owner_labels, QUEUE_LABEL),
            priority_class=word(owner_labels, PRIORITY_LABEL),
            prebuilt_workload=prebuilt_workload(meta),
            user=reading.user(meta),
            suspended=bool(flag(policy, "suspend")),
            remote=text(policy, "managedBy") == MULTIKUEUE,
            state=share(state),
            message=share(message[:_LONGEST_MESSAGE]) if message else None,
            since=instant(status, "endTime") or (condition.since if condition else None),
            deletion=read_deletion(meta),
        )


def _main_condition(status: Json) -> Condition | None:
    """Return the condition that says how an owner stands: an end, else the newest true one, else the newest."""
    # `max` takes the first of equals, and of conditions with the same time the last was written last.
    return max(reversed(conditions(status)), key=_precedence, default=None)


def _precedence(condition: Condition) -> tuple[bool, bool, int]:
    is_true = condition.status is True
    is_end = is_true and condition.type in _OUTCOMES
    return is_end, is_true, condition.since or 0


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
    OwnerKind("RayService", "ray.io", ("spec", "rayClusterConfig"), state_field="serviceStatus"),
    OwnerKind("TFJob", "kubeflow.org", _RUN_POLICY),
    OwnerKind("TrainJob", "trainer.kubeflow.org"),
    OwnerKind("XGBoostJob", "kubeflow.org", _RUN_POLICY),
)
