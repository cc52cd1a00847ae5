"""A command that an action gives has a line of its own, however narrow the terminal."""

from tests.support.checks import case_expectations, case_input
from tests.support.service import run_cli


def lines_of(case, *arguments):
    done = run_cli(*arguments, "--from-file", case_input(case), "--now", case_expectations(case)["now"])
    assert "`" not in done.stdout
    return [line.strip() for line in done.stdout.splitlines()]


def test_the_next_sentence_starts_on_the_next_line():
    lines = lines_of("provisioning-pending-nodes-idle", "why", "trial-a", "-n", "sweeps")
    at = lines.index("kubectl describe provisioningrequests -n sweeps")
    assert lines[at - 1].endswith(":")
    assert lines[at + 1] == "More Nodes would not help."


def test_a_command_is_not_wrapped():
    name = "nightly-embedding-refresh-for-the-whole-catalogue-v2"
    lines = lines_of("owner-failed-validation-on-hold", "why", name, "-n", "embed")
    assert f"kubectl describe rayjob {name} -n embed" in lines


def test_a_problems_command_has_its_own_line():
    lines = lines_of("kueue-crash-looping", "check")
    assert "kubectl logs kueue-controller-manager-6d9c7-h2v8n -n kueue-system --previous" in lines
