"""The two rows of links at the top of a page. A tenant is offered only what it may open."""

from collections.abc import Mapping
from typing import NamedTuple

from ...tables.catalog import TABLES
from .links import href

_GROUPS: Mapping[str, Mapping[str, str]] = {
    "Overview": {"": "Overview"},
    "Jobs": {
        "pending-workloads": "Pending",
        "admitted-workloads": "Admitted",
        "jobs": "All Jobs",
        "summary": "Summary",
    },
    "Queues": {
        "cluster-queues": "ClusterQueues",
        "local-queues": "LocalQueues",
        "cohorts": "Cohorts",
        "namespaces": "Namespaces",
        "fair-share": "Fair share",
        "problems": "Problems",
    },
    "Capacity": {
        "capacity": "Capacity",
        "nodes": "Nodes",
        "outside-kueue": "Outside Kueue",
        "domains": "Topology",
        "quotas": "Quotas",
        "resource-flavors": "Flavors",
        "worker-clusters": "Workers",
        "what-if": "What if",
        "replay": "Replay",
    },
    "History": {"usage": "Usage", "runs": "Runs", "timeline": "Timeline"},
    "Dry run": {"dry-run": "Dry run"},
    "More": {"browse": "More"},
}
"""By a group's label, its pages and their labels."""


class Tab(NamedTuple):
    """One link in a row of them."""

    label: str
    href: str
    current: bool = False


class Navigation(NamedTuple):
    """The two rows."""

    groups: list[Tab]
    """Each leads to its first page."""
    pages: list[Tab]
    """Those of the open group, unless it has only one."""


def may_open(page: str, sees_all: bool) -> bool:
    """Return whether a page is open to the caller. Some tables are closed to tenants."""
    return sees_all or page not in TABLES or TABLES[page].visible is not None


def navigation(here: str, sees_all: bool) -> Navigation:
    """Return the links for the page `here`."""
    groups = []
    open_pages = []
    for group_label, pages in _GROUPS.items():
        tabs = [Tab(label, href(page), page == here) for page, label in pages.items() if may_open(page, sees_all)]
        is_open = here in pages
        groups.append(Tab(group_label, tabs[0].href, is_open))
        if is_open and len(tabs) > 1:
            open_pages = tabs
    return Navigation(groups, open_pages)
