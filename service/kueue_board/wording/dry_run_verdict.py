"""A dry run's answer in a few words, for the site's badge and the terminal's heading."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..diagnosis.reasons.codes import Reason, Tone


class Verdict(NamedTuple):
    """The words, as they stand within a sentence, and their colour."""

    text: str
    tone: Tone


def dry_run_verdict(row: Mapping[str, Any]) -> Verdict | None:
    """Return the verdict on a row of `dry-run`, or None where its reason says it all."""
    outcome = row.get("outcome")
    if row["reason"] != Reason.PENDING_EVALUATION and outcome != "preempts":
        return None
    if row.get("held_back_by") == "kueue":
        return Verdict("does not start: Kueue is not working", "blocked")
    if outcome in ("starts", "preempts") and row.get("nodes_have_room") is False:
        return Verdict("gets quota, but the Nodes have no room", "blocked")
    if outcome in ("starts", "preempts") and row.get("held_back_by") == "resource_quota":
        return Verdict("gets quota, but a ResourceQuota is in the way", "blocked")
    if outcome == "preempts":
        return Verdict("starts by preempting", "ok")
    if row["starts_now"]:
        return Verdict("starts now", "ok")
    if row["starts_now"] is False:
        return Verdict("does not start now", "waiting")
    if outcome == "unknown":
        return Verdict("may or may not start now", "unknown")
    return Verdict("quota is free now", "waiting")
