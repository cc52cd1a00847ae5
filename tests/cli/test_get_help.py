"""What `get --help` says of the tables."""

import re

from click.testing import CliRunner

from kueue_board.cli.commands.get import get
from kueue_board.tables.catalog import TABLES


def test_a_dozen_tables_come_before_the_options_and_the_rest_after_them():
    text = CliRunner().invoke(get, ["--help"]).output
    _, main, _, others, _ = re.split(r"Main tables:|Options:|Other tables:|The singular", text)
    main_names = re.findall(r"^  (\S+)", main, re.MULTILINE)
    other_names = "".join(others.split()).split(",")
    assert len(main_names) == 12
    assert main_names[:2] == ["jobs", "pending-workloads"]
    assert sorted(main_names + other_names) == sorted(TABLES)
