"""Clusters of awkward but ordinary shapes. Each has a namespace `t0` in which the Job `waiting-0` waits."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tests.support import scenes
from tests.support.scenes import condition, core, pod_set

Json = dict[str, Any]
_SMALL, _QUOTA = {"cpu": 2, "memory": "1Gi"}, {"cpu": 2, "memory": "100Gi"}
_HOST = "kubernetes.io/hostname"
_GPU = "nvidia.com/gpu"


def _queue(name: str, quota: Json = _QUOTA, flavors: int = 1, used: Json = _SMALL, **spec: Any) -> Iterator[Json]:
    yield core("Namespace", name)
    yield scenes.cluster_queue(name, {f"f{n}": quota for n in range(flavors)}, used={"f0": used}, **spec)
    yield scenes.local_queue(name, namespace=name)


def _flavors(count: int = 1) -> Iterator[Json]:
    return (scenes.flavor(f"f{n}") for n in range(count))


def _topology() -> Json:
    return {**scenes.flavor("racks", levels=[{"nodeLabel": "rack"}, {"nodeLabel": _HOST}]), "kind": "Topology"}


def _waiting(team: str, count: int, requests: Json = _SMALL, **spec: Any) -> Iterator[Json]:
    return (scenes.workload(f"waiting-{n}", requests, namespace=team, **spec) for n in range(count))


def _running(team: str, name: str = "running", **options: Any) -> Json:
    return scenes.admitted(name, _SMALL, queue=team, in_flavor="f0", namespace=team, **options)


def _team(name: str, waiting: int = 2, finished: int = 0, **queue: Any) -> Iterator[Json]:
    yield from _queue(name, **queue)
    yield _running(name)
    yield from _waiting(name, waiting)
    for n in range(finished):
        ended = condition("Finished", True, "Succeeded", at=f"2026-01-01T00:{40 + n % 19}:{n % 59:02}Z")
        yield _running(name, f"done-{n}", conditions=[ended])


def many_pod_sets(number: int) -> list[Json]:
    return [pod_set({"cpu": 1, "memory": f"{100 + number}Mi"}, name=f"p{k}") for k in range(18)]


def pod_sets(size: int) -> Iterator[Json]:
    """Workloads of 18 pod sets, in an empty queue of 16 flavors with 20 LocalQueues"""
    yield from _flavors(16)
    yield from _queue("t0", {"cpu": 1, "memory": "1Ti"}, 16, {})
    yield from (scenes.local_queue("t0", f"lq-{n}", "t0") for n in range(19))
    yield from (scenes.workload(f"waiting-{n}", *many_pod_sets(n), namespace="t0") for n in range(size))


def _sweep(size: int) -> Iterator[Json]:
    for n in range(size):
        spec = pod_set({"cpu": 2, "memory": f"{1000 + n}Ki"}, nodeSelector={"k": f"v{n}"})
        yield scenes.workload(f"waiting-{n}", spec, namespace="t0")


def distinct(size: int) -> Iterator[Json]:
    """waiting Workloads of one queue, no two alike"""
    yield from (*_flavors(), *_team("t0", waiting=0))
    yield from _sweep(size)


def untried(size: int) -> Iterator[Json]:
    """Workloads, no two alike, that all fit and that Kueue has yet to try"""
    yield from (*_flavors(), *_team("t0", waiting=0, quota={"cpu": 10**6, "memory": "100Ti"}))
    yield from _sweep(size)


def strict(size: int) -> Iterator[Json]:
    """namespaces with 20 Workloads each in one StrictFIFO queue"""
    yield from (*_flavors(), *_team("t0", queueingStrategy="StrictFIFO"))
    for name in (f"t{n}" for n in range(1, size)):
        yield from (core("Namespace", name), scenes.local_queue("t0", namespace=name), *_waiting(name, 20))


def one_namespace(size: int) -> Iterator[Json]:
    """queues with 10 Workloads each, all in one namespace"""
    yield from (*_flavors(), *_team("t0"))
    for name in (f"q{n}" for n in range(size)):
        yield from (scenes.cluster_queue(name, {"f0": _QUOTA}), scenes.local_queue(name, name, "t0"))
        yield from (scenes.workload(f"{name}-{n}", _SMALL, namespace="t0", queueName=name) for n in range(10))


def groups(size: int) -> Iterator[Json]:
    """Pod groups with 7 of their 8 Pods"""
    yield from (*_flavors(), *_team("t0"))
    for group, index in ((f"g{n}", index) for n in range(size) for index in range(7)):
        ours = {"managed": "true", "pod-group-name": group, "queue-name": "lq"}
        labels = {f"kueue.x-k8s.io/{key}": value for key, value in ours.items()}
        pod = core("Pod", f"{group}-{index}", "t0", labels, spec={"containers": [{}]}, status={"phase": "Pending"})
        pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "8"}
        yield pod


def finished(size: int) -> Iterator[Json]:
    """finished Workloads of one queue"""
    yield from _flavors()
    yield from _team("t0", finished=size)


def cohorts(size: int) -> Iterator[Json]:
    """queues, two to a Cohort, under one root"""
    yield from (*_flavors(), *(scenes.cohort(f"c{n}", parent="root") for n in range(size // 2)))
    for n in range(size):
        yield from _team(f"t{n}", cohortName=f"c{n // 2}")


def deep(size: int) -> Iterator[Json]:
    """queues along a chain of 20 Cohorts"""
    yield from (*_flavors(), *(scenes.cohort(f"c{n}", parent=f"c{n + 1}") for n in range(19)))
    for n in range(size):
        yield from _team(f"t{n}", cohortName=f"c{n % 20}", preemption={"reclaimWithinCohort": "Any"})


def wide(size: int) -> Iterator[Json]:
    """queues of 64 flavors × 64 resources in a cohort"""
    yield from _flavors(64)
    quota = _QUOTA | {f"example.com/r{n}": 1 for n in range(62)}
    for name in (f"t{n}" for n in range(size)):
        yield from _team(name, waiting=0, finished=3, quota=quota, flavors=64, cohortName="all")
        yield from _waiting(name, 40, quota | {"cpu": 2 * size})


def preempting(size: int) -> Iterator[Json]:
    """admitted Workloads in 10 queues, of which one Job would preempt a twentieth"""
    yield from _flavors()
    held = {"cpu": 2 * size // 10, "memory": f"{size // 10}Gi"}
    policy = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    for name in (f"t{n}" for n in range(10)):
        yield from _queue(name, held, used=held, cohortName="all", preemption=policy)
        yield from (_running(name, f"running-{n}", priority=n % 5) for n in range(size // 10))
        yield from _waiting(name, 2, {"cpu": size // 10}, priority=10)


def node_selectors(size: int) -> Iterator[Json]:
    """Workloads with distinct Node selectors, on a topology of 500 Nodes"""
    yield _topology()
    yield scenes.flavor("f0", topologyName="racks")
    for n in range(500):
        labels = {"rack": f"r{n // 20}", _HOST: f"n{n}", "k": f"v{n + 1}"}
        ready = {"allocatable": {"cpu": 8, "memory": "8Gi", "pods": 110}, "conditions": [condition("Ready", True)]}
        yield core("Node", f"n{n}", labels=labels, status=ready)
    yield from _team("t0", waiting=0, quota={"cpu": 4000, "memory": "4Ti"})
    yield from _sweep(size)


def _gpu_nodes(count: int) -> Iterator[Json]:
    """Yield a Topology, and Nodes of 8 GPUs in racks of 20. One Pod shows that the Pods on Nodes can be seen."""
    yield _topology()
    yield core("Pod", "dns", "kube-system", spec={"nodeName": "n0", "containers": [{}]}, status={"phase": "Running"})
    ready = {"allocatable": {"cpu": 64, _GPU: 8, "pods": 110}, "conditions": [condition("Ready", True)]}
    for n in range(count):
        yield core("Node", f"n{n}", labels={"rack": f"r{n // 20}", _HOST: f"n{n}"}, status=ready)


def _full_racks(size: int) -> Iterator[Json]:
    """Yield Nodes that each run a Job of 5 GPUs. Those Jobs started in an order that has nothing to do with racks."""
    yield from _gpu_nodes(size)
    yield scenes.flavor("f0", topologyName="racks")
    quota = {"cpu": 64 * size, _GPU: 8 * size}
    used = {"cpu": size, _GPU: 5 * size}
    yield from _queue("t0", quota, used=used, preemption={"withinClusterQueue": "LowerPriority"})
    for n in range(size):
        running = scenes.admitted(f"running-{n}", {"cpu": 1, _GPU: 5}, queue="t0", in_flavor="f0", namespace="t0")
        second = n * 7919 % 400
        running["status"]["conditions"][0]["lastTransitionTime"] = f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z"
        on_node = {"domainCount": 1, "podCounts": {"universal": 1}, "valuesPerLevel": [{"universal": f"n{n}"}]}
        (assignment,) = running["status"]["admission"]["podSetAssignments"]
        assignment["topologyAssignment"] = {"levels": [_HOST], "slices": [on_node]}
        yield running


def _in_one_rack(requests: Json, count: int, name: str = "main", **request: str) -> Json:
    return pod_set(requests, count, name, {"topologyRequest": {"required": "rack", **request}})


def racks(size: int) -> Iterator[Json]:
    """full Nodes, on which 16 Pods must preempt to share a rack"""
    yield from _full_racks(size)
    yield scenes.workload("waiting-0", _in_one_rack({_GPU: 8}, 16), namespace="t0", priority=10)


def leader(size: int) -> Iterator[Json]:
    """Nodes, half as many distinct Jobs, and a leader whose 60 workers just fill a rack without it"""
    yield from _full_racks(size)
    group = [_in_one_rack({_GPU: 1}, pods, name, podSetGroupName="group") for name, pods in (("l", 1), ("w", 60))]
    yield scenes.workload("waiting-0", *group, namespace="t0")
    for n in range(1, size // 2):
        yield scenes.workload(f"waiting-{n}", _in_one_rack({"cpu": f"{1000 + n}m", _GPU: 4}, 2 + n % 7), namespace="t0")


def flavors(size: int) -> Iterator[Json]:
    """flavors with a Topology over the same 2,000 Nodes"""
    yield from _gpu_nodes(2_000)
    yield from (scenes.flavor(f"f{n}", topologyName="racks") for n in range(size))
    yield from _queue("t0", {"cpu": 1_000, _GPU: 1_000}, size, {})
    yield scenes.workload("waiting-0", _in_one_rack({_GPU: 8}, 21), namespace="t0")


def selectors(size: int) -> Iterator[Json]:
    """idle queues that each select one namespace by a label, among five times as many"""
    yield from (*_flavors(), *_team("t0"))
    yield core("Namespace", "kube-system")  # It shows that the files hold all namespaces.
    yield from (core("Namespace", f"other{n}") for n in range(4 * size))
    for name in (f"t{n}" for n in range(1, size)):
        selector = {"matchExpressions": [{"key": "team", "operator": "In", "values": [name]}]}
        namespace, cluster_queue, local_queue = _queue(name, used={}, namespaceSelector=selector)
        namespace["metadata"]["labels"] = {"team": name}
        yield from (namespace, cluster_queue, local_queue)


def many_queues(size: int) -> Iterator[Json]:
    """full queues of a cohort, each with a LocalQueue in one namespace; one holder of quota is not admitted"""
    yield from _flavors()
    yield core("Pod", "dns", "kube-system", spec={"containers": [{}]}, status={"phase": "Running"})
    full = {"cpu": 20, "memory": "10Gi"}
    for name in (f"t{n}" for n in range(size)):
        yield from _queue(name, full, used=full, cohortName="all")
        yield scenes.local_queue(name, f"to-{name}", "t0")
        running = [_running(name, f"running-{n}") for n in range(10)]
        for workload in running:  # They have no Pods yet, which is normal so soon.
            for status in workload["status"]["conditions"]:
                status["lastTransitionTime"] = "2026-01-01T00:59:10Z"
        if name == "t1":
            running[0]["status"]["conditions"][0]["lastTransitionTime"] = "2026-01-01T00:00:00Z"
            running[0]["status"]["conditions"].pop()
        yield from running
    yield from _waiting("t0", 1)


def backlog(size: int) -> Iterator[Json]:
    """Workloads of 200 shapes, a tenth of them running, and half of them in a cohort of a tenth of the queues"""
    yield from _flavors()
    queues = size // 50
    for index in range(queues):
        name = f"t{index}"
        in_cohort = index < queues // 10
        count = 250 if in_cohort else 28
        running = count // 10
        held = {"cpu": 2 * running, "memory": f"{running}Gi"}
        yield from _queue(name, held | {"memory": "1Ti"}, used=held, cohortName="all" if in_cohort else None)
        yield from (_running(name, f"running-{n}") for n in range(running))
        for n in range(count - running):
            requests = {"cpu": 2, "memory": f"{100 + index % 10 * 20 + n % 20}Mi"}
            yield scenes.workload(f"waiting-{n}", requests, namespace=name)


def history(size: int) -> Iterator[Json]:
    """queues of one cohort, each with finished Workloads to estimate from"""
    yield from _flavors()
    for n in range(size):
        yield from _team(f"t{n}", finished=3, cohortName="all")


class ClusterShape(NamedTuple):
    objects: Callable[[int], Iterator[Json]]
    usual_size: int


SHAPES = {
    objects.__name__.replace("_", "-"): ClusterShape(objects, size)
    for objects, size in {
        pod_sets: 100,
        distinct: 5_000,
        untried: 500,
        strict: 100,
        one_namespace: 100,
        groups: 300,
        finished: 10_000,
        cohorts: 100,
        deep: 20,
        wide: 2,
        preempting: 500,
        node_selectors: 100,
        racks: 200,
        leader: 200,
        flavors: 20,
        selectors: 100,
        many_queues: 100,
        backlog: 5_000,
    }.items()
}
