"""The Workloads of one namespace, each joined to the Jobs, Pods and Events around it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...model import kinds
from ...model.core import ADMISSION_GATE, Event, Job, Pod, Reference, queued_parent, same_uid
from ...model.fields import share
from ...model.owner_kinds import OwnerObject
from ...model.pending import PendingItem
from ...model.queues import LocalQueue
from ...model.requests import Amounts, demand_of
from ...model.steps import Steps, batches, sorted_in_steps
from ...model.view import View
from ...model.workload import Workload
from ..reasons.codes import Finding
from ..reasons.counting import pod_defaults
from ..reasons.evidence import LocalQueueSettings, NamespaceContext
from ..reasons.pods import Parts, lacks_queue_label, pods_finding
from ..reasons.stall import stall_of
from ..reasons.workload import finding_from_status
from .workload import WorkloadInfo, listed_item, with_variants_joined, workload_info

KindAndName = tuple[str | None, str | None]
_OWNER_KINDS: tuple[kinds.Kind[Any], ...] = (kinds.JOBS, *kinds.OWNERS)
_MOST_OWNER_LEVELS = 4
"""Owner references may form a cycle."""


class NamespaceInputs(NamedTuple):
    """All that a namespace's state is made from. While these are equal, the state is kept."""

    context: NamespaceContext
    workloads: Mapping[str, Workload]
    items: Mapping[str, PendingItem]
    jobs: Mapping[str, Job]
    pods: Mapping[str, Pod]
    held_pods: Mapping[str, Pod]
    unlabelled_pods: tuple[Mapping[str, Pod], ...]
    events: Mapping[str, Event]
    owners: tuple[Mapping[str, OwnerObject], ...]
    """One for each kind that has any."""
    pods_known: bool
    """A Pod that is not here does not exist."""
    owner_kinds_known: tuple[str, ...]
    """Nor does an owner of one of these kinds."""
    from_items: bool
    """Workloads cannot be read, so the visibility API's items stand in for them."""


def inputs_of(view: View, name: str, gpu_resources: tuple[str, ...]) -> NamespaceInputs:
    owners = (view.of(kind, name) for kind in kinds.OWNERS)
    workloads_source = view.source_status(kinds.WORKLOADS, name)
    return NamespaceInputs(
        context=_context_of(view, name, gpu_resources),
        workloads=view.of(kinds.WORKLOADS, name),
        items=view.of(kinds.VISIBILITY, name),
        jobs=view.of(kinds.JOBS, name),
        pods=view.of(kinds.PODS, name),
        held_pods=view.of(kinds.HELD_PODS, name),
        unlabelled_pods=tuple(view.of(kind, name) for kind in kinds.UNLABELLED_PODS),
        events=view.of(kinds.EVENTS, name),
        owners=tuple(of_one_kind for of_one_kind in owners if of_one_kind),
        pods_known=_pods_known(view, name),
        owner_kinds_known=tuple(kind.name for kind in _OWNER_KINDS if _are_all_seen(view, kind, name)),
        from_items=workloads_source is not None and not workloads_source.loaded and workloads_source.state != "loading",
    )


def _context_of(view: View, name: str, gpu_resources: tuple[str, ...]) -> NamespaceContext:
    namespace = view.of(kinds.NAMESPACES).get(name)
    limits = None
    if view.knows(kinds.LIMIT_RANGES, name):
        limit_ranges = view.of(kinds.LIMIT_RANGES, name)
        limits = tuple(limit for key in sorted(limit_ranges) for limit in limit_ranges[key].limits)
    return NamespaceContext(
        name=name,
        labels=namespace.labels if namespace else None,
        limits=limits,
        local_queues={queue.name: _settings_of(queue) for queue in view.of(kinds.LOCAL_QUEUES, name).values()},
        all_local_queues_known=view.knows(kinds.LOCAL_QUEUES, name) and not view.skipped_any(kinds.LOCAL_QUEUES, name),
        gpu_resources=gpu_resources,
        pod_defaults=pod_defaults(view),
    )


def _settings_of(queue: LocalQueue) -> LocalQueueSettings:
    inactive = queue.active if queue.active and not queue.active.status else None
    return LocalQueueSettings(queue.cluster_queue, queue.stop_policy, inactive)


def _are_all_seen(view: View, kind: kinds.Kind[Any], namespace: str) -> bool:
    """Return whether all objects of a kind are seen as they are now.

    A cluster without any may have Workloads that were made by hand or restored, whose owners never existed there.
    """
    if not view.records[kind]:
        return False
    source = view.source_status(kind, namespace)
    if source is None or source.state != "ok" or view.skipped_any(kind, namespace):
        return False
    return not source.assumed_whole or bool(view.of(kind, namespace))


