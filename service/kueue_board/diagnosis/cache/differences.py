"""What has changed from one state to the next. Most changes are to a few Workloads, and to the usage of queues."""

from collections.abc import Mapping
from typing import Any

from ...model import kinds
from ...model.queues import ClusterQueue, Cohort, LocalQueue
from ...model.view import EVERYWHERE, View
from ..reasons.counting import pod_defaults


def changed_namespaces(view: View, last: View) -> set[str] | None:
    """Return the namespaces whose objects have changed, or None after a change that may bear on every namespace."""
    if not view.is_read_like(last) or pod_defaults(view) != pod_defaults(last):
        return None
    if any(bool(view.records[kind]) != bool(last.records[kind]) for kind in view.records):
        return None
    changed: set[str] = set()
    for kind in view.records:
        if kind.namespaced:
            changed |= _changed_keys(view.records[kind], last.records[kind])
    return changed | _changed_keys(view.of(kinds.NAMESPACES), last.of(kinds.NAMESPACES))


def has_the_same_setup(view: View, last: View) -> bool:
    """Return whether Kueue's set-up objects, its configuration and the Namespaces differ only in queues' usage."""
    if not view.is_read_like(last) or view.manifest_flaws != last.manifest_flaws:
        return False
    if view.release != last.release or view.config != last.config:
        return False
    for kind in (*kinds.SETUP, kinds.NAMESPACES):
        namespaces = _changed_keys(view.records[kind], last.records[kind]) if kind.namespaced else {EVERYWHERE}
        for namespace in namespaces:
            new = view.of(kind, namespace)
            old = last.of(kind, namespace)
            if any(_without_usage(new.get(name)) != _without_usage(old.get(name)) for name in _changed_keys(new, old)):
                return False
    return True


def _changed_keys(new: Mapping[str, Any], old: Mapping[str, Any]) -> set[str]:
    """Return the keys that were added, removed or given another object. The store keeps an object that is unchanged."""
    if new is old:
        return set()
    return {key for key, value in new.items() if old.get(key) is not value} | (old.keys() - new.keys())


def _without_usage(record: object) -> object:
    if isinstance(record, LocalQueue):
        return record._replace(reserved=None, used=None, kueue_pending=None, kueue_admitted=None, consumed=None)
    if isinstance(record, Cohort):
        return record._replace(weighted_share=None)
    if isinstance(record, ClusterQueue):
        share = None if record.weighted_share is None else 0  # That there is one shows that fair sharing is on.
        return record._replace(reserved=None, used=None, kueue_pending=None, kueue_admitted=None, weighted_share=share)
    return record
