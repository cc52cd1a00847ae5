"""Scores the start estimates against recorded runs."""
