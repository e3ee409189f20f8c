"""Finding the members of a grouped tensor, and checking their shapes.

Scales are stored as if each extent were padded to a multiple of 128, so tiles are counted over the
padded matrices: a tile's number then says which member it is in, and where that member's scales
begin. Members with one row length are a single tall matrix.
"""

from typing import NamedTuple

import kernelopt.language as tl
from kernelopt import jit

#: Elements that share a scale.
BLOCK = 32
#: Varying extents are multiples of this, and the others are padded to one.
PADDING = 128


class Group(NamedTuple):
    """A `GroupedTensor`'s logical shape and arrays. An extent that does not vary has None."""

    rows: int
    columns: int
    first_dims: object
    last_dims: object
    offsets: object


class Matrix(NamedTuple):
    """Its first element, and how many elements come before it once they are padded."""

    start: object
    padded_start: object
    rows: object
    columns: object


@jit
def round_down(value, POWER_OF_2: tl.constexpr):
    return value & -POWER_OF_2


@jit
def pad(extent):
    return round_down(extent + (PADDING - 1), PADDING)


@jit
def read(array, index):
    return tl.load(tl.global_ptr(array, (index,)))


@jit
def get_extent(dims, member, constant):
    if dims is None:
        return constant
    extent = read(dims, member)
    tl.device_assert(
        0 <= extent < 2**31 and extent % PADDING == 0,
        "first_dims and last_dims are multiples of 128, from 0 to 2^31 - 128",
    )
    return extent


@jit
def count_members(group):
    return group.offsets.shape[0] - 1


@jit
def require_members(group):
    if group.offsets is not None:
        count = count_members(group)
        tl.require(count > 0, "there is a member")
        if group.first_dims is not None:
            tl.require(group.first_dims.shape[0] == count, "each member has a first dimension")
        if group.last_dims is not None:
            tl.require(group.last_dims.shape[0] == count, "each member has a last dimension")


@jit
def check_members(group):
    """The blocks share the work. Safety does not rest on it: each view is checked as well."""
    if group.offsets is not None:
        count = count_members(group)
        total = tl.cast(group.rows, tl.int64) * group.columns
        for member in range(tl.program_id(0), count, tl.num_programs(0)):
            rows = get_extent(group.first_dims, member, group.rows)
            columns = get_extent(group.last_dims, member, group.columns)
            start, end = read(group.offsets, member), read(group.offsets, member + 1)
            tl.device_assert(
                end - start == rows * columns and (member > 0 or start == 0),
                "tensor_offsets is the running sum of the members' sizes, from 0",
            )
            may_end_early = group.last_dims is None or member < count - 1
            tl.device_assert(
                0 <= end <= total and (may_end_early or end == total),
                "the members' sizes add up to the logical shape",
            )


@jit
def find_member(group, position):
    """The member that holds the padded element `position`; 0 for a tall matrix."""
    if group.last_dims is None:
        return 0
    element = position
    if group.first_dims is None:
        element = position // pad(group.rows) * group.rows
    # It is the last one that does not start later, and so is not an empty one.
    low, high = 0, count_members(group)
    while high - low > 1:
        middle = low + (high - low) // 2
        if read(group.offsets, middle) <= element:
            low = middle
        else:
            high = middle
    return low


@jit
def read_extent(dims, member):
    # Clearing bits that are clear already shows the compiler that rows are aligned.
    return read(dims, member).to(tl.int32) & (2**31 - PADDING)


@jit
def get_tall_matrix(group, columns, SKIP_SPARE: tl.constexpr):
    """All the members as one matrix whose rows have that length."""
    size = tl.cast(group.rows, tl.int64) * group.columns
    if SKIP_SPARE and group.first_dims is not None and group.last_dims is None:
        size = read(group.offsets, count_members(group))
    return Matrix(start=0, padded_start=0, rows=(size // columns).to(tl.int32), columns=columns)


@jit
def get_matrix(group, member, SKIP_SPARE: tl.constexpr):
    if group.last_dims is None:
        if SKIP_SPARE and group.first_dims is not None:
            return get_tall_matrix(group, group.columns, SKIP_SPARE)
        return Matrix(start=0, padded_start=0, rows=group.rows, columns=group.columns)
    start, columns = read(group.offsets, member), read_extent(group.last_dims, member)
    if group.first_dims is None:
        padded_start = round_down(start // group.rows * pad(group.rows), PADDING**2)
        return Matrix(round_down(start, PADDING), padded_start, group.rows, columns)
    start = round_down(start, PADDING**2)
    return Matrix(start, start, read_extent(group.first_dims, member), columns)


@jit
def find_matrix(group, position, SKIP_SPARE: tl.constexpr, FLAT: tl.constexpr):
    """The matrix that holds the padded element `position`.

    Where nothing is padded, blocks along rows lie alike whatever the shapes are. FLAT then takes
    the group as one matrix of short rows, whose tiles are contiguous.
    """
    if FLAT:
        return get_tall_matrix(group, PADDING, SKIP_SPARE)
    return get_matrix(group, find_member(group, position), SKIP_SPARE)


@jit
def place_tile(matrix, tile, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The first row and column of a tile, which is numbered across the whole group."""
    own = (tile - matrix.padded_start // (ROWS * COLUMNS)).to(tl.uint32)
    across = tl.cast(pad(matrix.columns) // COLUMNS, tl.uint32)
    return (own // across).to(tl.int32) * ROWS, (own % across).to(tl.int32) * COLUMNS


@jit
def view_data(data, matrix):
    return tl.view(data, (matrix.rows, matrix.columns), offset=matrix.start)


@jit
def view_scales(scales, matrix, AXIS: tl.constexpr):
    rows, columns = pad(matrix.rows), pad(matrix.columns)
    shape = (rows, columns // BLOCK) if AXIS == 1 else (rows // BLOCK, columns)
    return tl.view(scales, shape, offset=matrix.padded_start // BLOCK)


@jit(unproved="error")
def sum_sizes(group):
    """Writes `offsets`. One block does it all."""
    require_members(group)
    count = count_members(group)
    tl.store(tl.global_ptr(group.offsets, (0,)), 0)
    total = tl.cast(0, tl.int64)
    for first in range(0, count, 128):
        member = first + tl.arange(0, 128)
        live = member < count
        rows, columns = group.rows, group.columns
        if group.first_dims is not None:
            rows = tl.load(tl.global_ptr(group.first_dims, (member,)), live)
        if group.last_dims is not None:
            columns = tl.load(tl.global_ptr(group.last_dims, (member,)), live)
        sizes = rows * columns
        tl.store(tl.global_ptr(group.offsets, (member + 1,)), total + tl.cumsum(sizes), live)
        total += tl.sum(sizes)
