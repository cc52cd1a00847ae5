"""What a replay says of its own limits."""

from ..model.times import format_time


def stopped_early(reached: float) -> str:
    return (
        f"The replay got as far as {format_time(reached)}, and every scenario counts only until then. Narrow the "
        "range, or run `kueue-board replay` without --url, which has no budget."
    )


def unreadable_jobs(count: int) -> str:
    return f"Workloads whose requests are not on record are left out: {count:,}."


def unfinished_jobs(count: int) -> str:
    return f"Jobs that have not run to their end are taken to run as long as others like them: {count:,} in all queues."
