import pytest

from kueue_board.wording.estimates import range_text
from kueue_board.wording.units import duration, quantity


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0, 0, "any moment now"),
        (0, 40, "within 40 s"),
        (20, 95, "in 20 to 95 s"),
        (106, 290, "in 1 to 5 min"),
        (600, 600, "in 10 to 11 min"),
        (1800, 30_000, "within 9 h"),
        (90_000, 400_000, "in 1 to 5 days"),
    ],
)
def test_a_range_is_rounded_outwards(low, high, text):
    assert range_text(low, high) == text


def test_human_units():
    amounts = [("cpu", 1000), ("cpu", 250), ("memory", 629145600), ("amd.com/gpu", 2), ("pods", 1), ("x.io/nic", 3)]
    assert [quantity(*each) for each in amounts] == [
        "1 CPU",
        "0.25 CPUs",
        "600 MiB of memory",
        "2 GPUs",
        "1 Pod",
        "3 of x.io/nic",
    ]
    assert [duration(each) for each in (0, 61, 3600, 90_061)] == ["0 s", "1 min 1 s", "1 h", "1 d 1 h"]
