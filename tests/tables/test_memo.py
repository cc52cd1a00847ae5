"""The memo that a state's tables share."""

from kueue_board.model.memo import Memo
from kueue_board.model.steps import finish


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
