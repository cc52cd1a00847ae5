"""Tables over objects in this process, and short ways to write those objects."""

import itertools
import json

import msgspec

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.forecast import Forecast
from kueue_board.history.record import Record
from kueue_board.model.memo import Memo
from kueue_board.model.owner_kinds import OWNER_KINDS
from kueue_board.model.store import Store
from kueue_board.model.times import parse_time
from kueue_board.scope import EVERYTHING, Scope, ScopedState
from kueue_board.sources.files import load_documents, load_files
from kueue_board.sources.files.documents import objects_in
from kueue_board.tables.reply import ask
from tests.support import recordings

API = "kueue.x-k8s.io/v1beta2"
NOW = "2026-01-01T01:00:00Z"
_serial = itertools.count()


def create_from(minute):
    """Objects are created a second apart, from this minute of the hour before NOW."""
    global _serial
    _serial = itertools.count(60 * minute)


class Scene:
    """`forbidden` names the kinds that the service may not read. `files` are read in place of `objects`.

    With `shares`, questions share their work, as those about one state do in the service. The scene must not change.
    """

    def __init__(self, *objects, now=NOW, forbidden=(), files=(), shares=False):
        self.store = Store(("user",), from_files=True)
        if files:
            load_files(self.store, files)
        else:
            load_documents(self.store, objects_in(msgspec.json.encode({"kind": "List", "items": objects}).decode()))
        for kind in forbidden:
            self.store.replace(kind, "")
            self.store.report(kind, state="forbidden", loaded=False, message="forbidden")
        self.state = StateBuilder().analyse(self.store.view(parse_time(now)))
        self.record = Record()
        self.forecast = Forecast()
        self.memo = Memo() if shares else None

    @classmethod
    def of(cls, recording, **options):
        recording = recordings.load(recording) if isinstance(recording, str) else recording
        replies = [reply for reply in recording.visibility.values() if "items" in reply]
        return cls(*recording.objects, *replies, now=recording.expected["recorded_at"], **options)

    def table(self, name, /, tenant=None, **parameters):
        scope = EVERYTHING if tenant is None else Scope(frozenset(tenant.split(",")))
        scoped = ScopedState(self.state, self.forecast, scope, self.record, memo=self.memo)
        reply = ask(scoped, name, [(key, str(value)) for key, value in parameters.items()])
        return json.loads(b"".join(reply.json()))

    def rows(self, name, /, **parameters):
        return self.table(name, **parameters)["rows"]

    def one(self, name, /, **parameters):
        (row,) = self.rows(name, **parameters)
        return row

    def why(self, job, namespace="team", **parameters):
        return self.one("why", namespace=namespace, job=job, **parameters)


def pick(row, names):
    return tuple(row[name] for name in names.split())


def _object(kind, name, namespace=None, api=API, **rest):
    serial = next(_serial)
    created = f"2026-01-01T00:{serial // 60 % 60:02}:{serial % 60:02}Z"
    meta = {"name": name, "uid": f"uid-{kind}-{namespace}-{name}", "creationTimestamp": created}
    return {"apiVersion": api, "kind": kind, "metadata": meta | ({"namespace": namespace} if namespace else {}), **rest}


def condition(kind, status, reason="", message="", at="2026-01-01T00:30:00Z"):
    return {"type": kind, "status": str(status), "reason": reason, "message": message, "lastTransitionTime": at}


def resource_group(flavors):
    """{flavor: {resource: nominal, or (nominal, borrowing limit, lending limit)}}"""
    keys = ("nominalQuota", "borrowingLimit", "lendingLimit")

    def quota(resource, value):
        values = value if isinstance(value, tuple) else (value,)
        return {"name": resource, **{key: v for key, v in zip(keys, values, strict=False) if v is not None}}

    return {
        "coveredResources": list(next(iter(flavors.values()))),
        "flavors": [
            {"name": name, "resources": [quota(*each) for each in quotas.items()]} for name, quotas in flavors.items()
        ],
    }


