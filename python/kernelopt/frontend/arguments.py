"""The arguments of the `kernel.func`, and the facts that are stated of them.

A tensor reaches the kernel in the form that the body turns out to use:

- only as a pointer: a buffer of rank 1 that covers its span;
- only by its shape: a strided buffer;
- both ways: the span, then its extents and strides as numbers, of which the strided
  buffer is a view. Passing it twice would make it overlap another argument.

Where a tensor is bounded by its storage, that takes the span's place, and a number may follow
it to say where in it the tensor starts.

The body names values without knowing which, and they are defined afterwards.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kernelopt.frontend import dtypes
from kernelopt.frontend.buffers import Buffer, Handle, Measures, write_view
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.diagnostics import Location, SourceError
from kernelopt.frontend.dialects import kernel, syntax
from kernelopt.frontend.expressions import import_value
from kernelopt.frontend.specialization import (
    Argument,
    Constant,
    Form,
    Group,
    Operand,
    Scalar,
    Tensor,
)
from kernelopt.frontend.structures import make_like
from kernelopt.frontend.values import Value, compute, make_constant, tensor, type_one


class _ArgumentBuffer(Buffer):
    """A tensor argument, which notes the forms in which it is used."""

    def __init__(self, name: str, description: Tensor, is_const: bool) -> None:
        shape = _make_measures(description.shape or ())
        strides = _make_measures(description.strides or ())
        align = 16 if description.aligned else 0
        super().__init__(name, description.dtype, shape, strides, align=align)
        self.description = description
        self.const = f"the tl.const parameter '{name}'" if is_const else ""
        make_name = get_builder().make_name
        self.span = Handle(make_name(), f"memref<?x{self.dtype.mlir}>")
        self.strided = Handle(make_name(), self.spell(shape, strides))
        #: Where in `span` the tensor's first element is.
        self.offset: Value = tensor(make_name(), dtypes.int64) if description.has_offset else 0
        #: A contiguous vector is its own span, so one buffer serves both uses.
        is_dynamic = self.spell(shape) == self.span.mlir
        is_contiguous = description.strides == (Constant(1),)
        self.is_vector = is_dynamic and is_contiguous and not description.has_offset
        self.is_flat = self.is_measured = self.is_indexed = False

    def measure(self) -> _ArgumentBuffer:
        if self.description.shape is None:
            raise SourceError(f"the shape of '{self.name}' was not given")
        self.is_measured = True
        return self

    def stride(self, dimension: int) -> Value:
        stride = super().stride(dimension)
        return type_one(stride) if isinstance(stride, int) else stride

    def demand_alignment(self, align: int) -> None:
        self.align = max(self.align, align)

    def count_elements(self) -> Value:
        return compute(kernel.dim(self.get_flat(), 0, dtypes.int64.mlir), dtypes.int64, ())

    def get_flat(self) -> Handle:
        self.is_flat = True
        return self.span

    def get_span(self) -> tuple[Buffer, Value]:
        return self, self.offset

    def get_shaped(self) -> Handle:
        self.measure().is_indexed = True
        return self.span if self.is_vector else self.strided

    def find_measures(self) -> Iterator[tuple[Form, int, tensor, Scalar]]:
        """The extents and strides that are run-time values."""
        for form, values, facts in (
            (Form.EXTENT, self.shape, self.description.shape),
            (Form.STRIDE, self.strides, self.description.strides),
        ):
            pairs = zip(values or (), facts or (), strict=True)
            for dimension, (value, fact) in enumerate(pairs):
                if isinstance(value, tensor) and isinstance(fact, Scalar):
                    yield form, dimension, value, fact


def _make_measures(descriptions: tuple[Constant | Scalar, ...]) -> Measures:
    measures: list[Any] = [
        each.value if isinstance(each, Constant) else tensor(get_builder().make_name(), each.dtype)
        for each in descriptions
    ]
    for measure, each in zip(measures, descriptions, strict=True):
        if isinstance(each, Scalar) and each.divisible:
            measure.factor = 16
    return tuple(measures)


class TensorArgument(tensor):
    """A pointer to a tensor's first element, which also knows the tensor's shape."""

    guarded = True

    def __init__(self, buffer: _ArgumentBuffer) -> None:
        super().__init__(get_builder().make_name(), dtypes.pointer_type(buffer.dtype))
        self.buffer = buffer
        self.const = buffer.const

    def use(self) -> str:
        self.buffer.is_flat = True
        return self.ssa

    @property
    def shape(self) -> tuple[Value, ...]:
        return self.buffer.measure().shape

    def stride(self, dimension: int) -> Value:
        return self.buffer.measure().stride(dimension)


class ParameterList:
    """Makes the values that parameters are bound to, and later declares them."""

    def __init__(self) -> None:
        self.parameters: list[syntax.Parameter] = []
        self.operands: list[Operand] = []
        self._pending: list[tuple[Location, str, tuple[int, ...], tensor, bool]] = []

    def add(
        self, name: str, path: tuple[int, ...], argument: Argument, *, is_const: bool
    ) -> object:
        if isinstance(argument, Constant):
            return (
                type_one(argument.value)
                if type(argument.value) is int
                else import_value(argument.value, None)
            )
        if isinstance(argument, Group):
            members = [
                self.add(f"{name}[{position}]", (*path, position), member, is_const=is_const)
                for position, member in enumerate(argument.members)
            ]
            if enter := getattr(argument.kind, "enter_kernel", None):
                return enter(*members)
            return make_like(argument.kind, members)
        builder = get_builder()
        if isinstance(argument, Scalar):
            value = tensor(builder.make_name(), argument.dtype)
        else:
            value = TensorArgument(_ArgumentBuffer(name, argument, is_const))
        divisible = isinstance(argument, Scalar) and argument.divisible
        self._pending.append((builder.location, name, path, value, divisible))
        return value

    def write_prologue(self) -> None:
        """Declares the arguments, and defines what the body has used of them."""
        for location, name, path, value, divisible in self._pending:
            get_builder().location = location
            if isinstance(value, TensorArgument):
                self._declare_tensor(path, value)
                continue
            self._declare(name, value, Operand(path, Form.SCALAR))
            if divisible:
                _require_divisible(name, value)

    def _declare(
        self, name: str, value: syntax.Value, operand: Operand, align: int | None = None
    ) -> None:
        builder = get_builder()
        label = syntax.Label(name, builder.get_alias(builder.location))
        self.parameters.append(syntax.Parameter(value, label, align))
        self.operands.append(operand)

    def _declare_tensor(self, path: tuple[int, ...], pointer: TensorArgument) -> None:
        builder = get_builder()
        buffer = pointer.buffer
        is_shaped = buffer.is_measured and not buffer.is_flat and not buffer.is_vector
        handle = buffer.strided if is_shaped else buffer.span
        operand = Operand(path, Form.SHAPED if is_shaped else Form.SPAN)
        self._declare(buffer.name, handle, operand, buffer.align)
        if buffer.is_flat:
            start = self._declare_offset(path, buffer)
            builder.write(kernel.global_ptr(handle, [start]), (pointer.ssa,))
        if not buffer.is_measured:
            return

        is_native = is_shaped or buffer.is_vector
        for form, axis, value, fact in buffer.find_measures():
            is_extent = form is Form.EXTENT
            name = buffer.name + (f".shape[{axis}]" if is_extent else f".stride({axis})")
            if is_native:
                emit = kernel.dim if is_extent else kernel.stride
                builder.write(emit(handle, axis, value.mlir), (value.ssa,))
            else:
                self._declare(name, value, Operand(path, form, axis))
                _require(value >= 0, f"{name} is not negative")
            if fact.divisible:
                _require_divisible(name, value)
        if buffer.is_indexed and not is_native:
            write_view(
                handle,
                buffer.offset,
                buffer.strided.mlir,
                buffer.shape,
                buffer.strides,
                label=buffer.name,
                align=buffer.align,
                ssa=buffer.strided.ssa,
            )

    def _declare_offset(self, path: tuple[int, ...], buffer: _ArgumentBuffer) -> tensor:
        offset, name = buffer.offset, f"{buffer.name}.offset"
        if not isinstance(offset, tensor):
            return make_constant(0, dtypes.int32)
        self._declare(name, offset, Operand(path, Form.OFFSET))
        _require(offset >= 0, f"{name} is not negative")
        if buffer.description.aligned:
            divisor = 16 // buffer.dtype.itemsize
            _require(offset % divisor == 0, f"{name} is a multiple of {divisor}")
        return offset


def _require(condition: tensor, message: str) -> None:
    get_builder().write(kernel.require(condition, message))


def _require_divisible(name: str, value: tensor) -> None:
    if value.dtype.is_int() and not value.dtype.is_bool():
        zero = make_constant(0, value.dtype)
        _require(value % 16 == zero, f"{name} is a multiple of 16")
