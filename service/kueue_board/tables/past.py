"""What the tables of the past share: their record, the filter that a query means, and the notes on its gaps."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from ..diagnosis.cache.totals import is_gpu
from ..diagnosis.reasons.codes import Tone
from ..history.coverage import FOREVER, TimeRange
from ..history.questions import Filter, RecordError
from ..model import kinds
from ..model.steps import Steps
from ..model.times import format_time
from ..model.view import EVERYWHERE
from ..scope import ScopedState
from ..wording.record import describe_failure, describe_gaps
from .declare import Column, Display, InSteps, Item, Query, Selection, stored
from .errors import NotLoadedError
from .time_range import range_asked

if TYPE_CHECKING:
    from ..history.past import Past

COMPLETE_TONES: dict[bool, Tone] = {True: "ok", False: "waiting"}


def from_record(
    select: "Callable[[Past, TimeRange, ScopedState, Query], Steps[Selection[Item]]]",
) -> InSteps[Item]:
    """Return the `items` of a table that is selected from the record, for the range of `from` and `to`."""

    def select_with_record(scoped: ScopedState, query: Query) -> Steps[Selection[Item]]:
        asked = range_asked(query, scoped.now)
        try:
            past = yield from scoped.record.past(scoped.view)
            selection = yield from select(past, asked, scoped, query)
        except RecordError as error:
            raise NotLoadedError(describe_failure(error, scoped.sees_all)) from None
        failure = scoped.record.failure
        if failure:
            return selection._replace(notes=[describe_failure(failure, scoped.sees_all), *selection.notes])
        return selection

    return InSteps(select_with_record)


def name_column(name: str, description: str, path: str = "", **display: Unpack[Display]) -> Column[Any]:
    """Return a column for a name that is stored under the column's own name, in the item or at `path` within it."""
    return stored(name, "string", description, path + name, searched=True, **display)


def filter_of(scoped: ScopedState, query: Query, columns: Collection[str]) -> Filter:
    """Return the filter for a query's namespaces, its search, and its values of these columns."""
    values = {}
    for name in columns:
        wanted = query.named(name)
        if wanted is not None:
            values[name] = wanted
    return Filter(namespaces_asked(scoped, query), values, search=query.search)


def namespaces_asked(scoped: ScopedState, query: Query) -> frozenset[str] | None:
    """Return the namespaces that are asked for, that the caller sees and that are read; None for all."""
    read = scoped.view.source_statuses[kinds.WORKLOADS].keys()
    limits = [query.named("namespace"), scoped.scope.namespaces]
    if read and EVERYWHERE not in read:
        limits.append(frozenset(read))
    given = [limit for limit in limits if limit is not None]
    return frozenset.intersection(*given) if given else None


def gpu_test(scoped: ScopedState) -> Callable[[str], bool]:
    """Return a function that says whether a resource is one of `--gpu-resources`."""
    return partial(_is_gpu, scoped.cluster.gpu_resources)


def _is_gpu(gpu_resources: tuple[str, ...], resource: str) -> bool:
    return is_gpu(resource, gpu_resources)


def gaps_asked(past: "Past", asked: TimeRange, scoped: ScopedState, query: Query) -> Sequence[TimeRange]:
    """Return the parts of a range in which the namespaces of a query were not watched. Files never were."""
    if scoped.view.from_files:
        return [TimeRange(-FOREVER, FOREVER)]
    # One that is asked for and is not read has a gap too.
    namespaces = query.named("namespace") or scoped.scope.namespaces or namespaces_asked(scoped, query)
    visible = [namespace for namespace in namespaces or () if scoped.sees(namespace)]
    return past.gaps(asked, visible or [EVERYWHERE])


def coverage_notes(gaps: Sequence[TimeRange], asked: TimeRange, scoped: ScopedState) -> list[str]:
    """Return a sentence if the record does not cover the whole range."""
    if not scoped.view.from_files:
        return [describe_gaps(gaps, asked, scoped.now)] if gaps else []
    if asked.start > scoped.now:
        return [f"The cluster is shown as it was at {format_time(scoped.now)}, which is before this range."]
    return [
        "This is a copy of the cluster at one moment. Its past is known only from the Workloads, Jobs and Events that "
        "existed then, so deleted ones are missing."
    ]
