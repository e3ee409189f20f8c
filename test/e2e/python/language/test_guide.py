"""docs/python.md: its examples run, and its lists are complete."""

import re
import runpy

import kernelopt.language as tl
from kernelopt.language.extra import libdevice
from support.locations import ROOT
from support.manual import get_blocks

GUIDE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


def get_listed(module):
    section = GUIDE.split(f"### `{module.__name__}`\n")[1].split("\n#")[0]
    return set(re.findall(r"`(\w+)`", section))


def test_the_examples_run(tmp_path):
    script = tmp_path / "guide.py"
    script.write_text("\n".join(get_blocks("docs/python.md", "python")))
    assert runpy.run_path(str(script))["out"][100] == 199


def test_the_example_of_inline_ptx_runs(tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(get_blocks("docs/inline-ptx.md", "python")))
    assert runpy.run_path(str(script))["x"][3] == 6


def test_the_language_is_listed():
    assert get_listed(tl) == set(tl.__all__)


def test_what_is_listed_of_libdevice_exists():
    assert get_listed(libdevice) - set(vars(libdevice)) == set()
