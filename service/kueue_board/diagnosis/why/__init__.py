"""One Job, on request: why it waits, what Kueue would do with it, and what would change that."""
