"""Making tiles, and changing their shapes."""

from __future__ import annotations

import math
from typing import Any

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.casts import convert, get_bits, promote, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.tiles import expect_axis, expect_shape
from kernelopt.frontend.values import (
    Value,
    as_tuple,
    expect_element,
    expect_int,
    make_constant,
    method,
    tensor,
    to_tensor,
)
from kernelopt.language.reductions import reduce_by
from kernelopt.sizes import is_power_of_2


def _unpack(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """A shape may be given as one tuple or as several arguments."""
    return as_tuple(arguments[0]) if len(arguments) == 1 else arguments


def arange(start: int, end: int) -> tensor:
    """The int32 values from `start` up to `end`."""
    first = expect_int(start, "the start of tl.arange")
    count = expect_int(end, "the end of tl.arange") - first
    if not dtypes.int32.holds(first) or not dtypes.int32.holds(first + count - 1):
        raise SourceError(f"tl.arange({start}, {end}) does not fit int32")
    positions = tiles.make_iota(expect_shape(count))
    return positions + first if first else positions


def full(shape: object, value: Value, dtype: dtypes.dtype) -> tensor:
    """A tile whose every element is `value`."""
    element = expect_element(dtype)
    scalar = tiles.reshape(convert(value, element), ())
    return tiles.broadcast_to(scalar, expect_shape(shape))


def zeros(shape: object, dtype: dtypes.dtype) -> tensor:
    return make_constant(0, expect_element(dtype), expect_shape(shape))


def zeros_like(input: tensor) -> tensor:
    value = to_tensor(input)
    return zeros(value.dims, value.dtype)


def broadcast(input: Value, other: Value) -> tuple[tensor, ...]:
    return tuple(tiles.broadcast(to_tensor(input), to_tensor(other)))


@method
def broadcast_to(input: Value, *shape: object) -> tensor:
    return tiles.broadcast_to(to_tensor(input), expect_shape(_unpack(shape)))


@method
def reshape(input: tensor, *shape: object, can_reorder: bool = False) -> tensor:
    """The same elements in row-major order, which `can_reorder` never changes."""
    return tiles.reshape(to_tensor(input), expect_shape(_unpack(shape)))


@method
def ravel(x: tensor, can_reorder: bool = False) -> tensor:
    return reshape(x, to_tensor(x).numel)


@method
def item(x: tensor) -> tensor:
    """The one element of a tile, as a scalar."""
    return reshape(x, ())


@method
def expand_dims(input: Value, axis: object) -> tensor:
    """Inserts extents of 1 at the given axes of the result."""
    value = to_tensor(input)
    rank = len(value.dims) + len(as_tuple(axis))
    axes = {expect_axis(each, rank) for each in as_tuple(axis)}
    if len(axes) != len(as_tuple(axis)):
        raise SourceError(f"{axis} names an axis twice")
    old = iter(value.dims)
    dims = tuple(1 if each in axes else next(old) for each in range(rank))
    return tiles.reshape(value, dims)


@method
def permute(input: tensor, *dims: object) -> tensor:
    """Axis `d` of the result is axis `dims[d]` of the input."""
    value = to_tensor(input)
    order = [expect_axis(axis, len(value.dims)) for axis in _unpack(dims)]
    return tiles.transpose(value, order)


@method
def trans(input: tensor, *dims: object) -> tensor:
    """Like `permute`; by default it swaps the last two axes."""
    swapped = (*range(len(to_tensor(input).dims) - 2), -1, -2)
    return permute(input, *(dims or swapped))


def _match_types(a: Value, b: Value) -> list[tensor]:
    if isinstance(a, tensor) and isinstance(b, tensor) and a.dtype == b.dtype:
        return [a, b]
    return promote(a, b)


def join(a: Value, b: Value) -> tensor:
    """Stacks two tensors along a new last axis."""
    first, second = (expand_dims(x, -1) for x in tiles.broadcast(*_match_types(a, b)))
    return tiles.concatenate(first, second, len(first.dims) - 1)


@method
def split(a: tensor) -> tuple[tensor, ...]:
    """The two halves of a tensor whose last extent is 2."""
    value = to_tensor(a)
    if value.dims[-1:] != (2,):
        raise SourceError(f"tl.split needs a last extent of 2, but got {value}")
    return tuple(tiles.pick(value, len(value.dims) - 1, side) for side in (0, 1))


def interleave(a: Value, b: Value) -> tensor:
    """Alternates the elements of two tensors along their last axis."""
    pairs = join(a, b)
    return tiles.reshape(pairs, (*pairs.dims[:-2], math.prod(pairs.dims[-2:])))


def cat(input: tensor, other: tensor, can_reorder: bool = False, dim: int = 0) -> tensor:
    """One tile and then another along `dim`, always in that order."""
    first, second = _match_types(input, other)
    axis = expect_axis(dim, len(first.dims))
    if len(second.dims) != len(first.dims) or any(
        second.dims[each] != extent for each, extent in enumerate(first.dims) if each != axis
    ):
        raise SourceError(f"{first} and {second} must have one shape, except along axis {axis}")
    if first.dtype.is_ptr() and first.dims != second.dims:
        raise SourceError(
            f"tiles of pointers must have one shape, unlike {first} and {second}",
            "concatenate their indices, or what they load",
            tag="unsupported",
        )
    return tiles.concatenate(first, second, axis)


def swap_partners(bits: tensor, axis: int, distance: int) -> tensor:
    """Gives position `i` along an axis the integer at `i ^ distance`."""
    before, (extent, *after) = bits.dims[:axis], bits.dims[axis:]
    pairs = tiles.reshape(bits, (*before, extent // (2 * distance), 2, distance, *after))
    return tiles.reshape(pairs ^ reduce_by("xor", pairs, axis + 1, keep_dims=True), bits.dims)


@method
def flip(x: tensor, dim: int | None = None) -> tensor:
    """Reverses an axis, by default the last."""
    value = to_tensor(x)
    axis = expect_axis(-1 if dim is None else dim, len(value.dims))
    if not is_power_of_2(extent := value.dims[axis]):
        return tiles.extract(value, axis, range(extent)[::-1])
    bits = get_bits(value)
    for step in range(extent.bit_length() - 1):
        bits = swap_partners(bits, axis, 1 << step)
    return reinterpret(bits, value.dtype)
