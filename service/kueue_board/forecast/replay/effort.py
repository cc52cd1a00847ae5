"""How much a replay may compute, and whom it tells how far it is."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Effort(NamedTuple):
    budget: float = math.inf
    """In the units of a Budget, for all scenarios together."""
    most_jobs: int = 2_000_000
    on_progress: Callable[[float], None] = lambda _share: None


FOR_A_REQUEST = Effort(budget=600_000, most_jobs=50_000)
"""It keeps a request within the time that Grafana waits for one."""
