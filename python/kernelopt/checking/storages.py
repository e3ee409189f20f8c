"""The memory behind a NumPy array or a PyTorch tensor, as an array of bytes of the same kind."""

from __future__ import annotations

import ctypes
import inspect
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelopt import _native
from kernelopt.runtime.arguments import find_storage, find_wrapped


class Storage(NamedTuple):
    #: An object that lives exactly as long as the memory.
    owner: object
    start: int
    end: int
    #: The module `numpy` or `torch`, which agree on most of what is used of them.
    library: Any
    #: PyTorch's device; None for NumPy.
    device: Any = None

    @staticmethod
    def find(tensor: Any) -> Storage | None:
        numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
        if numpy and isinstance(tensor, numpy.ndarray):
            owner = base = tensor
            while (base := getattr(base, "base", None)) is not None:
                owner = base if isinstance(base, numpy.ndarray) else owner
            start, end = find_storage(tensor) or (0, 0)
            return Storage(owner, start, end, numpy)
        if torch and not isinstance(tensor, torch.Tensor):
            tensor = find_wrapped(tensor)
        if not torch or tensor is None or tensor.device.type not in ("cpu", "cuda"):
            return None
        storage = tensor.untyped_storage()
        start = storage.data_ptr()
        return Storage(storage, start, start + storage.nbytes(), torch, tensor.device)

    @property
    def is_on_gpu(self) -> bool:
        return self.device is not None and self.device.type == "cuda"

    @property
    def ordinal(self) -> int:
        return int(self.device.index) if self.is_on_gpu else _native.SIMULATOR

    def is_captured(self) -> bool:
        """Whether work on it is being recorded in a CUDA graph, and so does not run now."""
        return self.is_on_gpu and self.library.cuda.is_current_stream_capturing()

    def allocate(self, count: int) -> Any:
        """New bytes beside it, which are not marked."""
        if self.device is None:
            return self.library.empty(count, "uint8")
        # What is made in inference mode could not be changed outside it.
        with self.library.inference_mode(False):
            empty = inspect.unwrap(self.library.empty)
            return empty(count, dtype=self.library.uint8, device=self.device)

    def wait(self) -> None:
        """Ends the current stream's work on it. Another stream may be the next to write it."""
        if self.is_on_gpu:
            self.library.cuda.current_stream(self.device).synchronize()

    def lend(self, array: Any) -> None:
        """Keeps the memory of `array` from being reused while the current stream may need it."""
        if self.is_on_gpu:
            array.record_stream(self.library.cuda.current_stream(self.device))

    def get_bytes(self) -> Any:
        if self.device is not None:
            return self.allocate(0).set_(self.owner)
        memory = (ctypes.c_uint8 * (self.end - self.start)).from_address(self.start)
        return self.library.frombuffer(memory, "uint8")

    def get_address(self, array: Any) -> int:
        return int(array.ctypes.data if self.device is None else array.data_ptr())

    def select(self, array: Any, tensor: Any) -> Any:
        """The part of `array`, which has an entry for each byte, that `tensor` covers.

        It has the tensor's shape, and one more axis for the bytes of an element.
        """
        offset, shape = self.get_address(tensor) - self.start, (*tensor.shape, tensor.itemsize)
        if self.device is None:
            return self.library.ndarray(shape, "uint8", array, offset, (*tensor.strides, 1))
        strides: Sequence[int] = [each * tensor.itemsize for each in tensor.stride()]
        return array.as_strided(shape, (*strides, 1), array.storage_offset() + offset)
