"""Combiners that hold more than arithmetic on scalars: asserts and small tiles."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def checked_add(a, b):
    if (a < 0) == (b < 0):
        tl.device_assert((a + b < 0) == (a < 0), "the sum does not wrap")
    return a + b


@kernelopt.jit
def combine(x, out, HOW: tl.constexpr, COMBINER: tl.constexpr, AXIS: tl.constexpr):
    result = HOW(tl.load(x + tl.arange(0, 1024)).reshape(4, 256), AXIS, COMBINER)
    tl.store(out + tl.arange(0, result.numel), result.reshape(result.numel))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("how", "reference"), [(tl.reduce, np.sum), (tl.associative_scan, np.cumsum)]
)
def test_an_assert_fails_only_for_real_combinations(run, how, reference, axis):
    x = np.random.default_rng(0).integers(-9, 9, (4, 256), np.int32)
    # It would wrap if it were ever combined with itself.
    x[2, 77] = 2**31 - 5000
    expected = reference(x, axis)
    out = np.zeros(expected.shape, np.int32)
    run(combine[(1,)], x, out, how, checked_add, axis)
    assert_array_equal(out, expected)
    x[(3, 77) if axis == 0 else (2, 200)] = 10**5
    with pytest.raises(kernelopt.KernelFault, match="the sum does not wrap"):
        run(combine[(1,)], x, out, how, checked_add, axis)


@kernelopt.jit
def larger_by_tiles(a, b):
    pair = tl.where(tl.arange(0, 2) == 0, a, b)
    grid = (pair[:, None] + tl.arange(0, 4)[None, :]).T
    tl.device_assert(grid < 100, "the values are small")
    return tl.max(tl.min(grid, 0), 0)


def test_small_tiles_become_scalars(run):
    x, out = np.random.default_rng(0).integers(-90, 90, (4, 256), np.int32), np.zeros(256, np.int32)
    run(combine[(1,)], x, out, tl.reduce, larger_by_tiles, 0)
    assert_array_equal(out, x.max(0))
    x[1, 1] = 98
    with pytest.raises(kernelopt.KernelFault, match="the values are small"):
        run(combine[(1,)], x, out, tl.reduce, larger_by_tiles, 0)


@kernelopt.jit
def add_by_a_large_tile(a, b):
    return a + tl.max(b + tl.zeros((128,), tl.int32), 0)


def test_a_large_tile_is_refused():
    with pytest.raises(kernelopt.CompileError, match="small tiles of its own"):
        _ = combine.compile(tl.int32, tl.int32, tl.reduce, add_by_a_large_tile, 0).ptx
