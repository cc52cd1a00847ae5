"""Several recordings as one cluster, for the variety of their reasons and kinds."""

import json

from kueue_board.model.times import parse_time
from kueue_board.sources.demo import shifted
from tests.support import recordings

NOW = "2026-01-01T00:00:00Z"
# Each recording, with the namespaces to take (or all).
_PARTS = {"zoo": None, "busy": {"east", "west"}, "owners": {"train"}, "edges": {"blocks"}}


def _part(name, namespaces):
    recording = recordings.load(f"{name}-v0.19.2")
    items = _reached_from(recording.objects, namespaces) if namespaces else recording.objects
    paths = {f"clusterqueues/{item['metadata']['name']}/" for item in items if item["kind"] == "ClusterQueue"}
    items += [reply for path, reply in recording.visibility.items() if any(each in path for each in paths)]
    return json.loads(shifted(json.dumps(items), parse_time(NOW) - parse_time(recording.expected["recorded_at"])))


def _reached_from(items, namespaces):
    """What is in these namespaces, and the cluster-wide objects that it names, directly or through others."""
    kept = [item for item in items if item["metadata"].get("namespace") in namespaces]
    shared = [item for item in items if "namespace" not in item["metadata"]]
    for kind in ("Namespace", "ClusterQueue", "ResourceFlavor", "Topology", "WorkloadPriorityClass"):
        text = json.dumps(kept)
        kept += [item for item in shared if item["kind"] == kind and f'"{item["metadata"]["name"]}"' in text]
    selectors = [item["spec"].get("nodeLabels") for item in kept if item["kind"] == "ResourceFlavor"]
    nodes = (item for item in shared if item["kind"] == "Node")
    return kept + [n for n in nodes if any(s and s.items() <= n["metadata"]["labels"].items() for s in selectors)]


def objects():
    """Where names clash, the first wins."""
    items = {}
    for item in (item for part in _PARTS.items() for item in _part(*part)):
        meta = item["metadata"]
        items.setdefault((item["kind"], meta.get("namespace"), meta.get("name") or len(items)), item)
    return list(items.values())
