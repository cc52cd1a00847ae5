"""A command imports only what it needs, so that it starts quickly."""

from typing import get_args

import pytest

from kueue_board.cli import options
from kueue_board.cli.loading import optional_sources
from kueue_board.diagnosis.cache.totals import DEFAULT_GPU_RESOURCES
from kueue_board.sources.cluster import NodeCapacity, OptionalSources
from tests.support import recordings
from tests.support.processes import free_port
from tests.support.service import run_cli

SERVICE = {"kueue_board.engine", "kueue_board.sources.cluster", "kueue_board.web", "starlette", "uvicorn", "jinja2"}
ANALYSIS = {"kueue_board.tables.declare", "kueue_board.scheduler", "kueue_board.model.workload"}


def imported_by(*arguments):
    log = run_cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines() if line.startswith("import time:")}


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_the_version_and_the_help_need_little_more_than_click(flag):
    imported = imported_by(flag)
    assert "click" in imported
    assert not imported & {
        *SERVICE,
        "kueue_board.tables",
        "kueue_board.diagnosis",
        "aiohttp",
        "asyncio",
        "rich",
        "yaml",
    }


@pytest.mark.parametrize(
    ("command", "prints_prose"),
    [
        ("get wl", False),
        ("get wl -o csv", False),
        ("wait job -n team --for admitted --timeout 0", False),
        ("why job -n team", True),
        ("check", True),
        ("dry-run -n team --requests cpu=1", True),
    ],
)
def test_asking_a_service_imports_no_analysis_and_no_event_loop(command, prints_prose):
    imported = imported_by(*command.split(), "--url", f"http://127.0.0.1:{free_port()}")
    assert "kueue_board.cli.clients.remote" in imported
    assert not imported & {*SERVICE, *ANALYSIS, "aiohttp", "asyncio", "yaml"}
    assert ("rich" in imported) == prints_prose


def test_a_question_about_the_present_opens_no_record():
    imported = imported_by("why", "no-such-job", *recordings.file_arguments("zoo-v0.19.2"))
    assert "kueue_board.history.record" in imported
    assert "sqlalchemy" not in imported


def test_the_flags_defaults_are_those_of_the_service():
    assert options.Origin().gpu_resources == DEFAULT_GPU_RESOURCES
    assert optional_sources(options.Origin()) == OptionalSources()
    assert get_args(options.NodeCapacity) == get_args(NodeCapacity)
