"""The two rows of links at the top of a page. A tenant is offered only what it may open."""

from collections.abc import Mapping
from typing import NamedTuple

from ...tables.catalog import TABLES
from .links import href

_GROUPS: Mapping[str, Mapping[str, str]] = {
    "Overview": {"": "Overview"},
    "Jobs": {
        "pending-workloads": "Pending", "admitted-workloads": "Admitted", "jobs": "All Jobs", "summary": "Summary",
    },
    "Queues": {
        "cluster-queues": "ClusterQueues", "local-queues": "LocalQueues", "cohorts": "Cohorts",
        "namespaces": "Namespaces", "fair-share": "Fair share", "problems": "Problems",
    },
    "Capacity": {
        "capacity": "Nodes", "domains": "Topology", "quotas": "Quotas", "resource-flavors": "Flavors",
        "worker-clusters": "Workers", "what-if": "What if",
    },
    "History": {"usage": "Usage", "timeline": "Timeline"},
    "Dry run": {"dry-run": "Dry run"},
    "More": {"browse": "More"},
}  # fmt: skip


class Tab(NamedTuple):
    label: str
    href: str
    current: bool = False


def may_open(page: str, sees_all: bool) -> bool:
    return sees_all or page not in TABLES or TABLES[page].visible is not None


def navigation(here: str, sees_all: bool) -> tuple[list[Tab], list[Tab]]:
    """The groups, and the pages of the one that is open."""
    groups, pages = [], []
    for label, group in _GROUPS.items():
        tabs = [Tab(title, href(page), page == here) for page, title in group.items() if may_open(page, sees_all)]
        groups.append(Tab(label, tabs[0].href, here in group))
        if here in group and len(tabs) > 1:
            pages = tabs
    return groups, pages
