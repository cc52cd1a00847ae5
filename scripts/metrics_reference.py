"""Write docs/metrics.md from the metrics' declarations."""

from collections.abc import Iterable
from pathlib import Path

from kueue_board.web.metrics.family import Declaration
from kueue_board.web.metrics.health import OF_THE_SERVICE
from kueue_board.web.metrics.held import OF_RUNS, ZERO_SECONDS
from kueue_board.web.metrics.queues import OF_CLUSTER_QUEUES, OF_LOCAL_QUEUES, WAIT_BOUNDS
from kueue_board.web.metrics.samples import COMMON_RESOURCES
from kueue_board.web.metrics.setup import ALWAYS_COUNTED, OF_THE_SETUP
from kueue_board.web.metrics.stuck import STUCK_JOBS
from kueue_board.web.metrics.traffic import DURATION, REQUESTS

TARGET = Path(__file__).resolve().parent.parent / "docs/metrics.md"


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(declarations: Iterable[Declaration]) -> str:
    rows = (f"| `{each.name}` | {each.type} | {_code(each.labels)} | {each.help} |" for each in declarations)
    return "\n".join(("| Metric | Type | Labels | Meaning |", "|---|---|---|---|", *rows))


def page() -> str:
    return f"""\
<!-- Written by `python -m scripts.metrics_reference`. -->
# Metrics

`/metrics` has what Kueue's own metrics lack: why Workloads wait, for how long, and what quota could be had by
borrowing. The figures are those of the tables. The [alerts](alerts.md) and the History dashboard rest on them.

## Scraping

The chart's `serviceMonitor.enabled` sets this up. By hand, name each replica, and never the Service in front of them:

```yaml
scrape_configs:
  - job_name: kueue-board
    honor_labels: true  # `namespace` is the Workload's, and must not become the Pod's
    authorization:
      credentials_file: /etc/prometheus/kueue-board-token
    static_configs:
      - targets: [replica-1:8080, replica-2:8080]
```

With `--auth kubernetes`, Prometheus needs `get` on the non-resource URL `/metrics`, which the ClusterRole
`kueue-board-metrics` grants. That shows it every namespace's counts.

## Querying

Every replica exports the same figures, and a stale one keeps its last. So leave the stale out, and take `max` across
the rest before any `sum`:

```promql
sum by (reason) (
  max by (cluster, cluster_queue, namespace, local_queue, reason) (
    kueue_board_pending_workloads unless on (cluster, instance) kueue_board_stale == 1
  )
)
```

`cluster` is your own label, for a Prometheus that holds several clusters. It may be absent.

What cannot be read has no series, and is never 0. Until a replica is ready, it exports only the metrics of the service.

## By LocalQueue

{_table(family.declared for family in OF_LOCAL_QUEUES)}

- `reason` is the code of the `workloads` table. A reason has a series while a Workload has it. `WaitingForQuota`,
  `ExceedsMaxQuota` and `PodsUnschedulable` always have one in their metric, so an empty queue adds up to 0.
- `cluster_queue` and `local_queue` are empty for a Workload whose LocalQueue is missing or cannot be read: the name
  is then only what a user typed.
- `resource` is one that some ClusterQueue covers, or one of {_code(COMMON_RESOURCES)}.
  Demand for any other is left out, as are requests that are not known.

## By ClusterQueue

{_table(family.declared for family in OF_CLUSTER_QUEUES)}

`le` is one of {_code((*WAIT_BOUNDS, "+Inf"))}.
These counts fall as well as rise, which is why they are not typed as a histogram.

## What is held

{_table(family.declared for family in OF_RUNS)}

[Usage](usage.md#hours-from-prometheus) has the query that turns these into hours. A series stays at 0 for
{ZERO_SECONDS // 60} minutes after its last run, and then ends. A stale replica exports none of them.
`user` is empty for Workloads that name none.

## Stuck Jobs

{_table([STUCK_JOBS.declared])}

A namespace and reason have a series while some Job is [stuck](stuck.md) with them.

## The set-up and the Nodes

{_table(family.declared for family in OF_THE_SETUP)}

A [problem's code](problems.md#codes) has a series while some object has it.
{_code(code for _, code in ALWAYS_COUNTED)} always have one, so a sound cluster adds up to 0.
The others are columns of [`capacity`](capacity.md): do not add up flavors that share Nodes.

## The service

{_table((*(family.declared for family in OF_THE_SERVICE), REQUESTS, DURATION))}

`source` and `state` are those of the `status` table. `route` is a route's pattern, `/v1/` with a table's name, or
`other`. Requests refused for their `Host` or their length are not counted. On Linux there are also the usual
`process_*` metrics.

## How the series grow

They grow with queues, and not with Workloads. No label holds a Job's name or a message, nor a user unless you ask.

| For each | Series in one replica |
|---|---|
| LocalQueue | 6, and 1 for each resource, and 1 or 2 for each further reason that its Workloads have |
| LocalQueue with admitted Workloads | 1 more for each pair of flavor and resource that they hold |
| User, with `--metrics-by-user` | 1 for each ClusterQueue, namespace and resource in use |
| Namespace with Workloads whose LocalQueue is missing | As for one LocalQueue |
| ClusterQueue | {len(WAIT_BOUNDS) + 4}, and 1 if it is StrictFIFO, and 4 for each pair of flavor and resource |
| Flavor | 2 for each resource under quota, and 1 more for a GPU |
| Service | About 150, and 11 or so for each route in use |

So 1,000 ClusterQueues, each with one LocalQueue, one flavor and two resources, have about 31,000 series when idle.
To keep fewer, drop `kueue_board_pending_workloads_by_wait` with `serviceMonitor.metricRelabelings`; no alert uses it.
"""


if __name__ == "__main__":
    TARGET.write_text(page())
