"""Offsets that overflow fault and say so; arithmetic that is meant to wrap does neither."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl

MOST = 2**31 - 1


@kernelopt.jit
def read_at(x, words, out, INDEX: tl.constexpr):
    tl.store(out, tl.load(x + INDEX(tl.load(words), tl.load(words + 1))))


@kernelopt.jit
def product(a, b):
    return a * b + 3


@kernelopt.jit
def product_less_one(a, b):
    return a * b - 1


@kernelopt.jit
def total(a, b):
    return a + b


@kernelopt.jit
def difference(a, b):
    return (a + 2) - b


@kernelopt.jit
def scaled_difference(a, b):
    return a * 4 - b * 4


@kernelopt.jit
def unsigned_product(a, b):
    return (a.to(tl.uint32) * b.to(tl.uint32) + 3).to(tl.int32)


@kernelopt.jit
def unsanitized_product(a, b):
    return tl.mul(a, b, sanitize_overflow=False) + 3


@kernelopt.jit
def masked_hash(a, b):
    return (a * 1103515245 + b) & 15


@kernelopt.jit
def hash_less_its_multiples(a, b):
    mixed = a * 1103515245 + b
    return mixed - (mixed >> 4) * 16


def read(run, index, words):
    def call(*moved):
        read_at[(1,)](*moved, index)
        kernelopt.synchronize()

    out = np.zeros(1, np.int32)
    run(call, np.arange(16, dtype=np.int32), words, out)
    return out[0]


@pytest.mark.parametrize(
    ("index", "words", "expected"),
    [
        (difference, np.uint32([2**31 + 2, 2**31 - 1]), 5),
        (difference, np.uint64([2**63 + 2, 2**63 - 1]), 5),
        (difference, np.int32([-MOST, MOST]), 4),
        (difference, np.int32([MOST, MOST - 1]), 3),
        (total, np.uint64([2**63 + 2, 2**63 + 1]), 3),
        (scaled_difference, np.int32([2**30 + 3, 2**30]), 12),
        (scaled_difference, np.int32([2**29 + 1, 2**29 - 1]), 8),
        (unsigned_product, np.int32([2**16, 2**16]), 3),
        (unsanitized_product, np.int32([2**16, 2**16]), 3),
        (masked_hash, np.int32([77, 5]), (77 * 1103515245 + 5) % 16),
        (hash_less_its_multiples, np.int32([77, 5]), (77 * 1103515245 + 5) % 16),
    ],
)
def test_what_wraps_on_purpose_reads_its_element(run, index, words, expected):
    assert read(run, index, words) == expected


@pytest.mark.parametrize(
    ("index", "words", "wrapped"),
    [
        (product, np.int32([2**16, 2**16]), 3),
        (product, np.int32([2**16, 2**15]), 3 - 2**31),
        (product, np.int32([MOST, 1]), 2 - 2**31),
        (product, np.int64([2**32, 2**32]), 3),
        (product_less_one, np.int32([2**30 + 1, 4]), 3),
        (scaled_difference, np.int32([2**30 + 3, 1]), 8),
        (total, np.int32([-MOST, -MOST]), 2),
    ],
)
def test_an_offset_that_overflows_says_so(run, index, words, wrapped):
    message = rf"(?s)overflows \[out-of-bounds\].*wraps to {wrapped}, extent 16.*64 bits"
    with pytest.raises(kernelopt.KernelFault, match=message):
        read(run, index, words)


def test_an_offset_that_is_only_too_large_does_not(run):
    with pytest.raises(kernelopt.KernelFault, match="index 23, extent 16") as caught:
        read(run, product, np.int32([4, 5]))
    assert "overflows" not in str(caught.value)


def test_a_row_that_the_grid_overflows(run):
    @kernelopt.jit
    def fill(x, stride):
        tl.store(x + tl.program_id(0) * 4 * stride + tl.arange(0, 512), 1)

    def call(x):
        fill[(2,)](x, 2**30)
        kernelopt.synchronize()

    with pytest.raises(kernelopt.KernelFault, match="index overflows"):
        run(call, np.zeros(512, np.int32))


@pytest.mark.parametrize("side", [2**16, tl.constexpr(2**16)])
def test_a_pointer_that_overflows_before_a_loop_advances_it(run, side):
    @kernelopt.jit
    def fill(x, side, steps):
        pointers = x + tl.program_id(0) * side * side + tl.arange(0, 64)
        for _ in range(steps):
            tl.store(pointers, 1)
            pointers += 64

    def call(x, blocks):
        fill[(blocks,)](x, side, 3)
        kernelopt.synchronize()

    run(call, np.zeros(192, np.int32), 1)
    with pytest.raises(kernelopt.KernelFault, match="index overflows"):
        run(call, np.zeros(192, np.int32), 2)


def test_a_mask_may_wrap(run):
    @kernelopt.jit
    def drop_half(out, n):
        i = tl.program_id(0) * 64 + tl.arange(0, 64)
        tl.store(out + i, 0, (i * 1103515245 + 12345 < 0) & (i < n))

    out = np.ones(100, np.int32)
    run(lambda moved: drop_half[(2,)](moved, 100), out)
    assert_array_equal(out, np.arange(100, dtype=np.int32) * 1103515245 + 12345 >= 0)


def test_a_launch_that_breaks_a_proof_gets_guards(run):
    @kernelopt.jit
    def mark(out, step):
        block = tl.program_id(0)
        i = block * 2**30
        tl.store(tl.global_ptr(out, (i,)), 1, (i < out.shape[0]) & (block != step), guarded=True)

    out = np.zeros(4, np.int32)
    run(lambda moved: mark[(3,)](moved, 2), out)
    assert_array_equal(out, [1, 0, 0, 0])
