"""Compact records of what the cluster holds, and their store."""
