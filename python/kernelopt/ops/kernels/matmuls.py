"""The main loop of a matmul, and its plain epilogue."""

from typing import NamedTuple

import kernelopt
import kernelopt.language as tl


class Plan(NamedTuple):
    """All that the main loop knows at compile time."""

    #: The extents of one block's tile of the result, and of one step along K.
    rows: int
    columns: int
    inner: int
    #: Whether `a` arrives as [K, M] and `b` as [N, K].
    transposed_a: bool
    transposed_b: bool
    #: Whether the strides of `a`, and of `b`, are multiples of 16 bytes.
    aligned_a: bool
    aligned_b: bool
    precision: str = "ieee"
    #: Tiles go down this many rows of tiles before they go across, so that the tiles that run
    #: at one time share their operands in L2.
    group: int = 16


@kernelopt.jit
def describe(x, ROWS: tl.constexpr, COLUMNS: tl.constexpr, ALIGNED: tl.constexpr):
    """A descriptor for tiles of a matrix, or of a batch of them."""
    if ALIGNED:
        for d in tl.static_range(x.ndim - 1):
            tl.require(x.stride(d) % (16 // x.dtype.element_ty.itemsize) == 0, "rows are aligned")
    return tl.make_tensor_descriptor(x, block_shape=(1, ROWS, COLUMNS)[-x.ndim :])


@kernelopt.jit
def load_tile(matrix, batch, row, column, TRANSPOSED: tl.constexpr):
    origin = (batch, column, row) if TRANSPOSED else (batch, row, column)
    tile = matrix.load(origin[-len(matrix.shape) :]).reshape(matrix.block_shape[-2:])
    return tile.T if TRANSPOSED else tile


@kernelopt.jit
def confine(index, count):
    """Changes no index of ours, but spares the prover the divisions that made it."""
    return tl.minimum(tl.maximum(index, 0), count - 1)


@kernelopt.jit
def locate_tile(number, batches, down, across, GROUP: tl.constexpr):
    """The batch of a tile, and its place down and across, each inside its count."""
    batch = 0
    if batches is not None:
        batch, number = confine(number // (down * across), batches), number % (down * across)
    first = number // (GROUP * across) * GROUP
    within, height = number - first * across, tl.minimum(down - first, GROUP)
    return batch, confine(first + within % height, down), confine(within // height, across)


@kernelopt.jit
def multiply_tiles(a, b, finish: tl.constexpr, outputs, PLAN: tl.constexpr):
    """Calls `finish(acc, batch, row, column, outputs)` for this block's tiles of `a @ b`.

    Either operand may have a batch dimension. `row` and `column` are the tile's corner, which
    is inside the result; the accumulator is zero beyond its edges.
    """
    m, k = (a.shape[-1], a.shape[-2]) if PLAN.transposed_a else (a.shape[-2], a.shape[-1])
    n = b.shape[-2] if PLAN.transposed_b else b.shape[-1]
    batches = a.shape[0] if a.ndim == 3 else b.shape[0] if b.ndim == 3 else None
    tl.require(m > 0 and n > 0 and k > 0, "the matrices are not empty")
    if batches is not None:
        tl.require(batches > 0, "the batch is not empty")
    a_box: tl.constexpr = (PLAN.rows, PLAN.inner)[:: -1 if PLAN.transposed_a else 1]
    b_box: tl.constexpr = (PLAN.inner, PLAN.columns)[:: -1 if PLAN.transposed_b else 1]
    a_tiles, b_tiles = describe(a, *a_box, PLAN.aligned_a), describe(b, *b_box, PLAN.aligned_b)

    down, across = tl.cdiv(m, PLAN.rows), tl.cdiv(n, PLAN.columns)
    count = down * across * (1 if batches is None else batches)
    for number in range(tl.program_id(0), count, tl.num_programs(0)):
        batch, row, column = locate_tile(number, batches, down, across, PLAN.group)
        row, column = row * PLAN.rows, column * PLAN.columns
        acc = tl.zeros(
            (PLAN.rows, PLAN.columns), tl.int32 if a_tiles.dtype.is_int() else tl.float32
        )
        for start in range(0, k, PLAN.inner):
            left = load_tile(a_tiles, batch, row, start, PLAN.transposed_a)
            right = load_tile(b_tiles, batch, start, column, PLAN.transposed_b)
            acc = tl.dot(left, right, acc, PLAN.precision, out_dtype=acc.dtype)
        finish(acc, batch, row, column, outputs)


@kernelopt.jit
def store_tile(acc, batch, row, column, out):
    """Stores in as many parts as the descriptor's boxes need, so as to take less shared memory."""
    width: tl.constexpr = acc.shape[1] // 2
    if width >= out.block_shape[-1]:
        left, right = acc.reshape(acc.shape[0], 2, width).permute(0, 2, 1).split()
        store_tile(left, batch, row, column, out)
        store_tile(right, batch, row, column + width, out)
    else:
        origin = (batch, row, column)[-len(out.shape) :]
        out.store(origin, acc.to(out.dtype).reshape(out.block_shape))


@kernelopt.jit(unproved="error")
def matmul_kernel(a, b, out, PLAN: tl.constexpr, WIDTH: tl.constexpr, ALIGNED: tl.constexpr):
    if ALIGNED:
        tl.require(out.shape[-1] % (16 // out.dtype.element_ty.itemsize) == 0, "rows are whole")
    multiply_tiles(a, b, store_tile, describe(out, PLAN.rows, WIDTH, ALIGNED), PLAN)
