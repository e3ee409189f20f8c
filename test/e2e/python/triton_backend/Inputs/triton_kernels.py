"""Kernels that are written for Triton, and know nothing of kernelopt."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, tl.load(x + i, live) + tl.load(y + i, live), live)


@triton.jit
def gather(table, ids, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(table + tl.load(ids + i)))  # The planted index faults here.


@triton.jit
def copy(x, out, step, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i * step))


@triton.jit
def square(x, out, SIZE: tl.constexpr, K: tl.constexpr):
    """The first SIZE rows of x, times their transpose."""
    rows, k = tl.arange(0, SIZE), tl.arange(0, K)
    left = tl.load(x + rows[:, None] * K + k[None, :])
    right = tl.load(x + rows[None, :] * K + k[:, None])
    tl.store(out + rows[:, None] * SIZE + rows[None, :], tl.dot(left, right))


@triton.jit
def follow(addresses, out):
    """A table of pointers, which have no bounds."""
    tl.store(out, tl.load(tl.load(addresses).to(tl.pointer_type(tl.float32))))


def find_planted_line():
    with open(__file__) as file:
        return next(number for number, line in enumerate(file, 1) if "faults here." in line)
