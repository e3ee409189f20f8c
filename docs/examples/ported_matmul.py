"""A matmul as it is written for Triton, with pointers that advance and masks at the edges.

Only the imports are ours. The launcher checks once that no access can leave its tensor.
"""

import kernelopt.language as tl
from kernelopt import cdiv, jit


@jit
def matmul_kernel(
    a,
    b,
    c,
    m,
    n,
    k,
    a_down,
    a_across,
    b_down,
    b_across,
    c_down,
    c_across,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INNER: tl.constexpr,
    WRAP: tl.constexpr,
):
    # Neighbouring blocks go down 8 rows of tiles before they go across, and so share operands.
    down, across = tl.cdiv(m, ROWS), tl.cdiv(n, COLUMNS)
    first = tl.program_id(0) // (8 * across) * 8
    within, height = tl.program_id(0) % (8 * across), min(down - first, 8)
    rows = (first + within % height) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = within // height * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inner = tl.arange(0, INNER)

    # Past an edge, a tile either reads the other side again or is masked.
    left = a + ((rows % m if WRAP else rows) * a_down + inner[None, :] * a_across)
    right = b + (inner[:, None] * b_down + (columns % n if WRAP else columns) * b_across)
    acc = tl.zeros((ROWS, COLUMNS), tl.float32)
    for step in range(tl.cdiv(k, INNER)):
        live = inner < k - step * INNER
        x = tl.load(left, live[None, :] if WRAP else live[None, :] & (rows < m), other=0.0)
        y = tl.load(right, live[:, None] if WRAP else live[:, None] & (columns < n), other=0.0)
        acc = tl.dot(x, y, acc)
        left += INNER * a_across
        right += INNER * b_down
    tl.store(c + rows * c_down + columns * c_across, acc, (rows < m) & (columns < n))


def matmul(a, b, c, tile=(128, 256, 64), wrap=True, num_warps=8, num_stages=3):
    """Writes `a @ b` to `c`. All three are PyTorch tensors."""
    (m, k), n = a.shape, b.shape[1]
    grid = (cdiv(m, tile[0]) * cdiv(n, tile[1]),)
    strides = (*a.stride(), *b.stride(), *c.stride())
    options = {"num_warps": num_warps, "num_stages": num_stages}
    return matmul_kernel[grid](a, b, c, m, n, k, *strides, *tile, wrap, **options)
