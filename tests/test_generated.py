"""Generated files are current, and the manual's links lead somewhere."""

import re
from pathlib import Path

import pytest

from kueue_board.cli import layouts
from scripts import reason_index, table_reference

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_table_reference_is_current():
    assert table_reference.TARGET.read_text() == table_reference.render(), "run python -m scripts.table_reference"


def test_the_command_lines_layouts_are_current():
    assert layouts.FILE.read_text() == table_reference.render_layouts(), "run python -m scripts.table_reference"


def test_the_index_of_reasons_is_current():
    assert reason_index.TARGET.read_text() == reason_index.render(), "run python -m scripts.reason_index"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
