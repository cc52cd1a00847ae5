"""The rights that callers and the service are given."""

from tests.support.accounts import Account, rule
from tests.support.kinds import KUEUE_GROUP, VISIBILITY_GROUP

LIST_WORKLOADS = rule(KUEUE_GROUP, "workloads", "list")
LOCAL_POSITIONS = rule(VISIBILITY_GROUP, "localqueues/pendingworkloads", "get")
ALL_POSITIONS = rule(VISIBILITY_GROUP, "clusterqueues/pendingworkloads", "get")
SCRAPE = {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}


def holder(cluster, *rules, namespace=None) -> Account:
    account = Account(cluster)
    account.grant(*rules, namespace=namespace)
    return account


def administrator(cluster) -> Account:
    return holder(cluster, LIST_WORKLOADS, ALL_POSITIONS)


def tenant_of(cluster, namespace) -> Account:
    return holder(cluster, LIST_WORKLOADS, LOCAL_POSITIONS, namespace=namespace)
