"""Write the demo's cluster: several recordings side by side, as if taken at one moment."""

import gzip
import json
from pathlib import Path
from typing import Any

from kueue_board.model.times import format_time, parse_time
from kueue_board.sources.demo import STORED_AT, shifted
from kueue_board.sources.snapshot import redacted
from kueue_board.sources.snapshot_format import FORMAT, HEADER

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "service/kueue_board/sources/demo.json.gz"

# Each recording, the namespaces to take (or all), and new names for what would clash.
_PARTS: tuple[tuple[str, set[str] | None, dict[str, str]], ...] = (
    ("zoo-v0.19.2", None, {}),
    ("busy-v0.19.2", {"east", "west", "mixed"}, {"mixed": "lab"}),
    ("owners-v0.19.2", {"train"}, {}),
    ("edges-v0.19.2", {"blocks"}, {}),
)


def _part(name: str, namespaces: set[str] | None, renames: dict[str, str]) -> list[dict[str, Any]]:
    folder = ROOT / "tests/recordings" / name
    recorded_at = parse_time(json.loads((folder / "expected.json").read_text())["recorded_at"])
    items = json.loads(gzip.decompress((folder / "objects.json.gz").read_bytes()))["items"]
    items = [item for item in items if item["kind"] != "Event" or item["type"] == "Warning"]
    replies = json.loads((folder / "visibility.json").read_text())
    if namespaces:
        items = _reached_from(items, namespaces)
    queues = {item["metadata"]["name"] for item in items if item["kind"] == "ClusterQueue"}
    items += [reply for path, reply in replies.items() if "/clusterqueues/" in path and path.split("/")[-2] in queues]
    text = shifted(json.dumps(redacted(items)), STORED_AT - recorded_at)
    for old, new in renames.items():
        text = text.replace(f'"{old}"', f'"{new}"').replace(f"ClusterQueue {old}", f"ClusterQueue {new}")
    parsed: list[dict[str, Any]] = json.loads(text)
    return parsed


def _reached_from(items: list[dict[str, Any]], namespaces: set[str]) -> list[dict[str, Any]]:
    """What is in these namespaces, and the cluster-wide objects that it names, directly or through others."""
    kept = [item for item in items if item["metadata"].get("namespace") in namespaces]
    shared = [item for item in items if "namespace" not in item["metadata"]]
    for kind in ("Namespace", "ClusterQueue", "ResourceFlavor", "Topology", "WorkloadPriorityClass"):
        text = json.dumps(kept)
        kept += [item for item in shared if item["kind"] == kind and f'"{item["metadata"]["name"]}"' in text]
    selectors = [item["spec"].get("nodeLabels") for item in kept if item["kind"] == "ResourceFlavor"]
    nodes = (item for item in shared if item["kind"] == "Node")
    return kept + [n for n in nodes if any(s and s.items() <= n["metadata"]["labels"].items() for s in selectors)]


def render() -> bytes:
    items: dict[object, dict[str, Any]] = {}
    for part in _PARTS:
        for item in _part(*part):
            meta = item["metadata"]
            items.setdefault((item["kind"], meta.get("namespace"), meta.get("name") or len(items)), item)
    header = {"format": FORMAT, "time": format_time(STORED_AT)}
    document = {"apiVersion": "v1", "kind": "List", HEADER: header, "items": list(items.values())}
    return json.dumps(document, separators=(",", ":")).encode()


if __name__ == "__main__":
    TARGET.write_bytes(gzip.compress(render(), mtime=0))
