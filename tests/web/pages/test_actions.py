"""A command that an action gives is set apart wherever a page shows the action."""

import pytest

from tests.support.checks import case_expectations, case_input

CASE = "kueue-crash-looping"
COMMAND = "kubectl logs kueue-controller-manager-6d9c7-h2v8n -n kueue-system --previous"


@pytest.fixture(scope="module")
def service(module_serve):
    return module_serve("--from-file", case_input(CASE), "--now", case_expectations(CASE)["now"])


@pytest.mark.parametrize("path", ["/", "/problems", "/why?namespace=audit&job=scan-early"])
def test_a_command_is_an_element_of_its_own(service, path):
    html = service.get(path).text
    assert f'its last crash: <code class="command">{COMMAND}</code>' in html
    assert "`kubectl" not in html
