"""A large cluster with the variety of a real one, grown from recorded objects."""

import random
from collections import Counter, defaultdict
from typing import Any

import orjson

from kueue_board.model.times import format_time
from tests.support import recordings
from tests.support.recordings import Recording, visibility_item

Json = dict[str, Any]

SHAPES = 200
COHORT_SIZE = 100
_VISIBILITY = "/apis/visibility.kueue.x-k8s.io/v1beta2"
_GPU = "nvidia.com/gpu"


def _copy(template: Json, name: str, namespace: str | None = None) -> Json:
    made: Json = orjson.loads(orjson.dumps(template))
    made["metadata"].update(name=name, uid=f"{random.getrandbits(128):032x}")
    if namespace:
        made["metadata"]["namespace"] = namespace
    return made


def _condition(kind: str, status: bool, reason: str, message: str, at: float) -> Json:
    return {
        "type": kind,
        "status": str(status),
        "reason": reason,
        "message": message,
        "lastTransitionTime": format_time(at),
    }


def _requests(shape: int, pods: int = 1) -> dict[str, str]:
    return {"cpu": f"{(1 + shape % 20) * 500 * pods}m", "memory": f"{(1 + shape // 20) * pods}Gi", _GPU: str(pods)}


class Realistic:
    """A Job for each Workload; a tenth running and a twentieth finished; half of all in one cohort of 100 queues."""

    def __init__(self, workloads: int, now: float, unrelated: int) -> None:
        random.seed(workloads)
        source = recordings.load("busy-v0.19.2")
        self._first = {item["kind"]: item for item in source.objects}
        self._first["Job"] = next(job for job in source.of_kind("Job") if job["spec"]["suspend"])
        self._first["Event"] = next(event for event in source.of_kind("Event") if event["type"] == "Warning")
        self.teams = [f"team-{index:04}" for index in range(max(workloads // 50, COHORT_SIZE))]
        self.waiting: dict[str, list[Json]] = defaultdict(list)
        self.running: dict[str, list[Json]] = defaultdict(list)
        self._serial = 0
        self._shapes: dict[str, int] = {}
        self.recording = Recording(source.kueue, [self._first["ResourceFlavor"]])
        objects = self.recording.objects
        for number in range(workloads):
            team = self.any_team()
            job, workload = self.submit(team, now - 7200 + 3600 * number / workloads)
            objects += [job, workload]
            if number < workloads * 0.15:
                started = now - random.uniform(60, 3600)
                pods = self.admit(team, started, job)
                if number < workloads * 0.05:
                    self.finish(team, min(now, started + random.lognormvariate(6.5, 0.6)))
                else:
                    objects += pods
        self._quota = {team: self._held(team) for team in self.teams}
        for team in self.teams:
            local = _copy(self._first["LocalQueue"], "main", team)
            local["spec"]["clusterQueue"] = team
            local["status"]["pendingWorkloads"] = len(self.waiting[team])
            objects += [_copy(self._first["Namespace"], team), self.cluster_queue(team), local]
            self.recording.visibility.update(self.positions(team))
        objects += self._unrelated(unrelated)

    def any_team(self) -> str:
        return random.choice(
            self.teams[:COHORT_SIZE] if random.random() < 0.5 else self.teams[COHORT_SIZE:] or self.teams
        )

    def submit(self, team: str, at: float) -> tuple[Json, Json]:
        self._serial += 1
        shape, name = random.randrange(SHAPES), f"{random.choice(('train', 'tune', 'eval'))}-{self._serial:06}"
        job, workload = _copy(self._first["Job"], name, team), _copy(self._first["Workload"], f"job-{name}", team)
        self._shapes[workload["metadata"]["name"]] = shape
        pods = 1 + shape % 2
        workload["metadata"]["ownerReferences"][0].update(name=name, uid=job["metadata"]["uid"])
        workload["spec"]["podSets"][0]["count"] = job["spec"]["parallelism"] = job["spec"]["completions"] = pods
        for made, template in ((job, job["spec"]["template"]), (workload, workload["spec"]["podSets"][0]["template"])):
            made["metadata"]["creationTimestamp"] = format_time(at)
            template["spec"]["containers"][0]["resources"] = {"requests": _requests(shape), "limits": {_GPU: "1"}}
        short = f"insufficient unused quota for {_GPU} in flavor h100, {pods} more needed"
        workload["status"] = {
            "conditions": [
                _condition("QuotaReserved", False, "Pending", f"couldn't assign flavors to pod set main: {short}", at),
                _condition("PodsReady", False, "WaitForStart", "Not all pods are ready or succeeded", at),
            ],
            "resourceRequests": [{"name": "main", "resources": _requests(shape, pods)}],
        }
        self.waiting[team].append(workload)
        return job, workload

    def admit(self, team: str, at: float, job: Json | None = None) -> list[Json]:
        """Admits the team's oldest waiting Workload in place, and returns its new Pods."""
        workload = self.waiting[team].pop(0)
        name, pods = workload["metadata"]["name"], workload["spec"]["podSets"][0]["count"]
        usage = _requests(self._shapes[name], pods)
        assignment = {"name": "main", "count": pods, "resourceUsage": usage, "flavors": dict.fromkeys(usage, "h100")}
        workload["status"] = {
            "admission": {"clusterQueue": team, "podSetAssignments": [assignment]},
            "conditions": [_condition(kind, True, kind, "", at) for kind in ("QuotaReserved", "Admitted", "PodsReady")],
        }
        if job:
            job["spec"]["suspend"], job["status"] = False, {"active": pods, "ready": pods, "startTime": format_time(at)}
        self.running[team].append(workload)
        made = [_copy(self._first["Pod"], f"{name}-{index}", team) for index in range(pods)]
        for pod in made:
            pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"] = name
            pod["status"]["phase"] = "Running"
        return made

    def finish(self, team: str, at: float) -> Json:
        workload = self.running[team].pop(0)
        workload["status"]["conditions"].append(_condition("Finished", True, "Succeeded", "", at))
        return workload

    def _held(self, team: str) -> Counter[str]:
        held: Counter[str] = Counter()
        for workload in self.running[team]:
            for resource, amount in workload["status"]["admission"]["podSetAssignments"][0]["resourceUsage"].items():
                held[resource] += int(amount.rstrip("mGi"))
        return held

    def cluster_queue(self, team: str) -> Json:
        """Its GPUs are just used up, so that every finish and admission changes what its cohort has free."""
        queue, held = _copy(self._first["ClusterQueue"], team), self._held(team)
        queue["metadata"]["uid"] = team
        nominal = {"cpu": "1000", "memory": "4Ti", _GPU: str(max(self._quota[team][_GPU], 2))}
        quotas = [{"name": resource, "nominalQuota": amount} for resource, amount in nominal.items()]
        queue["spec"]["resourceGroups"] = [
            {"coveredResources": [*nominal], "flavors": [{"name": "h100", "resources": quotas}]}
        ]
        queue["spec"]["cohortName"] = "shared" if team in self.teams[:COHORT_SIZE] else None
        units = {"cpu": "m", "memory": "Gi", _GPU: ""}
        usage = [{"name": "h100", "resources": [{"name": r, "total": f"{held[r]}{unit}"} for r, unit in units.items()]}]
        queue["status"].update(flavorsReservation=usage, flavorsUsage=usage, pendingWorkloads=len(self.waiting[team]))
        return queue

    def positions(self, team: str) -> dict[str, Json]:
        items = [visibility_item(workload, index, index) for index, workload in enumerate(self.waiting[team])]
        return {
            f"{_VISIBILITY}/clusterqueues/{team}/pendingworkloads": {"kind": "PendingWorkloadsSummary", "items": items}
        }

    def _unrelated(self, number: int) -> list[Json]:
        """This many Pods that have nothing to do with Kueue, and a Warning Event about each."""
        pod = _copy(self._first["Pod"], "web", "default")
        pod["metadata"].update(labels={"app": "web"}, annotations={}, ownerReferences=[], managedFields=[])
        made = []
        for index in range(number):
            name = f"web-{index:06}"
            event = _copy(self._first["Event"], f"{name}.1", "default")
            event.update(
                involvedObject={"kind": "Pod", "name": name, "namespace": "default"}, message=f"{name} is unwell"
            )
            made += [{**pod, "metadata": {**pod["metadata"], "name": name, "uid": name}}, event]
        return made
