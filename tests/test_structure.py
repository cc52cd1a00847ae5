"""Rules about the source that no linter checks."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def modules(folder: str) -> dict[str, ast.Module]:
    return {str(path.relative_to(ROOT)): ast.parse(path.read_bytes()) for path in (ROOT / folder).rglob("*.py")}


def type_names(module: ast.Module) -> list[str]:
    """Classes, and what a module assigns to a name in CapWords. A type variable names no type."""
    names = [node.name for node in ast.walk(module) if isinstance(node, ast.ClassDef)]
    for node in module.body:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name(id="TypeVar" | "ParamSpec"))):
                pass
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if name.lstrip("_")[:1].isupper() and not name.isupper():
                    names.append(name)
    return names


def imports(module: ast.Module):
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_classes_and_aliases_are_type_names_and_other_names_are_not():
    source = "class _A: ...\nRow = dict\nKey: TypeAlias = str\nItem = TypeVar('Item')\nLIMIT = 1\nlog = None"
    assert type_names(ast.parse(source)) == ["_A", "Row", "Key"]


def test_no_type_name_is_defined_twice_in_the_service():
    places = defaultdict(list)
    for path, module in modules("service").items():
        for name in type_names(module):
            places[name].append(path)
    assert places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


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
    found = [(path, name) for path, module in modules(folder).items() for name in imports(module)]
    assert found
    assert [
        (path, name)
        for path, name in found
        if name.startswith(forbidden)
        and not (name.startswith("tests.support.") or path.startswith("tests/benchmarks/"))
    ] == []
