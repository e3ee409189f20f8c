"""Reading and replacing one of the equal tiles that a larger one divides into."""

from __future__ import annotations

import math

from kernelopt.frontend import tiles
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.checks import device_assert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Shape, Value, as_tuple, expect_int, method, tensor, to_tensor
from kernelopt.language.slices import pick_at_run_time


def _divide(whole: tensor, dims: Shape) -> Shape:
    """How many tiles lie along each axis."""
    if len(dims) != len(whole.dims) or any(map(int.__mod__, whole.dims, dims)) or not dims:
        raise SourceError(f"{whole} does not divide into tiles of shape {list(dims)}")
    return tuple(map(int.__floordiv__, whole.dims, dims))


def _expect_below(index: Value, count: int) -> Value:
    if not isinstance(index, tensor):
        if expect_int(index, "a tile's index") not in range(count):
            raise SourceError(f"a tile's index must be from 0 to {count - 1}, not {index}")
        return index
    position = convert_to_index(index, "a tile's index")
    if position.dims:
        raise SourceError(f"a tile's index must be a scalar, not {position}")
    device_assert((position >= 0) & (position < count), f"a tile's index is from 0 to {count - 1}")
    return position


def _locate(index: object, counts: Shape) -> list[Value]:
    """A tile's position along each axis, from those or from its row-major number."""
    given = as_tuple(index)
    if len(given) == len(counts):
        return list(map(_expect_below, given, counts))
    if isinstance(index, tuple):
        raise SourceError(f"a tile's index is one number or {len(counts)}, not {len(given)}")
    number = _expect_below(given[0], math.prod(counts))
    return [number // math.prod(counts[axis + 1 :]) % n for axis, n in enumerate(counts)]


@method
def extract_tile(x: tensor, index: object, tile_shape: object) -> tensor:
    """The tile at `index`, which counts tiles and not elements."""
    value, dims = to_tensor(x), tiles.expect_shape(tile_shape)
    counts = _divide(value, dims)
    for axis, (position, extent) in enumerate(zip(_locate(index, counts), dims, strict=True)):
        before, after = value.dims[:axis], value.dims[axis + 1 :]
        if not isinstance(position, tensor):
            start = int(position) * extent
            value = tiles.extract(value, axis, range(start, start + extent))
        elif counts[axis] > 1:
            apart = tiles.reshape(value, (*before, counts[axis], extent, *after))
            picked = pick_at_run_time(apart, axis, position)
            value = tiles.reshape(picked, (*before, extent, *after))
    return value


@method
def insert_tile(x: tensor, tile: tensor, index: object) -> tensor:
    """`x`, with `tile` in place of the one at `index`."""
    value, repeated = to_tensor(x), to_tensor(tile)
    if repeated.dtype != value.dtype:
        raise SourceError(f"cannot insert {repeated} into {value}", "cast it with .to()")
    dims = repeated.dims
    counts = _divide(value, dims)
    is_inside = to_tensor(True)
    for axis, (position, extent) in enumerate(zip(_locate(index, counts), dims, strict=True)):
        before, after = repeated.dims[:axis], repeated.dims[axis + 1 :]
        repeated = tiles.reshape(repeated, (*before, 1, extent, *after))
        repeated = tiles.broadcast_to(repeated, (*before, counts[axis], extent, *after))
        repeated = tiles.reshape(repeated, (*before, value.dims[axis], *after))
        is_inside &= tiles.make_positions(value.dims, axis) // extent == position
    return where(is_inside, repeated, value)
