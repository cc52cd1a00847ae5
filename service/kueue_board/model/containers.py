"""What the statuses of a Pod's containers tell: why they wait, and whether one keeps crashing."""

from collections.abc import Sequence
from typing import NamedTuple

from .fields import Json, child, children, count, flag, instant, integer, word

_FEWEST_RESTARTS = 3
_LONGEST_RUN_SECONDS = 3600
"""A container that ran for longer before it failed is not taken to be in a loop."""
_MARGIN_SECONDS = 60


class CrashLoop(NamedTuple):
    """A container that fails and is restarted again and again. Between its back-offs it looks like any other."""

    container: str | None
    restarts: int
    reason: str | None
    """The kubelet's word for its last end, such as OOMKilled."""
    exit_code: int | None
    over_at: int | None
    """If it runs now: the time by which this run will have clearly outlasted the last one."""


def container_statuses(pod_status: Json) -> list[Json]:
    return [*children(pod_status, "initContainerStatuses"), *children(pod_status, "containerStatuses")]


def waiting_state(statuses: Sequence[Json]) -> Json:
    """Return the `waiting` state that best says why a Pod's containers wait. It is empty if none does."""
    states = []
    for container in statuses:
        waiting = child(child(container, "state"), "waiting")
        if waiting:
            states.append(waiting)
    # One container's trouble makes the others report PodInitializing.
    for waiting in states:
        if waiting.get("reason") != "PodInitializing":
            return waiting
    return states[0] if states else {}


def read_crash_loop(statuses: Sequence[Json]) -> CrashLoop | None:
    """Return the first container that is in a crash loop, if one is."""
    return next(filter(None, map(_crash_loop_of, statuses)), None)


def _crash_loop_of(container: Json) -> CrashLoop | None:
    restarts = count(container, "restartCount") or 0
    if restarts < _FEWEST_RESTARTS:
        return None
    state = child(container, "state")
    last_end = child(state, "terminated") or child(child(container, "lastState"), "terminated")
    exit_code = integer(last_end, "exitCode")
    reason = word(last_end, "reason")
    if not exit_code and reason != "OOMKilled":
        return None

    started = instant(last_end, "startedAt")
    finished = instant(last_end, "finishedAt")
    run_seconds = finished - started if started and finished else 0
    if run_seconds > _LONGEST_RUN_SECONDS:
        return None

    over_at = None
    running_since = instant(child(state, "running"), "startedAt")
    if running_since:
        over_at = running_since + 2 * run_seconds + _MARGIN_SECONDS
    elif flag(container, "ready"):
        return None
    return CrashLoop(word(container, "name"), restarts, reason, exit_code, over_at)
