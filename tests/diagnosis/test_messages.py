import pytest
from hypothesis import given
from hypothesis import strategies as st

from kueue_board.diagnosis.reasons.message import FlavorComplaint, parse_message
from tests.support import recordings
from tests.support.properties import seeded

VERDICTS = recordings.load("random-v0.19.2").expected["verdicts"]
ENVELOPE = "couldn't assign flavors to pod set main: "


def test_kueues_real_messages_give_its_own_numbers_and_reasons():
    for verdict in VERDICTS:
        word = parse_message("Pending", verdict["message"])
        short = {f"{each.flavor} {each.resource}" for each in word.complaints if each.kind == "short"}
        large = {f"{each.flavor} {each.resource}" for each in word.complaints if each.kind == "exceeds"}
        assert (short, large) == (set(verdict["shortfall"]), set(verdict["max_available"]))
        assert verdict["reason"] in (None, word.quota_reason), verdict["message"]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        (
            "insufficient quota for cpu in flavor f, request > maximum capacity (6 > 5)",
            FlavorComplaint("exceeds", "f", "cpu", None, 6000, 5000),
        ),
        (
            "insufficient quota for a.io/gpu in flavor f, previously considered podsets requests (16) + current "
            "podset request (8) > maximum capacity (16)",
            FlavorComplaint("exceeds", "f", "a.io/gpu", None, 24, 16),
        ),
        ("untolerated taint {spot  NoSchedule <nil>} in flavor f.x. Pending", FlavorComplaint("taint", "f.x")),
        ('Flavor "f" supports only TopologyAwareScheduling', FlavorComplaint("topology", "f")),
    ],
)
def test_old_and_new_spellings(text, claim):
    assert parse_message("Pending", ENVELOPE + text).complaints == (claim,)


@st.composite
def damaged_messages(draw):
    message = draw(st.sampled_from(VERDICTS))["message"]
    start = draw(st.integers(0, len(message)))
    return message[:start] + draw(st.text(max_size=6)) + message[start + draw(st.integers(0, 9)) :]


@seeded(1000)
@given(damaged_messages() | st.text())
def test_any_message_is_read_without_inventing_names(message):
    word = parse_message("Pending", message)
    assert word.complaints or word.quota_reason is None
    assert all(name in message for claim in word.complaints for name in (claim.flavor, claim.resource) if name)
    assert word.understood or not word.complaints
