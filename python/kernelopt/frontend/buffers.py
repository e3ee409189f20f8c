"""Buffers, each of which can be addressed as a flat array or by its shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernelopt.frontend import dtypes
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.tiles import broadcast_to, expect_axis, join_shapes
from kernelopt.frontend.values import Origin, Shape, Value, compute, tensor, to_tensor

Measures = tuple[Value, ...]


class Handle(NamedTuple):
    """A `memref` or `!kernel.smem` value."""

    ssa: str
    mlir: str

    def use(self) -> str:
        return self.ssa


def _spell_measure(measure: Value) -> str:
    return "?" if isinstance(measure, tensor) else str(measure)


def spell_buffer(
    dtype: dtypes.dtype,
    shape: Measures,
    strides: Measures | None = None,
    *,
    is_shared: bool = False,
) -> str:
    """A buffer's type. Without `strides` it is row-major."""
    body = "".join(f"{_spell_measure(extent)}x" for extent in shape) + dtype.mlir
    if is_shared:
        return f"!kernel.smem<{body}>"
    if strides:
        body += f", strided<[{', '.join(map(_spell_measure, strides))}]>"
    return f"memref<{body}>"


def find_dynamic(measures: Measures | None) -> list[tensor]:
    """The extents or strides that a buffer's type leaves open."""
    return [measure for measure in measures or () if isinstance(measure, tensor)]


def write_view(
    source: Handle,
    offset: Value,
    mlir: str,
    shape: Measures,
    strides: Measures | None = None,
    *,
    label: str,
    align: int = 0,
    ssa: str = "",
    peer: tensor | None = None,
) -> Handle:
    """Writes a `kernel.view`, under the name `ssa` if it has been promised one."""
    start = convert_to_index(offset, "a view's offset")
    op = kernel.view(
        source,
        start,
        find_dynamic(shape),
        find_dynamic(strides),
        mlir,
        label=label or None,
        align=align or None,
        peer=peer,
    )
    if ssa:
        get_builder().write(op, (ssa,))
    return Handle(ssa or get_builder().compute(op), mlir)


class Buffer:
    """Memory with a shape: a shared buffer, a view, a workspace or an argument."""

    def __init__(
        self,
        name: str,
        dtype: dtypes.dtype,
        shape: Measures,
        strides: Measures | None = None,
        *,
        is_shared: bool = False,
        align: int = 0,
    ) -> None:
        self.name = name
        self.dtype = dtype
        self.shape = shape
        self.strides = strides
        self.is_shared = is_shared
        #: As `tensor.const`.
        self.const = ""
        #: What the first byte is known to be aligned to.
        self.align = max(align, dtype.itemsize)
        #: The op that made the buffer gives one of these; the other is a view.
        self.shaped: Handle | None = None
        self.flat: Handle | None = None
        #: For a view: views as many elements as it is given, from the same first one.
        self._view_span: Callable[[Value], Buffer] | None = None

    def __repr__(self) -> str:
        return f"the buffer '{self.name}'"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def stride(self, dimension: int) -> Value:
        """The distance, in elements, between neighbours along a dimension."""
        axis = expect_axis(dimension, self.ndim)
        if self.strides is not None:
            return self.strides[axis]
        return self._multiply(self.shape[axis + 1 :])

    def slot(self, index: Value) -> Buffer:
        """The buffer at one position of the first dimension."""
        if self.ndim < 2 or self.strides is not None:
            raise SourceError(f"{self} has no slots: it needs rank 2 and no strides")
        if isinstance(index, tensor):
            index = convert(convert_to_index(index, "a slot's index"), dtypes.int64)
        return self.view(index * self.stride(0), self.dtype, self.shape[1:])

    def _multiply(self, extents: Measures) -> Value:
        return math.prod(convert(x, dtypes.int64) if isinstance(x, tensor) else x for x in extents)

    def count_elements(self) -> Value:
        return self._multiply(self.shape)

    def spell(self, shape: Measures, strides: Measures | None = None) -> str:
        return spell_buffer(self.dtype, shape, strides, is_shared=self.is_shared)

    def demand_alignment(self, align: int) -> None:
        """Makes the launcher check an alignment, where this is an argument."""

    def get_shaped(self) -> Handle:
        if self.shaped is not None:
            return self.shaped
        return self._view_whole(self.get_flat(), self.shape)

    def get_flat(self) -> Handle:
        if self.flat is not None:
            return self.flat
        if self.strides is not None:
            raise SourceError(
                f"{self} has strides, so it cannot be viewed or cast",
                "start from the tensor that it is a view of",
                tag="unsupported",
            )
        return self._view_whole(self.get_shaped(), (self.count_elements(),))

    def _view_whole(self, source: Handle, shape: Measures) -> Handle:
        if self.ndim == 1:
            return source
        mlir = self.spell(shape)
        return write_view(source, 0, mlir, shape, label=self.name, align=self.align)

    def view(
        self,
        offset: Value,
        dtype: dtypes.dtype,
        shape: Measures,
        strides: Measures | None = None,
        *,
        name: str = "",
        align: int = 0,
    ) -> Buffer:
        """Part of this buffer, beginning `offset` of its own elements in."""
        self.demand_alignment(max(align, dtype.itemsize))
        if isinstance(offset, int):
            align = max(align, math.gcd(self.align, offset * self.dtype.itemsize))
        result = Buffer(
            name or self.name,
            dtype,
            shape,
            strides,
            is_shared=self.is_shared,
            align=align,
        )
        result.const = self.const
        result._view_span = lambda n: self.view(offset, dtype, (n,), name=name, align=align)
        result.shaped = write_view(
            self.get_flat(),
            offset,
            result.spell(shape, strides),
            shape,
            strides,
            label=result.name,
            align=result.align,
        )
        return result

    def in_peer(self, rank: tensor) -> Buffer:
        """This shared buffer in another block of the cluster."""
        result = Buffer(self.name, self.dtype, self.shape, is_shared=True, align=self.align)
        own = self.get_shaped()
        result.shaped = write_view(
            own, 0, own.mlir, self.shape, label=self.name, align=self.align, peer=rank
        )
        return result

    def point(self, indices: Sequence[Value]) -> tensor:
        """Pointers whose accesses are proved inside each dimension."""
        if len(indices) != self.ndim:
            raise SourceError(f"{self} has rank {self.ndim}, but {len(indices)} indices are given")
        return self._write_pointer(indices, is_flat=False)

    def point_like(self, origin: Origin) -> tensor:
        """Pointers to the places that others point to in a buffer of this shape."""
        start = self.point_flat(*origin.indices) if origin.is_flat else self.point(origin.indices)
        return sum(origin.offsets, start)

    def get_span(self) -> tuple[Buffer, Value]:
        """A row-major buffer that holds this one, and where in it this one begins."""
        if self.strides is None or self._view_span is None:
            return self, 0
        last: Value = 0
        is_empty = to_tensor(False)
        for extent, stride in zip(self.shape, self.strides, strict=True):
            last += self._multiply((extent - 1, stride))
            is_empty |= extent == 0
        return self._view_span(where(is_empty, 0, convert(last + 1, dtypes.int64))), 0

    def locate(self, origin: Origin) -> tuple[Buffer, Value, int]:
        """Such a buffer, the offset in it of a pointer's `origin`, and that byte's alignment."""
        span, offset = self.get_span()
        align = self.align
        for position, index in enumerate(origin.indices + origin.offsets):
            axis = min(position, self.ndim - 1)
            parts = self.shape[axis + 1 :] if self.strides is None else (self.strides[axis],)
            term = (index if index.constant is None else index.constant, *parts)
            factor = math.prod(x.factor if isinstance(x, tensor) else int(x) for x in term)
            align = math.gcd(align, factor * self.dtype.itemsize)
            offset += self._multiply(term) if factor else 0
        return span, offset, align

    def point_flat(self, offset: Value) -> tensor:
        """Pointers whose accesses are guarded against the whole buffer."""
        pointer = self._write_pointer([offset], is_flat=True)
        pointer.guarded = True
        return pointer

    def _write_pointer(self, indices: Sequence[Value], *, is_flat: bool) -> tensor:
        handle = self.get_flat() if is_flat else self.get_shaped()
        values = [convert_to_index(index, "an index") for index in indices]
        dims: Shape = ()
        for value in values:
            dims = join_shapes(dims, value.dims)
        values = [broadcast_to(x, dims) if x.dims else x for x in values]
        op = (kernel.local_ptr if self.is_shared else kernel.global_ptr)(handle, values)
        dtype = dtypes.pointer_type(self.dtype, 3 if self.is_shared else 1)
        pointer = compute(op, dtype, dims)
        pointer.const = self.const
        pointer.origin = Origin(self, is_flat, tuple(values))
        return pointer


