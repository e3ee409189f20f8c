"""Tensor descriptors: buffers that are read and written a clipped box at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arguments import TensorArgument
from kernelopt.frontend.arithmetic import is_pointer, where
from kernelopt.frontend.buffers import Buffer, expect_writable
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index
from kernelopt.frontend.constexpr import constexpr
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Shape, Value, as_tuple, perform, tensor
from kernelopt.language.accesses import choose_cache_hint
from kernelopt.language.buffers import view


class tensor_descriptor:
    """What `make_tensor_descriptor` gives, and what a `TensorDescriptor` is in a kernel."""

    def __init__(self, buffer: Buffer, block_shape: Shape, padding: str) -> None:
        self._buffer = buffer
        self._handle = buffer.get_shaped()
        self.block_shape = block_shape
        self.padding = padding
        self.dtype = buffer.dtype
        self.shape = buffer.shape
        self.block_type = dtypes.block_type(buffer.dtype, block_shape)

    def __repr__(self) -> str:
        return f"a descriptor of '{self._buffer.name}'"

    @property
    def strides(self) -> tuple[Value, ...]:
        return tuple(map(self._buffer.stride, range(len(self.shape))))

    def _expect_origin(self, offsets: object) -> list[tensor]:
        origin = [convert_to_index(x, "each offset") for x in as_tuple(offsets)]
        if len(origin) != len(self.shape) or any(x.dims for x in origin):
            raise SourceError(f"{self} takes {len(self.shape)} scalar offsets, not {origin}")
        if any(x.dtype != dtypes.int32 for x in origin):
            raise SourceError(
                "a descriptor's offsets must be int32", "convert them with .to(tl.int32)"
            )
        return origin

    def load(self, offsets: object) -> tensor:
        """The box that begins at `offsets`, padded where it leaves the tensor."""
        origin = self._expect_origin(offsets)
        op = kernel.descriptor_load(self._handle, origin, self.block_type.mlir)
        box = perform(op, self.dtype, self.block_shape)
        if self.padding == "zero":
            return box
        for axis, (start, extent) in enumerate(zip(origin, self.shape, strict=True)):
            index = start + tiles.make_positions(self.block_shape, axis)
            box = where((index >= 0) & (index < extent), box, float("nan"))
        return box

    def store(
        self, offsets: object, value: Value, *, eviction_policy: str = "", unordered: bool = False
    ) -> None:
        """Writes the part of the box at `offsets` that is inside the tensor, as `tl.store` does."""
        expect_writable(self._buffer)
        origin = self._expect_origin(offsets)
        box = convert(value, self.dtype)
        if box.dims and box.dims != self.block_shape:
            raise SourceError(f"{self} stores boxes of {list(self.block_shape)}, not {box}")
        box = tiles.broadcast_to(box, self.block_shape)
        cache = choose_cache_hint(eviction_policy)
        get_builder().perform(
            kernel.descriptor_store(
                self._handle, origin, box, cache=cache, unordered=bool(unordered)
            )
        )


def make_tensor_descriptor(
    base: tensor | Buffer,
    shape: object = None,
    strides: object = None,
    block_shape: object = None,
    padding_option: str = "zero",
) -> tensor_descriptor:
    """Describes the memory at `base` for loads and stores of `block_shape`.

    With `shape`, this is `tl.view(base, shape, strides=strides)` and is checked like it.
    Without, `base` is a tensor argument, a view or a workspace, and keeps its own shape.
    """
    if block_shape is None:
        raise SourceError("a descriptor needs a block_shape")
    dims = tiles.expect_shape(block_shape)
    buffer: object = base
    if shape is not None:
        if not isinstance(base, Buffer) and (not is_pointer(base) or base.dims):
            raise SourceError(f"the base must be one pointer, not {base!r}")
        buffer = view(base, as_tuple(shape), strides=strides)
    elif strides is not None:
        raise SourceError("a descriptor with strides needs a shape")
    elif isinstance(base, TensorArgument):
        buffer = base.buffer.measure()
    if not isinstance(buffer, Buffer) or buffer.is_shared:
        raise SourceError(
            f"cannot describe {base!r}", "pass a pointer into global memory, and a shape"
        )
    if len(dims) != buffer.ndim or not dims:
        raise SourceError(f"{buffer} has rank {buffer.ndim}, but block_shape is {list(dims)}")
    if padding_option not in ("zero", "nan"):
        raise SourceError(f"padding_option must be 'zero' or 'nan', not {padding_option!r}")
    if padding_option == "nan" and not buffer.dtype.is_floating():
        raise SourceError(f"{buffer.dtype} has no NaN to pad with")
    return tensor_descriptor(buffer, dims, padding_option)


def _expect_descriptor(desc: object) -> tensor_descriptor:
    if not isinstance(desc, tensor_descriptor):
        raise SourceError(f"expected a tensor descriptor, but got {desc!r}")
    return desc


def load_tensor_descriptor(desc: tensor_descriptor, offsets: object) -> tensor:
    return _expect_descriptor(desc).load(offsets)


def store_tensor_descriptor(desc: tensor_descriptor, offsets: object, value: Value) -> None:
    _expect_descriptor(desc).store(offsets, value)


class _Fields(NamedTuple):
    base: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    block_shape: constexpr
    padding: str


class TensorDescriptor(_Fields):
    """A kernel argument that arrives as a `tensor_descriptor`. Strides count elements."""

    __slots__ = ()

    def __new__(
        cls,
        base: Any,
        shape: Sequence[int],
        strides: Sequence[int],
        block_shape: Sequence[int],
        padding: str = "zero",
    ) -> TensorDescriptor:
        if not len(shape) == len(strides) == len(block_shape):
            raise ValueError(
                f"shape {list(shape)}, strides {list(strides)} and block_shape "
                f"{list(block_shape)} must have one length"
            )
        box = constexpr(tuple(block_shape))
        return super().__new__(cls, base, tuple(shape), tuple(strides), box, padding)

    @classmethod
    def from_tensor(
        cls, tensor: Any, block_shape: Sequence[int], padding: str = "zero"
    ) -> TensorDescriptor:
        """Describes all of a PyTorch, NumPy or CuPy tensor."""
        if hasattr(tensor, "stride"):
            strides = tensor.stride()
        else:
            strides = [stride // tensor.itemsize for stride in tensor.strides]
        return cls(tensor, tensor.shape, strides, block_shape, padding)

    #: What the front end makes of the members, in place of a tuple.
    enter_kernel = staticmethod(make_tensor_descriptor)
