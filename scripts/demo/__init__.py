"""Generates the cluster of `kueue-board demo`: a seeded week of arrivals, played through our scheduler."""
