"""The packing of Pods on Nodes, against trying every way."""

from itertools import product
from random import Random

import pytest

from kueue_board.diagnosis.reasons.packing import EqualPods, NodeRoom
from kueue_board.model.nodes import Node, NodeUsage
from kueue_board.scheduler.flavors import UndecidedError
from kueue_board.scheduler.snapshot import Budget


def some_way_fits(groups, usage):
    pods = [group for group in groups for _ in range(group.pods)]
    for chosen in product(*(group.nodes for group in pods)):
        free = {
            (node.name, resource): amount - usage[node.name].requested.get(resource, 0)
            for node in chosen
            for resource, amount in node.allocatable.items()
        }
        for group, node in zip(pods, chosen, strict=True):
            for resource, amount in group.requests:
                free[node.name, resource] -= amount
        if min(free.values()) >= 0:
            return True
    return False


def test_a_certain_answer_is_right_and_few_are_uncertain():
    rng = Random(1)
    answers = []
    for _ in range(600):
        nodes = [Node(name, {}, {"a/gpu": rng.choice((4, 8)), "cpu": 16, "pods": 3}) for name in "xyz"]
        usage = {node.name: NodeUsage({"a/gpu": rng.randint(0, 3)}, {}) for node in nodes}
        groups = [
            EqualPods(
                rng.randint(1, 2),
                (("a/gpu", rng.randint(1, 5)), ("cpu", rng.randint(1, 9)), ("pods", 1)),
                rng.sample(nodes, rng.randint(2, 3)),
            )
            for _ in range(rng.randint(1, 3))
        ]
        unpacked = NodeRoom(usage, Budget()).refuses(groups)
        answer = True if unpacked is None else False if unpacked.certain else None
        assert answer in (None, some_way_fits(groups, usage)), groups
        answers.append(answer)
    assert min(answers.count(True), answers.count(False)) > 100
    assert answers.count(None) < 60


def test_filling_many_nodes_passes_over_each_only_a_few_times():
    nodes = [Node(str(number), {}, {"cpu": 1}) for number in range(5_000)]
    room = NodeRoom({}, Budget(3 * len(nodes)))
    one_pod = EqualPods(1, (("cpu", 1), ("pods", 1)), nodes)
    assert sum(room.take(one_pod) for _ in range(6_000)) == len(nodes)
    with pytest.raises(UndecidedError):
        NodeRoom({}, Budget(100)).fitting(one_pod._replace(pods=200))
