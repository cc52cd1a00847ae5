"""The count of stuck Jobs, which are the rows of `jobs` with `stuck`."""

from collections import Counter

from ...diagnosis.cache.cluster import ClusterState
from ...diagnosis.why.stuck_search import stuck_subjects
from ...model.steps import Steps, batches
from .family import Declaration, MetricFamily

StuckCounts = Counter[tuple[str, str]]
"""By namespace and reason."""


def count_stuck(cluster: ClusterState) -> Steps[StuckCounts]:
    counts: StuckCounts = Counter()
    subjects = yield from stuck_subjects(cluster, cluster.namespaces)
    for batch in batches(subjects, 1024):
        for subject in batch:
            finding = cluster.findings(subject.info)[0] if subject.info else subject.finding
            if finding:
                counts[subject.namespace, finding.reason] += 1
        yield
    return counts


STUCK_JOBS: MetricFamily[StuckCounts] = MetricFamily(
    Declaration("stuck_jobs", ("namespace", "reason"), "Jobs that waiting will not help, so that a person must act."),
    lambda counts: counts.items(),
)
