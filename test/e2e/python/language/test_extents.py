"""Tiles whose extents are no powers of two, and slices of tiles."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt
import kernelopt.language as tl

#: Padded, split, both, and along several axes.
SHAPES = [(3,), (96,), (100,), (5, 48), (40, 3, 6)]


@kernelopt.jit
def point(x, SHAPE: tl.constexpr):
    count: tl.constexpr = int(np.prod(SHAPE))
    return x + tl.arange(0, count).reshape(SHAPE)


@kernelopt.jit
def through(x, outs, FUNCTION: tl.constexpr, SHAPE: tl.constexpr, EXTRA: tl.constexpr):
    for out, result in zip(outs, FUNCTION(tl.load(point(x, SHAPE)), *EXTRA), strict=True):
        tl.store(point(out, result.shape) if result.shape else out, result)


def check(function, x, expected, *extra, **options):
    """Each result's buffer has its exact size, so a store of padding would fault."""
    outs = tuple(np.zeros(np.shape(each), x.dtype) for each in expected)
    kernel = through[(1,)](x, outs, function, x.shape, extra, **options)
    for number, (out, each) in enumerate(zip(outs, expected, strict=True)):
        assert_array_equal(out, each, f"result {number}")
    return kernel


def draw(shape, dtype=np.int32):
    return np.random.default_rng(0).integers(1, 50, shape).astype(dtype)


@kernelopt.jit
def add(a, b):
    tl.device_assert(a > 0 and b > 0, "only elements are combined")
    return a + b


@kernelopt.jit
def keep_first(a, b):
    return a


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_reductions_leave_the_padding_out(shape, dtype):
    @kernelopt.jit
    def reductions(x):
        extremes = tl.max(-x, 0), tl.min(x, -1), tl.argmin(x, -1), tl.argmax(-x, None)
        return *extremes, tl.sum(x + 1), tl.sum(x < 99, 0), tl.reduce(x, 0, add)

    x = draw(shape, dtype)
    extremes = (-x).max(0), x.min(-1), x.argmin(-1), (-x).argmax()
    check(reductions, x, [*extremes, (x + 1).sum(), (x < 99).sum(0), x.sum(0)])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_scans_leave_the_padding_out(shape):
    @kernelopt.jit
    def scans(x):
        last = tl.associative_scan(x, -1, keep_first, reverse=True)
        return tl.cumsum(x, -1), tl.cumsum(x + 1, 0, reverse=True), last

    x = draw(shape)
    check(scans, x, [x.cumsum(-1), (x + 1)[::-1].cumsum(0)[::-1], x * 0 + x[..., -1:]])


@pytest.mark.parametrize("shape", [(7,), (3, 48)], ids=str)
def test_sorting_and_indexing(shape):
    @kernelopt.jit
    def arrange(x):
        ordered = tl.sort(x), tl.sort(x, descending=True), tl.topk(x, 5), tl.flip(x)
        counts = tl.histogram(x.ravel() % 10, 10), *tl.rank(x % 3, 3)
        return *ordered, tl.gather(x, x % 7, -1), *counts

    x = draw(shape)
    falling, keys = -np.sort(-x), x.ravel() % 3
    ranks = np.reshape([(keys[:i] == key).sum() for i, key in enumerate(keys)], shape)
    ordered = np.sort(x), falling, falling[..., :5], x[..., ::-1]
    counts = np.bincount(x.ravel() % 10, minlength=10), ranks, np.bincount(keys, minlength=3)
    check(arrange, x, [*ordered, np.take_along_axis(x, x % 7, -1), *counts])


def draw_shape(rng, count):
    shape = []
    while count > 1 and len(shape) < 3:
        shape.append(int(rng.choice([n for n in range(1, count + 1) if count % n == 0])))
        count //= shape[-1]
    return (*shape, count)


def draw_subscript(rng, extent):
    start, step = int(rng.integers(extent)), int(rng.choice([1, 1, 1, 2, 3, 4, -1, -2]))
    start = start & -16 if rng.random() < 0.5 else start
    stop = int(rng.integers(start + 1, extent + 1)) if step > 0 else None
    return [slice(None), slice(start, stop, step), slice(start, None, step), start][rng.integers(4)]


