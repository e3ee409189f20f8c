"""Reading a range of a row of floats in whole vectors, wherever it begins and ends.

The values are numbered by position. Position 0 is the first value that begins a vector in memory,
and the up to three values before it come last. For columns 0 to 9, where column 2 begins
a vector:

    position  0 1 2 3  4 5 6 7  8 9
    column    2 3 4 5  6 7 8 9  0 1

So one compiled kernel serves rows of any length and pitch, and reads nothing outside its range.
"""

from typing import NamedTuple

import kernelopt
import kernelopt.language as tl

NOTHING = float("-inf")
#: Positions are int32, with room to add a tile's length.
WIDEST_ROW = 2**31 - 2**20


class Row(NamedTuple):
    #: From the start of the first vector that the range touches, to the range's end.
    memory: tl.tensor
    #: Where the first column, and position 0, lie in `memory`.
    first_column: tl.tensor
    first_position: tl.tensor
    length: tl.tensor


@kernelopt.jit
def _hide(integers):
    """The same integers, of which proofs know nothing. They get by with masks, and are quicker."""
    BITS: tl.constexpr = integers.dtype.primitive_bitwidth
    TEXT: tl.constexpr = "mov.b64 $0, $1;" if BITS == 64 else "mov.b32 $0, $1;"
    REGISTERS: tl.constexpr = "=l,l" if BITS == 64 else "=r,r"
    return tl.inline_asm_elementwise(TEXT, REGISTERS, [integers], integers.dtype, True, 1)


@kernelopt.jit
def make_row(x, number, start, length):
    offset = _hide(number.to(tl.int64) * x.stride(0) + start.to(tl.int64) * x.stride(1))
    aligned = tl.where(x.stride(1) == 1, offset & -4, offset)
    skipped = tl.where(x.stride(1) == 1, _hide(offset.to(tl.int32)) & 3, 0)
    length = tl.minimum(_hide(length).to(tl.uint32), WIDEST_ROW).to(tl.int32)
    memory = tl.view(x, (skipped + length,), offset=aligned, strides=(x.stride(1),))
    return Row(memory, skipped, _hide(skipped + 3) & 4, length)


@kernelopt.jit
def get_columns(row, positions):
    """They count from the start of the range."""
    columns = positions + tl.minimum(row.first_position - row.first_column, row.length)
    return tl.minimum(columns.to(tl.uint32), (columns - row.length).to(tl.uint32)).to(tl.int32)


@kernelopt.jit
def count_vectors(row):
    """How many whole ones there are, from position 0."""
    return tl.maximum(row.memory.shape[0] - row.first_position, 0) >> 2


@kernelopt.jit
def read_runs(row, runs, RUN: tl.constexpr):
    """Gives a row for each of `runs`, which count whole vectors of `RUN` values from position 0."""
    index = row.first_position + runs[:, None] * RUN + tl.arange(0, RUN)
    live = runs.to(tl.uint32) < (count_vectors(row) // (RUN // 4)).to(tl.uint32)
    return tl.load(tl.global_ptr(row.memory, (index,)), live[:, None], NOTHING)


@kernelopt.jit
def read_values(row, positions):
    index = row.first_column + get_columns(row, positions)
    live = (positions < row.length) & (index >= 0) & (index < row.memory.shape[0])
    return tl.load(tl.global_ptr(row.memory, (index,)), live, NOTHING)


@kernelopt.jit
def read_tile(row, first, TILE: tl.constexpr):
    """From position `first`, a multiple of 4. What lies past the end is `NOTHING`."""
    whole, index = count_vectors(row), row.first_position + first
    if index >= 0 and index <= row.memory.shape[0] - TILE:
        # The cache should rather keep the samples, which are read again.
        pointers = tl.global_ptr(row.memory, (index + tl.arange(0, TILE),))
        values = tl.load(pointers, eviction_policy="evict_first")
    else:
        vectors = (first >> 2) + tl.arange(0, TILE // 4)
        fours = read_runs(row, vectors, 4)
        if whole * 4 < row.length:
            # Up to six values are left, for one even vector and one odd one.
            each = tl.arange(0, 4)[None, :]
            even, odd = [read_values(row, at * 4 + each) for at in ((whole + 1) & -2, whole | 1)]
            rest = tl.where(vectors[:, None] & 1 == 0, even, odd)
            fours = tl.where((vectors[:, None] - whole).to(tl.uint32) < 2, rest, fours)
        values = fours.reshape(TILE)
    return values
