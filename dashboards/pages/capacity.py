"""Capacity: Nodes and racks; cohorts, borrowing and fair share; a what-if; flavors, topologies and workers."""

from dataclasses import replace

from dashboards import Json, columns, styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, Panel, PanelRow
from dashboards.links import DataLink, Page
from dashboards.pages import common
from dashboards.panels import table, tiles
from dashboards.queries import Query, chosen

CHOSEN = chosen("cohort", "flavor", "resource")
TOP = 100
TILES = 64
_GPUS = chosen("flavor") | {"is_gpu": "true"}
_WITH_GPUS = {"flavors": CHOSEN["flavor"], "gpu__gte": "1"}
_EDITED = ("cluster_queue", "flavor", "resource")
_NEW_VALUES = {"nominal_quota": "nominal quota", "borrowing_limit": "borrowing limit", "lending_limit": "lending limit"}
_TRY = DataLink("Choose it for the what-if", Page.CAPACITY, {f"what_if_{name}": name for name in _EDITED})


def _nodes() -> list[PanelRow]:
    unusable = Shown("unusable_nodes", 80, styles.above_zero(styles.HELD), label="Unusable")
    counts = [Shown("outside_kueue", 110), Shown("nodes", 65), unusable, Shown("shares_nodes_with", 150)]
    gpus = common.nodes("GPUs", chosen("flavor"), [columns.RESERVED, *counts], width=24)
    racks = table(
        f"GPUs by rack and other domains (the first {TOP})",
        "The widest level first. A Job that requires a level must fit in one of its domains, and each Pod on one Node.",
        Query("domains", _GPUS, sort="depth,flavor,parent,domain", limit=TOP, top=True),
        [
            columns.FLAVOR,
            Shown("parent", 110, label="In"),
            Shown("domain", 110),
            columns.bar("free", styles.FINE, own_scale=False),
            columns.amount("allocatable"),
            Shown("largest_free", 100),
        ],
        width=11,
        empty="No domains to show. They need a flavor with a Topology.",
    )
    by_node = tiles(
        f"Free GPUs by Node (the {TILES} with the most)",
        "Many small pieces and no large one is fragmentation. A Node that is not ready or is cordoned has none.",
        Query("nodes", _WITH_GPUS, sort="-free_gpu,name", limit=TILES, top=True),
        "name",
        Shown("free_gpu", style=styles.FREE_GPUS),
        width=13,
        empty="No Nodes to show",
    )
    outside = table(
        "GPUs used outside Kueue",
        "Requested by Pods that Kueue did not admit. No quota counts them.",
        Query("outside-kueue", _GPUS, sort="-requested"),
        [columns.NAMESPACE, columns.FLAVOR, columns.amount("requested")],
        width=24,
        empty="No such Pods to show",
    )
    return [PanelRow(8, [gpus], "Nodes"), PanelRow(11, [racks, by_node]), PanelRow(6, [outside])]


def _other_resources() -> tuple[Panel, Panel]:
    return common.by_unit(
        "Other resources on the Nodes",
        "What each flavor's Nodes have, beside its quota.",
        Query("capacity", chosen("flavor", "resource") | {"is_gpu": "false"}),
        [
            columns.FLAVOR,
            columns.RESOURCE,
            columns.amount("allocatable"),
            columns.amount("free"),
            columns.amount("largest_free"),
            columns.NOMINAL,
        ],
        widths=(12, 12),
        empty="No other resources to show",
    )


def _cohorts() -> list[PanelRow]:
    cohorts = table(
        "Cohorts",
        "Groups of ClusterQueues that may lend each other unused quota. The counts cover every queue below a Cohort.",
        Query("cohorts", {"name": CHOSEN["cohort"]}, sort="root,name"),
        [
            Shown("name"),
            Shown("parent", 110),
            Shown("cluster_queues", 70, label="Queues"),
            columns.PENDING,
            columns.ADMITTED,
        ],
        width=8,
        empty="No Cohorts to show. A ClusterQueue outside a cohort neither borrows nor lends.",
    )
    quotas, memory = common.quotas(
        "Quota by Cohort",
        Query("cohort-quotas", CHOSEN, sort=common.FULLEST),
        [
            columns.COHORT,
            columns.FLAVOR,
            columns.RESOURCE.sized(170),
            columns.UTILIZATION,
            columns.RESERVED,
            columns.NOMINAL,
            columns.BORROWED,
            columns.AVAILABLE,
        ],
        width=16,
    )
    return [PanelRow(9, [cohorts, quotas], "Quota"), PanelRow(7, [memory])]


