"""Each rule that accepts a kernel refuses its nearest wrong neighbour.

In a lit test of kernels that compile, a comment such as

    // MISS[out-of-bounds]: slt => sle

says that the kernel gets that error if the next line of code is edited so. With nothing on either
side of the arrow, the line is deleted.
"""

import re

import pytest

from support.harness import Status
from support.locations import ROOT

MISS = re.compile(r" *// MISS\[([a-z-]+)\]: ?(.*?) ?=> ?(.*)")


def find_near_misses():
    for path in sorted(ROOT.glob("test/lit/*/*.mlir")):
        helpers, *kernels = re.split(r"^(?=kernel\.func )", path.read_text(), flags=re.MULTILINE)
        for kernel in kernels:
            lines, name = kernel.splitlines(), re.search(r"@(\w+)", kernel)[1]
            for n, (tag, old, new) in (
                (n, m.groups()) for n, x in enumerate(lines) if (m := MISS.match(x))
            ):
                at = next(k for k in range(n, len(lines)) if not lines[k].lstrip().startswith("//"))
                assert old in lines[at], f"{path.name}: @{name} has no '{old}' to replace"
                edited = [
                    *lines[:at],
                    lines[at].replace(old, new, 1) if old else "",
                    *lines[at + 1 :],
                ]
                yield pytest.param(helpers + "\n".join(edited), tag, id=f"{path.stem}-{name}-{n}")


@pytest.mark.parametrize(("source", "tag"), list(find_near_misses()))
def test_is_refused(tools, source, tag):
    tools.opt(source, "--kernel-schedule").expect(Status.REFUSED_BY_COMPILER, tag)
