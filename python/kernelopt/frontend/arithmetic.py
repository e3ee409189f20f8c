"""Python's operators, selects, minima and maxima on run-time values."""

from __future__ import annotations

import enum
import operator as python
from collections.abc import Callable

from kernelopt.frontend import dtypes
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index, promote, widen_bfloat16
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.tiles import broadcast, broadcast_to, join_shapes
from kernelopt.frontend.values import (
    Origin,
    Value,
    compute,
    compute_elementwise,
    make_constant,
    method,
    tensor,
    to_tensor,
)

#: The op for signed integers, for unsigned ones, and for floats.
_OPS = {
    "+": ("addi", "addi", "addf"),
    "-": ("subi", "subi", "subf"),
    "*": ("muli", "muli", "mulf"),
    "/": ("", "", "divf"),
    "//": ("divsi", "divui", ""),
    "%": ("remsi", "remui", "remf"),
    "&": ("andi", "andi", ""),
    "|": ("ori", "ori", ""),
    "^": ("xori", "xori", ""),
    "<<": ("shli", "shli", ""),
    ">>": ("shrsi", "shrui", ""),
}
_PREDICATES = {
    "<": ("slt", "ult", "olt"),
    "<=": ("sle", "ule", "ole"),
    ">": ("sgt", "ugt", "ogt"),
    ">=": ("sge", "uge", "oge"),
    "==": ("eq", "eq", "oeq"),
    "!=": ("ne", "ne", "une"),
}
_COLUMNS = {"int": 0, "uint": 1, "float": 2}

#: What is computed at once on integer literals, so that a branch on an argument of 1 is decided.
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": python.add,
    "-": python.sub,
    "*": python.mul,
    "//": python.floordiv,
    "%": python.mod,
    "&": python.and_,
    "|": python.or_,
    "^": python.xor,
    "==": python.eq,
    "!=": python.ne,
    "<": python.lt,
    "<=": python.le,
    ">": python.gt,
    ">=": python.ge,
}

#: Right operands that leave an integer as it is, such as a unit stride.
_IDENTITIES = {("+", 0), ("-", 0), ("*", 1), ("//", 1)}


class PropagateNan(enum.Enum):
    """Whether the minimum or maximum of a NaN and a number is NaN."""

    NONE = enum.auto()
    ALL = enum.auto()


def choose_by_kind(dtype: dtypes.dtype, choices: tuple[str, str, str]) -> str:
    """The choice for signed integers, for unsigned ones, or for floats."""
    return choices[_COLUMNS[dtype.kind]]


def get_approximation_flags(dtype: dtypes.dtype) -> str:
    return " fastmath<afn>" if dtype == dtypes.float32 else ""


def is_pointer(value: object) -> bool:
    return isinstance(value, tensor) and value.dtype.is_ptr()


def _advance(pointer: tensor, offset: tensor) -> tensor:
    if offset.constant == 0 and not offset.dims:
        return pointer
    dims = join_shapes(pointer.dims, offset.dims)
    base = broadcast_to(pointer, dims)
    step = broadcast_to(offset, dims) if offset.dims else offset
    op = f"kernel.addptr {base.use()}, {step.use()} : {base.mlir}, {step.mlir}"
    result = compute(op, base.dtype, dims).derive_from(pointer)
    if origin := pointer.origin:

        def compute_offset() -> Value:
            before = origin.compute_offset()
            if isinstance(before, int) and before == 0:
                return offset
            return convert(before, dtypes.int64) + offset

        result.origin = Origin(origin.buffer, compute_offset)
    return result


def _fold(operator: str, a: tensor, b: tensor, dtype: dtypes.dtype) -> tensor | None:
    x, y = a.constant, b.constant
    if a.dims or not isinstance(x, int) or not isinstance(y, int) or operator not in _FOLDS:
        return None
    # Python rounds a negative quotient the other way, and True + True is not a wrapped sum.
    if (operator in ("//", "%") and (x < 0 or y <= 0)) or (operator == "+" and dtype.is_bool()):
        return None
    return make_constant(_FOLDS[operator](x, y), dtype)


