"""What a Job's rows of `why` mean for one who waits for it."""

from enum import Enum, auto

from ...diagnosis.reasons.codes import Reason
from ...model.errors import BoardError
from ...model.times import parse_time
from ..clients import JsonReply
from ..rows import ReplyRow


class Verdict(Enum):
    REACHED = auto()
    NOT_YET = auto()
    UNREACHABLE = auto()
    """It never starts, has failed or is gone."""
    UNKNOWABLE = auto()
    """Whether it is there cannot be read."""


_SETTLING_SECONDS = {Verdict.REACHED: 0, Verdict.NOT_YET: 0, Verdict.UNREACHABLE: 5, Verdict.UNKNOWABLE: 30}
"""How long a verdict must hold. A Job whose Workload is being replaced looks gone for a moment."""
_APPEARING_SECONDS = 15
"""How long a Job that was just submitted may take to show. Without the right to watch, lists are 10 s apart."""
_LAG_SECONDS = 5
"""How far a service's first replies may lag. From before a Job was submitted, they tell of an earlier one's end."""


def verdict_of(row: ReplyRow, goal: str) -> Verdict:
    """Return what one row says. A Job that has succeeded has been admitted and has run, too."""
    reason = row["reason"]
    if reason == Reason.FINISHED:
        return Verdict.REACHED if row["succeeded"] else Verdict.UNREACHABLE
    if reason == Reason.NOT_FOUND or row["never_starts"]:
        return Verdict.UNREACHABLE
    if goal == "admitted" and row["status"] == "admitted" and reason != Reason.EVICTING:
        return Verdict.REACHED
    if goal == "running" and row["running"] is None:
        return Verdict.UNKNOWABLE
    if goal == "running" and row["running"]:
        return Verdict.REACHED
    return Verdict.NOT_YET


class Judge:
    """Takes the replies in turn, and says when their verdict has held for long enough to end the wait.

    Through an outage the replies are stale, and only a Job that has reached its goal ends the wait.
    """

    why_unknowable = (
        "its Pods cannot be seen, and nothing else tells whether they run; "
        "wait --for admitted, or ask a service or the worker cluster"
    )

    def __init__(self, goal: str) -> None:
        self.verdict = Verdict.NOT_YET
        self.is_settled = False
        self._goal = goal
        self._first_as_of: int | None = None
        self._held_since = 0.0
        self._first_received_at = 0.0
        self._was_found = False
        self._was_unfinished = False

    @property
    def has_seen_any(self) -> bool:
        return self._first_as_of is not None

    def see(self, reply: JsonReply, received_at: float) -> None:
        """Take the next reply. The time is the caller's, since the clock of a service of saved files stands still."""
        row = reply["rows"][0]
        if row["reason"] == Reason.UNKNOWN and row["found_in"]:
            raise BoardError(f"{row['job']} is in several namespaces ({row['found_in']}); choose one with -n")
        as_of = parse_time(reply["meta"]["as_of"])
        if self._first_as_of is None:
            self._first_as_of = as_of
            self._first_received_at = received_at

        # What was last read before the wait began may be about an earlier Job of the same name.
        is_outdated = reply["meta"]["stale"] and as_of <= self._first_as_of
        verdict = Verdict.NOT_YET if is_outdated else verdict_of(row, self._goal)
        if verdict is not self.verdict:
            self.verdict = verdict
            self._held_since = received_at
        self._was_found |= row["reason"] != Reason.NOT_FOUND
        needed_seconds = _SETTLING_SECONDS[verdict] if self._was_found else _APPEARING_SECONDS
        held_seconds = 0 if reply["meta"]["stale"] else received_at - self._held_since
        self._was_unfinished |= row["reason"] != Reason.FINISHED
        may_be_earlier_job = not self._was_unfinished and received_at - self._first_received_at < _LAG_SECONDS
        self.is_settled = verdict is not Verdict.NOT_YET and held_seconds >= needed_seconds and not may_be_earlier_job
