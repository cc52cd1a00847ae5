"""Settings for property tests: the same examples on every run, and few enough to be quick."""

from hypothesis import HealthCheck, settings


def seeded(examples=200):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
