"""Grouped MXFP8 through tensor descriptors.

Each block takes an equal run of the tiles, and describes each member that it meets. The compiler
keeps those descriptors in the launch's workspace, so no other launch can see them. Scales are too
narrow to describe, and go through pointers. As in mxfp8.py, the stores are `unordered`.
"""

import kernelopt.language as tl
from kernelopt import jit
from kernelopt.ops.kernels.members import (
    check_members,
    find_member,
    get_matrix,
    pad,
    place_tile,
    require_members,
    view_data,
    view_scales,
)
from kernelopt.ops.kernels.mxfp8 import dequantize_tile, is_set, point_to_scales, quantize_tile


@jit
def take_share(group, tiles, SIZE: tl.constexpr):
    """This block's tiles, and the members that they are in: each as the first and the end."""
    block, blocks = tl.program_id(0).to(tl.int64), tl.num_programs(0)
    first, end = block * tiles // blocks, (block + 1) * tiles // blocks
    members = find_member(group, first * SIZE), find_member(group, end * SIZE - 1) + 1
    return (first, end), members


@jit
def clip_share(share, matrix, SIZE: tl.constexpr):
    """Those of the tiles that are in `matrix`."""
    size = tl.cast(pad(matrix.rows), tl.int64) * pad(matrix.columns)
    first, end = matrix.padded_start // SIZE, (matrix.padded_start + size) // SIZE
    return [tl.minimum(tl.maximum(each, share[0]), share[1]).to(tl.int32) for each in (first, end)]


@jit
def describe(data, matrix, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    if data is None:
        return None
    return tl.make_tensor_descriptor(view_data(data, matrix), block_shape=(ROWS, COLUMNS))


@jit(unproved="error")
def quantize_described(
    group,
    x,
    data,
    scales,
    noop_flag,
    FORMAT: tl.constexpr,
    SQUARE: tl.constexpr,
    tiles,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    require_members(group)
    if is_set(noop_flag):
        return
    check_members(group)
    share, members = take_share(group, tiles, ROWS * COLUMNS)
    for member in range(*members):
        matrix = get_matrix(group, member, SKIP_SPARE=True)
        source = describe(x, matrix, ROWS, COLUMNS)
        targets = [describe(each, matrix, ROWS, COLUMNS) for each in data]
        views = [None if data[d] is None else view_scales(scales[d], matrix, d) for d in (0, 1)]
        for tile in range(*clip_share(share, matrix, ROWS * COLUMNS)):
            row, column = place_tile(matrix, tile, ROWS, COLUMNS)
            values = source.load((row, column))
            for axis in tl.static_range(2):
                if data[axis] is not None:
                    codes, exponents = quantize_tile(values, axis, FORMAT, SQUARE)
                    targets[axis].store((row, column), codes, unordered=True)
                    pointers, live = point_to_scales(views[axis], row, column, values.shape, axis)
                    tl.store(pointers, exponents, live, unordered=True)


@jit(unproved="error")
def dequantize_described(
    group,
    data,
    scales,
    out,
    AXIS: tl.constexpr,
    tiles,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    require_members(group)
    check_members(group)
    share, members = take_share(group, tiles, ROWS * COLUMNS)
    for member in range(*members):
        matrix = get_matrix(group, member, SKIP_SPARE=False)
        source, target = describe(data, matrix, ROWS, COLUMNS), describe(out, matrix, ROWS, COLUMNS)
        view = view_scales(scales, matrix, AXIS)
        for tile in range(*clip_share(share, matrix, ROWS * COLUMNS)):
            row, column = place_tile(matrix, tile, ROWS, COLUMNS)
            pointers, live = point_to_scales(view, row, column, (ROWS, COLUMNS), AXIS)
            exponents = tl.load(pointers, live)
            values = dequantize_tile(source.load((row, column)), exponents, AXIS)
            target.store((row, column), values, unordered=True)
