"""docs/stages.md quotes what the passes really make of its kernel."""

import re

import pytest

from support.manual import get_blocks

SOURCE, *QUOTATIONS = get_blocks("docs/stages.md", "mlir")
STEPS = [block.split() for block in get_blocks("docs/stages.md", "sh")]


def get_flags(count):
    return [flag for step in STEPS[:count] for flag in step]


def flatten(ir):
    """Without indentation, or the numbers of values, which any new op shifts."""
    return re.sub(r"%\d+", "%0", " ".join(ir.split()))


def quotes(ir, quotation):
    parts = [re.escape(part.strip()) for part in flatten(quotation).split("...")]
    return re.search(".*?".join(parts), flatten(ir))


@pytest.mark.parametrize("step", range(len(STEPS)))
def test_a_section_shows_what_its_passes_change(tools, step):
    before, after = (tools.opt(SOURCE, *get_flags(n)).expect() for n in (step, step + 1))
    assert not after.stderr
    assert quotes(after.stdout, QUOTATIONS[step]), after.stdout
    assert not quotes(before.stdout, QUOTATIONS[step])


def test_the_sections_add_up_to_the_pipeline(tools):
    whole = tools.opt(SOURCE, "--kernel-schedule").expect().stdout
    assert tools.opt(SOURCE, *get_flags(len(STEPS) - 1)).expect().stdout == whole
