"""Shared memory by TLE's spellings: flat pointers, guarded against the whole buffer."""

from __future__ import annotations

import enum
import math

from kernelopt.frontend import dtypes, ranges, tiles
from kernelopt.frontend.buffers import Buffer, allocate_shared
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import (
    Shape,
    Value,
    as_tuple,
    expect_element,
    expect_int,
    tensor,
    to_tensor,
)
from kernelopt.language.accesses import load, store
from kernelopt.language.buffers import expect_shared
from kernelopt.language.descriptors import tensor_descriptor
from kernelopt.sizes import is_power_of_2

__all__ = ["alloc", "copy", "local_ptr", "pipeline", "smem"]


class _Scope(enum.Enum):
    SHARED = enum.auto()


smem = _Scope.SHARED
pipeline = ranges.range


def _get_extents(shape: object) -> Shape:
    return tuple(expect_int(x, "a shared buffer's extent") for x in as_tuple(shape))


def _alias(source: Buffer, offset: int, dtype: dtypes.dtype, extents: Shape) -> Buffer:
    if offset % source.dtype.itemsize:
        size = source.count_elements() * source.dtype.itemsize
        source = source.view(0, dtypes.int8, (size,))
    start = offset // source.dtype.itemsize
    return source.view(start, dtype, extents, name=get_builder().label)


def _fill(buffer: Buffer, value: Value) -> None:
    if isinstance(value, tensor) and value.dims:
        store(local_ptr(buffer), value)
        return
    count = math.prod(_get_extents(buffer.shape))
    store(buffer.point_flat(tiles.make_iota(tiles.expect_shape(count))), value)


def alloc(
    shape: object,
    dtype: dtypes.dtype,
    layout: object = None,
    scope: _Scope = smem,
    init_value: Value | None = None,
    alias: Buffer | None = None,
    alias_offset_bytes: int = 0,
    nv_mma_shared_layout: bool = True,
    alignment_bytes: int | None = None,
) -> Buffer:
    """A row-major buffer in shared memory: a new one, or with `alias` part of another."""
    if scope is not smem or layout is not None:
        raise SourceError(
            "tle.gpu.alloc takes only scope=tle.gpu.smem and layout=None",
            tag="unsupported",
        )
    if alignment_bytes is not None:
        align = expect_int(alignment_bytes, "alignment_bytes")
        if not is_power_of_2(align):
            raise SourceError(f"alignment_bytes must be a power of two, not {align}")
    extents, element = _get_extents(shape), expect_element(dtype)
    if alias is not None:
        offset = expect_int(alias_offset_bytes, "alias_offset_bytes")
        if init_value is not None or offset < 0:
            raise SourceError("an alias takes no init_value, and no negative offset")
        return _alias(expect_shared(alias), offset, element, extents)
    buffer = allocate_shared(extents, element, get_builder().label, is_flat=True)
    if init_value is not None:
        _fill(buffer, init_value)
    return buffer


def local_ptr(buffer: Buffer, indices: object = None, shape: object = None) -> tensor:
    """Pointers at one index per dimension, or to the whole buffer."""
    extents = _get_extents(expect_shared(buffer).shape)
    if indices is None:
        offset = tiles.make_iota(tiles.expect_shape(extents))
    else:
        values = [convert_to_index(index, "an index") for index in as_tuple(indices)]
        if len(values) != len(extents):
            raise SourceError(
                f"{buffer} has rank {len(extents)}, but {len(values)} indices are given"
            )
        offset = values[0]
        for extent, value in zip(extents[1:], values[1:], strict=True):
            offset = offset * extent + value
    pointers = buffer.point_flat(offset)
    if shape is None:
        return pointers
    spread = tiles.broadcast_to(pointers, tiles.expect_shape(shape))
    spread.origin = pointers.origin
    return spread


def _copy_box(
    descriptor: tensor_descriptor, buffer: Buffer, offsets: object, *, inbound: bool
) -> None:
    dims, box = _get_extents(buffer.shape), descriptor.block_shape
    if [n for n in dims if n > 1] != [n for n in box if n > 1] or buffer.dtype != descriptor.dtype:
        raise SourceError(f"{buffer} of {buffer.dtype}{list(dims)} does not fit {descriptor}")
    if inbound:
        store(local_ptr(buffer), tiles.reshape(descriptor.load(offsets), dims))
    else:
        descriptor.store(offsets, tiles.reshape(load(local_ptr(buffer)), box))


def copy(
    src: tensor | Buffer | tensor_descriptor,
    dst: tensor | Buffer | tensor_descriptor,
    shape: object,
    offsets: object = None,
    barrier: object = None,
    mask: Value | None = None,
    cache_policy: object = None,
    other: Value | None = None,
) -> None:
    """Fills a whole shared buffer, or writes it out.

    The other side is a tile of pointers, or the box of a descriptor that begins at `offsets`.
    """
    if barrier is not None:
        raise SourceError(
            "tle.gpu.copy takes no barrier", "the compiler places the waits", tag="unsupported"
        )
    inbound = isinstance(dst, Buffer)
    buffer, outside = expect_shared(dst if inbound else src), src if inbound else dst
    dims = tiles.expect_shape(shape)
    if isinstance(outside, tensor_descriptor):
        if offsets is None or mask is not None or dims not in (buffer.shape, outside.block_shape):
            raise SourceError(f"a copy through {outside} takes that shape, offsets and no mask")
        _copy_box(outside, buffer, offsets, inbound=inbound)
        return
    if offsets is not None:
        raise SourceError("only a copy through a descriptor takes offsets", "move the pointers")
    if dims != buffer.shape:
        raise SourceError(f"{buffer} has shape {list(buffer.shape)}, not {list(dims)}")
    pointers = tiles.broadcast_to(to_tensor(outside), dims)
    if inbound:
        store(local_ptr(buffer), load(pointers, mask, other))
    else:
        store(pointers, load(local_ptr(buffer)), mask)
