"""The analysed state of a cluster, and the only incremental code.

As in Kueue's own cache, each namespace, cohort tree and ClusterQueue has a state. The builder keeps each of them while
its inputs are equal to the last ones, so a change costs only the parts that it touches. The rules are in `reasons`.
"""
