"""What saved files leave out, said only in the answers that it may have changed."""

from collections.abc import Iterator
from typing import Any

from ..model import kinds
from ..scope import ScopedState
from .declare import Query, Table


def file_notes(table: Table[Any], query: Query, scoped: ScopedState) -> Iterator[str]:
    view, relevant = scoped.view, {*table.needs, *table.uses}
    if view.idle and relevant & {kinds.WORKLOADS, kinds.COHORTS}:
        yield "The queues in the files have no status, so they are read as an idle cluster."
