"""Tensor arguments, shared buffers, pointers and descriptors, with their bounds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from support.elements import Array

from . import dtypes
from .dtypes import DType
from .tensors import Tensor, UnsuitableError, to_tensor


class OutOfBoundsError(Exception):
    def __init__(self, guarded: bool) -> None:
        #: If not, the compiler must refuse the kernel.
        self.guarded = guarded


def _to_index(value: Any) -> Tensor:
    index: Tensor = to_tensor(value)
    return index.to(dtypes.int64)


class Buffer:
    def __init__(self, data: Array, dtype: DType, overflows_fault: bool = False) -> None:
        self.data, self.dtype, self.shape = data, dtype, data.shape
        self.overflows_fault = overflows_fault
        #: The indices for which a guard has skipped an element.
        self.skipped: set[int] = set()
        #: Whether an index of it was inside only because its arithmetic wrapped.
        self.saw_overflow = False

    def slot(self, index: Any) -> Buffer:
        if not 0 <= int(index) < len(self.data):
            raise OutOfBoundsError(guarded=False)
        return Buffer(self.data[int(index)], self.dtype)

    def __add__(self, offset: Any) -> Pointer:
        return Pointer(self, (_to_index(offset),), guarded=True)


@dataclass(frozen=True)
class Pointer:
    buffer: Buffer
    #: One for each dimension, or a single one for a flat pointer.
    indices: tuple[Tensor, ...]
    guarded: bool

    @property
    def data(self) -> Array:
        return self.buffer.data if len(self.indices) > 1 else self.buffer.data.reshape(-1)

    def __add__(self, offset: Any) -> Pointer:
        return replace(self, indices=(*self.indices[:-1], self.indices[-1] + _to_index(offset)))

    def select(self, mask: Any, guarded: bool) -> tuple[Array, tuple[Array, ...]]:
        """Which elements are enabled and pass their guards, and the indices of those."""
        enabled, *indices = np.broadcast_arrays(
            True if mask is None else mask.data, *(index.data for index in self.indices)
        )
        for given, index, extent in zip(self.indices, indices, self.data.shape, strict=True):
            fails = enabled & ((index < 0) | (index >= extent))
            if self.buffer.overflows_fault:
                fails |= enabled & given.overflowed
            self.buffer.saw_overflow |= (enabled & ~fails & given.overflowed).any()
            if fails.any() and not (guarded or self.guarded):
                raise OutOfBoundsError(guarded=False)
            self.buffer.skipped.update(index[fails].tolist())
            enabled = enabled & ~fails
        return np.asarray(enabled), tuple(index[enabled] for index in indices)


def local_alloc(shape: tuple[int, ...], dtype: DType) -> Buffer:
    return Buffer(Tensor(np.zeros(shape), dtype).data, dtype)


def global_ptr(buffer: Buffer, indices: tuple[Any, ...]) -> Pointer:
    return Pointer(buffer, tuple(map(_to_index, indices)), guarded=False)


def load(pointer: Pointer, mask: Any = None, other: Any = 0, guarded: bool = False) -> Tensor:
    enabled, indices = pointer.select(mask, guarded)
    result = np.full(enabled.shape, to_tensor(other).to(pointer.buffer.dtype).data)
    result[enabled] = pointer.data[indices]
    return Tensor(result, pointer.buffer.dtype)


def _select_values(pointer: Pointer, value: Any, enabled: Array) -> Array:
    converted = to_tensor(value).to(pointer.buffer.dtype)
    return np.asarray(np.broadcast_to(converted.data, enabled.shape)[enabled])


def store(pointer: Pointer, value: Any, mask: Any = None, guarded: bool = False) -> None:
    enabled, indices = pointer.select(mask, guarded)
    values = _select_values(pointer, value, enabled)
    pointer.data[indices] = values
    if (pointer.data[indices] != values).any():
        raise UnsuitableError("a store gives one address two values")


def atomic_add(pointer: Pointer, value: Any, mask: Any = None, guarded: bool = False) -> None:
    enabled, indices = pointer.select(mask, guarded)
    np.add.at(pointer.data, indices, _select_values(pointer, value, enabled))


@dataclass(frozen=True)
class Descriptor:
    base: Buffer
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    block_shape: tuple[int, ...]

    def _locate(self, origin: tuple[Any, ...]) -> tuple[Pointer, Tensor]:
        pointer, inside = self.base + 0, np.array(True)
        box = np.indices(self.block_shape, sparse=True)
        for start, index, extent, stride in zip(origin, box, self.shape, self.strides, strict=True):
            at = index + int(start)
            pointer += Tensor(at * int(stride), dtypes.int64)
            inside = inside & (at >= 0) & (at < int(extent))
        if (inside & (pointer.indices[0].data >= self.base.data.size)).any():
            raise OutOfBoundsError(guarded=True)
        return pointer, Tensor(inside, dtypes.int1)

    def load(self, origin: tuple[Any, ...]) -> Tensor:
        return load(*self._locate(origin))

    def store(self, origin: tuple[Any, ...], value: Tensor) -> None:
        pointer, inside = self._locate(origin)
        store(pointer, value, inside)
