"""Shape operations, reductions, scans, sorting, gathers and histograms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def transform(x, outputs, FUNCTION: tl.constexpr, SHAPE: tl.constexpr, EXPECTED: tl.constexpr):
    tile = tl.load(x + tl.arange(0, SHAPE[0] * SHAPE[1])).reshape(SHAPE)
    for out, result, shape in zip(outputs, FUNCTION(tile), EXPECTED, strict=True):
        tl.static_assert(result.shape == shape, f"{result.shape} is not {shape}")
        tl.static_assert(result.dtype == out.dtype.element_ty, f"the type is {result.dtype}")
        tl.store(out + tl.arange(0, result.numel), tl.ravel(result))


def check(function, x, *expected, rtol=0.0):
    """`function` maps the matrix `x` to results with these values, shapes and types."""
    outputs = tuple(np.zeros(np.shape(each), each.dtype) for each in expected)
    transform[(1,)](x, outputs, function, x.shape, tuple(out.shape for out in outputs))
    for position, (out, each) in enumerate(zip(outputs, expected, strict=True)):
        assert_allclose(out, each, rtol=rtol, atol=rtol, err_msg=f"result {position}")


def make_matrix(shape, dtype):
    return np.random.default_rng(0).uniform(-100, 100, shape).astype(np.int32).astype(dtype)


def test_reshaping():
    @kernelopt.jit
    def function(x):
        cube = tl.reshape(x, 2, 4, 16)
        spread = tl.broadcast_to(x[:, None, :], (8, 2, 16))
        wide, _ = tl.broadcast(tl.arange(4, 20), x)
        expanded = tl.expand_dims(x, (0, -1))
        return x.T, tl.permute(cube, 2, 0, 1), cube.trans(), spread, wide, expanded, x.view(128)

    x = make_matrix((8, 16), np.int32)
    cube = x.reshape(2, 4, 16)
    turned = x.T, cube.transpose(2, 0, 1), cube.transpose(0, 2, 1)
    spread = x[:, None].repeat(2, 1), np.tile(np.arange(4, 20, dtype=np.int32), (8, 1))
    check(function, x, *turned, *spread, x[None, :, :, None], x.ravel())


@pytest.mark.parametrize(("shape", "dtype"), [((4, 8), np.float16), ((16, 64), np.float32)])
def test_joining_splitting_and_flipping(shape, dtype):
    @kernelopt.jit
    def function(x):
        even, odd = tl.split(x.reshape(x.shape[0], x.shape[1] // 2, 2))
        joined = tl.join(x, -x), tl.interleave(odd, even), tl.cat(x, -x), tl.cat(x, -x, dim=1)
        return even, odd, *joined, tl.flip(x), x.flip(0)

    x = make_matrix(shape, dtype)
    swapped = x.reshape(-1, 2)[:, ::-1].reshape(shape)
    joined = np.stack([x, -x], -1), swapped, np.vstack([x, -x]), np.hstack([x, -x])
    check(function, x, x[:, ::2], x[:, 1::2], *joined, x[:, ::-1], x[::-1])


def test_scalars_join_and_split():
    @kernelopt.jit
    def function(x):
        first, second = tl.split(tl.ravel(x))
        return first, tl.join(second, first), tl.sum(x, 1).item()

    x = np.array([[3, 4]], np.int32)
    check(function, x, np.int32(3), x[0, ::-1], np.int32(7))


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize(
    ("dtype", "wide"), [("int8", "int32"), ("uint32", "uint32"), ("float32", "float32")]
)
def test_reductions(axis, dtype, wide):
    @kernelopt.jit
    def function(x):
        least, where = tl.min(x, axis, return_indices=True)
        return tl.sum(x, axis), x.max(axis, keep_dims=True), least, where, tl.argmax(x, axis)

    x = make_matrix((16, 64), dtype)
    sums, largest = x.sum(axis, wide), x.max(axis, keepdims=True).astype(wide)
    positions = np.int32(x.argmin(axis)), np.int32(x.argmax(axis))
    check(function, x, sums, largest, x.min(axis), *positions)


def test_extremes_ignore_nan():
    @kernelopt.jit
    def function(x):
        return tl.max(x, 1), tl.argmax(x, 1), tl.argmin(x, 1)

    x = make_matrix((4, 64), np.float32)
    x[:, ::3] = np.nan
    check(function, x, np.nanmax(x, 1), np.int32(np.nanargmax(x, 1)), np.int32(np.nanargmin(x, 1)))


def test_bitwise_reductions_and_counting():
    @kernelopt.jit
    def function(x):
        return tl.xor_sum(x, 1), tl.reduce_or(x & 73, 0), tl.sum(x > 0), tl.sum(x, dtype=tl.int64)

    x = make_matrix((4, 32), np.int32)
    bitwise = np.bitwise_xor.reduce(x, 1), np.bitwise_or.reduce(x & 73, 0)
    check(function, x, *bitwise, np.uint32((x > 0).sum()), x.sum(dtype=np.int64))


def test_scans():
    @kernelopt.jit
    def function(x):
        return tl.cumsum(x), x.cumsum(1, reverse=True), tl.cumprod(x.to(tl.int32) | 1, 1)

    x = make_matrix((8, 128), np.int16)
    backwards = x[:, ::-1].cumsum(1, np.int32)[:, ::-1]
    check(function, x, x.cumsum(0, np.int32), backwards, (x | 1).cumprod(1, np.int32))


@kernelopt.jit
def merge_moments(mean_a, square_a, count_a, mean_b, square_b, count_b):
    count = count_a + count_b
    gap = mean_b - mean_a
    share = count_b / count
    return mean_a + gap * share, square_a + square_b + gap * gap * count_a * share, count


def test_a_combiner_of_several_tiles():
    @kernelopt.jit
    def function(x):
        ones = tl.full(x.shape, 1, tl.float32)
        mean, square, count = tl.reduce((x, tl.zeros_like(x), ones), 1, merge_moments)
        return mean, square / count

    x = make_matrix((2, 256), np.float32)
    check(function, x, x.mean(1), x.var(1), rtol=1e-5)


@kernelopt.jit
def latest_positive(earlier, later):
    if later > 0:
        return later
    return earlier


def test_a_combiner_that_branches_and_does_not_commute():
    @kernelopt.jit
    def function(x):
        scanned = tl.associative_scan(x, 1, latest_positive)
        return scanned, tl.map_elementwise(latest_positive, -x, x)

    x = make_matrix((2, 256), np.int32)
    source = np.maximum.accumulate(np.where(x > 0, np.arange(256), 0), 1)
    check(function, x, np.take_along_axis(x, source, 1), abs(x))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 256), "float32"), ((8, 16), "uint32"), ((2, 8), "float16")]
)
def test_sorting(shape, dtype):
    @kernelopt.jit
    def function(x):
        rising, falling = tl.sort(x), tl.sort(x, descending=True)
        return rising, falling, tl.topk(x, 4), tl.bitonic_merge(tl.cat(rising, falling, dim=1))

    x = make_matrix(shape, dtype)
    rising = np.sort(x)
    check(function, x, rising, rising[:, ::-1], rising[:, :-5:-1], rising.repeat(2, 1))


@pytest.mark.parametrize("axis", [0, 1])
def test_gather(axis):
    @kernelopt.jit
    def function(x):
        return (tl.gather(x, tl.abs(x) % x.shape[axis], axis),)

    x = make_matrix((8, 32), np.int32)
    check(function, x, np.take_along_axis(x, abs(x) % x.shape[axis], axis))


def test_gather_reports_an_index_outside_its_axis():
    @kernelopt.jit
    def function(x):
        return (tl.gather(x, x, 1),)

    x = np.array([[0, 2], [0, 1]], np.int32)
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        check(function, x, x)


def test_histogram_ignores_masked_and_outlying_values():
    @kernelopt.jit
    def function(x):
        return tl.histogram(x.ravel(), 64), tl.histogram(x.ravel(), 4, mask=x.ravel() != 1)

    x = make_matrix((1, 1024), np.int32)
    counts = np.bincount(x[x >= 0]).astype(np.int32)
    check(function, x, counts[:64], counts[:4] * np.int32([1, 0, 1, 1]))


def test_split_keeps_every_bit():
    @kernelopt.jit
    def function(x):
        return [half.to(tl.int32, bitcast=True) for half in tl.split(x)]

    bits = np.array([[-(2**31), 0x7FC12345], [1, -1]], np.int32)
    outputs = np.zeros(2, np.int32), np.zeros(2, np.int32)
    transform[(1,)](bits.view(np.float32), outputs, function, (2, 2), ((2,), (2,)))
    assert_array_equal(outputs, bits.T)


def test_a_network_of_exchanges_keeps_one_layout():
    @kernelopt.jit
    def exchange(out):
        x, side = tl.arange(0, 512) * 37 % 512, tl.arange(0, 2)[None, :, None]
        for step in tl.static_range(18):
            pairs = x.reshape(256 >> step % 9, 2, 1 << step % 9)
            low, high = tl.min(pairs, 1)[:, None], tl.max(pairs, 1)[:, None]
            x ^= (pairs ^ tl.where(side == 0, low, high)).reshape(512)
        tl.store(out + tl.arange(0, 512), x)

    out, expected = np.zeros(512, np.int32), np.arange(512) * 37 % 512
    compiled = exchange[(1,)](out)
    for step in range(18):
        expected = np.sort(expected.reshape(-1, 2, 1 << step % 9), 1).ravel()
    assert_array_equal(out, expected)
    # Only the first two steps may be repeated in other layouts.
    assert compiled.ir().count("arith.xori") <= 2 * (18 + 2 * 2)
