"""Block pointers: windows into a strided array, which become ordinary pointers."""

from __future__ import annotations

from typing import NamedTuple

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import is_pointer
from kernelopt.frontend.casts import convert, convert_to_index
from kernelopt.frontend.checks import device_assert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, as_tuple, tensor


class BlockPointer(NamedTuple):
    """A tuple, so that loops and branches carry the members that change."""

    base: tensor
    extents: tuple[tensor, ...]
    strides: tuple[tensor, ...]
    offsets: tuple[tensor, ...]
    block: dtypes.block_type

    @property
    def dtype(self) -> dtypes.dtype:
        return self.base.dtype

    @property
    def type(self) -> dtypes.dtype:
        return self.base.dtype

    def advance(self, offsets: object) -> BlockPointer:
        steps = _expect_scalars(offsets, "offsets", len(self.offsets))
        pairs = zip(self.offsets, steps, strict=True)
        moved = tuple(old + _convert_step(step, old.dtype) for old, step in pairs)
        return self._replace(offsets=moved)

    def expand(self, boundary_check: object) -> tuple[tensor, tensor | None]:
        """The window's pointers, and a mask for the axes that are checked."""
        dims = self.block.shape
        axes = () if boundary_check is None else as_tuple(boundary_check)
        checked = {tiles.expect_axis(axis, len(dims)) for axis in axes}
        pointers, mask = self.base, None
        for axis, offset in enumerate(self.offsets):
            index = offset + tiles.make_positions(dims, axis)
            pointers += convert(index, dtypes.int64) * self.strides[axis]
            if axis in checked:
                inside = (index >= 0) & (index < self.extents[axis])
                mask = inside if mask is None else mask & inside
        return pointers, mask


def _convert_step(step: tensor, dtype: dtypes.dtype) -> tensor:
    """An offset keeps its type, so that a loop can carry it."""
    converted = convert(step, dtype)
    if dtype.int_bitwidth < step.dtype.int_bitwidth:
        device_assert(converted == step, f"the step fits the block pointer's {dtype} offset")
    return converted


def _expect_scalars(values: object, what: str, rank: int) -> tuple[tensor, ...]:
    scalars = tuple(convert_to_index(x, f"each of {what}") for x in as_tuple(values))
    if len(scalars) != rank or any(scalar.dims for scalar in scalars):
        raise SourceError(f"{what} must be {rank} scalars, not {scalars}")
    return scalars


def make_block_ptr(
    base: tensor,
    shape: tuple[Value, ...],
    strides: tuple[Value, ...],
    offsets: tuple[Value, ...],
    block_shape: tuple[int, ...],
    order: tuple[int, ...],
) -> BlockPointer:
    """A window of `block_shape` at `offsets`. The compiler needs no `order`."""
    if not is_pointer(base) or base.dims:
        raise SourceError(f"the base must be one pointer, not {base!r}")
    dims = tiles.expect_shape(block_shape)
    rank = len(dims)
    if sorted(as_tuple(order)) != list(range(rank)):
        raise SourceError(f"order must name each of {rank} axes once, not {order}")
    return BlockPointer(
        base,
        _expect_scalars(shape, "shape", rank),
        _expect_scalars(strides, "strides", rank),
        _expect_scalars(offsets, "offsets", rank),
        dtypes.block_type(base.dtype, dims),
    )


def advance(base: BlockPointer, offsets: tuple[Value, ...]) -> BlockPointer:
    """The window moved by `offsets`."""
    if not isinstance(base, BlockPointer):
        raise SourceError(f"tl.advance takes a block pointer, not {base!r}")
    return base.advance(offsets)
