"""The memo that a state's tables share."""

from concurrent.futures import Future

import pytest

from kueue_board.model.memo import Memo
from kueue_board.model.steps import finish, wait_for


def works_for(memo, keys, **options):
    """Return the keys for which the memo had the work done."""
    done = []

    def work(key):
        yield
        done.append(key)
        return key

    for key in keys:
        assert finish(memo.get(key, lambda key=key: work(key), **options)) == key
    return done


def test_the_result_that_was_used_least_lately_goes_first():
    memo = Memo()
    assert works_for(memo, [*range(64), 0, 64]) == list(range(65))
    assert works_for(memo, [0, 2, 1]) == [1]


def test_nothing_is_kept_for_a_long_key_or_a_result_that_is_not_worth_it():
    assert len(works_for(Memo(), ["x" * 3000] * 2)) == 2
    assert works_for(Memo(), [1, 1, 2, 2], worth_keeping=lambda result: result == 2) == [1, 1, 2]


def test_a_closed_memo_keeps_nothing():
    memo = Memo()
    works_for(memo, [1])
    memo.close()
    assert works_for(memo, [1, 1]) == [1, 1]


def test_callers_share_work_that_is_under_way_even_if_the_first_gives_up():
    starts = []

    def work():
        starts.append(1)
        yield from [None] * 5
        return "result"

    memo = Memo()
    memo.close()
    first, second = memo.get("key", work), memo.get("key", work)
    for steps in (first, first, second):
        next(steps)
    first.close()
    assert (finish(second), starts) == ("result", [1])


def test_each_caller_is_given_the_future_that_shared_work_waits_for_and_its_error():
    future = Future()
    memo = Memo()
    first, second = (memo.get("key", lambda: wait_for(future)) for _ in range(2))
    assert [next(first), next(second), next(first), next(second)] == [None, None, future, future]
    future.set_exception(OSError("gone"))
    for steps in (first, second):
        with pytest.raises(OSError, match="gone"):
            finish(steps)
    assert works_for(memo, ["key"]) == ["key"]
