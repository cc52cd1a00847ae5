"""The columns of a start estimate. Each reads a whole batch, since a table may have 50,000 of them."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Unpack

from ...forecast import Estimate
from ...scope import ScopedState
from ...wording.estimates import basis_text
from ..declare import Column, ColumnType, Display, Item

_Reader = Callable[[Sequence[Estimate], int], list[Any]]
"""Returns a column's values, given the estimates and the present time."""


def estimate_columns(estimates: Callable[[Sequence[Item], ScopedState], Sequence[Estimate]]) -> list[Column[Item]]:
    """Return the columns for a table, given a function that returns the estimates of its items."""

    def column(
        name: str, column_type: ColumnType, description: str, read: _Reader, **display: Unpack[Display]
    ) -> Column[Item]:
        def many(items: Sequence[Item], scoped: ScopedState) -> list[Any]:
            return read(estimates(items, scoped), scoped.now)

        def one(item: Item, scoped: ScopedState) -> Any:
            return many([item], scoped)[0]

        unit = "seconds" if column_type == "number" else None
        return Column(name, column_type, description, one, unit=unit, many=many, **display)

    return [
        column(
            "eta_seconds",
            "number",
            "Median time from now to its admission.",
            _seconds_to("median"),
            brief=True,
            format="estimate",
            smallest_first=True,
        ),
        column(
            "eta_low_seconds",
            "number",
            "Near end of the 80% range of that time.",
            _seconds_to("low"),
            label="Starts in, from",
            part_of="eta_seconds",
        ),
        column(
            "eta_high_seconds",
            "number",
            "Far end of the 80% range of that time. Alone, it is the latest start that time limits allow.",
            _seconds_to_far_end,
            label="Starts in, to",
            part_of="eta_seconds",
        ),
        column("estimated_start", "time", "The median, as a time.", _median_starts, part_of="eta_seconds"),
        column(
            "eta_basis",
            "string",
            "What the estimate rests on, or why there is none.",
            _basis_texts,
            label="Basis of estimate",
            prose=True,
            rests_on="forecast",
        ),
    ]


def _seconds_to(quantile: str) -> _Reader:
    """Return a reader of the seconds from now to one time of each estimate's window."""
    time_of = attrgetter(quantile)

    def read(estimates: Sequence[Estimate], now: int) -> list[int | None]:
        return [time_of(estimate.window) - now if estimate.window else None for estimate in estimates]

    return read


def _seconds_to_far_end(estimates: Sequence[Estimate], now: int) -> list[int | None]:
    far_ends = (estimate.far_end for estimate in estimates)
    return [None if far_end is None else far_end - now for far_end in far_ends]


def _median_starts(estimates: Sequence[Estimate], _now: int) -> list[int | None]:
    return [estimate.window.median if estimate.window else None for estimate in estimates]


def _basis_texts(estimates: Sequence[Estimate], _now: int) -> list[str | None]:
    """Return each estimate's basis in words. Most are equal, and those are worded once."""
    texts = {estimate: basis_text(estimate) for estimate in set(estimates)}
    return [texts[estimate] for estimate in estimates]
