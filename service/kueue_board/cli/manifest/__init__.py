"""Manifests as questions for the `dry-run` table."""

from .answers import dry_run_reply
from .reader import Manifest, read_manifests

__all__ = ["Manifest", "dry_run_reply", "read_manifests"]
