"""Why it is not known whether some pending Workloads can ever start, said in the answers that tell or count that."""

from collections import Counter
from collections.abc import Collection, Iterator

from ..model import kinds
from ..scope import ScopedState
from ..wording.units import counted
from .declare import Query
from .select import reachable_queues


def open_verdict_notes(query: Query, scoped: ScopedState, already_told: Collection[str]) -> Iterator[str]:
    """Yield a sentence for each missing kind that leaves `never_starts` open. Kinds are given by their titles."""
    if not any(column.rests_on == "node_sizes" for column in (*query.columns, *query.filtered)):
        return
    for title, workloads in sorted(_open_verdicts(query, scoped).items()):
        if title not in already_told:
            absence = "the files do not hold" if scoped.view.from_files else "cannot be read"
            what = "the Nodes' sizes" if title == kinds.NODES.title else f"the {title}"
            subject = counted(workloads, "pending Workload")
            yield f"Whether {subject} can ever start is not known without {what}, which {absence}."


def _open_verdicts(query: Query, scoped: ScopedState) -> Counter[str]:
    """Count the visible Workloads, in the queues and namespaces asked for, by the kind that their verdict lacks."""
    cluster = scoped.cluster
    namespaces = query.named("namespace")
    names = reachable_queues(query.named("cluster_queue"), namespaces, scoped)
    counts: Counter[str] = Counter()
    for name in cluster.queues if names is None else names & cluster.queues.keys():
        for tally in cluster.queues[name].tallies:
            if not (tally.may_never_start and tally.sample):
                continue
            namespace = tally.sample.workload.namespace
            unread = cluster.findings(tally.sample)[0].unread
            if unread and scoped.sees(namespace) and (namespaces is None or namespace in namespaces):
                counts[unread] += tally.may_never_start
    return counts