def _sharing(title: str, about: str, amount: Shown, cap: Shown, share: str, empty: str) -> tuple[Panel, Panel]:
    """Return the tables of the quotas whose `amount`, borrowed or lent, is above zero, beside its limit `cap`."""
    above_zero = {f"{amount.column}__gte": "0.001"}  # No amount is smaller than a millicore.
    return common.by_unit(
        f"{title} (the {TOP} largest)",
        f"{about} GPUs come first, and then the largest shares of a cohort tree's quota.",
        Query("quotas", CHOSEN | above_zero, sort=f"-is_gpu,-{share}", limit=TOP, top=True),
        [columns.CLUSTER_QUEUE, columns.COHORT, columns.FLAVOR, columns.RESOURCE, amount, columns.NOMINAL, cap],
        widths=(12, 12),
        empty=empty,
    )


def _queues() -> list[PanelRow]:
    borrowers, memory_borrowers = _sharing(
        "Who borrows",
        "Queues that hold more than their own quota.",
        columns.BORROWED,
        columns.limit("borrowing_limit"),
        "borrowed_share",
        "No borrowers to show",
    )
    lenders, memory_lenders = _sharing(
        "Who lends",
        "Queues that cannot have all of their own quota now.",
        columns.LENT,
        columns.limit("lending_limit"),
        "lent_share",
        "No lenders to show",
    )
    quotas, memory = common.quotas(
        "Quota by ClusterQueue",
        Query("quotas", CHOSEN, sort=common.FULLEST, limit=500),
        [
            columns.CLUSTER_QUEUE,
            columns.COHORT,
            columns.FLAVOR,
            columns.RESOURCE.sized(170),
            columns.UTILIZATION,
            columns.RESERVED,
            replace(columns.NOMINAL, link=_TRY),
            columns.BORROWED,
            columns.LENT,
            columns.FREE_NOW,
            columns.MAXIMUM,
            columns.DEMAND,
        ],
        width=24,
    )
    return [
        PanelRow(8, [borrowers, lenders]),
        PanelRow(6, [memory_borrowers, memory_lenders]),
        PanelRow(12, [quotas]),
        PanelRow(9, [memory]),
    ]


def _fair_share() -> PanelRow:
    # For the weight 0, Kueue's share is 2^63 - 1.
    share = columns.bar("share", styles.BORROWING).styled(
        {"unit": "short", "mappings": [styles.in_place_of(9e18, None, "∞")]}
    )
    rank = Shown("rank", 60)
    weight = Shown("weight", 70)
    queues = table(
        "Cohorts and ClusterQueues",
        f"Among siblings, the lowest share is admitted first, and the highest is preempted first. {common.AMOUNTS}",
        Query("fair-share", {"kind": "Cohort,ClusterQueue", "parent": CHOSEN["cohort"]}, sort="parent,rank"),
        [
            Shown("parent", 110),
            Shown("name", 130),
            rank,
            weight,
            share,
            columns.RESOURCE.sized(130),
            columns.NOMINAL,
            columns.amount("entitled", width=80),
            columns.amount("held", width=70),
        ],
        width=14,
        empty="No Cohorts to show",
    )
    local = table(
        "LocalQueues that are ordered by usage",
        "In each such ClusterQueue, the LocalQueue that has used the least is served first.",
        Query("fair-share", {"kind": "LocalQueue"}),
        [
            Shown("parent", 115, label="ClusterQueue"),
            columns.NAMESPACE.sized(110),
            Shown("name", 100),
            rank,
            weight,
            share,
        ],
        width=10,
        empty="No LocalQueues to show. Only the admission mode UsageBasedAdmissionFairSharing orders them.",
    )
    return PanelRow(11, [queues, local], "Fair share")


def _what_if() -> list[PanelRow]:
    change = {name: f"${{what_if_{name}:csv}}" for name in (*_EDITED, *_NEW_VALUES)}
    refused = "No answer. It needs a quota that exists and a quantity such as 64 or 2Ti"
    jobs = table(
        "Jobs that it would affect: $what_if_resource in $what_if_flavor of $what_if_cluster_queue",
        "Set the What if fields above; a click on a Nominal quota chooses it. The worst effects first. "
        "Nothing is changed.",
        Query("what-if", change, refused=refused),
        [
            columns.EFFECT,
            columns.ROOM,
            columns.JOB.sized(220),
            columns.NAMESPACE,
            columns.USER,
            columns.CLUSTER_QUEUE,
            Shown("gpu", 55),
            columns.DETAIL,
        ],
        width=24,
        empty="No affected Jobs to show",
    )
    added = common.problems(
        "Problems that it would add",
        "Those that the Overview would then list too.",
        Query("what-if-problems", change, refused=refused),
        empty="No new problems to show",
    )
    return [PanelRow(8, [jobs], "What if a quota changed?"), PanelRow(6, [added])]


