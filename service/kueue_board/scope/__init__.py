"""What one caller may see of a cluster."""

from .state import EVERYTHING, Scope, ScopedState

__all__ = ["EVERYTHING", "Scope", "ScopedState"]
