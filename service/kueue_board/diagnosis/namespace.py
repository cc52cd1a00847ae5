"""The entries of one namespace, and the Jobs, Pods and Events around them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ..model import kinds
from ..model.core import ADMISSION_GATE, Event, Job, Pod
from ..model.owner_kinds import OwnerObject
from ..model.pending import PendingItem
from ..model.requests import demand_of
from ..model.steps import Steps, batches, sorted_in_steps
from ..model.view import View
from ..model.workload import Workload
from .after_quota import Parts, pods_finding, settled_finding
from .findings import Finding
from .variants import as_one_job
from .workload_info import NamespaceContext, Route, WorkloadInfo, listed_item, workload_info


class Inputs(NamedTuple):
    """All that a namespace's state is made from. While these are equal, the state is kept."""

    context: NamespaceContext
    workloads: Mapping[str, Workload]
    items: Mapping[str, PendingItem]
    jobs: Mapping[str, Job]
    pods: Mapping[str, Pod]
    held_pods: Mapping[str, Pod]
    events: Mapping[str, Event]
    owners: tuple[Mapping[str, OwnerObject], ...]
    """One for each kind that has any."""
    pods_known: bool
    """A Pod that is not here does not exist."""
    from_items: bool
    """Workloads cannot be read, so the visibility API's items stand in for them."""


def inputs_of(view: View, name: str, gpu_resources: tuple[str, ...]) -> Inputs:
    namespace = view.of(kinds.NAMESPACES).get(name)
    ranges = view.of(kinds.LIMIT_RANGES, name)
    limits = tuple(limit for each in sorted(ranges) for limit in ranges[each].limits)
    routes = {
        queue.name: Route(
            queue.cluster_queue, queue.stop_policy, queue.active if queue.active and not queue.active.status else None
        )
        for queue in view.of(kinds.LOCAL_QUEUES, name).values()
    }
    context = NamespaceContext(
        name,
        namespace.labels if namespace else None,
        limits if view.knows(kinds.LIMIT_RANGES, name) else None,
        routes,
        view.knows(kinds.LOCAL_QUEUES, name) and not view.skipped_any(kinds.LOCAL_QUEUES, name),
        gpu_resources,
    )
    source_status = view.source_status(kinds.WORKLOADS, name)
    return Inputs(
        context,
        view.of(kinds.WORKLOADS, name),
        view.of(kinds.VISIBILITY, name),
        view.of(kinds.JOBS, name),
        view.of(kinds.PODS, name),
        view.of(kinds.HELD_PODS, name),
        view.of(kinds.EVENTS, name),
        tuple(found for kind in kinds.OWNERS if (found := view.of(kind, name))),
        _pods_known(view, name),
        from_items=source_status is not None and not source_status.loaded and source_status.state != "loading",
    )


def _pods_known(view: View, namespace: str) -> bool:
    """Pods are found by a label, which a Kueue that stores v1beta1 may put on none."""
    workloads = view.source_status(kinds.WORKLOADS, namespace)
    labelled = (workloads is not None and workloads.api_version != "v1beta1") or any(view.records[kinds.PODS].values())
    return labelled and view.knows(kinds.PODS, namespace) and not view.skipped_any(kinds.PODS, namespace)


class Subject(NamedTuple):
    """Something that `why` can answer for. It has either an entry or a finding of its own."""

    namespace: str
    name: str | None
    kind: str | None
    info: WorkloadInfo | None = None
    finding: Finding | None = None
    job: Job | OwnerObject | None = None
    workloads: int = 0
    since: int | None = None
    """Since when its own finding has held."""


