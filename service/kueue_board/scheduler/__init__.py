"""Kueue's admission rules, as pure functions over a snapshot of one cohort tree.

The diagnosis, the dry run and the forecast all ask `evaluate` and `run_cycle`, so that they cannot disagree. Each
module names the files of Kueue 0.19 whose rules it holds, relative to its `pkg/`. `rules.py` has the table of what
differs in other releases.
"""
