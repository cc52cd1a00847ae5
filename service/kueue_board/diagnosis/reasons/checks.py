"""The Checks step: why a Workload that has reserved its quota is not admitted yet."""

from ...model.workload import Workload
from .codes import Cause, Finding


def checks_finding(workload: Workload) -> Finding:
    """Return the finding that names its open admission checks, those that have refused it first."""
    open_checks = [check for check in workload.checks if check.state != "Ready"]
    open_checks.sort(key=lambda check: check.state == "Pending")
    if open_checks:
        names = tuple(check.name for check in open_checks)
        first = open_checks[0]
        return Finding(Cause.CHECK_OPEN, names, first.message, stated=first.state or "Pending")
    if workload.admission and workload.admission.awaits_topology:
        return Finding(Cause.PLACEMENT_DELAYED)
    return Finding(Cause.CHECKS_PASSED)
