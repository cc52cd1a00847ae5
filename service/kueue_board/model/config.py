"""Kueue's own configuration."""

from typing import NamedTuple


class KueueConfig(NamedTuple):
    """The settings that change what Kueue's scheduler does, with Kueue's defaults."""

    fair_sharing: bool = False
    preemption_strategies: tuple[str, ...] = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
