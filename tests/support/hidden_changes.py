"""Changes to a cluster's objects that one tenant may not learn of. docs/access.md lists what it may learn."""

import json
import re

from tests.support.scenes import cluster_queue, cohort, core, flavor, local_queue, workload

HOSTNAME = "kubernetes.io/hostname"
SECRET = "secret"


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def names(objects, *kinds):
    return {item["metadata"]["name"] for item in of_kind(objects, *kinds)}


def cohort_above(item):
    spec = item.get("spec", {})
    return spec.get("cohortName") or spec.get("cohort") or spec.get("parentName") or spec.get("parent")


def own_queues(objects, tenant):
    routes = [item for item in of_kind(objects, "LocalQueue") if item["metadata"]["namespace"] == tenant]
    targets = {route["spec"]["clusterQueue"] for route in routes}
    return [queue for queue in of_kind(objects, "ClusterQueue") if queue["metadata"]["name"] in targets]


def own_cohorts(objects, tenant):
    parents = {item["metadata"]["name"]: cohort_above(item) for item in of_kind(objects, "Cohort")}
    found = set()
    for name in map(cohort_above, own_queues(objects, tenant)):
        while name and name not in found:
            found.add(name)
            name = parents.get(name)
    return found


def quotas_of(item):
    """Each quota of a ClusterQueue or Cohort, with its flavor's name."""
    for group in item.get("spec", {}).get("resourceGroups", ()):
        for offered in group["flavors"]:
            for quota in offered["resources"]:
                yield offered["name"], quota


def _rename(objects, old_names, fields):
    """Add a suffix to the names where these fields hold them, which keeps their order."""
    if not old_names:
        return objects
    pattern = f'("(?:{fields})": "(?:{"|".join(map(re.escape, old_names))}))"'
    return json.loads(re.sub(pattern, rf'\1-{SECRET}"', json.dumps(objects)))


def _rename_objects(objects, old_names, kind):
    for item in of_kind(objects, kind):
        if item["metadata"]["name"] in old_names:
            item["metadata"]["name"] += f"-{SECRET}"


def _add(objects, *added):
    """Only of the kinds and versions that are there: `status` tells every caller which the files hold."""
    versions = {item["kind"]: item["apiVersion"] for item in objects}
    return objects + [item | {"apiVersion": versions[item["kind"]]} for item in added if item["kind"] in versions]


def rename_idle_nodes(objects, _tenant):
    """Kueue compresses the names in a placement, so Nodes that hold Pods keep theirs."""
    in_use = json.dumps([item for item in objects if item["kind"] == "Pod"])
    idle = {name for name in names(objects, "Node") if f'"{name}"' not in in_use}
    _rename_objects(objects, idle, "Node")
    return _rename(objects, idle, HOSTNAME)


def label_nodes(objects, _tenant):
    for node in of_kind(objects, "Node"):
        node["metadata"]["labels"][SECRET] = "7"
    return objects


def rename_taints(objects, _tenant):
    """On Nodes and in the messages that quote them."""
    return json.loads(json.dumps(objects).replace("reserved-for", f"{SECRET}-for"))


def rename_namespaces(objects, tenant):
    selectors = json.dumps([queue["spec"].get("namespaceSelector") for queue in of_kind(objects, "ClusterQueue")])
    others = {name for name in names(objects, "Namespace") - {tenant, "kueue-system"} if f'"{name}"' not in selectors}
    _rename_objects(objects, others, "Namespace")
    return _rename(objects, others, "namespace")


def rename_others_jobs(objects, tenant):
    for item in of_kind(objects, "Workload"):
        if item["metadata"]["namespace"] != tenant:
            item["metadata"].setdefault("labels", {})["user"] = SECRET
            for owner in item["metadata"].get("ownerReferences", ()):
                owner["name"] += f"-{SECRET}"
    return objects


def rename_queues_and_cohorts(objects, tenant):
    queues = names(objects, "ClusterQueue") - names(own_queues(objects, tenant), "ClusterQueue")
    cohorts = set(map(cohort_above, of_kind(objects, "ClusterQueue", "Cohort"))) | names(objects, "Cohort")
    cohorts -= {None, *own_cohorts(objects, tenant)}
    _rename_objects(objects, queues, "ClusterQueue")
    _rename_objects(objects, cohorts, "Cohort")
    return _rename(_rename(objects, queues, "clusterQueue"), cohorts, "cohortName|cohort|parentName|parent")


def add_quota_elsewhere(objects, tenant):
    """A Cohort and a queue of their own, with much quota in the tenant's flavors."""
    offered = {}
    for queue in own_queues(objects, tenant):
        for name, quota in quotas_of(queue):
            offered.setdefault(name, {})[quota["name"]] = "1P"
    groups = [{name: quotas} for name, quotas in offered.items()]
    return _add(objects, cohort(SECRET, *groups), cluster_queue(SECRET, *groups, cohortName=SECRET), flavor(SECRET))


def split_neighbours_quota(objects, tenant):
    """A hidden queue that lends all its quota becomes two, of which one is empty."""
    visible = names(own_queues(objects, tenant), "ClusterQueue")
    for queue in of_kind(objects, "ClusterQueue"):
        idle = not queue["status"].get("reservingWorkloads") and not queue["status"].get("pendingWorkloads")
        if idle and cohort_above(queue) and queue["metadata"]["name"] not in visible:
            emptied = json.loads(json.dumps(queue))
            queue["metadata"]["name"] += f"-{SECRET}"
            for _, quota in quotas_of(emptied):
                quota.update(nominalQuota="0", lendingLimit=None)
            objects = [*objects, emptied]
    return objects


def add_a_namespace(objects, _tenant):
    """With a Job that has no queue, and a Warning Event."""
    subject = {"kind": "Workload", "name": f"wl-{SECRET}", "namespace": SECRET}
    event = core("Event", SECRET, SECRET, type="Warning", reason=SECRET, message=SECRET, involvedObject=subject)
    waiting = workload(SECRET, {"cpu": 1}, namespace=SECRET)
    return _add(objects, core("Namespace", SECRET), local_queue(f"missing-{SECRET}", namespace=SECRET), waiting, event)


def close_others_resource_quotas(objects, tenant):
    """Each other namespace's ResourceQuotas allow nothing."""
    for quota in of_kind(objects, "ResourceQuota"):
        if quota["metadata"]["namespace"] != tenant:
            quota["metadata"]["name"] += f"-{SECRET}"
            quota["spec"] = {"hard": {"pods": "0"}}
    return objects


def reword_others_events(objects, tenant):
    for event in of_kind(objects, "Event"):
        if event["metadata"].get("namespace") != tenant:
            event.update(type="Warning", message=SECRET)
    return objects


CHANGES = (
    rename_idle_nodes,
    label_nodes,
    rename_taints,
    rename_namespaces,
    rename_others_jobs,
    split_neighbours_quota,
    rename_queues_and_cohorts,
    add_quota_elsewhere,
    add_a_namespace,
    close_others_resource_quotas,
    reword_others_events,
)
