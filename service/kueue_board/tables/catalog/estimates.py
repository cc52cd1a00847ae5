"""The columns of a start estimate."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, Unpack

from ...forecast import Estimate
from ...scope import ScopedState
from ...wording.estimates import basis_text
from ..declare import Column, ColumnType, Display, Item

Reader = Callable[[Sequence[Estimate], int], Iterable[Any]]
"""From estimates and the present time to a column's values."""


def _seconds(field: str) -> Reader:
    read = attrgetter(field)
    return lambda estimates, now: [read(each.window) - now if each.window else None for each in estimates]


def _start(estimates: Sequence[Estimate], _: int) -> list[int | None]:
    return [each.window.median if each.window else None for each in estimates]


def _basis(estimates: Sequence[Estimate], _: int) -> Iterable[str | None]:
    texts = {estimate: basis_text(estimate) for estimate in set(estimates)}
    return map(texts.__getitem__, estimates)


def estimate_columns(estimates: Callable[[Sequence[Item], ScopedState], Sequence[Estimate]]) -> list[Column[Item]]:
    def column(
        name: str, column_type: ColumnType, description: str, read: Reader, **display: Unpack[Display]
    ) -> Column[Item]:
        def many(items: Sequence[Item], scoped: ScopedState) -> Iterable[Any]:
            return read(estimates(items, scoped), scoped.now)

        unit = "seconds" if column_type == "number" else None
        return Column(
            name,
            column_type,
            description,
            lambda item, scoped: next(iter(many([item], scoped))),
            unit,
            many=many,
            **display,
        )

    return [
        column("eta_seconds", "number", "Median time from now to its admission.", _seconds("median"), brief=True),
        column(
            "eta_low_seconds",
            "number",
            "Near end of the 80% range of that time.",
            _seconds("low"),
            label="Starts in, from",
        ),
        column(
            "eta_high_seconds",
            "number",
            "Far end of the 80% range of that time.",
            _seconds("high"),
            label="Starts in, to",
        ),
        column("estimated_start", "time", "The median, as a time.", _start),
        column(
            "eta_basis",
            "string",
            "What the estimate rests on, or why there is none.",
            _basis,
            label="Basis of estimate",
            prose=True,
        ),
    ]
