"""Rules about the source that no linter checks."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def modules(folder: str):
    for path in (ROOT / folder).rglob("*.py"):
        yield str(path.relative_to(ROOT)), ast.parse(path.read_bytes())


def imports(module: ast.Module):
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("tests/support", ("tests.", "benchmarks.", "dashboards.", "scripts.")),
        ("benchmarks", ("tests.", "dashboards.")),
        ("dashboards", ("tests.", "benchmarks.")),
        ("tests", ("benchmarks.",)),
    ],
)
def test_what_is_shared_is_in_the_support_package(folder, forbidden):
    """Only the benchmarks' own tests import them."""
    found = [(path, name) for path, module in modules(folder) for name in imports(module)]
    assert found
    assert [
        (path, name)
        for path, name in found
        if name.startswith(forbidden)
        and not (name.startswith("tests.support.") or path.startswith("tests/benchmarks/"))
    ] == []