def _pods_known(view: View, namespace: str) -> bool:
    """Return whether every Pod of the namespace's Workloads can be seen."""
    if not view.knows(kinds.PODS, namespace) or view.skipped_any(kinds.PODS, namespace):
        return False
    # Pods are found by a label, which a Kueue that stores v1beta1 may put on none.
    workloads_source = view.source_status(kinds.WORKLOADS, namespace)
    if workloads_source is not None and workloads_source.api_version != "v1beta1":
        return True
    return any(view.records[kinds.PODS].values())


class Subject(NamedTuple):
    """Something that `why` can answer for. It has either a Workload or a finding of its own."""

    namespace: str
    name: str | None
    kind: str | None
    info: WorkloadInfo | None = None
    finding: Finding | None = None
    job: Job | OwnerObject | None = None
    workloads: int = 0
    """How many it has, of which `info` is the one that answers for it."""
    since: int | None = None
    """Since when its own finding has held."""


class NamespaceState:
    """A namespace's Workloads, and indexes of what is around them. It is complete once `fill` has run."""

    def __init__(self, inputs: NamespaceInputs) -> None:
        self.inputs = inputs
        self.context = inputs.context
        self.infos: dict[str, WorkloadInfo] = {}
        """By the Workload's name, in order."""
        self.by_queue: dict[str | None, list[WorkloadInfo]] = {}
        self.subjects: list[Subject] | None = None
        """Kept here, once asked for, where they depend on nothing outside the namespace."""
        self.affecting_others: list[WorkloadInfo] = []
        """Those that bear on Workloads elsewhere: they have quota, or they show that Kueue waits for Pods."""
        self.pod_groups: dict[str, list[Pod]] = {}
        self._pods_by_workload: dict[str, list[Pod]] = {}
        self._pods_by_owner_uid: dict[str | None, list[Pod]] = {}
        """Those that name no Workload."""

    def fill(self, previous: "NamespaceState | None") -> Steps[None]:
        """Join each Workload to its surroundings, keeping the infos of `previous` for which nothing has changed."""
        old_infos: Mapping[str, WorkloadInfo] = {}
        if previous and previous.context == self.context:
            self.context = previous.context
            old_infos = previous.infos
        if self.inputs.from_items:
            workloads: Mapping[str, Workload] = {name: item.as_workload() for name, item in self.inputs.items.items()}
        else:
            workloads = with_variants_joined(self.inputs.workloads)

        yield from self._index_pods()
        names = yield from sorted_in_steps(list(workloads), str)
        for batch in batches(names, 1024):
            for name in batch:
                old = old_infos.get(name)
                info = self._info_of(workloads[name], old)
                self.infos[name] = info
                self.by_queue.setdefault(info.cluster_queue, []).append(info)
                if _affects_others(info):
                    self.affecting_others.append(info)
                if info is not old or info.workload.status == "admitted":
                    yield
            yield

    def _info_of(self, workload: Workload, old: WorkloadInfo | None) -> WorkloadInfo:
        """Return the old info if it still holds, and else a new one."""
        item = listed_item(workload, self.inputs.items.get(workload.name), self.context)
        job = workload.job_among(self.inputs.jobs)
        if old and not (old.workload is workload and old.item is item and old.job is job):
            old = None
        if old and workload.job_kind != "Job" and old.wait_started != self._wait_started(workload, job):
            old = None  # Its owner has been read since.
        if old and workload.status in ("pending", "finished"):
            return old  # Only one with quota also depends on its owner and its Pods.
        after_quota = self._finding_after_quota(workload, job)
        if old and old.after_quota == after_quota:
            return old
        info = workload_info(workload, self.context, job, item, after_quota)
        info.wait_started = self._wait_started(workload, job)
        return info

    def _wait_started(self, workload: Workload, job: Job | None) -> int | None:
        """Return the start of a Workload's wait, which for its first is the creation of its Job, Pod or other owner."""
        submitted: Job | OwnerObject | Pod | None = job or self.owner_of(workload)
        if workload.job_kind == "Pod":
            submitted = self.pods.get(workload.job or "")
        return workload.wait_started_for(submitted.created if submitted else None)

    def _finding_after_quota(self, workload: Workload, job: Job | None) -> Finding | None:
        if workload.status == "pending":
            return None
        finding = finding_from_status(workload)
        if finding is None or workload.status != "finished":
            parts = self.parts_of(workload, job)
            if finding is None:
                demand = demand_of(workload, self.context.limits or (), self.context.pod_defaults)
                finding = pods_finding(workload, demand, parts, self.latest_event)
            stall = stall_of(workload, parts)
            if stall:
                finding = finding._replace(stall=stall)
        shared: Finding = share(finding)
        return shared

    def parts_of(self, workload: Workload, job: Job | None) -> Parts:
        return Parts(
            owner=self.owner_of(workload),
            children=self._child_owners.get((workload.job_kind, workload.job), ()),
            jobs=[job] if job else self.child_jobs.get(workload.job or "", []),
            pods=self.pods_of(workload),
            pods_known=self.inputs.pods_known,
            owner_gone=job is None and self._owner_is_gone(workload),
        )

    def _owner_is_gone(self, workload: Workload) -> bool:
        """Return whether what owned a Workload, which has no batch Job, is known not to exist."""
        if workload.job_kind in ("Pod", "PodGroup"):
            owning_pods = workload.members or (workload.job,)
            return self.inputs.pods_known and not any(name in self.pods for name in owning_pods)
        if workload.job_uid is None or workload.job_kind not in self.inputs.owner_kinds_known:
            return False
        return self.owner_of(workload) is None

    @cached_property
    def owners(self) -> Mapping[KindAndName, OwnerObject]:
        """The JobSets, RayJobs and other owners that are not batch Jobs."""
        return {(owner.kind, owner.name): owner for of_kind in self.inputs.owners for owner in of_kind.values()}

    def owner_of(self, workload: Workload) -> OwnerObject | None:
        owner = self.owners.get((workload.job_kind, workload.job))
        return owner if owner and same_uid(owner.uid, workload.job_uid) else None

    @cached_property
    def _child_owners(self) -> Mapping[KindAndName, list[OwnerObject]]:
        children: dict[KindAndName, list[OwnerObject]] = {}
        for owner in self.owners.values():
            if owner.parent:
                children.setdefault((owner.parent.kind, owner.parent.name), []).append(owner)
        return children

    @cached_property
    def child_jobs(self) -> Mapping[str, list[Job]]:
        """The batch Jobs by the name of the JobSet, or other owner, that made them."""
        children: dict[str, list[Job]] = {}
        for job in self.inputs.jobs.values():
            parent = queued_parent(job.parent)
            if parent:
                children.setdefault(parent.name, []).append(job)
        return children

    @cached_property
    def by_owner(self) -> Mapping[KindAndName, list[WorkloadInfo]]:
        """The Workloads of each owner that is not a batch Job."""
        owned: dict[KindAndName, list[WorkloadInfo]] = {}
        for info in self.infos.values():
            if info.workload.job_kind != "Job":
                owned.setdefault((info.workload.job_kind, info.workload.job), []).append(info)
        return owned

    @cached_property
    def all_have_workloads(self) -> bool:
        """Whether it plainly has nothing without a Workload: no owners but batch Jobs, each of which has its own."""
        if self.owners or self.inputs.held_pods or self.pods_without_workload:
            return False
        with_workload = {info.job.name for info in self.infos.values() if info.job}
        return all(job.name in with_workload for job in self.inputs.jobs.values() if job.suspended or job.local_queue)

    @cached_property
    def kinds_with_workloads(self) -> set[str | None]:
        return {info.workload.job_kind for info in self.infos.values()}

    @cached_property
    def priority_classes(self) -> set[str]:
        """The priority classes that its Workloads name, finished ones included."""
        return {workload.priority_class for workload in self.inputs.workloads.values() if workload.priority_class}

    @cached_property
    def preemptor_uids(self) -> set[str]:
        """The UIDs of the Workloads, of any namespace, that have preempted one of these."""
        preemptions = (info.workload.preemption for info in self.infos.values() if info.workload.evictions != 0)
        return {preemption.preemptor_uid for preemption in preemptions if preemption and preemption.preemptor_uid}

    @cached_property
    def pods(self) -> Mapping[str, Pod]:
        """The Pods of admitted Workloads, those that Kueue holds behind its gate, and some that lack its labels."""
        others = (*self.inputs.unlabelled_pods, self.inputs.held_pods)
        if not any(others):
            return self.inputs.pods
        return {name: pod for pods in (*others, self.inputs.pods) for name, pod in pods.items()}

    def _index_pods(self) -> Steps[None]:
        """File each Pod under the Workload that it names, or else under each of its owners."""
        names = yield from sorted_in_steps(list(self.pods), str)
        for batch in batches(names, 2048):
            for name in batch:
                pod = self.pods[name]
                workload_name = pod.workload or pod.group
                if workload_name:
                    self._pods_by_workload.setdefault(workload_name, []).append(pod)
                else:
                    for uid in self._owner_uids(pod):
                        self._pods_by_owner_uid.setdefault(uid, []).append(pod)
                if pod.group:
                    self.pod_groups.setdefault(pod.group, []).append(pod)
            yield

    def _owner_uids(self, pod: Pod) -> set[str]:
        """Return the UIDs of a Pod's parent and of the owners above it, such as a Job, its JobSet and its TrainJob."""
        uids = set()
        reference = pod.parent
        for _ in range(_MOST_OWNER_LEVELS):
            if reference is None or reference.uid is None:
                break
            uids.add(reference.uid)
            owner = self.inputs.jobs.get(reference.name) if reference.kind == "Job" else None
            parent = owner or self.owners.get((reference.kind, reference.name))
            reference = parent.parent if parent else None
        return uids

    @cached_property
    def placed_without_annotation(self) -> list[tuple[str, Amounts]]:
        """The Node and the request of each bound Pod that Kueue has placed, though no annotation of its own says so."""
        found = []
        for info in self.affecting_others:
            admission = info.workload.admission
            if not (admission and admission.placements and info.demand and info.workload.has_quota):
                continue
            placed = {placement.pod_set for placement in admission.placements}
            per_pod = {pod_set.spec.name: pod_set.per_pod for pod_set in info.demand.pod_sets}
            for pod in self.pods_of(info.workload):
                if pod.marked_as_placed or pod.ended or not pod.node:
                    continue
                name = info.pod_set_name(pod)
                if name in placed and name in per_pod:
                    found.append((pod.node, per_pod[name]))
        return found

    def pods_of(self, workload: Workload) -> Sequence[Pod]:
        if not self.pods:
            return ()
        if workload.job_kind == "Pod":
            pod = self.pods.get(workload.job or "")
            return [pod] if pod else []
        # The Pods of an elastic Job or of a variant may name an earlier slice, or the parent.
        names = dict.fromkeys((workload.name, workload.replaces, workload.first_slice, workload.variant_of))
        named = [pod for name in names if name for pod in self._pods_by_workload.get(name, ())]
        return named + self._pods_by_owner_uid.get(workload.job_uid, [])

    @cached_property
    def pods_without_workload(self) -> Mapping[KindAndName, list[Pod]]:
        """The Pods behind Kueue's gate that no Workload would release, oldest first, by what made them."""
        workloads = self.inputs.workloads
        gated = [
            pod
            for pod in self.pods.values()
            if ADMISSION_GATE in pod.gates and not pod.terminating and (pod.workload or pod.group) not in workloads
        ]
        if not gated:
            return {}
        with_own_workload = {workload.job for workload in workloads.values() if workload.job_kind == "Pod"}
        owner_uids = {workload.job_uid for workload in workloads.values() if workload.status == "admitted"}
        by_maker: defaultdict[KindAndName, list[Pod]] = defaultdict(list)
        for pod in sorted(gated, key=lambda pod: (pod.created or 0, pod.name)):
            if pod.parent is None or pod.name in with_own_workload:
                continue
            if lacks_queue_label(pod) and not (pod.workload or pod.group) and self._owner_uids(pod) & owner_uids:
                continue  # Its owner's Workload tells of it.
            if pod.deployment:
                by_maker["Deployment", pod.deployment].append(pod)
            else:
                by_maker[pod.parent.kind, pod.parent.name].append(pod)
        return dict(by_maker)

    @cached_property
    def _latest_events(self) -> Mapping[tuple[str, str], Event]:
        by_age = sorted(self.inputs.events.values(), key=lambda event: (event.time or 0, event.name))
        return {(event.subject.kind, event.subject.name): event for event in by_age}

    def latest_event(self, kind: str, name: str) -> Event | None:
        """Return the newest Warning about an object."""
        return self._latest_events.get((kind, name))

    def events_of(self, workload: Workload) -> list[Event]:
        """Return the newest Warning about the Workload, its owner, its owner's Jobs and each of its Pods."""
        if not self.inputs.events:
            return []
        subjects = [
            Reference("Workload", workload.name, workload.uid),
            Reference(workload.job_kind or "", workload.job or "", workload.job_uid),
        ]
        if workload.job_kind != "Job":
            subjects += [Reference("Job", job.name, job.uid) for job in self.child_jobs.get(workload.job or "", ())]
        subjects += [Reference("Pod", pod.name, pod.uid) for pod in self.pods_of(workload)]
        events = []
        for subject in dict.fromkeys(subjects):
            event = self.latest_event(subject.kind, subject.name)
            if event and same_uid(event.subject.uid, subject.uid):
                events.append(event)
        return events


def _affects_others(info: WorkloadInfo) -> bool:
    if info.after_quota:
        return info.workload.status != "finished"
    return info.kueue_message is not None and info.kueue_message.blocks_everyone
