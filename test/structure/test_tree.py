"""Helpers, tests and programs are apart, and none of them shares imports with tools/ or docs/."""

import ast

import pytest

from support.locations import ROOT

TESTS = ROOT / "test"


def find_imports(path):
    """The first name of each absolute import."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def list_files(pattern):
    """A folder called Inputs holds what tests give to the product, whatever its language."""
    return [path for path in TESTS.glob(pattern) if "Inputs" not in path.relative_to(TESTS).parts]


def list_scripts(*folders):
    return {path.stem for folder in folders for path in ROOT.glob(f"{folder}/**/*.py")}


def test_a_test_or_a_program_imports_only_helpers():
    helpers = {path.stem for path in (TESTS / "support").iterdir()}
    own = list_scripts("docs", "tools", "test/e2e", "test/programs") | helpers
    forbidden = own | {"docs", "tools", "e2e", "programs"}
    for path in list_files("**/*.py"):
        assert not forbidden.intersection(find_imports(path)), path


@pytest.mark.parametrize("folder", ["docs", "python", "tools"])
def test_nothing_else_imports_from_the_tests(folder):
    forbidden = list_scripts("test/programs") | {"test", "support", "e2e", "programs"}
    for path in (ROOT / folder).rglob("*.py"):
        assert not forbidden.intersection(find_imports(path)), path


@pytest.mark.parametrize(
    ("pattern", "folders"),
    [
        ("test_*.py", {"e2e", "structure", "Compatibility"}),
        ("*Test.cpp", {"unit", "Compatibility"}),
        ("*.mlir", {"lit"}),
    ],
)
def test_each_test_lies_where_its_runner_looks(pattern, folders):
    assert {path.relative_to(TESTS).parts[0] for path in list_files(f"**/{pattern}")} == folders


def test_no_helper_lies_among_the_tests():
    paths = list_files("*.py") + list_files("e2e/**/*.py")
    assert [path for path in paths if not path.name.startswith(("test_", "conftest"))] == []
