"""A matmul through flat pointers, in the spellings whose bounds are hardest to see.

`b` holds one or more matrices of [n, k]. The inner extent is a multiple of the tile's.
"""

import kernelopt.language as tl
from kernelopt import cdiv, jit


@jit
def matmul_kernel(
    a,
    b,
    c,
    row_table,
    matrix_table,
    m,
    n,
    k,
    matrices,
    EDGE: tl.constexpr,
    CONFINE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INNER: tl.constexpr,
):
    # Neighbouring blocks go down a band of 8 rows of tiles before they go across.
    per_band = 8 * tl.cdiv(n, COLUMNS)
    band, place = tl.program_id(0) // per_band, tl.program_id(0) % per_band
    height = tl.minimum(tl.cdiv(m, ROWS) - 8 * band, 8)
    tile_row = 8 * band + place % height
    row = tile_row * ROWS + tl.arange(0, ROWS)[:, None]
    column = place // height * COLUMNS + tl.arange(0, COLUMNS)[None, :]

    source = row if row_table is None else tl.load(row_table + row, row < m, other=m)
    has_source = source < m
    if CONFINE:
        has_source &= source >= 0
    if matrix_table is not None:
        matrix = tl.load(matrix_table + tile_row)
        if CONFINE:
            matrix = tl.minimum(tl.maximum(matrix, 0), matrices - 1)
        b += matrix.to(tl.int64) * n * k

    lefts = a + source * k + tl.arange(0, INNER)[None, :]
    rights = b + (column % n if EDGE == "wrapped" else column) * k + tl.arange(0, INNER)[:, None]
    acc = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(k // INNER):
        left = tl.load(lefts, has_source, other=0.0)
        right = tl.load(rights, column < n, other=0.0) if EDGE == "masked" else tl.load(rights)
        acc = tl.dot(left, right, acc)
        lefts += INNER
        rights += INNER
    tl.store(c + row * n + column, acc, (row < m) & (column < n))


def matmul(a, b, c, row_table, matrix_table, edge, confine, tile, **options):
    """Row `r` of `c` is `b[matrix_table[r // tile[0]]] @ a[row_table[r]]`; a table may be None.

    Columns past `n` are "masked" or "wrapped", unless they are "whole" tiles. With `confine`, the
    kernel itself keeps the tables' entries in bounds.
    """
    (m, k), (matrices, n, _) = a.shape, b.shape
    launch = matmul_kernel[(cdiv(m, tile[0]) * cdiv(n, tile[1]),)]
    tables = (row_table, matrix_table)
    return launch(a, b, c, *tables, m, n, k, matrices, edge, confine, *tile, **options)
