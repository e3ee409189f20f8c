"""The scripts of tools/ and the tests import nothing from each other."""

import re

import pytest

from locations import ROOT


@pytest.mark.parametrize(("tree", "other"), [("tools", "test"), ("test", "tools")])
def test_a_tree_imports_nothing_from_the_other(tree, other):
    def list_modules(name):
        files = [each.relative_to(ROOT / name) for each in (ROOT / name).rglob("*.py")]
        return {part.removesuffix(".py") for each in files for part in each.parts}

    foreign = list_modules(other) - list_modules(tree) | {other}
    for path in (ROOT / tree).rglob("*.py"):
        imported = re.findall(r"^\s*(?:from|import) (\w+)", path.read_text(), re.MULTILINE)
        assert not foreign.intersection(imported), path
