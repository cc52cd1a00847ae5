"""Telling Kueue's release and its feature gates from what the cluster or the files show."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .errors import MalformedError, excerpt
from .kueue_manager import KueuePod, feature_gate_args
from .release import ASSUMED_RELEASE, BEFORE_V1BETA2, LAST_PATCH, Release, Version, minor_releases

OLDEST_SUPPORTED = Version(0, 11, 0)
_NUMBER = re.compile(r"v?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3})(?:[-+][\w.-]+)?)?")
# Without the "v", a number above 0.x is that of a vendor's build or of a chart around Kueue's.
_IN_TAG = re.compile(r"(?:^(?=0)|\bv)([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})\b")
_TRUE = ("1", "t", "true")


class FoundRelease(NamedTuple):
    """Kueue's release, and what shows it."""

    release: Release
    evidence: str
    """It completes "by ...", and names nothing of the cluster's, since every caller reads it."""


def parse_release(text: str) -> Release:
    """Read `0.19.2`, `0.19` for any of its patches, or a range as `Release` prints it."""
    first, _, last = text.strip().partition(" to ")
    oldest = _parse_version(first, patch_if_missing=0)
    newest = _parse_version(last or first, patch_if_missing=LAST_PATCH)
    if oldest is None or newest is None or oldest > newest:
        raise MalformedError(f"{excerpt(text)} is not a release of Kueue, such as 0.19.2 or 0.19")
    return Release(oldest, newest)


def _parse_version(text: str, patch_if_missing: int) -> Version | None:
    match = _NUMBER.fullmatch(text)
    if match is None:
        return None
    major, minor, patch = match.groups()
    return Version(int(major), int(minor), patch_if_missing if patch is None else int(patch))


def parse_gates(text: str) -> dict[str, bool]:
    """Read feature gates as Kueue's command line has them: `Name=true,Other=false`."""
    gates = {}
    for entry in text.split(","):
        name, equals, value = entry.partition("=")
        if equals:
            gates[name.strip()] = value.strip().lower() in _TRUE
    return gates


def format_gates(gates: Mapping[str, bool]) -> str:
    return ",".join(f"{name}={str(is_on).lower()}" for name, is_on in sorted(gates.items()))


def _working(pods: Collection[KueuePod]) -> list[KueuePod]:
    """Return the Pods that may be the leader, the oldest first. If none runs, those that are about to are returned."""
    current = [pod for pod in pods if not pod.terminating and pod.phase not in ("Succeeded", "Failed")]
    ready = [pod for pod in current if pod.ready]
    return sorted(ready or current, key=lambda pod: (pod.created or 0, pod.name))


def command_line_gates(pods: Collection[KueuePod]) -> tuple[tuple[str, bool], ...] | None:
    """Return the feature gates among the arguments of Kueue's Pods, or None if no Pod is seen."""
    working = _working(pods)
    if not working:
        return None
    gates: dict[str, bool] = {}
    # In a rollout, the oldest Pod leads until it is gone.
    for argument in feature_gate_args(working[0].args):
        _, _, value = argument.partition("=")
        gates.update(parse_gates(value))
    return tuple(sorted(gates.items()))


def release_by_pods(pods: Collection[KueuePod]) -> FoundRelease | None:
    """Return the release that Kueue's Pods run. During an upgrade it is a range."""
    working = _working(pods)
    by_image = _range_of(_image_tag(pod.image) for pod in working)
    if by_image:
        return FoundRelease(by_image, "the image tag of Kueue's Pods")
    return release_by_labels((pod.version_label for pod in working), "Kueue's Pods")


def release_by_labels(values: Iterable[str | None], labelled: str) -> FoundRelease | None:
    """Return the release that the label `app.kubernetes.io/version` gives."""
    release = _range_of(values)
    # Kueue's chart has set the label only since 0.11, so a lower number is that of another chart.
    if release is None or release.oldest < OLDEST_SUPPORTED:
        return None
    return FoundRelease(release, f"the label app.kubernetes.io/version of {labelled}")


def _image_tag(image: str | None) -> str:
    without_digest, _, _ = (image or "").partition("@")
    _, _, name_and_tag = without_digest.rpartition("/")
    _, _, tag = name_and_tag.partition(":")
    return tag


def _range_of(tags: Iterable[str | None]) -> Release | None:
    matches = [_IN_TAG.search(tag or "") for tag in tags]
    versions = [Version(*map(int, match.groups())) for match in matches if match]
    return Release(min(versions), max(versions)) if versions else None


def release_before_v1beta2(cohorts: str | None, topologies: str | None) -> Release:
    """Return the releases that have Cohorts and Topologies in these API versions. Either may be unknown."""
    if cohorts == "v1alpha1":
        return minor_releases(11, 12)
    if topologies == "v1alpha1":
        return minor_releases(13 if cohorts else 11, 13)
    if topologies:
        return minor_releases(14, 14)
    return minor_releases(13, 14) if cohorts else BEFORE_V1BETA2


def release_by_objects(api_versions: Mapping[str, str | None]) -> FoundRelease:
    """Return the release that the objects' API versions suggest. Those are given by source."""
    if api_versions.get("clusterqueues") != "v1beta1":
        return FoundRelease(ASSUMED_RELEASE, "default, since nothing tells the release")
    evidence = "the API versions of Kueue's objects"
    if api_versions.get("visibility") == "v1beta2":
        return FoundRelease(minor_releases(15, 15), evidence)
    return FoundRelease(release_before_v1beta2(api_versions.get("cohorts"), api_versions.get("topologies")), evidence)
