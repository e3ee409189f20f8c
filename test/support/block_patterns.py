"""Ways in which ported kernels share a tensor among their blocks.

With `BAD` 0 each block has its own elements. With 1, two blocks can race. Each comes with a
launch, whose tensors are given by their shapes.
"""

import kernelopt
import kernelopt.language as tl

PATTERNS = {}


def pattern(grid, *arguments):
    def register(function):
        PATTERNS[function.__name__] = kernelopt.jit(function, races="error"), grid, arguments

    return register


@pattern((3,), (300,), 300)
def in_place(x, n, BAD: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(x + i, 2 * tl.load(x + i + BAD, i + BAD < n), i < n)


@pattern((5, 2), (5, 100), 100, 100)
def pieces_of_rows(out, n, pitch, BAD: tl.constexpr):
    j = tl.program_id(1) * (64 - BAD) + tl.arange(0, 64)
    tl.store(out + tl.program_id(0) * pitch + j, j, j < n)


@pattern((6, 2), (2, 20, 3, 16), 3, 20, 960, 16, 48)
def strides_in_any_order(out, heads, length, per_batch, per_head, per_token, BAD: tl.constexpr):
    batch, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    t = tl.program_id(1) * 16 + tl.arange(0, 16)[:, None]
    at = batch * per_batch + head * per_head * (1 - BAD) + t * per_token + tl.arange(0, 16)
    tl.store(out + at, head.to(tl.float32), t < length)


@pattern((6,), (2, 3, 32), 2, 96, 32)
def remainder_by_subtraction(out, batches, per_batch, per_chunk, BAD: tl.constexpr):
    chunk = tl.program_id(0) // batches
    batch = tl.program_id(0) - chunk * batches
    at = batch * per_batch + (chunk >> BAD) * per_chunk + tl.arange(0, 32)
    tl.store(out + at, chunk.to(tl.float32))


@pattern((3,), (1000,), 1000)
def grid_stride_loop(out, n, BAD: tl.constexpr):
    step = 64 if BAD else tl.num_programs(0) * 64
    for first in range(tl.program_id(0) * 64, n, step):
        i = first + tl.arange(0, 64)
        tl.store(out + i, tl.load(out + i, i < n) + 1, i < n)


@pattern((4,), (10, 32), 10, 3, 32)
def rows_per_program(out, rows, share, pitch, BAD: tl.constexpr):
    first = tl.program_id(0) * share
    out += first * pitch
    for row in range(first, min(first + share + BAD, rows)):
        tl.store(out + tl.arange(0, 32), (row - first).to(tl.float32))
        out += pitch


@pattern((15,), (70, 40), 70, 40, 40)
def grouped_order(out, m, n, pitch, BAD: tl.constexpr):
    down, across = tl.cdiv(m, 16), tl.cdiv(n, 16)
    first = tl.program_id(0) // (2 * across) * (2 - BAD)
    height, place = min(down - first, 2), tl.program_id(0) % (2 * across)
    row = (first + place % height) * 16 + tl.arange(0, 16)[:, None]
    column = place // height * 16 + tl.arange(0, 16)[None, :]
    tl.store(out + row * pitch + column, place.to(tl.float32), (row < m) & (column < n))


@pattern((4,), (70, 40), 70, 40, 40)
def persistent_grouped_order(out, m, n, pitch, BAD: tl.constexpr):
    down, across = tl.cdiv(m, 16), tl.cdiv(n, 16)
    for tile in range(tl.program_id(0), down * across, 1 if BAD else 4):
        first = tile // (2 * across) * 2
        height = min(down - first, 2)
        row = (first + tile % height) * 16 + tl.arange(0, 16)[:, None]
        column = tile % (2 * across) // height * 16 + tl.arange(0, 16)[None, :]
        inside = (row < m) & (column < n)
        tl.store(out + row * pitch + column, tl.program_id(0).to(tl.float32), inside)


@pattern((4,), (4, 2, 32), 64)
def halves_swapped_in_place(x, pitch, BAD: tl.constexpr):
    low = x + tl.program_id(0) * (32 if BAD else pitch) + tl.arange(0, 32)
    first, second = tl.load(low), tl.load(low + 32)
    tl.store(low, second)
    tl.store(low + 32, first)


@pattern((2,), (2, 100), 100, 100)
def two_outputs_in_one_tensor(out, n, gap, BAD: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(out + i, i, i < n)
    tl.store(out + (1 if BAD else gap) + i, -i, i < n)


@pattern((3, 2), (3, 64), (3,))
def written_by_the_first_block(x, out, BAD: tl.constexpr):
    row, part = tl.program_id(0), tl.program_id(1)
    total = tl.sum(tl.load(x + row * 64 + part * 32 + tl.arange(0, 32)))
    if part <= BAD:
        tl.store(out + row, total)


@pattern((3, 2), (3, 64), (3,))
def equal_bits(x, out, BAD: tl.constexpr):
    row, part = tl.program_id(0), tl.program_id(1)
    tl.store(out + row, tl.sum(tl.load(x + row * 64 + part * BAD + tl.arange(0, 32))))


@pattern((3,), (3, 2), (4, 2))
def equal_bits_of_earlier_steps(x, out, BAD: tl.constexpr):
    total = 0.0
    for step in range(out.shape[0]):
        column = (tl.program_id(0) + 1) * step % 2
        total += tl.load(x + (column if BAD else step % 2))
        tl.store(out + 2 * step + column, total)


@pattern((3,), (3, 32), (32,))
def split_reduction(x, out, BAD: tl.constexpr):
    i = tl.arange(0, 32)
    part = tl.load(x + tl.program_id(0) * 32 + i)
    if BAD:
        tl.store(out + i, tl.load(out + i) + part)
    else:
        tl.atomic_add(out + i, part)


@pattern((2,), (64,), (64,))
def scatter(ids, out, BAD: tl.constexpr):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(out + tl.load(ids + i).to(tl.int32), i, unordered=not BAD)


@pattern((2,), (64,), (64,))
def across_a_grid_barrier(x, out, BAD: tl.constexpr):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(x + i, i)
    if not BAD:
        tl.grid_barrier()
    tl.store(out + i, tl.load(x + 63 - i))


@pattern((2, 2), (24, 32), 24, 32)
def boxes(out, m, n, BAD: tl.constexpr):
    target = tl.make_tensor_descriptor(out, (m, n), (n, 1), (16, 16))
    row, column = tl.program_id(0) * (16 - BAD), tl.program_id(1) * 16
    target.store((row, column), tl.full((16, 16), row, tl.float32))
