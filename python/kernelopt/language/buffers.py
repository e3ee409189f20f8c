"""Shaped buffers and pointers into them, whose accesses are proved."""

from __future__ import annotations

from typing import Any

from kernelopt.frontend import dtypes
from kernelopt.frontend.arguments import TensorArgument
from kernelopt.frontend.arithmetic import is_pointer
from kernelopt.frontend.buffers import (
    Buffer,
    Handle,
    Measures,
    allocate_shared,
    find_dynamic,
    is_shared,
    view_at,
)
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import (
    Value,
    as_tuple,
    expect_element,
    expect_int,
    method,
    tensor,
)
from kernelopt.language.shapes import reshape


def expect_shared(buffer: object) -> Buffer:
    if not isinstance(buffer, Buffer) or not buffer.is_shared:
        raise SourceError(f"expected a shared buffer, but got {buffer!r}")
    return buffer


def _expect_scalar(value: Value, what: str) -> Value:
    if isinstance(value, int):
        if value < 0:
            raise SourceError(f"{what} must not be negative, but is {value}")
        return int(value)
    index = convert_to_index(value, what)
    if index.dims:
        raise SourceError(f"{what} must be a scalar, not {index}")
    # An argument of 1 belongs in the buffer's type, where it may be the unit stride.
    return 1 if index.constant == 1 else index


def _expect_measures(values: object, what: str) -> Measures:
    return tuple(_expect_scalar(value, what) for value in as_tuple(values))


def global_ptr(buffer: tensor | Buffer, indices: object) -> tensor:
    """Pointers into a tensor argument, view or workspace: an index per dimension."""
    if isinstance(buffer, TensorArgument):
        buffer = buffer.buffer.measure()
    if not isinstance(buffer, Buffer) or buffer.is_shared:
        raise SourceError(
            f"tl.global_ptr takes a tensor argument or a view, not {buffer!r}",
            "give a pointer a shape with tl.view; use tl.local_ptr for shared memory",
        )
    return buffer.point(as_tuple(indices))


def local_alloc(shape: object, dtype: dtypes.dtype) -> Buffer:
    """A new, unwritten buffer in shared memory, of any compile-time shape."""
    extents = tuple(expect_int(x, "a shared buffer's extent") for x in as_tuple(shape))
    return allocate_shared(extents, expect_element(dtype), get_builder().label)


def local_ptr(buffer: Buffer, indices: object) -> tensor:
    """Pointers into a shared buffer: an index per dimension."""
    return expect_shared(buffer).point(as_tuple(indices))


def workspace(shape: object, dtype: dtypes.dtype, zeroed: bool = False) -> Buffer:
    """Global scratch that the blocks of one launch share, and no other launch."""
    builder = get_builder()
    extents = _expect_measures(shape, "an extent")
    buffer = Buffer(builder.label, expect_element(dtype), extents, align=256)
    mlir = buffer.spell(extents)
    buffer.shaped = Handle(builder.make_name(), mlir)
    op = kernel.workspace(
        find_dynamic(extents), mlir, label=buffer.name or None, zeroed=bool(zeroed)
    )
    builder.perform(op, (buffer.shaped.ssa,))
    return buffer


@method
def view(
    source: tensor | Buffer,
    *shape: Any,
    offset: Value = 0,
    strides: object = None,
    dtype: dtypes.dtype | None = None,
    align: int | None = None,
) -> Buffer | tensor:
    """Gives the memory at a pointer, or in a buffer, a shape of its own.

    The view begins `offset` of the source's elements in, and is row-major unless it
    has `strides`. That it lies inside its source, and that its first byte is aligned
    to `align`, is proved or else checked once on the device.

    Given a tile, this is `reshape`, as it is in Triton.
    """
    if isinstance(source, tensor) and (source.dims or not is_pointer(source)):
        return reshape(source, *shape)
    if not isinstance(source, tensor | Buffer):
        raise SourceError(f"tl.view takes a pointer or a buffer, not {source!r}")
    extents = _expect_measures(shape[0] if len(shape) == 1 else shape, "an extent")
    steps = None if strides is None else _expect_measures(strides, "a stride")
    if steps is not None and len(steps) != len(extents):
        raise SourceError(f"{len(extents)} extents need as many strides, not {len(steps)}")
    if is_shared(source) and (steps or any(isinstance(x, tensor) for x in extents)):
        raise SourceError("a view of shared memory has a constexpr shape and no strides")
    own = source.dtype.element_ty if isinstance(source.dtype, dtypes.pointer_type) else source.dtype
    element = own if dtype is None else expect_element(dtype)
    start = _expect_scalar(offset, "the offset")
    name, claimed = get_builder().label, 0 if align is None else expect_int(align, "align")
    if isinstance(source, TensorArgument):
        first = source.buffer.offset
        start = start if isinstance(first, int) and not first else first + start
        result = source.buffer.view(start, element, extents, steps, name=name, align=claimed)
        result.const = source.const
        return result
    if isinstance(source, Buffer):
        return source.view(start, element, extents, steps, name=name, align=claimed)
    return view_at(source + start, element, extents, steps, name=name, align=claimed)