@pytest.mark.parametrize("seed", range(16))
def test_random_rearrangements_are_numpys(seed):
    @kernelopt.jit
    def rearrange(x):
        results = ()
        # Numbers are computed anew, where loaded elements move.
        for tile in (x, tl.arange(0, x.numel).reshape(x.shape)):
            moved = tile.reshape(shape).permute(order)
            results += (moved, moved[key], tl.cat(moved[..., tail:], moved, dim=-1))
        return results

    rng = np.random.default_rng(seed)
    count = int(rng.choice([24, 96, 100, 128, 288, 576, 640]))
    x, shape = draw(draw_shape(rng, count)), draw_shape(rng, count)
    order = tuple(map(int, rng.permutation(len(shape))))
    key = tuple(draw_subscript(rng, shape[axis]) for axis in order)
    tail, expected = int(rng.integers(shape[order[-1]])) & -4, []
    for tile in (x, np.arange(count)):
        moved = tile.reshape(shape).transpose(order)
        expected += [moved, moved[key], np.concatenate([moved[..., tail:], moved], -1)]
    check(rearrange, x, expected)


def test_slices_at_the_cuts_move_nothing():
    @kernelopt.jit
    def swap(x):
        return (tl.cat(x[:, :512] * 2, -x[:, 512:], dim=1),)

    x = draw((8, 576))
    kernel = check(swap, x, [np.hstack([x[:, :512] * 2, -x[:, 512:]])])
    assert kernel.description["shared_bytes"] == 0


def test_a_run_time_subscript_is_checked():
    @kernelopt.jit
    def column(x, out, j):
        tl.store(out + tl.arange(0, 3), tl.load(point(x, (3, 20)))[..., j])

    x, out = draw((3, 20), np.float16), np.zeros(3, np.float16)
    column[(1,)](x, out, 19)
    assert_array_equal(out, x[:, 19])
    with pytest.raises(kernelopt.KernelFault, match="from 0 to 19"):
        column[(1,)](x, out, 20)


@pytest.mark.parametrize(
    ("dtype", "m", "n", "k"),
    [(tl.float16, 64, 96, 100), (tl.float8e5, 80, 24, 48), (tl.float32, 3, 5, 7)],
    ids=str,
)
def test_the_padding_of_k_adds_nothing(dtype, m, n, k):
    @kernelopt.jit
    def multiply(x, DTYPE: tl.constexpr, M: tl.constexpr):
        # What is loaded as padding is zero, so its reciprocal is infinite.
        values = (4 / x).to(DTYPE)
        return (tl.dot(values[:M], values[M:].T),)

    x = 2.0 ** (draw((m + n, k), np.float32) % 3)
    check(multiply, x, [(4 / x[:m]) @ (4 / x[m:]).T], dtype, m)


def test_batches_and_scales():
    @kernelopt.jit
    def multiply(x):
        a, scales = x[0].to(tl.bfloat16), (x[1, :, :3] % 2 + 127).to(tl.uint8)
        return tl.dot(x, x.trans()), tl.dot_scaled(a, scales, "bf16", a.T, None, "bf16")

    x = draw((3, 24, 96), np.float32)
    scaled = x[0] * np.repeat(2 ** (x[1, :, :3] % 2), 32, 1)
    check(multiply, x, [x @ x.transpose(0, 2, 1), scaled @ x[0].T])


@pytest.mark.parametrize(("width", "uses_tma"), [(96, True), (100, True), (24, False)])
def test_a_descriptor_moves_only_its_box(width, uses_tma):
    @kernelopt.jit
    def add_boxes(x, out, WIDTH: tl.constexpr):
        source = tl.make_tensor_descriptor(x, block_shape=(8, WIDTH))
        total = tl.zeros((8, WIDTH), tl.float32)
        for row in range(0, x.shape[0], 8):
            total += source.load((row, 4))
        tl.make_tensor_descriptor(out, block_shape=(8, WIDTH)).store((0, 4), total + 1)

    x, out = draw((24, 128), np.float32), np.zeros((8, 128), np.float32)
    kernel = add_boxes[(1,)](x, out, width)
    inside = (np.arange(128) >= 4) & (np.arange(128) < 4 + width)
    assert_array_equal(out, (x.reshape(3, 8, 128).sum(0) + 1) * inside)
    assert bool(kernel.report["bulk_loads"]) == uses_tma


