"""docs/ops.md: its examples run, and it leaves no op out."""

import runpy

from kernelopt import ops
from support.locations import ROOT
from support.manual import get_blocks

PAGE = (ROOT / "docs" / "ops.md").read_text(encoding="utf-8")


def test_the_examples_run(tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(get_blocks("docs/ops.md", "python")))
    assert "mapping" in runpy.run_path(str(script))


def test_every_op_is_described():
    assert [name for name in ops.__all__ if name.islower() and f"{name}(" not in PAGE] == []
