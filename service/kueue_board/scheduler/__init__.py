"""Kueue's admission rules."""
