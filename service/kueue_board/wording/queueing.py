"""The former home of `queue_fault`, which `tables/catalog/queues.py` still imports from here."""

from .cluster_queue import queue_fault

__all__ = ["queue_fault"]
