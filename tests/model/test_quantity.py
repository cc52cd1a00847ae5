import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kueue_board.model.errors import MalformedError
from kueue_board.model.quantity import base_units, parse_amount, parse_nanos
from tests.support.properties import seeded


@pytest.mark.parametrize(
    ("resource", "text", "value"),
    [
        ("memory", "1G", 10**9),
        ("memory", "1Gi", 2**30),
        ("memory", "1e9", 10**9),
        ("memory", "1E3", 1000),
        ("memory", "1E", 1e18),
        ("memory", "1.5Ki", 1536),
        ("memory", "6454133255045120m", 6454133255046),
        ("memory", 1024, 1024),
        ("pods", "5k", 5000),
        ("cpu", "500m", 0.5),
        ("cpu", 0.1, 0.1),
        ("cpu", "+.5", 0.5),
        ("cpu", "2.", 2),
        ("cpu", "100u", 0.001),
        ("cpu", "1n", 0.001),
        ("cpu", "25e-1", 2.5),
        ("cpu", "0", 0),
        ("memory", "1e99", float(2**63 - 1)),
    ],
)
def test_exact_values(resource, text, value):
    assert base_units(resource, parse_amount(resource, text)) == value


@pytest.mark.parametrize(
    "text",
    ["", "1K", "1ki", "1GB", "Gi", "1 Gi", "1,5", "1e", "1e3Ki", "0x10", "NaN", "-1", "1_0", "٣", True, None, [1]],
)
def test_what_is_not_a_quantity(text):
    with pytest.raises(MalformedError, match="quantity"):
        parse_nanos(text)


@seeded(1000)
@given(st.text("0123456789+-.eEKMGTPikmun ", max_size=12) | st.text(max_size=8))
@example("9" * 10_000)
@example("1e999999999")
def test_any_text_is_refused_or_gives_a_number_that_json_carries(text):
    try:
        nanos = parse_nanos(text)
    except MalformedError:
        return
    assert 0 <= nanos <= 2**63 * 10**9


@seeded()
@given(st.integers(0, 10**6), st.integers(0, 3))
def test_notations_agree(number, power):
    spellings = [f"{number * 1000**power}", f"{number}{['', 'k', 'M', 'G'][power]}", f"{number}e{3 * power}"]
    assert {parse_nanos(text) for text in spellings} == {number * 1000**power * 10**9}
