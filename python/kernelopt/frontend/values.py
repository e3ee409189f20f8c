"""Run-time values: scalars, tiles and pointers."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from kernelopt.frontend import dtypes
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith, syntax
from kernelopt.frontend.dialects.syntax import Op, PureOp

Shape: TypeAlias = tuple[int, ...]
Number: TypeAlias = bool | int | float
Value: TypeAlias = "tensor | Number"

_Function = TypeVar("_Function", bound=Callable[..., Any])
_methods: dict[str, Callable[..., Any]] = {}


def method(function: _Function) -> _Function:
    """Makes `function(x, ...)` callable as `x.function(...)` too."""
    _methods[function.__name__] = function
    return function


def _operator(name: str) -> Callable[[tensor, Any], tensor]:
    return lambda self, other: _methods["_apply"](name, self, other)


def _reflected(name: str) -> Callable[[tensor, Value], tensor]:
    return lambda self, other: _methods["_apply"](name, other, self)


class Origin(NamedTuple):
    """How pointers were made: into a `Buffer`, by its shape or as if it were flat."""

    buffer: Any
    is_flat: bool
    indices: tuple[tensor, ...]
    #: What has been added to them since.
    offsets: tuple[tensor, ...] = ()


class tensor:
    """A value of the running kernel: a scalar if `dims` is empty, else a tile."""

    #: The number in every element, where the value is a literal.
    constant: Number | None = None
    #: The numbers that a helper chose among, where it has returned nothing but literals.
    literals: tuple[Number, ...] = ()
    #: A number that is known to divide it.
    factor = 1
    #: For pointers that have not passed through a select, a branch or a loop.
    origin: Origin | None = None
    #: For pointers: whether an access that is not proved gets a device check.
    guarded = False
    #: For pointers: what forbids writing through them, such as a `tl.const`; else empty.
    const = ""

    def __init__(self, ssa: str, dtype: dtypes.dtype, dims: Shape = ()) -> None:
        self.ssa = ssa
        self.dtype = dtype
        self.dims = dims
        self.mlir = dtypes.spell(dtype, dims)

    def use(self) -> str:
        """The value's name, for an op that is about to take it."""
        return self.ssa

    def with_const(self, const: str) -> tensor:
        """The same pointers, which may be written if `const` is empty."""
        if const == self.const:
            return self
        result = copy.copy(self)
        result.const = const
        return result

    def derive_from(self, *sources: tensor) -> tensor:
        """Takes on the rules of access of the pointers that this comes from, and gives itself."""
        for source in sources:
            self.guarded |= source.guarded
            self.const = self.const or source.const
        return self

    def __repr__(self) -> str:
        return str(self.type)

    @property
    def shape(self) -> tuple[Value, ...]:
        if self.dtype.is_ptr() and not self.dims:
            raise SourceError(
                "a pointer that has been moved has no shape",
                "read the shape of the tensor argument before adding to it",
            )
        return self.dims

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> int:
        return math.prod(self.dims)

    @property
    def type(self) -> dtypes.dtype:
        return dtypes.block_type(self.dtype, self.dims) if self.dims else self.dtype

    @property
    def T(self) -> Any:
        return _methods["trans"](self)

    def __bool__(self) -> bool:
        raise SourceError(f"a run-time {self} cannot be tested at compile time")

    def __getattr__(self, name: str) -> Any:
        if name not in _methods:
            raise AttributeError(f"a tensor has no attribute '{name}'")
        return _methods[name].__get__(self)

    def __getitem__(self, key: object) -> tensor:
        result: tensor = _methods["_subscript"](self, key)
        return result

    def __neg__(self) -> tensor:
        result: tensor = _methods["_negate"](self)
        return result

    def __pos__(self) -> tensor:
        return self

    def __invert__(self) -> tensor:
        if not self.dtype.is_int():
            raise SourceError(f"~ takes integers, not {self}")
        return self ^ make_constant(-1, self.dtype)

    # Python would otherwise iterate by subscripting.
    __iter__ = None

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("-"), _reflected("-")
    __mul__, __rmul__ = _operator("*"), _reflected("*")
    __truediv__, __rtruediv__ = _operator("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _operator("//"), _reflected("//")
    __mod__, __rmod__ = _operator("%"), _reflected("%")
    __and__, __rand__ = _operator("&"), _reflected("&")
    __or__, __ror__ = _operator("|"), _reflected("|")
    __xor__, __rxor__ = _operator("^"), _reflected("^")
    __lshift__, __rlshift__ = _operator("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _operator(">>"), _reflected(">>")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")

    def __eq__(self, other: Value) -> tensor:  # type: ignore[override]
        return _operator("==")(self, other)

    def __ne__(self, other: Value) -> tensor:  # type: ignore[override]
        return _operator("!=")(self, other)

    __hash__ = object.__hash__


def compute(op: PureOp, dtype: dtypes.dtype, dims: Shape) -> tensor:
    """The result of a pure op."""
    return tensor(get_builder().compute(op), dtype, dims)


def perform(op: Op, dtype: dtypes.dtype, dims: Shape) -> tensor:
    """The result of an op that is written each time."""
    result = tensor(get_builder().make_name(), dtype, dims)
    get_builder().perform(op, (result.ssa,))
    return result


def compute_like(op: PureOp, operand: tensor) -> tensor:
    """The result of a pure op that has the type of its operand."""
    return compute(op, operand.dtype, operand.dims)


def infer_dtype(number: Number) -> dtypes.dtype:
    """The type that a Python number has when nothing else decides it."""
    if isinstance(number, bool):
        return dtypes.int1
    if isinstance(number, float):
        is_normal = 2.0**-126 <= abs(number) <= (2 - 2.0**-23) * 2.0**127
        fits = is_normal or number == 0 or not math.isfinite(number)
        return dtypes.float32 if fits else dtypes.float64
    for dtype in (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64):
        if dtype.holds(number):
            return dtype
    raise SourceError(f"an integer of {number.bit_length()} bits fits no type")


def _spell_float(number: float, dtype: dtypes.dtype) -> str:
    if math.isfinite(number):
        return f"{number:.17e}"
    # MLIR reads infinities and NaNs only as bits.
    sign = 1 << (dtype.primitive_bitwidth - 1)
    infinity = sign - (1 << dtype.fp_mantissa_width)
    if math.isnan(number):
        return hex(infinity | 1 << (dtype.fp_mantissa_width - 1))
    return hex(infinity | (sign if number < 0 else 0))


def make_constant(number: Number, dtype: dtypes.dtype, dims: Shape = ()) -> tensor:
    """A literal. An integer wraps to the type's width."""
    mlir = dtypes.spell(dtype, dims)
    if dtype.is_fp8():
        # The parser's rounding would not saturate, as a cast does.
        wide = make_constant(number, dtypes.float32, dims)
        return compute(arith.truncf(wide, mlir), dtype, dims)
    if dtype.is_floating():
        number = float(number)
        literal = _spell_float(number, dtype)
    elif dtype.is_bool():
        number = bool(number)
        literal = str(int(number))
    else:
        least = dtype.get_int_min_value()
        number = (int(number) - least) % (1 << dtype.int_bitwidth) + least
        literal = str(number)
    result = compute(arith.constant(syntax.Number(literal, mlir)), dtype, dims)
    result.constant = number
    return result


def to_tensor(value: object) -> tensor:
    """`value` as a run-time value."""
    if isinstance(value, tensor):
        return value
    if isinstance(value, Number):
        return make_constant(value, infer_dtype(value))
    raise SourceError(f"expected a number or a tensor, but got {value!r}")


def type_one(number: int) -> Value:
    """An argument or a stride that is known to be 1, in the type that any other value would have.

    Python's 1 would take the type of its partner, so that an int8 plus it wraps.
    """
    builder = get_builder()
    if not builder.types_ones:
        return number
    builder.has_typed_one = True
    return to_tensor(number)


def expect_int(value: object, what: str) -> int:
    """`value`, which must be an integer that is known at compile time."""
    if isinstance(value, tensor):
        raise SourceError(
            f"{what} must be known at compile time, but is a run-time {value}",
            "annotate the parameter or variable as tl.constexpr",
        )
    if not isinstance(value, int):
        raise SourceError(f"{what} must be an integer, not {value!r}")
    return int(value)


def expect_dtype(value: object) -> dtypes.dtype:
    if not isinstance(value, dtypes.dtype):
        raise SourceError(f"expected a type such as tl.float32, but got {value!r}")
    return value.scalar


def expect_element(value: object) -> dtypes.dtype:
    dtype = expect_dtype(value)
    if dtype.is_ptr():
        raise SourceError(f"expected a type of number, but got {dtype}")
    return dtype


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A tuple as it is, and anything else as a tuple of one."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)
