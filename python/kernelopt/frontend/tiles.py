"""The shapes of tiles, and the ops that change them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from kernelopt.frontend import dtypes
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.dialects.syntax import PureOp, Type
from kernelopt.frontend.values import (
    Shape,
    as_tuple,
    compute,
    expect_int,
    make_constant,
    tensor,
)

#: 1024 elements in each thread of 32 warps.
MOST_ELEMENTS = 1 << 20


def expect_shape(shape: object) -> Shape:
    """`shape`, which must be one that a tile can have."""
    dims = tuple(expect_int(extent, "a tile's extent") for extent in as_tuple(shape))
    for extent in dims:
        if extent < 1:
            raise SourceError(f"a tile's extent must be positive, not {extent}")
    if math.prod(dims) > MOST_ELEMENTS:
        raise SourceError(
            f"a tile of shape {list(dims)} has over {MOST_ELEMENTS} elements",
            "loop over smaller tiles",
            tag="limit",
        )
    return dims


def expect_axis(axis: object, rank: int) -> int:
    """`axis` counted from the front."""
    number = expect_int(axis, "an axis")
    if not -rank <= number < rank:
        raise SourceError(f"a tensor of rank {rank} has no axis {number}")
    return number % rank


def _rearrange(value: tensor, emit: Callable[[tensor, Type], PureOp], dims: Shape) -> tensor:
    """Writes an op that moves elements."""
    if value.constant is not None:
        return make_constant(value.constant, value.dtype, dims)
    result = compute(emit(value, dtypes.spell(value.dtype, dims)), value.dtype, dims)
    return result.derive_from(value)


def reshape(value: tensor, dims: Shape) -> tensor:
    if value.dims == dims:
        return value
    if math.prod(dims) != value.numel:
        raise SourceError(f"cannot reshape {value} to {list(dims)}")
    if not dims:
        return pick(reshape(value, (1,)), 0, 0)
    emit = kernel.reshape if value.dims else kernel.splat
    return _rearrange(value, emit, dims)


def pick(value: tensor, axis: int, position: int) -> tensor:
    """The elements at one position along an axis, which disappears."""
    dims = value.dims[:axis] + value.dims[axis + 1 :]
    return _rearrange(value, lambda x, result: kernel.slice(x, axis, position, result), dims)


def extract(value: tensor, axis: int, positions: range) -> tensor:
    """The elements at some positions along an axis."""
    if positions == range(value.dims[axis]):
        return value
    dims = (*value.dims[:axis], len(positions), *value.dims[axis + 1 :])
    start, step = positions.start, positions.step if len(positions) > 1 else 1

    def emit(source: tensor, result: Type) -> PureOp:
        return kernel.extract(source, axis, start, result, step=None if step == 1 else step)

    return _rearrange(value, emit, dims)


def concatenate(first: tensor, second: tensor, axis: int) -> tensor:
    """One tile and then another, which differs at most in its extent along the axis."""
    extent = first.dims[axis] + second.dims[axis]
    dims = expect_shape((*first.dims[:axis], extent, *first.dims[axis + 1 :]))
    op = kernel.concat(first, second, axis, dtypes.spell(first.dtype, dims))
    return compute(op, first.dtype, dims).derive_from(first, second)


def broadcast_to(value: tensor, dims: Shape) -> tensor:
    if value.dims == dims:
        return value
    if join_shapes(value.dims, dims) != dims:
        raise SourceError(f"cannot broadcast {value} to {list(dims)}")
    if value.dims:
        value = reshape(value, (1,) * (len(dims) - len(value.dims)) + value.dims)
        if value.dims == dims:
            return value
    emit = kernel.broadcast if value.dims else kernel.splat
    return _rearrange(value, emit, dims)


def transpose(value: tensor, order: Sequence[int]) -> tensor:
    if sorted(order) != list(range(len(value.dims))):
        raise SourceError(f"{list(order)} does not name each axis of {value} once")
    if list(order) == sorted(order):
        return value
    dims = tuple(value.dims[axis] for axis in order)
    return _rearrange(value, lambda source, result: kernel.transpose(source, order, result), dims)


def join_shapes(left: Shape, right: Shape) -> Shape:
    """The shape to which both broadcast, by NumPy's rule."""
    if left == right or not right:
        return left
    if not left:
        return right
    rank = max(len(left), len(right))
    padded = [(1,) * (rank - len(dims)) + dims for dims in (left, right)]
    pairs = list(zip(*padded, strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise SourceError(f"shapes {list(left)} and {list(right)} do not broadcast")
    return expect_shape([max(pair) for pair in pairs])


def broadcast(*values: tensor) -> list[tensor]:
    dims: Shape = ()
    for value in values:
        dims = join_shapes(dims, value.dims)
    return [broadcast_to(value, dims) for value in values]


def make_iota(dims: Shape, dtype: dtypes.dtype = dtypes.int32) -> tensor:
    """Each element's row-major number."""
    return compute(kernel.iota(dtypes.spell(dtype, dims)), dtype, dims)


def make_positions(dims: Shape, axis: int, dtype: dtypes.dtype = dtypes.int32) -> tensor:
    """The positions along one axis, in a tile that broadcasts to `dims`."""
    thin = tuple(extent if each == axis else 1 for each, extent in enumerate(dims))
    return reshape(make_iota((dims[axis],), dtype), thin)
