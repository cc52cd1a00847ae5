import re
from pathlib import Path

import pytest

from kueue_board.diagnosis.reasons.codes import NEVER_STARTS, Reason

FOLDER = Path(__file__).parents[3] / "docs" / "reasons"


def test_there_is_a_page_for_each_reason_and_no_other():
    assert {path.stem for path in FOLDER.glob("*.md")} == {*Reason, "README"}


def test_the_index_lists_the_reasons_in_the_order_in_which_they_win():
    assert re.findall(r"^\| \[(\w+)\]\(\1\.md\)", (FOLDER / "README.md").read_text(), re.MULTILINE) == list(Reason)


@pytest.mark.parametrize("reason", Reason)
def test_a_page_has_its_parts_and_agrees_with_the_code(reason):
    text = (FOLDER / f"{reason}.md").read_text()
    title, first, *_, last = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    assert (title, first, last) == (reason, "What to do", "What the diagnosis cannot see")
    assert f"Stage: `{reason.info.stage}`" in text
    assert ("It can never start as submitted." in text) == (reason in NEVER_STARTS)
    assert all((FOLDER / target).exists() for target in re.findall(r"\]\((\w+\.md)\)", text))
