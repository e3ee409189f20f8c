"""Kernels whose loops the pipeliner takes, for the tests of it and of its re-check."""

import numpy as np

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def persistent_matmul(a, b, c, m, n, k, TILE: tl.constexpr):
    """`c = a @ b` through descriptors; each block takes several tiles."""
    rows: tl.constexpr = TILE[0]
    columns: tl.constexpr = TILE[1]
    left = tl.make_tensor_descriptor(a, (m, k), (k, 1), (rows, TILE[2]))
    right = tl.make_tensor_descriptor(b, (k, n), (n, 1), (TILE[2], columns))
    out = tl.make_tensor_descriptor(c, (m, n), (n, 1), (rows, columns))
    across = tl.cdiv(n, columns)
    for tile in range(tl.program_id(0), tl.cdiv(m, rows) * across, tl.num_programs(0)):
        row, column = tile // across * rows, tile % across * columns
        acc = tl.zeros((rows, columns), tl.float32)
        for start in range(0, k, TILE[2]):
            acc = tl.dot(left.load((row, start)), right.load((start, column)), acc)
        out.store((row, column), acc)


@kernelopt.jit
def pointer_matmul(a, b, c, m, n, k, TILE: tl.constexpr):
    """The same through pointers that advance, and masks."""
    across = tl.cdiv(n, TILE[1])
    depths = tl.arange(0, TILE[2])
    for tile in range(tl.program_id(0), tl.cdiv(m, TILE[0]) * across, tl.num_programs(0)):
        rows = tile // across * TILE[0] + tl.arange(0, TILE[0])[:, None]
        columns = tile % across * TILE[1] + tl.arange(0, TILE[1])[None, :]
        left, right = a + rows * k + depths[None, :], b + depths[:, None] * n + columns
        acc = tl.zeros((TILE[0], TILE[1]), tl.float32)
        for start in range(0, k, TILE[2]):
            x = tl.load(left, (rows < m) & (depths[None, :] < k - start))
            y = tl.load(right, (depths[:, None] < k - start) & (columns < n))
            acc = tl.dot(x, y, acc)
            left += TILE[2]
            right += TILE[2] * n
        tl.store(c + rows * n + columns, acc, (rows < m) & (columns < n))


def make_operands(m, n, k):
    """Arguments for either matmul. Small integers keep every sum exact."""
    rng = np.random.default_rng(m + n + k)
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    return a, b, np.full((m, n), np.nan, np.float16), m, n, k


def multiply(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)
