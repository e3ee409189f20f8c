"""Ordinary ways of indexing are proved, and their nearest unsafe neighbours are not."""

import pytest

import kernelopt
from support.index_patterns import PATTERNS, make_argument


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_proved_and_its_twin_is_refused(name):
    kernel = PATTERNS[name]
    arguments = [make_argument(each) for each in kernel.arg_names[:-1]]
    assert kernel.compile(*arguments, BAD=0).report["guards"] == 0
    with pytest.raises(kernelopt.CompileError, match="for example") as error:
        kernel.compile(*arguments, BAD=1)
    assert error.value.tag == "out-of-bounds"
