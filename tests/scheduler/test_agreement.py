"""The dry run, `why` and the forecast all call the scheduler, so on any cluster they must agree."""

import json
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from kueue_board.forecast.scenario import describe
from kueue_board.forecast.simulation import Simulation
from kueue_board.model.steps import finish
from tests.support.properties import seeded
from tests.support.scenes import (
    API,
    NOW,
    Scene,
    admitted,
    cluster_queue,
    cohort,
    flavor,
    local_queue,
    pick,
    pod_set,
    workload,
)

FLAVORS = ("a", "b")


def random_cluster(rng):
    """Queues in two Cohorts of one tree, filled with Jobs for as long as a dry run says that the next would start."""
    fair = rng.random() < 0.4
    queues = {
        f"q{index}": {
            "groups": {name: {"cpu": (rng.randint(0, 6), rng.choice([None, None, 2]))} for name in FLAVORS},
            "cohortName": rng.choice(["left", "right"]),
            "queueingStrategy": rng.choice(["StrictFIFO", "BestEffortFIFO"]),
            "flavorFungibility": {
                "whenCanPreempt": rng.choice(["MayStopSearch", "TryNextFlavor"]),
                "whenCanBorrow": rng.choice(["MayStopSearch", "TryNextFlavor"]),
            },
            "preemption": {
                "withinClusterQueue": rng.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
                "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any"]),
            },
        }
        for index in range(rng.randint(1, 3))
    }
    used = {name: {each: {"cpu": 0} for each in FLAVORS} for name in queues}
    rest = [*map(flavor, FLAVORS), cohort("left", parent="top"), cohort("right", parent="top")]
    rest += [local_queue(name, name) for name in queues]
    rest += [
        {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": f"p{n}"}, "value": n}
        for n in range(3)
    ]

    def objects():
        made = [
            cluster_queue(name, spec["groups"], used=used[name], **{k: v for k, v in spec.items() if k != "groups"})
            for name, spec in queues.items()
        ]
        for each in made if fair else ():
            each["status"]["fairSharing"] = {"weightedShare": 0}
        return made + rest

    scene = Scene(*objects())
    for index in range(10):
        queue, name, cpus = rng.choice([*queues]), rng.choice(FLAVORS), rng.randint(1, 4)
        if cpus <= scene.one("quotas", cluster_queue=queue, flavor=name, columns="available")["available"]:
            used[queue][name]["cpu"] += cpus
            details = {"queue": queue, "in_flavor": name, "queueName": queue, "priority": rng.randint(0, 2)}
            rest.append(admitted(f"run-{index}", {"cpu": cpus}, **details))
            scene = Scene(*objects())
    return objects(), [*queues]


class Endless:
    def seconds(self, traits, elapsed=0):
        return elapsed + 10_000


def starts_in_the_first_cycles(state):
    (tree,) = state.trees.values()
    queues = finish(describe(state, tree, front=100))
    snapshot = tree.snapshot.recounted(holder.admitted for queue in queues for holder in queue.holders)
    simulation = Simulation(snapshot, queues, state.view.now, Endless(), Random(0), {})
    finish(simulation.play([], budget=10_000))
    return 0 in simulation.starts.values()


def test_the_dry_run_why_and_the_forecast_agree():
    outcomes = set()

    @seeded(150)
    @given(st.integers(0, 2**32))
    def check(seed):
        rng = Random(seed)
        objects, queues = random_cluster(rng)
        queue, priority = rng.choice(queues), rng.randint(0, 2)
        pod_sets = [pod_set({"cpu": rng.randint(1, 4)}, name=f"set-{index}") for index in range(rng.randint(1, 2))]
        asked = {"local_queue": queue, "priority_class": f"p{priority}", "pod_sets": json.dumps(pod_sets)}
        before = Scene(*objects).one("dry-run", namespace="team", **asked)
        submitted = workload("new", *pod_sets, queueName=queue, priority=priority)
        submitted["metadata"]["creationTimestamp"] = NOW
        after = Scene(*objects, submitted)
        same = "outcome reason flavor shortfall"
        assert pick(after.why("new"), same) == pick(before, same)
        assert starts_in_the_first_cycles(after.state) == (before["outcome"] in ("starts", "preempts"))
        outcomes.add(before["outcome"])

    check()
    assert outcomes == {"starts", "preempts", "waits", "never"}
