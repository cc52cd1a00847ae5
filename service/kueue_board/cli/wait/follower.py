"""One Job's row of `why`, again and again, through outages and the replacement of its Pods."""

import queue
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...diagnosis.reasons.codes import Reason
from ...model.errors import BoardError
from ...tables.errors import NotLoadedError
from ..clients import JsonReply, QueryPairs, UnavailableError, reply_of
from ..clients.target import Target

if TYPE_CHECKING:
    from ...model.workload import Workload

_COLUMNS = "namespace,job,job_kind,workload,reason,summary,status,never_starts,running,succeeded,found_in"
_RETRY_SECONDS = 2
_PASSING_ERRORS = (UnavailableError, NotLoadedError)


class _OwnerFoundError(Exception):
    """Ends a watch, so that the next can ask for the owner by its own name."""


class Follower:
    """Asks in a thread of its own, so that a source that hangs cannot delay the time-out."""

    def __init__(self, target: Target, parameters: dict[str, str], looks_once: bool) -> None:
        self._target = target
        self._parameters = parameters
        self._looks_once = looks_once
        self._answers: queue.Queue[JsonReply | Exception] = queue.Queue()
        self._workload: tuple[str, str] | None = None
        """The namespace and name of the Job's latest Workload."""
        self._finish_reason: str | None = None
        """Why that one finished, if it was deleted as finished."""

    def answers(self, deadline: float) -> Iterator[JsonReply | BoardError]:
        """Yield each reply, and each error that may pass, until `time.monotonic()` reaches the deadline."""
        threading.Thread(target=self._keep_asking, daemon=True).start()
        while time.monotonic() < deadline:
            seconds_left = max(deadline - time.monotonic(), 0)
            try:
                answer = self._answers.get(timeout=min(seconds_left, threading.TIMEOUT_MAX))
            except queue.Empty:
                return
            if isinstance(answer, Exception) and not isinstance(answer, _PASSING_ERRORS):
                raise answer
            yield answer
            self._answers.task_done()

    def _keep_asking(self) -> None:
        while True:
            try:
                self._ask()
            except _OwnerFoundError:
                continue
            except Exception as error:
                self._hand_over(error)
            time.sleep(_RETRY_SECONDS)

    def _ask(self) -> None:
        client = self._target.client(self._note_deleted)
        pairs: QueryPairs = [*self._parameters.items(), ("columns", _COLUMNS)]
        if self._looks_once:
            self._hand_over(reply_of(client, "why", pairs))
        else:
            client.watch("why", pairs, self._on_reply)

    def _on_reply(self, reply: JsonReply) -> None:
        row = reply["rows"][0]
        if row["workload"]:
            self._workload = (row["namespace"], row["workload"])
            self._finish_reason = None
        elif row["reason"] == Reason.NOT_FOUND and self._finish_reason is not None:
            from ...diagnosis.why.progress import means_success  # Late, since asking a service needs no analysis.

            row["reason"] = Reason.FINISHED
            row["summary"] = f"It has finished ({self._finish_reason}), and has been deleted."
            row["succeeded"] = means_success(self._finish_reason)
        self._hand_over(reply)

        # A Pod or a child Job is deleted on eviction, and its owner goes on.
        if row["workload"] and row["job_kind"] and self._parameters.get("job", row["job"]) != row["job"]:
            self._parameters = {"namespace": row["namespace"], "job": row["job"], "job_kind": row["job_kind"]}
            raise _OwnerFoundError

    def _note_deleted(self, workload: "Workload") -> None:
        """Keep how the Job's Workload ended. With `ttlSecondsAfterFinished: 0` it is gone before the next look."""
        finished = workload.true_condition("Finished")
        if finished and (workload.namespace, workload.name) == self._workload:
            self._finish_reason = finished.reason or ""

    def _hand_over(self, answer: JsonReply | Exception) -> None:
        """Pass an answer on, and rest until it has been dealt with. After the last one, that is for good."""
        self._answers.put(answer)
        self._answers.join()
