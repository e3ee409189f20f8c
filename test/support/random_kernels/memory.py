"""The oracle's memory: bytes that remember who wrote and who read them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .ir import Array, Shape

NOBODY, SEVERAL = -1, -2


class AmbiguousError(Exception):
    """The dialect allows this launch more than one result."""


class Storage:
    def __init__(self, contents: Array, *, written: bool = True) -> None:
        self.bytes = np.frombuffer(contents.tobytes(), np.uint8).copy()
        self.written = np.full(self.bytes.size, written)
        self.writer = np.full(self.bytes.size, NOBODY, np.int8)
        self.reader = np.full(self.bytes.size, NOBODY, np.int8)

    def note_read(self, where: Array, block: int) -> None:
        self._expect_private(self.writer[where], block)
        before = self.reader[where]
        self.reader[where] = np.where((before == NOBODY) | (before == block), block, SEVERAL)

    def note_write(self, where: Array, block: int) -> None:
        self._expect_private(self.writer[where], block)
        self._expect_private(self.reader[where], block)
        self.writer[where], self.written[where] = block, True

    @staticmethod
    def _expect_private(blocks: Array, block: int) -> None:
        if ((blocks != NOBODY) & (blocks != block)).any():
            raise AmbiguousError("two blocks race")


@dataclass
class Buffer:
    storage: Storage
    dtype: np.dtype[Any]
    shape: Shape
    #: In elements; empty for row-major.
    strides: Shape = ()
    #: In bytes.
    begin: int = 0

    def get_strides(self) -> Array:
        return np.array(self.strides or np.cumprod([1, *self.shape[:0:-1]])[::-1], np.int64)

    def count_bytes(self) -> int:
        """From its first byte to its last."""
        last = int((np.array(self.shape) - 1) @ self.get_strides())
        return (last + 1) * self.dtype.itemsize if all(self.shape) else 0

    def contains(self, indices: Array) -> Any:
        """`indices` has a row for each element, as in `locate`."""
        return ((indices >= 0) & (indices < self.shape)).all(axis=1)

    def locate(self, indices: Array) -> Any:
        """A row of byte addresses for each row of indices."""
        size = self.dtype.itemsize
        return (self.begin + indices @ self.get_strides() * size)[:, None] + np.arange(size)

    def read(self, where: Array) -> Array:
        return self.storage.bytes[where].view(self.dtype)[:, 0]

    def write(self, where: Array, values: Array) -> None:
        data = np.ascontiguousarray(values, self.dtype).view(np.uint8).reshape(where.shape)
        self.storage.bytes[where] = data
        if (self.storage.bytes[where] != data).any():
            raise AmbiguousError("one store gives an address two values")
