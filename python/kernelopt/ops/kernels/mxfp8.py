"""Grouped MXFP8, both ways. Each block takes one tile, through views of its member.

The caller's offsets say where the members lie, so the stores are scatters, and are `unordered`.
"""

import kernelopt.language as tl
from kernelopt import jit
from kernelopt.ops.kernels.block_scales import (
    choose_e8m0,
    decode_e8m0,
    encode,
    max_of_blocks,
    spread,
)
from kernelopt.ops.kernels.members import (
    BLOCK,
    check_members,
    find_matrix,
    place_tile,
    read,
    require_members,
    view_data,
    view_scales,
)


@jit
def point_to_tile(view, row, column, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Pointers, and the mask of those inside the view."""
    rows, columns = row + tl.arange(0, ROWS)[:, None], column + tl.arange(0, COLUMNS)
    inside = (rows >= 0) & (rows < view.shape[0]) & (columns >= 0) & (columns < view.shape[1])
    return tl.global_ptr(view, (rows, columns)), inside


@jit
def point_to_scales(view, row, column, shape: tl.constexpr, AXIS: tl.constexpr):
    if AXIS == 1:
        return point_to_tile(view, row, column // BLOCK, shape[0], shape[1] // BLOCK)
    return point_to_tile(view, row // BLOCK, column, shape[0] // BLOCK, shape[1])


@jit
def is_set(noop_flag):
    if noop_flag is None:
        return False
    tl.require(noop_flag.shape[0] > 0, "noop_flag has an element")
    return read(noop_flag, 0) == 1.0


@jit
def quantize_tile(values, AXIS: tl.constexpr, FORMAT: tl.constexpr, SQUARE: tl.constexpr):
    amax = max_of_blocks(tl.abs(values), AXIS, BLOCK)
    if SQUARE:
        amax = spread(max_of_blocks(amax, 1 - AXIS, BLOCK), 1 - AXIS, BLOCK)
    scales, inverse = choose_e8m0(amax, FORMAT)
    return encode(values.to(tl.float32) * spread(inverse, AXIS, BLOCK), FORMAT), scales


@jit
def dequantize_tile(codes, scales, AXIS: tl.constexpr):
    return codes.to(tl.float32) * spread(decode_e8m0(scales), AXIS, BLOCK)


@jit(unproved="error")
def quantize(
    group,
    x,
    data,
    scales,
    noop_flag,
    FORMAT: tl.constexpr,
    SQUARE: tl.constexpr,
    FLAT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """`data` and `scales` have an entry for each axis, which is None if it is not wanted."""
    require_members(group)
    if is_set(noop_flag):
        return
    check_members(group)
    tile = tl.program_id(0)
    matrix = find_matrix(group, tile.to(tl.int64) * (ROWS * COLUMNS), True, FLAT)
    row, column = place_tile(matrix, tile, ROWS, COLUMNS)
    source, inside = point_to_tile(view_data(x, matrix), row, column, ROWS, COLUMNS)
    values = tl.load(source, inside)
    axes: tl.constexpr = [axis for axis in (1, 0) if data[axis] is not None]
    views = [
        (view_data(data[axis], matrix), view_scales(scales[axis], matrix, axis)) for axis in axes
    ]
    results = [quantize_tile(values, axis, FORMAT, SQUARE) for axis in axes]
    for n in tl.static_range(len(axes)):
        codes, exponents = results[n]
        target, _ = point_to_tile(views[n][0], row, column, ROWS, COLUMNS)
        tl.store(target, codes, inside, unordered=True)
        target, live = point_to_scales(views[n][1], row, column, values.shape, axes[n])
        tl.store(target, exponents, live, unordered=True)


@jit(unproved="error")
def dequantize(
    group,
    data,
    scales,
    out,
    AXIS: tl.constexpr,
    FLAT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    require_members(group)
    check_members(group)
    tile = tl.program_id(0)
    matrix = find_matrix(group, tile.to(tl.int64) * (ROWS * COLUMNS), False, FLAT)
    row, column = place_tile(matrix, tile, ROWS, COLUMNS)
    source, inside = point_to_tile(view_data(data, matrix), row, column, ROWS, COLUMNS)
    target, _ = point_to_tile(view_data(out, matrix), row, column, ROWS, COLUMNS)
    view = view_scales(scales, matrix, AXIS)
    exponents = tl.load(*point_to_scales(view, row, column, source.shape, AXIS))
    tl.store(
        target, dequantize_tile(tl.load(source, inside), exponents, AXIS), inside, unordered=True
    )
