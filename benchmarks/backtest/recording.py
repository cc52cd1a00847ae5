"""Write a run as a recording: objects.json.gz, visibility.json and expected.json."""

import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
DURATIONS = {
    "activeDeadlineSeconds",
    "maximumExecutionTimeSeconds",
    "accumulatedPastExecutionTimeSeconds",
    "kueue.x-k8s.io/max-exec-time-seconds",
    "admitted_after_seconds",
}


def to_seconds(instant: str) -> float:
    return datetime.fromisoformat(instant).timestamp()


def to_instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def stretched(value: Any, now: float, factor: int, key: str = "") -> Any:
    """Move every instant `factor` times further from `now`, and lengthen every duration to match."""
    if isinstance(value, dict):
        return {k: stretched(v, now, factor, k) for k, v in value.items() if k != "managedFields"}
    if isinstance(value, list):
        return [stretched(item, now, factor) for item in value]
    if key in DURATIONS:
        return type(value)(int(value) * factor)
    if isinstance(value, str) and INSTANT.fullmatch(value):
        return to_instant(now + (to_seconds(value) - now) * factor)
    return value


def write(
    folder: Path, objects: list[Any], visibility: dict[str, Any], expected: dict[str, Any], stretch: int = 1
) -> None:
    now = to_seconds(expected["recorded_at"])
    if stretch != 1:
        expected = {**expected, "clock_stretched_by": stretch}
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    listing_text, visibility_text, expected_text = (
        json.dumps(stretched(part, now, stretch), separators=(",", ":")) + "\n"
        for part in (listing, visibility, expected)
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "objects.json.gz").write_bytes(gzip.compress(listing_text.encode(), mtime=0))
    (folder / "visibility.json").write_text(visibility_text)
    (folder / "expected.json").write_text(expected_text)
