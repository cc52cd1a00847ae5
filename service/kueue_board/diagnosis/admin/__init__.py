"""The whole cluster, on request: problems in the set-up, capacity, fair share and what-if."""
