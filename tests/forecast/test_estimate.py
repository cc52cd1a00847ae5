import pytest

from kueue_board.forecast.estimate import window_of


@pytest.mark.parametrize(
    ("starts", "expected"),
    [
        ([100 * n for n in range(1, 20)], (180, 1000, 1880)),
        ([100 * n for n in range(1, 18)] + [9000, 9900], (80, 1000, 1780)),
        ([100 * n for n in range(1, 18)], None),
    ],
    ids=["even", "long tail", "too often no start"],
)
def test_the_range_spans_four_fifths_of_the_futures_and_a_margin(starts, expected):
    assert window_of(starts, 19, 0) == expected
