"""Small made-up clusters. Times are seconds from NOW, and sizes are CPUs."""

from itertools import count

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.forecast import Forecaster
from kueue_board.model.times import format_time
from tests.support.states import store_of

NOW = 1_800_000_000
KUEUE = "kueue.x-k8s.io/v1beta2"


def condition(condition_type, at, reason="Reason", status="True"):
    return {"type": condition_type, "status": status, "reason": reason, "lastTransitionTime": format_time(NOW + at)}


class Cluster:
    """Each ClusterQueue has a namespace of the same name."""

    def __init__(self):
        self.objects = []
        self._serial = count()

    def add(self, kind, name, namespace=None, api_version=KUEUE, meta=None, **body):
        meta = {"name": name, "namespace": namespace, "uid": f"{kind}/{namespace}/{name}", **(meta or {})}
        self.objects.append({"apiVersion": api_version, "kind": kind, "metadata": meta, **body})
        return self.objects[-1]

    def queue(self, name="q", cpus=4, flavors=None, limits=None, **spec):
        offered = [
            {"name": flavor, "resources": [{"name": "cpu", "nominalQuota": quota, **(limits or {})}]}
            for flavor, quota in (flavors or {"plain": cpus}).items()
        ]
        for flavor in offered:
            self.add("ResourceFlavor", flavor["name"], spec={"nodeLabels": {"pool": flavor["name"]}})
        spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": offered}], **spec}
        self.add("LocalQueue", "main", name, spec={"clusterQueue": name})
        return self.add("ClusterQueue", name, spec=spec, status={"conditions": [condition("Active", 0)]})

    def waiting(self, name, cpus=4, queue="q", created=None, kind="Job", pool=None, **spec):
        """Those made later are behind those made earlier."""
        pod = {"containers": [{"resources": {"requests": {"cpu": cpus}}}], "nodeSelector": pool and {"pool": pool}}
        owner = {"kind": kind, "name": name, "uid": f"{kind}/{queue}/{name}", "controller": True}
        created = -10_000_000 + next(self._serial) if created is None else created
        meta = {"creationTimestamp": format_time(NOW + created), "ownerReferences": [owner]}
        spec = {"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": {"spec": pod}}], **spec}
        return self.add("Workload", name, queue, meta=meta, spec=spec, status={"conditions": []})

    def running(self, name, since, cpus=4, queue="q", flavor="plain", created=None, **details):
        workload = self.waiting(name, cpus, queue, since if created is None else created, **details)
        assignment = {"name": "main", "count": 1, "flavors": {"cpu": flavor}, "resourceUsage": {"cpu": cpus}}
        workload["status"] = {
            "admission": {"clusterQueue": queue, "podSetAssignments": [assignment]},
            "conditions": [condition("QuotaReserved", since), condition("Admitted", since)],
        }
        return workload

    def finished(self, name, since, seconds, **details):
        workload = self.running(name, since, **details)
        workload["status"]["conditions"].append(condition("Finished", since + seconds, "Succeeded"))
        return workload

    def history(self, family, seconds, runs=20, **details):
        """Runs long ago, within 2% of the given time."""
        for index in range(runs):
            self.finished(f"{family}-{900 + index}", -20_000_000 + index, seconds * (0.98 + index % 5 / 100), **details)

    def job(self, name, since, seconds=None, queue="q", **spec):
        ended = [] if seconds is None else [condition("Complete", since + seconds)]
        template = {"spec": {"containers": [{"resources": {"requests": {"cpu": 4}}}]}}
        meta = {"labels": {"kueue.x-k8s.io/queue-name": "main"}}
        status = {"startTime": format_time(NOW + since), "conditions": ended}
        return self.add("Job", name, queue, "batch/v1", meta, spec={"template": template, **spec}, status=status)

    def store(self):
        for queue in (item for item in self.objects if item["kind"] == "ClusterQueue"):
            held = {}
            for item in self.objects:
                status = item.get("status", {})
                is_here = status.get("admission", {}).get("clusterQueue") == queue["metadata"]["name"]
                if is_here and all(each["type"] != "Finished" for each in status["conditions"]):
                    [assignment] = status["admission"]["podSetAssignments"]
                    flavor = assignment["flavors"]["cpu"]
                    held[flavor] = held.get(flavor, 0) + assignment["resourceUsage"]["cpu"]
            usage = [{"name": flavor, "resources": [{"name": "cpu", "total": cpus}]} for flavor, cpus in held.items()]
            queue["status"]["flavorsReservation"] = usage
        return store_of(self.objects)

    def state(self, at=0):
        return StateBuilder().analyse(self.store().view(NOW + at))

    def estimates(self):
        """By name."""
        cluster = self.state()
        forecast = Forecaster().complete(cluster)
        return {info.workload.name: forecast.estimate(cluster, info) for info in cluster.infos()}


def seconds(estimate):
    """The low end, the median and the high end, from NOW."""
    assert estimate.window, estimate
    return tuple(instant - NOW for instant in estimate.window)
