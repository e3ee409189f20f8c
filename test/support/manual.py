"""Reads the examples out of the README and the manual."""

import importlib
import re
import sys
from types import ModuleType
from unittest import mock

from support.locations import ROOT


def get_blocks(page: str, language: str) -> list[str]:
    """The fenced blocks of a page, given from the root, that are marked with `language`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return [body for mark, body in blocks if mark == language]


def load_example(name: str) -> ModuleType:
    """A script of docs/examples. That folder is on the path only while the script is imported."""
    with mock.patch.object(sys, "path", [str(ROOT / "docs" / "examples"), *sys.path]):
        return importlib.import_module(name)
