"""What the front end is told about a launch, and what it answers."""

from __future__ import annotations

import enum
from typing import NamedTuple, TypeAlias

from kernelopt import overlaps
from kernelopt.frontend.captures import Capture
from kernelopt.frontend.dtypes import dtype


class Constant(NamedTuple):
    """A compile-time argument: a constexpr, None, or an integer equal to 1."""

    value: object


class Scalar(NamedTuple):
    """A number that is passed at launch. `divisible` means: by 16."""

    dtype: dtype
    divisible: bool = False


class Tensor(NamedTuple):
    """A tensor. `aligned` means that its first element is, to 16 bytes.

    Only a function that `uses_shapes` needs `shape` and `strides`. An entry is a
    `Constant`, as a unit stride should be, or a `Scalar` of int32, or of int64
    if it is above 2^31 - 2^20. With `has_offset`, a pointer may reach more than
    the tensor's span, on either side of it.
    """

    dtype: dtype
    aligned: bool = False
    shape: tuple[Constant | Scalar, ...] | None = None
    strides: tuple[Constant | Scalar, ...] | None = None
    has_offset: bool = False


class Group(NamedTuple):
    """A tuple of arguments; `kind` is its class, if that is a named tuple."""

    members: tuple[Argument, ...]
    kind: type = tuple


Argument: TypeAlias = Constant | Scalar | Tensor | Group


class Form(enum.Enum):
    """What a compiled kernel wants to be passed of a Python argument."""

    #: The number.
    SCALAR = enum.auto()
    #: The tensor as a buffer of rank 1 and stride 1 that covers its span or its
    #: storage, and has no elements if the tensor has none.
    SPAN = enum.auto()
    #: The tensor with its own shape and strides.
    SHAPED = enum.auto()
    #: One extent of the tensor, as a number.
    EXTENT = enum.auto()
    #: One stride of the tensor, in elements, as a number.
    STRIDE = enum.auto()
    #: The number of elements of that buffer before the tensor's first, as an i64.
    OFFSET = enum.auto()


class Operand(NamedTuple):
    """One argument of the `kernel.func`.

    `path` is the position of a Python parameter, then positions within tuples.
    """

    path: tuple[int, ...]
    form: Form
    dimension: int = 0


class Lowered(NamedTuple):
    """A module with one `kernel.func`, and how to call it."""

    text: str
    #: The same kernel, for tensors that may overlap.
    aliasing_text: str
    name: str
    operands: tuple[Operand, ...]
    captures: tuple[Capture, ...]
    #: What the launcher multiplies the grid's x by.
    grid_factor: int = 1

    def get_text(self, overlapping: int) -> str:
        """For launches in which just these arguments overlap."""
        if overlapping == overlaps.NONE:
            return self.text
        name = "kernel.overlapping = "
        return self.aliasing_text.replace(f"{name}{overlaps.ALL}", f"{name}{overlapping}", 1)
