"""Tensor descriptors: buffers that are read and written a clipped box at a time."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arguments import TensorArgument
from kernelopt.frontend.arithmetic import is_pointer, where
from kernelopt.frontend.buffers import Buffer, Measures, expect_writable
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index
from kernelopt.frontend.constexpr import constexpr
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.structures import Structure, flatten
from kernelopt.frontend.values import Shape, Value, as_tuple, perform, tensor, to_tensor
from kernelopt.language import accesses
from kernelopt.language.buffers import view


def _define_atomic(kind: kernel.AtomicKind) -> Callable[..., None]:
    def atomic(self: tensor_descriptor, offsets: object, value: Value) -> None:
        """Updates each element of the box at `offsets` that is inside the tensor, atomically."""
        origin, box = self._expect_origin(offsets), self._expect_box(value)
        if self._buffer is None:
            pointers, mask = self._point(self._get_lines(origin))
            getattr(accesses, f"atomic_{kind}")(pointers, box, mask, sem="relaxed")
            return
        exact = accesses.choose_atomic_kind(kind, self.dtype)
        get_builder().perform(kernel.descriptor_atomic(exact, self._handle, origin, box))

    return atomic


class tensor_descriptor(Structure):
    """What `make_tensor_descriptor` gives, and what a `TensorDescriptor` is in a kernel.

    Where it is made it is a buffer. One that a branch or a loop may have replaced is only a
    pointer, extents and strides, so its boxes are masked accesses, which are guarded.
    """

    def __init__(
        self, base: tensor | Buffer, buffer: Buffer, block_shape: Shape, padding: str
    ) -> None:
        self._base = base
        self._buffer: Buffer | None = buffer
        self._name = buffer.name
        self._handle = buffer.get_shaped()
        self._pads_with_nan: Value = padding == "nan"
        #: Tells apart two that are alike, but whose buffers are each in scope in one arm.
        self._serial: Value = get_builder().make_number()
        self._strides = tuple(map(buffer.stride, range(buffer.ndim)))
        self.block_shape = block_shape
        self.padding = padding
        self.dtype = buffer.dtype
        self.shape = buffer.shape
        self.block_type = dtypes.block_type(buffer.dtype, block_shape)

    def __repr__(self) -> str:
        return f"a descriptor of '{self._name}' for boxes of {self.block_type}"

    @property
    def strides(self) -> Measures:
        return self._strides

    def get_members(self) -> tuple[object, ...]:
        measures = self.shape, self._strides
        return self._base, *measures, self._pads_with_nan, self._serial, self.block_type

    def with_members(self, members: tuple[Any, ...]) -> tensor_descriptor:
        if all(map(operator.is_, flatten(members), flatten(self))):
            return self
        other = copy.copy(self)
        other._base, other.shape, other._strides, other._pads_with_nan, other._serial, _ = members
        other._buffer = None
        return other

    def _expect_origin(self, offsets: object) -> list[tensor]:
        origin = [convert_to_index(x, "each offset") for x in as_tuple(offsets)]
        if len(origin) != len(self.shape) or any(x.dims for x in origin):
            raise SourceError(f"{self} takes {len(self.shape)} scalar offsets, not {origin}")
        if any(x.dtype != dtypes.int32 for x in origin):
            raise SourceError(
                "a descriptor's offsets must be int32", "convert them with .to(tl.int32)"
            )
        return origin

    def _expect_box(self, value: Value) -> tensor:
        expect_writable(self._buffer or self._base)
        box = convert(value, self.dtype)
        if box.dims and box.dims != self.block_shape:
            raise SourceError(f"{self} stores boxes of {list(self.block_shape)}, not {box}")
        return tiles.broadcast_to(box, self.block_shape)

    def _get_lines(self, origin: Sequence[tensor]) -> list[tensor]:
        """The box's coordinates along each axis."""
        return [x + tiles.make_positions(self.block_shape, axis) for axis, x in enumerate(origin)]

    def _get_rows(self, x_offsets: tensor, y_offset: Value) -> list[tensor]:
        rows = convert_to_index(x_offsets, "each row")
        if len(rows.dims) != 1 or self.block_shape[:-1] != (1,):
            raise SourceError(
                f"{self} cannot move the rows {rows}",
                "give a vector of rows to a descriptor whose block_shape is [1, N]",
            )
        return [rows[:, None], self._get_lines(self._expect_origin((0, y_offset)))[1]]

    def _find_inside(self, lines: Sequence[tensor]) -> tensor:
        inside = to_tensor(True)
        for index, extent in zip(lines, self.shape, strict=True):
            inside &= (index >= 0) & (index < extent)
        return inside

    def _point(self, lines: Sequence[tensor]) -> tuple[tensor, tensor]:
        """The pointers at those coordinates, and which are inside the tensor."""
        if self._buffer is not None:
            return self._buffer.point(lines), self._find_inside(lines)
        pointers = self._base.point_flat(0) if isinstance(self._base, Buffer) else self._base
        for index, stride in zip(lines, self._strides, strict=True):
            pointers += convert(index, dtypes.int64) * stride
        return pointers, self._find_inside(lines)

    def _pad(self, box: tensor, lines: Sequence[tensor]) -> tensor:
        is_kept = self._find_inside(lines) | ~to_tensor(self._pads_with_nan)
        return where(is_kept, box, float("nan"))

    def load(self, offsets: object) -> tensor:
        """The box that begins at `offsets`, padded where it leaves the tensor."""
        origin = self._expect_origin(offsets)
        if self._buffer is None:
            box = accesses.load(*self._point(self._get_lines(origin)))
        else:
            op = kernel.descriptor_load(self._handle, origin, self.block_type.mlir)
            box = perform(op, self.dtype, self.block_shape)
        return box if self._pads_with_nan is False else self._pad(box, self._get_lines(origin))

    def store(
        self, offsets: object, value: Value, *, eviction_policy: str = "", unordered: bool = False
    ) -> None:
        """Writes the part of the box at `offsets` that is inside the tensor, as `tl.store` does."""
        origin, box = self._expect_origin(offsets), self._expect_box(value)
        if self._buffer is None:
            pointers, mask = self._point(self._get_lines(origin))
            accesses.store(pointers, box, mask, (), "", eviction_policy, unordered=unordered)
            return
        cache = accesses.choose_cache_hint(eviction_policy)
        get_builder().perform(
            kernel.descriptor_store(
                self._handle, origin, box, cache=cache, unordered=bool(unordered)
            )
        )

    def gather(self, x_offsets: tensor, y_offset: Value) -> tensor:
        """The boxes of one row each that begin at the rows `x_offsets`, in one column."""
        lines = self._get_rows(x_offsets, y_offset)
        rows = accesses.load(*self._point(lines))
        return rows if self._pads_with_nan is False else self._pad(rows, lines)

    def scatter(self, value: Value, x_offsets: tensor, y_offset: Value) -> None:
        """Writes the rows that `gather` reads."""
        pointers, mask = self._point(self._get_rows(x_offsets, y_offset))
        accesses.store(pointers, value, mask)

    atomic_add = _define_atomic("add")
    atomic_max = _define_atomic("max")
    atomic_min = _define_atomic("min")
    atomic_and = _define_atomic("and")
    atomic_or = _define_atomic("or")
    atomic_xor = _define_atomic("xor")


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
    return tensor_descriptor(base, buffer, dims, padding_option)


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

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.base, self.shape, self.strides, self.block_shape.value, self.padding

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
