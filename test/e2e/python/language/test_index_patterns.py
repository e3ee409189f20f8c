"""Ordinary ways of indexing are proved, and their nearest unsafe neighbours are not."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.index_patterns import PATTERNS, make_argument


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_proved_and_its_twin_is_refused(name):
    kernel = PATTERNS[name]
    arguments = [make_argument(each) for each in kernel.arg_names[:-1]]
    assert kernel.compile(*arguments, BAD=0).report["guards"] == 0
    with pytest.raises(kernelopt.CompileError, match="for example") as error:
        kernel.compile(*arguments, BAD=1)
    assert error.value.tag == "out-of-bounds"


@kernelopt.jit(unproved="error")
def mark_even(ids, x, out):
    """Bounds that come through a compacted list, a gather and a clamp of floats."""
    n, i = out.shape[0], tl.arange(0, 64)
    tl.require(ids.shape[0] == 64 and x.shape[0] == 64 and 0 < n < 1000)
    own = tl.load(tl.global_ptr(ids, (i,)))
    tl.device_assert((own >= 0) & (own < n), "each id is an element")
    listed, is_even = tl.local_alloc((2, 64), tl.int32), (own % 2 == 0).to(tl.int32)
    tl.store(tl.local_ptr(listed, (1, tl.cumsum(is_even) - 1)), own, is_even != 0)
    chosen = tl.load(tl.local_ptr(listed, (1, i)), i < tl.sum(is_even))
    tl.store(tl.global_ptr(out, (chosen,)), 1)
    tl.atomic_add(tl.global_ptr(out, (tl.gather(own, own & 63, 0),)), 0)
    bins = tl.clamp(tl.load(tl.global_ptr(x, (i,))), 0.0, (n - 1).to(tl.float32)).to(tl.int32)
    tl.atomic_add(tl.global_ptr(out, (bins,)), 0)


def test_bounds_that_pass_through_memory_and_floats_stand_the_audit(monkeypatch):
    monkeypatch.setenv("KERNELOPT_AUDIT", "1")
    ids = np.random.default_rng(0).integers(0, 90, 64, np.int32)
    x, out = np.float32([np.nan, -np.inf, 1e9, 44.5] * 16), np.zeros(90, np.int32)
    mark_even[(1,)](ids, x, out)
    assert set(out.nonzero()[0]) == {0, *ids[ids % 2 == 0]}