def _replay() -> PanelRow:
    quota = {name: f"${{what_if_{name}:csv}}" for name in _EDITED}
    asked = {"from": "${__from}", "to": "${__to}", "nominal_quota": "${replay_quotas:csv}", "edited": "true"}
    refused = "No answer. It needs a quota that exists and quantities such as 48,64,96"
    waits = table(
        "Waits against $what_if_resource in $what_if_flavor of $what_if_cluster_queue",
        "The Jobs that were submitted in the dashboard's time range, played again. Choose the quota in the What if "
        "fields, and type the values to try. It assumes that people submit the same Jobs whatever the wait.",
        Query("replay", quota | asked, sort="quota,scenario", refused=refused),
        [
            Shown("quota", 90),
            Shown("scenario", 110),
            columns.bar("wait_mean_seconds", styles.WAITING, own_scale=False),
            columns.bar("wait_p95_seconds", styles.WAITING, own_scale=False),
            Shown("jobs", 70),
            Shown("never_start", 100),
            Shown("gpu_hours", 100),
            Shown("preempted_gpu_hours", 170),
        ],
        width=24,
        empty="No scenarios to show",
    )
    # A replay takes seconds of CPU, so it runs only while its row is open.
    return PanelRow(10, [waits], "Replay: waits under other quotas", collapsed=True)


def _what_if_variables() -> list[Json]:
    queue = {"cluster_queue": "${what_if_cluster_queue:csv}"}
    resource = queue | {"resource": "${what_if_resource:csv}"}
    return [
        variables.names("what_if_cluster_queue", "What if: ClusterQueue", Query("cluster-queues"), many=False),
        variables.names("what_if_resource", "its resource", Query("quotas", queue), "resource", many=False),
        variables.names("what_if_flavor", "in flavor", Query("quotas", resource), "flavor", many=False),
        *(
            variables.text(f"what_if_{name}", f"new {words}", "For the what-if: a quantity. A limit can be none.")
            for name, words in _NEW_VALUES.items()
        ),
        variables.text("replay_quotas", "quotas to replay", "For the replay: nominal quotas, such as 48,64,96."),
    ]


def _hardware() -> list[PanelRow]:
    flavors = table(
        "Flavors",
        "The kinds of Node that quota is given in.",
        Query("resource-flavors", {"name": CHOSEN["flavor"]}),
        [
            Shown("name", 120),
            Shown("cluster_queues", 80),
            Shown("nodes", 70),
            Shown("node_labels"),
            Shown("taints", 160),
            Shown("topology", 100),
        ],
        width=24,
        empty="No ResourceFlavors to show",
    )
    topologies = table(
        "Topologies",
        "The levels that topology-aware scheduling places Pods in.",
        Query("topologies"),
        [
            Shown("name", 120),
            Shown("levels"),
            Shown("flavors", 140),
            Shown("missing_labels"),
        ],
        width=12,
        empty="No Topologies to show. Only topology-aware scheduling needs them.",
    )
    workers = table(
        "MultiKueue workers",
        "The clusters that this one sends Workloads to.",
        Query("worker-clusters", sort="active,name"),
        [
            Shown("name", 140),
            columns.ACTIVE,
            columns.ADMITTED,
            columns.amount("offered", styles.WAITING, 75),
            Shown("message"),
        ],
        width=12,
        empty="No workers to show. Only a MultiKueue manager has them.",
    )
    return [
        PanelRow(8, [flavors], "Flavors and workers"),
        PanelRow(8, _other_resources()),
        PanelRow(7, [topologies, workers]),
    ]


def dashboard() -> Dashboard:
    return Dashboard(
        Page.CAPACITY,
        "Quota beside what the Nodes have; who borrows and who lends; fair share; what a new quota would change.",
        [
            variables.infinity_source(),
            variables.names("cohort", "Cohort", Query("cohorts")),
            variables.names("flavor", "Flavor", Query("resource-flavors")),
            variables.names("resource", "Resource", Query("quotas", chosen("cohort", "flavor")), "resource"),
            *_what_if_variables(),
        ],
        [*_nodes(), *_cohorts(), *_queues(), _fair_share(), *_what_if(), _replay(), *_hardware()],
    )
