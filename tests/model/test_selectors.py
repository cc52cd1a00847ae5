import pytest
from hypothesis import given
from hypothesis import strategies as st

from kueue_board.model.errors import MalformedError
from kueue_board.model.selectors import (
    Requirement,
    Taint,
    Toleration,
    matches,
    read_selector,
    unmet_affinity,
    untolerated,
)
from tests.support.properties import seeded

LABELS = {"zone": "east", "cores": "8"}


@pytest.mark.parametrize(
    ("key", "operator", "values", "expected"),
    [
        ("zone", "In", ("east", "west"), True),
        ("rack", "In", ("a",), False),
        ("zone", "NotIn", ("east",), False),
        ("rack", "NotIn", ("a",), True),
        ("zone", "Exists", (), True),
        ("zone", "DoesNotExist", (), False),
        ("cores", "Gt", ("7",), True),
        ("cores", "Lt", ("8",), False),
        ("zone", "Gt", ("1",), False),
    ],
)
def test_operators(key, operator, values, expected):
    assert Requirement(key, operator, values).matches(LABELS) is expected


def test_affinity_needs_one_term_and_ignores_keys_that_no_flavor_has():
    west, rack = Requirement("zone", "In", ("west",)), Requirement("rack", "In", ("a",))
    assert unmet_affinity((), ((west,),), LABELS, LABELS) == west
    assert unmet_affinity((), ((west,), (rack,)), LABELS, LABELS) is None
    assert unmet_affinity((rack,), (), LABELS, LABELS) is None
    assert unmet_affinity((rack,), (), LABELS, {"rack"}) == rack


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        (("spot", "", "yes", ""), True),
        (("spot", "Equal", "no", ""), False),
        (("spot", "Exists", "", "NoSchedule"), True),
        (("spot", "Exists", "", "NoExecute"), False),
        (("", "Exists", "", ""), True),
        (("other", "Exists", "", ""), False),
    ],
)
def test_tolerations(toleration, tolerated):
    taints = [Taint("old", "", "PreferNoSchedule"), Taint("spot", "yes", "NoSchedule")]
    assert untolerated(taints, [Toleration(*toleration)]) == (None if tolerated else taints[1])


_WORDS = st.sampled_from(["matchLabels", "matchExpressions", "key", "operator", "values", "In", "Gt", "zone", "cores"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | _WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
)
_EXPRESSION = st.fixed_dictionaries({"key": _WORDS | _JSON, "operator": _WORDS, "values": st.lists(_JSON, max_size=2)})


@seeded(300)
@given(
    st.fixed_dictionaries(
        {"matchLabels": st.none() | _JSON, "matchExpressions": st.lists(_EXPRESSION, max_size=2) | _JSON}
    )
)
def test_any_selector_is_refused_or_can_be_matched_and_shown(document):
    try:
        selector = read_selector(document)
    except MalformedError:
        return
    assert matches(selector, LABELS) in (True, False)
    assert all(requirement.key in str(requirement) for requirement in selector)