class NamespaceState:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.context = inputs.context
        self.infos: dict[str, WorkloadInfo] = {}
        """By the Workload's name, in order."""
        self.by_queue: dict[str | None, list[WorkloadInfo]] = {}
        self.subjects: list[Subject] | None = None
        """Kept here where they depend on nothing outside the namespace."""
        self.notable: list[WorkloadInfo] = []
        """Those that bear on Workloads elsewhere: they hold quota, or they await every other's Pods."""
        self.pod_groups: dict[str, list[Pod]] = {}
        self._pods_by_claim: dict[tuple[str, str], list[Pod]] = {}
        """Each Pod under the best hint that it carries of whose it is."""

    def fill(self, previous: "NamespaceState | None") -> Iterator[None]:
        """Make the entries, keeping those of `previous` that nothing has changed for."""
        inputs, known = self.inputs, {}
        if previous and previous.context == self.context:
            self.context, known = previous.context, previous.infos
        workloads = as_one_job(inputs.workloads)
        if inputs.from_items:
            workloads = {name: item.as_workload() for name, item in inputs.items.items()}
        yield from self._index_pods()
        for batch in batches((yield from sorted_in_steps([*workloads], str)), 1024):
            for name in batch:
                workload, info = workloads[name], known.get(name)
                item = listed_item(workload, inputs.items.get(name), self.context) if inputs.items else None
                job = self._job_of(workload) if inputs.jobs else None
                if info and not (info.workload is workload and info.item is item and info.job is job):
                    info = None
                if info is None or workload.status == "admitted":  # Then it depends on Pods too.
                    outcome = None if workload.status == "pending" else self._outcome(workload, job)
                    if info is None or info.outcome != outcome:
                        info = workload_info(workload, self.context, job, item, outcome)
                    yield
                self.infos[name] = info
                self.by_queue.setdefault(info.cluster_queue, []).append(info)
                if workload.status != "finished" and (
                    info.outcome or (info.kueue_message and info.kueue_message.blocks_everyone)
                ):
                    self.notable.append(info)
            yield

    @cached_property
    def priority_classes(self) -> set[str]:
        """The priority classes that its Workloads name, finished ones included."""
        return {workload.priority_class for workload in self.inputs.workloads.values() if workload.priority_class}

    def _job_of(self, workload: Workload) -> Job | None:
        job = self.inputs.jobs.get(workload.job or "") if workload.job_kind == "Job" else None
        return job if job and (job.uid == workload.job_uid or None in (job.uid, workload.job_uid)) else None

    def _outcome(self, workload: Workload, job: Job | None) -> Finding:
        if settled := settled_finding(workload):
            return settled
        demand = demand_of(workload, self.context.limits or ())
        return pods_finding(workload, demand, self.parts_of(workload, job), self.latest_event)

    def parts_of(self, workload: Workload, job: Job | None) -> Parts:
        jobs = [job] if job else self.child_jobs.get(workload.job or "", [])
        children = self._child_owners.get((workload.job_kind, workload.job), ())
        return Parts(self.owner_of(workload), children, jobs, self.pods_of(workload), self.inputs.pods_known)

    @cached_property
    def owners(self) -> Mapping[tuple[str | None, str | None], OwnerObject]:
        """By kind and name."""
        return {(owner.kind, owner.name): owner for each in self.inputs.owners for owner in each.values()}

    @cached_property
    def _child_owners(self) -> Mapping[tuple[str | None, str | None], list[OwnerObject]]:
        found: dict[tuple[str | None, str | None], list[OwnerObject]] = {}
        for owner in self.owners.values():
            if owner.parent:
                found.setdefault((owner.parent.kind, owner.parent.name), []).append(owner)
        return found

    @cached_property
    def by_owner(self) -> Mapping[tuple[str | None, str | None], list[WorkloadInfo]]:
        """By kind and name, for the owners that are not batch Jobs."""
        found: dict[tuple[str | None, str | None], list[WorkloadInfo]] = {}
        for info in self.infos.values():
            if info.workload.job_kind != "Job":
                found.setdefault((info.workload.job_kind, info.workload.job), []).append(info)
        return found

    @cached_property
    def kinds_with_workloads(self) -> set[str | None]:
        return {info.workload.job_kind for info in self.infos.values()}

    def owner_of(self, workload: Workload) -> OwnerObject | None:
        owner = self.owners.get((workload.job_kind, workload.job))
        return owner if owner and (owner.uid == workload.job_uid or None in (owner.uid, workload.job_uid)) else None

    @cached_property
    def pods_without_workload(self) -> Mapping[tuple[str | None, str | None], list[Pod]]:
        """Those behind Kueue's gate that no Workload would release, by the kind and name of what made them."""
        unclaimed = (pod for pod in self.pods.values() if (pod.workload or pod.group) not in self.inputs.workloads)
        gated = [pod for pod in unclaimed if pod.parent and ADMISSION_GATE in pod.gates and not pod.terminating]
        served = {each.job for each in self.inputs.workloads.values() if each.job_kind == "Pod"} if gated else set()
        found: dict[tuple[str | None, str | None], list[Pod]] = {}
        for pod in sorted((each for each in gated if each.name not in served), key=lambda p: (p.created or 0, p.name)):
            if pod.parent:
                maker = ("Deployment", pod.deployment) if pod.deployment else (pod.parent.kind, pod.parent.name)
                found.setdefault(maker, []).append(pod)
        return found

    @cached_property
    def preemptor_uids(self) -> set[str]:
        evicted = (info.workload.preemption for info in self.infos.values() if info.workload.evictions != 0)
        return {each.preemptor_uid for each in evicted if each and each.preemptor_uid}

    @cached_property
    def pods(self) -> Mapping[str, Pod]:
        return {**self.inputs.held_pods, **self.inputs.pods} if self.inputs.held_pods else self.inputs.pods

    @cached_property
    def child_jobs(self) -> Mapping[str, list[Job]]:
        """By the name of the JobSet, or other owner, that made them."""
        children: dict[str, list[Job]] = {}
        for job in self.inputs.jobs.values():
            if job.parent and job.parent.kind != "CronJob":
                children.setdefault(job.parent.name, []).append(job)
        return children

    def _index_pods(self) -> Steps[None]:
        for batch in batches((yield from sorted_in_steps([*self.pods], str)), 2048):
            for pod in map(self.pods.__getitem__, batch):
                job = self.inputs.jobs.get(pod.parent.name) if pod.parent and pod.parent.kind == "Job" else None
                if named := pod.workload or pod.group:
                    key = "workload", named
                elif job and job.parent and job.parent.kind != "CronJob":
                    key = "owner", job.parent.uid or ""
                else:
                    key = "owner", (pod.parent.uid if pod.parent else None) or ""
                self._pods_by_claim.setdefault(key, []).append(pod)
                if pod.group:
                    self.pod_groups.setdefault(pod.group, []).append(pod)
            yield

    def pods_of(self, workload: Workload) -> Sequence[Pod]:
        if not self.pods:
            return ()
        if workload.job_kind == "Pod":
            own = self.pods.get(workload.job or "")
            return [own] if own else []
        names = dict.fromkeys((workload.name, workload.replaces, workload.first_slice, workload.variant_of))
        named = [pod for name in names if name for pod in self._pods_by_claim.get(("workload", name), ())]
        return named or self._pods_by_claim.get(("owner", workload.job_uid or "-"), [])

    @cached_property
    def _latest_events(self) -> Mapping[tuple[str, str], Event]:
        by_age = sorted(self.inputs.events.values(), key=lambda event: (event.time or 0, event.name))
        return {(event.subject.kind, event.subject.name): event for event in by_age}

    def latest_event(self, kind: str, name: str) -> Event | None:
        return self._latest_events.get((kind, name))

    def events_of(self, workload: Workload) -> list[Event]:
        """The newest Warning about the Workload, its owner, its owner's Jobs and each of its Pods."""
        if not self.inputs.events:
            return []
        subjects = [("Workload", workload.name, workload.uid)]
        subjects.append((workload.job_kind or "", workload.job or "", workload.job_uid))
        if workload.job_kind != "Job":
            subjects += [("Job", job.name, job.uid) for job in self.child_jobs.get(workload.job or "", ())]
        subjects += [("Pod", pod.name, pod.uid) for pod in self.pods_of(workload)]
        events = ((self.latest_event(kind, name), uid) for kind, name, uid in dict.fromkeys(subjects))
        return [event for event, uid in events if event and (not uid or event.subject.uid in (None, uid))]
