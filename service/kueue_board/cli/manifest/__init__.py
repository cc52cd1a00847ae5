"""The files that `-f` names, as questions for the `dry-run` and `what-if` tables.

`reader` finds the Jobs, `pod_sets` and `priority` work out what Kueue would queue for each, and `answers` asks.
`changes` reads the objects of a what-if.
"""

from .answers import dry_run_reply
from .reader import Manifest, read_manifests

__all__ = ["Manifest", "dry_run_reply", "read_manifests"]
