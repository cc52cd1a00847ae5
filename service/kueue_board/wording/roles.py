"""The ClusterRoles that are shipped for callers, as a refusal names them."""

from typing import Literal


def role_name(role: Literal["user", "admin", "metrics"]) -> str:
    """Return a role by its name in rbac/callers.yaml, and by the end of its name in the chart."""
    return f"the ClusterRole kueue-board-{role} (or the Helm chart's, whose name ends in :{role})"