def cluster_queue(name, *groups, used=None, pending=0, **spec):
    usage = [
        {"name": flavor, "resources": [{"name": resource, "total": total} for resource, total in totals.items()]}
        for flavor, totals in (used or {}).items()
    ]
    status = {
        "conditions": [condition("Active", True, "Ready")],
        "flavorsReservation": usage,
        "flavorsUsage": usage,
        "pendingWorkloads": pending,
    }
    spec = {"namespaceSelector": {}, "resourceGroups": [resource_group(group) for group in groups], **spec}
    return _object("ClusterQueue", name, spec=spec, status=status)


def cohort(name, *groups, parent=None):
    return _object("Cohort", name, spec={"parentName": parent, "resourceGroups": [*map(resource_group, groups)]})


def local_queue(target="cq", name="lq", namespace="team", **spec):
    return _object("LocalQueue", name, namespace, spec={"clusterQueue": target, **spec})


def flavor(name="f", **spec):
    return _object("ResourceFlavor", name, spec=spec)


def core(kind, name, namespace=None, labels=None, **rest):
    made = _object(kind, name, namespace, "batch/v1" if kind == "Job" else "v1", **rest)
    made["metadata"]["labels"] = labels or {}
    return made


def pod_set(requests, count=1, name="main", fields=None, **pod):
    spec = {"containers": [{"resources": {"requests": requests}}], **pod}
    return {"name": name, "count": count, "template": {"spec": spec}, **(fields or {})}


def workload(job, *pod_sets, namespace="team", kind="Job", message=None, status=None, **spec):
    """A pod set may be given as the requests of its one Pod. `message` is Kueue's word on its last attempt."""
    pod_sets = [each if "template" in each else pod_set(each) for each in pod_sets]
    status = {
        "conditions": [condition("QuotaReserved", False, "Pending", message)] if message else [],
        **(status or {}),
    }
    made = _object(
        "Workload", f"wl-{job}", namespace, spec={"queueName": "lq", "podSets": pod_sets, **spec}, status=status
    )
    owner = {"kind": kind, "name": job, "uid": f"uid-{kind}-{namespace}-{job}", "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


def admitted(job, totals, count=1, queue="cq", in_flavor="f", conditions=(), status=None, **options):
    assignment = {"name": "main", "count": count, "resourceUsage": totals, "flavors": dict.fromkeys(totals, in_flavor)}
    status = {
        "admission": {"clusterQueue": queue, "podSetAssignments": [assignment]},
        "conditions": [condition("QuotaReserved", True), condition("Admitted", True), *conditions],
        **(status or {}),
    }
    return workload(job, options.pop("spec", None) or pod_set(totals, count), status=status, **options)


def owner(kind, name, namespace="team", queue="lq", parent=None, **rest):
    """A RayJob or the like. `parent` is another one."""
    (group,) = (each.group for each in OWNER_KINDS if each.name == kind)
    made = _object(kind, name, namespace, f"{group}/v1", **rest)
    made["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": queue} if queue else {}
    return owned_by(parent, made) if parent else made


def owned_by(parent, item):
    named = {key: parent["metadata"][key] for key in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [{"kind": parent["kind"], "controller": True, **named}]
    return item


def multikueue(check, faults):
    """An AdmissionCheck with its MultiKueueConfig and workers: {name: its fault, or None}."""
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": f"{check}-config"}
    spec = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
    states = {
        name: {"conditions": [condition("Active", not said, message=said or "")]} for name, said in faults.items()
    }
    return [
        _object("AdmissionCheck", check, spec=spec, status={"conditions": [condition("Active", True)]}),
        _object("MultiKueueConfig", f"{check}-config", spec={"clusters": list(faults)}),
        *(_object("MultiKueueCluster", name, status=status) for name, status in states.items()),
    ]


def reserved(job, check, **options):
    """A Workload with quota for one CPU, and this state of an admission check."""
    check = {"lastTransitionTime": "2026-01-01T00:30:00Z", **check}
    made = admitted(job, {"cpu": 1}, status={"admissionChecks": [check]}, **options)
    made["status"]["conditions"] = [condition("QuotaReserved", True)]
    return made


def dispatched(job, check, offered_to, **options):
    made = reserved(job, {"name": check, "state": "Pending"}, **options)
    made["status"]["nominatedClusterNames"] = offered_to
    return made