def test_true_extents_need_no_mask_to_be_proved():
    @kernelopt.jit(unproved="error")
    def route(scores, out, N: tl.constexpr):
        tl.require(scores.shape == (N,) and out.shape == (N,), "one for each expert")
        i = tl.arange(0, N)
        staged = tl.local_alloc((N,), tl.float32)
        tl.store(tl.local_ptr(staged, (i,)), tl.load(tl.global_ptr(scores, (i,))))
        x = tl.load(tl.local_ptr(staged, (i[::-1],)))
        tl.store(tl.global_ptr(out, (i,)), 0)
        for chosen in (tl.argmax(x, 0), tl.min(tl.where(x > 98, i, N - 1)), tl.sum(x[1:] > 0)):
            tl.atomic_add(tl.global_ptr(out, (chosen,)), 1)
        tl.atomic_add(tl.global_ptr(out, (i // 2,)), 10, sem="relaxed")

    out = np.zeros(100, np.int32)
    route[(1,)](np.arange(100, dtype=np.float32), out, 100)
    assert out.tolist() == [22, *[20] * 49, *[0] * 48, 1, 0]


def test_witnesses_and_faults_give_the_authors_coordinates():
    @kernelopt.jit
    def spill(out, GUARDED: tl.constexpr):
        tl.require(out.shape == (3, 99), "one column too few")
        rows, columns = tl.arange(0, 3)[:, None], tl.arange(0, 100)
        tl.store(tl.global_ptr(out, (rows, columns)), 1, rows == 2, guarded=GUARDED)

    @kernelopt.jit
    def insist(x):
        tl.device_assert(tl.load(x + tl.arange(0, 100)) > 0, "positive")

    for guarded, error in ((False, kernelopt.CompileError), (True, kernelopt.KernelFault)):
        with pytest.raises(error, match=r"element \[2, 99\] of the tile"):
            spill[(1,)](np.zeros((3, 99), np.int32), guarded)
    insist[(1,)](np.ones(100))
    with pytest.raises(kernelopt.KernelFault, match="element 70 of the tile"):
        insist[(1,)](1.0 * (np.arange(100) != 70))


def test_each_element_is_printed_once(capfd):
    @kernelopt.jit
    def show():
        tl.device_print("number", tl.arange(0, 120).reshape(3, 40))

    show[(1,)]()
    kernelopt.synchronize()
    printed = re.findall(r"number\[(\d+), (\d+)\]: (\d+)", capfd.readouterr().out)
    assert sorted(tuple(map(int, x)) for x in printed) == [(*divmod(n, 40), n) for n in range(120)]


def test_loops_and_branches_carry_every_part():
    @kernelopt.jit
    def normalize(x, out, rows):
        pointers, total = x + tl.arange(0, 112), tl.zeros((112,), tl.float32)
        while rows > 0:
            row = tl.load(pointers)
            if rows % 2:
                total += tl.softmax(row)
            pointers += 112
            rows -= 1
        tl.store(out + tl.arange(0, 112), total)

    x, out = draw((3, 112), np.float32) / 10, np.zeros(112, np.float32)
    normalize[(1,)](x, out, 3)
    assert_allclose(out, (np.exp(x) / np.exp(x).sum(1, keepdims=True))[::2].sum(0), 1e-5)


def test_padding_keeps_the_sign_of_a_sum_of_zeros():
    @kernelopt.jit
    def invert(x):
        return (1 / tl.sum(x, 1),)

    check(invert, np.full((1, 7), -0.0, np.float32), [[-np.inf]])


def test_pointers_are_joined_and_concatenated():
    @kernelopt.jit
    def mix(x, y, out, N: tl.constexpr):
        i = tl.arange(0, 6)
        both = tl.load(tl.interleave(x + i, y + i)) + 10 * tl.load(tl.cat(x + i, (y + i)[:N]))
        tl.store(out + tl.arange(0, 12), both)

    (x, y), out = draw((2, 6)), np.zeros(12, np.int32)
    mix[(1,)](x, y, out, 6)
    assert_array_equal(out, np.stack([x, y], 1).ravel() + 10 * np.r_[x, y])
    with pytest.raises(kernelopt.CompileError, match="concatenate their indices"):
        mix[(1,)](x, y, out, 5)
