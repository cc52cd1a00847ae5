"""Waiting for conditions, so that no test depends on how fast the machine is."""

import time

DEADLINE_SECONDS = 120


def eventually(check, what=None, seconds=DEADLINE_SECONDS):
    """Call `check` until it returns something true, and return that. An AssertionError counts as "not yet"."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while True:
        failure = None
        try:
            if result := check():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            last = failure or f"the check gave {result!r}"
            raise TimeoutError(f"waited {seconds} s for {what or 'a condition'}: {last}") from failure
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


def eventually_equal(read, expected, seconds=DEADLINE_SECONDS):
    """Wait until `read()` equals `expected`; a timeout shows the last value."""

    def check():
        actual = read()
        assert actual == expected, f"got {actual!r}"
        return True

    eventually(check, repr(expected), seconds)