def _compare(operator: str, left: Value, right: Value) -> tensor:
    # Here a Python number keeps its own type, so int8 values compare with 200.
    a, b = broadcast(*promote(to_tensor(left), to_tensor(right)))
    if (folded := _fold(operator, a, b, dtypes.int1)) is not None:
        return folded
    name = "cmpf" if a.dtype.is_floating() else "cmpi"
    predicate = choose_by_kind(a.dtype, _PREDICATES[operator])
    op = f"arith.{name} {predicate}, {a.use()}, {b.use()} : {a.mlir}"
    return compute(op, dtypes.int1, a.dims)


@method
def _apply(operator: str, left: Value, right: Value) -> tensor:
    if operator in _PREDICATES:
        return _compare(operator, left, right)
    if operator == "+" and is_pointer(right):
        left, right = right, left
    if operator in ("+", "-") and is_pointer(left) and not is_pointer(right):
        offset = convert_to_index(right, "a pointer's offset")
        return _advance(to_tensor(left), offset if operator == "+" else -offset)

    a, b = promote(left, right, divides=operator in ("/", "//", "%"))
    if operator == "/" and a.dtype.is_int():
        a, b = convert(a, dtypes.float32), convert(b, dtypes.float32)
    name = choose_by_kind(a.dtype, _OPS[operator])
    if not name:
        raise SourceError(f"{operator} takes integers, not {a.dtype}")
    if operator == ">>" and isinstance(left, tensor):
        name = choose_by_kind(left.dtype, _OPS[operator])
    a, b = broadcast(a, b)
    if a.dtype.is_int() and (operator, b.constant) in _IDENTITIES:
        return a
    if (folded := _fold(operator, a, b, a.dtype)) is not None:
        return folded
    flags = ""
    if name in ("addf", "subf", "mulf"):
        flags = get_builder().contract
    elif name == "divf":
        flags = get_approximation_flags(a.dtype)
    elif name in ("addi", "subi", "muli") and a.dtype.is_int_unsigned():
        # The IR's integers have no sign, and a guard must not take this for an overflow.
        flags = " {kernel.wraps}"
    return compute_elementwise(f"arith.{name}", a, b, flags=flags)


@method
def _negate(value: tensor) -> tensor:
    if value.dtype.is_floating():
        return compute_elementwise("arith.negf", value)
    if value.constant is not None and not value.dims:
        return make_constant(-value.constant, value.dtype)
    return False - value


def to_boolean(value: Value) -> tensor:
    return convert(value, dtypes.int1)


def where(condition: Value, x: Value, y: Value) -> tensor:
    """`x` where the condition holds, else `y`. Both are always evaluated."""
    if is_pointer(x) and to_tensor(x).dtype == to_tensor(y).dtype:
        arms = [to_tensor(x), to_tensor(y)]
    else:
        arms = promote(x, y)
    test, a, b = broadcast(to_boolean(condition), *arms)
    types = f"{test.mlir}, {a.mlir}" if a.dims else a.mlir
    op = f"arith.select {test.use()}, {a.use()}, {b.use()} : {types}"
    return compute(op, a.dtype, a.dims).derive_from(a, b)


def _choose_extreme(kind: str, x: Value, y: Value, nan: PropagateNan) -> tensor:
    if not isinstance(nan, PropagateNan):
        raise SourceError(f"propagate_nan must be a tl.PropagateNan, not {nan!r}")
    a, b = broadcast(*promote(*(widen_bfloat16(to_tensor(v)) for v in (x, y))))
    suffixes = ("si", "ui", "imumf" if nan is PropagateNan.ALL else "numf")
    return compute_elementwise(f"arith.{kind}{choose_by_kind(a.dtype, suffixes)}", a, b)


def minimum(x: Value, y: Value, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The smaller of each pair. A NaN loses, unless `propagate_nan` is ALL."""
    return _choose_extreme("min", x, y, propagate_nan)


def maximum(x: Value, y: Value, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The larger of each pair. A NaN loses, unless `propagate_nan` is ALL."""
    return _choose_extreme("max", x, y, propagate_nan)
