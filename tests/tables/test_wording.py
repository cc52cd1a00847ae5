import inspect
import re
from importlib import import_module

import pytest

from kueue_board.diagnosis.admin.problems.codes import ProblemCode
from kueue_board.diagnosis.reasons.codes import Cause
from kueue_board.wording import problems, sentences
from kueue_board.wording.ranges import range_text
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
    assert [quantity(resource, amount) for resource, amount in amounts] == [
        "1 CPU",
        "0.25 CPUs",
        "600 MiB of memory",
        "2 GPUs",
        "1 Pod",
        "3 of x.io/nic",
    ]
    assert [duration(seconds) for seconds in (0, 61, 3600, 90_061)] == ["0 s", "1 min 1 s", "1 h", "1 d 1 h"]


def causes_by_file():
    """Return the causes under each "The rules are in" comment of codes.py."""
    _, *sections = inspect.getsource(Cause).split("# The rules are in ")
    causes = {}
    for section in sections:
        file, _, members = section.partition(".py")
        causes[file] = {Cause[name] for name in re.findall(r"^    ([A-Z_]+) = ", members, re.MULTILINE)}
    return causes


def test_every_cause_has_a_sentence_of_its_own():
    assert set(sentences.SENTENCES) == set(Cause)
    assert len(set(sentences.SENTENCES.values())) == len(Cause)


def test_every_problem_has_a_sentence():
    assert set(problems.SENTENCES) == set(ProblemCode)


def test_every_cause_is_listed_under_a_file():
    assert set().union(*causes_by_file().values()) == set(Cause)


@pytest.mark.parametrize("file", causes_by_file())
def test_a_cause_is_worded_in_the_file_named_as_its_rule(file):
    assert set(import_module(f"kueue_board.wording.{file}").SENTENCES) == causes_by_file()[file]


@pytest.mark.parametrize("file", causes_by_file())
def test_a_cause_is_named_in_the_rule_file_that_it_is_listed_under(file):
    rules = inspect.getsource(import_module(f"kueue_board.diagnosis.reasons.{file}"))
    named = set(re.findall(r"\bCause\.([A-Z_]+)", rules))
    assert {cause.name for cause in causes_by_file()[file]} - named == set()
