"""Tables by the names that kubectl's users type."""

from .layouts import table_names

SHORT_NAMES = {
    "cq": "cluster-queues",
    "lq": "local-queues",
    "wl": "workloads",
    "pending": "pending-workloads",
    "admitted": "admitted-workloads",
    "running": "jobs",
    "rf": "resource-flavors",
    "flavors": "resource-flavors",
    "ac": "admission-checks",
    "wpc": "priority-classes",
    "ns": "namespaces",
    "po": "pods",
}
IMPLIED_FILTERS = {"running": {"stage": "running"}}
"""The short names that mean only some rows of their table."""
_KUBECTL_NAMES = {"queues": "local-queues", "workloadpriorityclasses": "priority-classes"}


def table_name(typed: str) -> str:
    """Return the name of the table that is meant, whatever the case, hyphens or number.

    A name that is none of ours stays as it is: a newer service may have that table.
    """
    names = {name.replace("-", ""): name for name in table_names()} | SHORT_NAMES | _KUBECTL_NAMES
    without_group = typed.lower().removesuffix(".kueue.x-k8s.io")
    word = without_group.replace("-", "").replace("_", "")
    for form in (word, f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies"):
        if form in names:
            return names[form]
    return typed
