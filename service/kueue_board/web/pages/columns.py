"""The columns that a page shows of a table until it is asked for all."""

from ...tables.catalog import TABLES

_COUNTS = "pending admitted never_starting oldest_wait_seconds pending_cpu pending_gpu"
_QUOTA = "flavor resource utilization reserved nominal available max_available"
_BRIEF = {
    "workloads": "job namespace reason local_queue cluster_queue user priority wait_seconds run_seconds gpu cpu "
    "memory_bytes",
    "pending-workloads": "job namespace reason cluster_queue position_in_cluster_queue user priority wait_seconds "
    "eta_seconds gpu cpu memory_bytes",
    "jobs": "job namespace job_kind reason local_queue cluster_queue user wait_seconds created",
    "cluster-queues": f"name cohort strategy active {_COUNTS} flavors",
    "local-queues": f"name namespace cluster_queue active {_COUNTS}",
    "cohorts": f"name parent cluster_queues {_COUNTS}",
    "namespaces": f"name local_queues {_COUNTS}",
    "quotas": f"cluster_queue {_QUOTA} borrowed borrowing_limit lending_limit pending_demand",
    "cohort-quotas": f"cohort {_QUOTA} own_nominal borrowing_limit lending_limit",
    "local-queue-usage": f"local_queue namespace cluster_queue {_QUOTA}",
    "fit": "pod_set flavor resource verdict pod_set_requested requested available shortfall max_available detail",
    "blockers": "blocker blocker_namespace relation cluster_queue user priority position_in_cluster_queue run_seconds "
    "flavor resource held",
    "why-steps": "step state reason detail",
}


def brief_columns(table: str) -> list[str]:
    if table in _BRIEF:
        return _BRIEF[table].split()
    return [name for name in TABLES[table].by_name if (table, name) != ("summary", "group")]
