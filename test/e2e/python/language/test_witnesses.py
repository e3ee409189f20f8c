"""The example in an error speaks of the author's lines and variables."""

import linecache
import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit(unproved="error")
def chase(links, steps):
    tl.require(links.shape[0] == 4, "four links")
    node = 0
    for _ in range(steps):
        node = tl.load(tl.global_ptr(links, (node,)))


@kernelopt.jit(unproved="error")
def find_root(links, steps):
    tl.require(links.shape[0] == 4, "four links")
    node = 0
    while node < steps:
        node = tl.load(tl.global_ptr(links, (node & 3,)))
    tl.store(tl.global_ptr(links, (node,)), 0)


@pytest.mark.parametrize(
    ("kernel", "when", "keyword"), [(chase, "in", "for"), (find_root, "after", "while")]
)
def test_a_carried_variable_has_its_name_and_its_loop(kernel, when, keyword):
    with pytest.raises(kernelopt.CompileError) as error:
        kernel[(1,)](np.zeros(4, np.int32), 3)
    line = re.search(rf"node is -?\d+ {when} the loop on line (\d+)", str(error.value))
    assert line, error.value
    assert linecache.getline(__file__, int(line[1])).split()[0] == keyword
