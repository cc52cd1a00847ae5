"""The table of rules by release."""

import pytest

from kueue_board.model.config import KueueConfig
from kueue_board.model.release import Release, Version, minor_releases
from kueue_board.scheduler.rules import NEWEST_KNOWN, Rule, rules_of


def exactly(minor, patch):
    return Release(Version(0, minor, patch), Version(0, minor, patch))


@pytest.mark.parametrize(
    ("minor", "patch", "expected"),
    [(14, 8, False), (15, 5, False), (15, 6, True), (16, 0, False), (16, 2, False), (16, 3, True), (17, 0, True)],
)
def test_a_fix_holds_from_its_patch_in_each_minor_release(minor, patch, expected):
    assert rules_of(exactly(minor, patch)).get(Rule.FAIR_PREEMPTION_WITHIN_NOMINAL) is expected


def test_a_rule_that_differs_within_a_range_is_unknown():
    rules = rules_of(minor_releases(11, 12))
    assert rules.get(Rule.HIERARCHICAL_PREEMPTION) is None
    assert rules.get(Rule.PRECISE_SHARES) is False
    assert rules.get(Rule.PARTIAL_ADMISSION) is True


def test_a_rule_that_both_ends_of_a_range_have_is_unknown_if_a_release_between_lacks_it():
    rules = rules_of(Release(Version(0, 15, 6), Version(0, 16, 3)))
    assert rules.get(Rule.FAIR_PREEMPTION_WITHIN_NOMINAL) is None


def test_a_feature_gate_settles_a_rule():
    config = KueueConfig(feature_gates=(("PartialAdmission", False),))
    assert rules_of(exactly(19, 2), config).get(Rule.PARTIAL_ADMISSION) is False
    release = minor_releases(11, 14)._replace(command_line_gates=(("TopologyAwareScheduling", True),))
    assert rules_of(release).get(Rule.TOPOLOGY) is True


def test_a_release_beyond_the_table_has_the_newest_rules():
    assert rules_of(exactly(31, 0)) == rules_of(Release(NEWEST_KNOWN, NEWEST_KNOWN))


def test_a_range_is_named_by_its_minor_releases():
    names = [str(release) for release in (minor_releases(11, 12), minor_releases(13, 13), exactly(16, 0))]
    assert names == ["0.11 to 0.12", "0.13", "0.16.0"]
