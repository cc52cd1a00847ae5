"""The columns of a start estimate."""

from collections.abc import Callable

from ...analysis.forecast import Estimate
from ..declare import Column, Columns, Item
from ..lens import Lens
from ..wording.estimates import basis_text


def estimate_columns(estimate_of: Callable[[Item, Lens], Estimate]) -> list[Column[Item]]:
    def seconds(index: int) -> Callable[[Item, Lens], int | None]:
        return lambda item, lens: window[index] - lens.now if (window := estimate_of(item, lens).window) else None

    column = Columns[Item]()
    return [
        column.number("eta_seconds", "Median time from now to its admission.", seconds(1), "seconds"),
        column.number("eta_low_seconds", "Near end of the 80% range of that time.", seconds(0), "seconds"),
        column.number("eta_high_seconds", "Far end of the 80% range of that time.", seconds(2), "seconds"),
        column.time(
            "estimated_start",
            "The median, as a time.",
            lambda item, lens: window.median if (window := estimate_of(item, lens).window) else None,
        ),
        column.text(
            "eta_basis",
            "What the estimate rests on, or why there is none.",
            lambda item, lens: basis_text(estimate_of(item, lens)),
        ),
    ]
