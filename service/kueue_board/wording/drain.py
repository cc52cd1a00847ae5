"""Wording for a drain of Nodes as a whole."""

from collections.abc import Mapping

from .times import time_of_day
from .units import counted, listing


def emptying_note(nodes: int, jobs: int, last_limit: int | None, without_limit: int) -> str:
    """Return when the Nodes would be empty if they were only cordoned."""
    opening = f"If the {counted(nodes, 'Node')} were only cordoned,"
    if not jobs:
        return f"No Job of Kueue's is seen on the {counted(nodes, 'Node')}."
    if last_limit is None:
        return f"{opening} no time limit would end the {counted(jobs, 'Job')} there."
    if without_limit:
        others = counted(without_limit, "Job")
        return f"{opening} time limits would end all but {others} there by {time_of_day(last_limit)}."
    return f"{opening} time limits would end every Job of Kueue's there by {time_of_day(last_limit)}."


def outside_note(gpus_by_namespace: Mapping[str | None, int]) -> str:
    """Return a sentence on the GPUs of the Pods that Kueue did not admit."""
    gpus = counted(sum(gpus_by_namespace.values()), "GPU")
    namespaces = sorted(filter(None, gpus_by_namespace))
    where = f", in {listing(namespaces)}" if namespaces else ""
    return (
        f"Pods outside Kueue would be evicted too, and hold {gpus} there{where}. "
        "If they are made again, they take room that is counted as free here."
    )
