"""Python's operators, selects, minima and maxima on run-time values."""

from __future__ import annotations

import enum
import operator as python
from collections.abc import Callable, Sequence
from typing import TypeVar

from kernelopt.frontend import dtypes
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index, promote, widen_bfloat16
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith, kernel
from kernelopt.frontend.dialects.syntax import PureOp
from kernelopt.frontend.tiles import broadcast, broadcast_to, join_shapes
from kernelopt.frontend.values import (
    Value,
    compute,
    compute_like,
    make_constant,
    method,
    tensor,
    to_tensor,
)

_T = TypeVar("_T")
_Emitter = Callable[..., PureOp]

#: The op for signed integers, for unsigned ones, and for floats.
_OPS: dict[str, tuple[_Emitter | None, ...]] = {
    "+": (arith.addi, arith.addi, arith.addf),
    "-": (arith.subi, arith.subi, arith.subf),
    "*": (arith.muli, arith.muli, arith.mulf),
    "/": (None, None, arith.divf),
    "//": (arith.divsi, arith.divui, None),
    "%": (arith.remsi, arith.remui, arith.remf),
    "&": (arith.andi, arith.andi, None),
    "|": (arith.ori, arith.ori, None),
    "^": (arith.xori, arith.xori, None),
    "<<": (arith.shli, arith.shli, None),
    ">>": (arith.shrsi, arith.shrui, None),
}
_PREDICATES: dict[str, tuple[arith.CmpIPredicate, arith.CmpIPredicate, arith.CmpFPredicate]] = {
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


def choose_by_kind(dtype: dtypes.dtype, choices: Sequence[_T]) -> _T:
    """The choice for signed integers, for unsigned ones, or for floats."""
    return choices[_COLUMNS[dtype.kind]]


def get_approximation_flags(dtype: dtypes.dtype) -> arith.FastMathFlags | None:
    return "afn" if dtype == dtypes.float32 else None


def is_pointer(value: object) -> bool:
    return isinstance(value, tensor) and value.dtype.is_ptr()


def _advance(pointer: tensor, offset: tensor) -> tensor:
    if offset.constant == 0 and not offset.dims:
        return pointer
    dims = join_shapes(pointer.dims, offset.dims)
    base = broadcast_to(pointer, dims)
    step = broadcast_to(offset, dims) if offset.dims else offset
    moved = compute_like(kernel.addptr(base, step), base).derive_from(pointer)
    if origin := pointer.origin:
        moved.origin = origin._replace(offsets=(*origin.offsets, offset))
    return moved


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
    signed, unsigned, floating = _PREDICATES[operator]
    if a.dtype.is_floating():
        op = arith.cmpf(floating, a, b)
    else:
        op = arith.cmpi(signed if a.dtype.is_int_signed() else unsigned, a, b)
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
    # Whether a shift keeps the sign is up to its left operand alone.
    is_shift = operator == ">>" and a.dtype.is_int()
    emit = choose_by_kind(
        left.dtype if is_shift and isinstance(left, tensor) else a.dtype, _OPS[operator]
    )
    if emit is None:
        raise SourceError(f"{operator} takes integers, not {a.dtype}")
    a, b = broadcast(a, b)
    if a.dtype.is_int() and (operator, b.constant) in _IDENTITIES:
        return a
    if (folded := _fold(operator, a, b, a.dtype)) is not None:
        return folded
    if a.dtype.is_int_unsigned() and operator in ("+", "-", "*"):
        # The IR's integers have no sign, and a guard must not take this for an overflow.
        return compute_like(emit(a, b, wraps=True), a)
    if a.dtype.is_int() or operator == "%":
        return compute_like(emit(a, b), a)
    flags = get_approximation_flags(a.dtype) if operator == "/" else get_builder().contract
    return compute_like(emit(a, b, fastmath=flags), a)


@method
def _negate(value: tensor) -> tensor:
    if value.dtype.is_floating():
        return compute_like(arith.negf(value), value)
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
    return compute_like(arith.select(test, a, b), a).derive_from(a, b)


def _choose_extreme(
    emitters: tuple[_Emitter, ...], x: Value, y: Value, nan: PropagateNan
) -> tensor:
    if not isinstance(nan, PropagateNan):
        raise SourceError(f"propagate_nan must be a tl.PropagateNan, not {nan!r}")
    a, b = broadcast(*promote(*(widen_bfloat16(to_tensor(v)) for v in (x, y))))
    *integers, ignores_nan, keeps_nan = emitters
    floats = keeps_nan if nan is PropagateNan.ALL else ignores_nan
    return compute_like(choose_by_kind(a.dtype, (*integers, floats))(a, b), a)


def minimum(x: Value, y: Value, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The smaller of each pair. A NaN loses, unless `propagate_nan` is ALL."""
    emitters = arith.minsi, arith.minui, arith.minnumf, arith.minimumf
    return _choose_extreme(emitters, x, y, propagate_nan)


def maximum(x: Value, y: Value, propagate_nan: PropagateNan = PropagateNan.NONE) -> tensor:
    """The larger of each pair. A NaN loses, unless `propagate_nan` is ALL."""
    emitters = arith.maxsi, arith.maxui, arith.maxnumf, arith.maximumf
    return _choose_extreme(emitters, x, y, propagate_nan)