def view_at(
    pointer: tensor,
    dtype: dtypes.dtype,
    shape: Measures,
    strides: Measures | None,
    *,
    name: str,
    align: int,
) -> Buffer:
    """A buffer that begins at `pointer`."""
    origin = pointer.origin
    if origin and not origin.is_flat and (origin.buffer.ndim > 1 or origin.buffer.strides):
        source: Buffer = origin.buffer
        span, offset, known = source.locate(origin)
        result = span.view(offset, dtype, shape, strides, name=name, align=max(align, known))
        result.const = pointer.const
        return result
    result = Buffer(name, dtype, shape, strides, is_shared=is_shared(pointer), align=align)
    result.const = pointer.const
    result._view_span = lambda n: view_at(pointer, dtype, (n,), None, name=name, align=align)
    mlir = result.spell(shape, strides)
    op = kernel.view_at(
        pointer,
        find_dynamic(shape),
        find_dynamic(strides),
        mlir,
        label=name or None,
        align=result.align,
    )
    result.shaped = Handle(get_builder().compute(op), mlir)
    return result


def is_shared(target: tensor | Buffer) -> bool:
    if isinstance(target, Buffer):
        return target.is_shared
    return isinstance(target.dtype, dtypes.pointer_type) and target.dtype.address_space == 3


def expect_writable(target: tensor | Buffer) -> None:
    if target.const:
        raise SourceError(
            f"cannot write through a pointer that is const, from {target.const}",
            "write to another tensor, or take the const away",
        )


def allocate_shared(
    shape: Shape, dtype: dtypes.dtype, name: str, *, is_flat: bool = False
) -> Buffer:
    """A new shared buffer, of the form in which it will mostly be addressed."""
    if not shape or min(shape) <= 0:
        raise SourceError(f"a buffer's extents must be positive, not {list(shape)}")
    buffer = Buffer(name, dtype, shape, is_shared=True, align=16)
    mlir = buffer.spell((math.prod(shape),) if is_flat else shape)
    handle = Handle(get_builder().make_name(), mlir)
    get_builder().perform(kernel.local_alloc(mlir, label=name or None), (handle.ssa,))
    if is_flat:
        buffer.flat = handle
    else:
        buffer.shaped = handle
    return buffer
