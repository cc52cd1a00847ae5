"""Who submits what during the week."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from .cluster import DAY, HOUR, NOW

_MIDNIGHT = NOW - 16 * HOUR
"""The week ends at four on a Thursday afternoon."""
_WEEKEND = (-4, -5)
_RUSH = 1.25
"""The last day is the one before a deadline."""


class Submission(NamedTuple):
    path: str
    """Namespace, LocalQueue and name."""
    user: str
    pods: int
    gpus: int
    """Of each Pod."""
    hours: float
    model: str | None = None
    kind: str = "Job"
    priority: str = "normal"
    one_rack: bool = False
    fault: str | None = None
    created: int = 0


# How many come on a working day. `hours` is their median.
_FAMILIES = (
    (1.3, Submission("llm/main/pretrain", "llm-pretraining", 3, 8, 14, "h100", "JobSet", one_rack=True)),
    (15, Submission("llm/main/finetune", "llm-alignment", 1, 8, 4, "h100", "PyTorchJob")),
    (22, Submission("llm/main/ablation", "llm-pretraining", 1, 4, 3, "h100", priority="low")),
    (4, Submission("llm/main/release-eval", "release-bot", 1, 8, 1, "h100", priority="urgent")),
    (4, Submission("vision/main/diffusion", "vision-generative", 2, 8, 7, "h100", "PyTorchJob", one_rack=True)),
    (20, Submission("vision/main/detector", "vision-perception", 1, 4, 3)),
    (3, Submission("speech/main/asr", "speech-recognition", 1, 4, 5, kind="PyTorchJob")),
    (12, Submission("speech/main/tts", "speech-synthesis", 1, 1, 2.5)),
    (9, Submission("recsys/main/ranker", "recsys-pipeline", 2, 4, 4, "a100", "RayJob")),
    (14, Submission("recsys/main/embeddings", "recsys-pipeline", 1, 1, 1.5)),
    (22, Submission("llm/sweeps/lr-sweep", "sweep-agent", 1, 2, 4, priority="low")),
    (22, Submission("vision/sweeps/augment-sweep", "sweep-agent", 1, 1, 5, priority="low")),
    (16, Submission("llm/notebooks/notebook", "llm-alignment", 1, 1, 4)),
    (10, Submission("vision/notebooks/notebook", "vision-perception", 1, 1, 3)),
    (5, Submission("speech/notebooks/notebook", "speech-synthesis", 1, 1, 3)),
    (8, Submission("recsys/burst/batch-scoring", "recsys-pipeline", 1, 8, 3)),
    (5, Submission("robotics/main/grasp-sim", "robotics-simulation", 2, 1, 4)),
)

# How many hours ago each came. The manual and the tests know these by name.
_NAMED = (
    (51, Submission("llm/main/pretrain-405b", "llm-pretraining", 16, 8, 72, "h100", "JobSet")),
    (3.6, Submission("llm/main/finetune-8b", "llm-alignment", 1, 4, 4, "h100", "PyTorchJob", "low")),
    (1.7, Submission("speech/main/asr-large", "speech-recognition", 2, 8, 6, kind="JobSet", one_rack=True)),
    (27, Submission("vision/mian/segmenter", "vision-perception", 1, 4, 3)),
    (20, Submission("vision/main/video-gen", "vision-generative", 1, 8, 7, "h200", "PyTorchJob")),
    (9.5, Submission("speech/main/vocoder", "speech-synthesis", 1, 2, 99, fault="image")),
    (10.2, Submission("recsys/main/retrieval", "recsys-pipeline", 1, 4, 99, "a100", "RayJob", fault="no_pods")),
    (31, Submission("llm/main/distill", "llm-alignment", 1, 8, 4, "h100", fault="deactivated")),
    (5.3, Submission("robotics//nav-policy", "robotics-simulation", 1, 1, 4)),
    (3.35, Submission("recsys/main/train-ranker", "recsys-pipeline", 2, 4, 4, "a100")),
)


def _busyness(time: int) -> float:
    """At most 1, and about 0.5 over a working day."""
    day, second = divmod(time - _MIDNIGHT, DAY)
    rhythm = 0.15 + 0.85 * math.exp(-(((second / HOUR - 13) / 5.5) ** 2))
    return rhythm * (1 if day == 0 else (0.4 if day in _WEEKEND else 1) / _RUSH)


def submissions(random: Random) -> Iterator[Submission]:
    for per_day, family in _FAMILIES:
        time = NOW - 7 * DAY
        while (time := time + round(random.expovariate(2 * _RUSH * per_day / DAY))) < NOW - 60:
            if random.random() < _busyness(time):
                suffix = "".join(random.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
                fails = family.kind == "Job" and random.random() < 0.05
                hours = family.hours * random.lognormvariate(0, 0.35) * (0.2 if fails else 1)
                fault = "fails" if fails else None
                yield family._replace(path=f"{family.path}-{suffix}", hours=hours, fault=fault, created=time)
    for ago, named in _NAMED:
        yield named._replace(created=NOW - round(ago * HOUR) - random.randrange(300))
