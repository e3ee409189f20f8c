"""Elementwise mathematics.

In float32, `exp`, `exp2`, `sqrt`, `rsqrt` and division use the hardware's approximate
instructions, as they do in Triton. The functions that end in `_rn` round correctly.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from kernelopt.frontend import dtypes
from kernelopt.frontend.arithmetic import (
    PropagateNan,
    get_approximation_flags,
    maximum,
    minimum,
    to_boolean,
)
from kernelopt.frontend.casts import convert, promote, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith, math
from kernelopt.frontend.dialects.syntax import PureOp
from kernelopt.frontend.tiles import broadcast
from kernelopt.frontend.values import (
    Value,
    compute_like,
    method,
    tensor,
    to_tensor,
)
from kernelopt.language import reductions


def find_float_type(function: str, operands: Sequence[Value]) -> dtypes.dtype:
    """The common type of the operands of a function of floats."""
    widest = to_tensor(operands[0]) if len(operands) == 1 else operands[0]
    for operand in operands[1:]:
        widest = promote(widest, operand)[0]
    dtype = to_tensor(widest).dtype
    if not dtype.is_floating():
        raise SourceError(f"{function} takes floats, not {dtype}", "cast with .to(tl.float32)")
    return dtype


def apply_to_floats(
    emit: Callable[..., PureOp], *operands: Value, approximate: bool = False
) -> tensor:
    """Applies an op to floats, in their common type and shape."""
    dtype = find_float_type(emit.__name__, operands)
    values = broadcast(*(convert(operand, dtype) for operand in operands))
    flags = get_approximation_flags(dtype) if approximate else None
    return compute_like(emit(*values, fastmath=flags), values[0])


def define_unary(
    emit: Callable[..., PureOp], name: str = "", *, approximate: bool = False
) -> Callable[[Value], tensor]:
    """A function that applies an op of the math dialect, and by default has its name."""

    def function(x: Value) -> tensor:
        return apply_to_floats(emit, x, approximate=approximate)

    function.__name__ = function.__qualname__ = name or emit.__name__
    return function


exp = method(define_unary(math.exp, approximate=True))
exp2 = method(define_unary(math.exp2, approximate=True))
sqrt = method(define_unary(math.sqrt, approximate=True))
rsqrt = method(define_unary(math.rsqrt, approximate=True))
sqrt_rn = method(define_unary(math.sqrt, "sqrt_rn"))
log = method(define_unary(math.log))
log2 = method(define_unary(math.log2))
sin = method(define_unary(math.sin))
cos = method(define_unary(math.cos))
erf = method(define_unary(math.erf))
floor = method(define_unary(math.floor))
ceil = method(define_unary(math.ceil))


@method
def abs(x: Value) -> tensor:
    value = to_tensor(x)
    if value.dtype.is_int():
        return maximum(value, -value) if value.dtype.is_int_signed() else value
    return apply_to_floats(math.absf, value)


def _compute(
    operation: Callable[[Value, Value], Value], x: Value, y: Value, sanitize_overflow: bool
) -> Value:
    """Without `sanitize_overflow` the result may wrap, and no guard takes that for a mistake."""
    result = operation(x, y)
    if sanitize_overflow or not isinstance(result, tensor) or not result.dtype.is_int_signed():
        return result
    unsigned = dtypes.UNSIGNED[result.dtype.primitive_bitwidth]
    a, b = (convert(convert(each, result.dtype), unsigned) for each in (x, y))
    return convert(operation(a, b), result.dtype)


def add(x: Value, y: Value, sanitize_overflow: bool = True) -> Value:
    return _compute(operator.add, x, y, sanitize_overflow)


def sub(x: Value, y: Value, sanitize_overflow: bool = True) -> Value:
    return _compute(operator.sub, x, y, sanitize_overflow)


def mul(x: Value, y: Value, sanitize_overflow: bool = True) -> Value:
    return _compute(operator.mul, x, y, sanitize_overflow)


@method
def cdiv(x: Value, div: Value) -> Value:
    """Division that rounds up, for operands that are not negative."""
    return (x + (div - 1)) // div


def fdiv(x: Value, y: Value, ieee_rounding: bool = False) -> tensor:
    return apply_to_floats(arith.divf, x, y, approximate=not ieee_rounding)


def div_rn(x: Value, y: Value) -> tensor:
    return fdiv(x, y, ieee_rounding=True)


def fma(x: Value, y: Value, z: Value) -> tensor:
    """`x * y + z`, rounded once."""
    return apply_to_floats(math.fma, x, y, z)


def clamp(
    x: Value, min: Value, max: Value, propagate_nan: PropagateNan = PropagateNan.NONE
) -> tensor:
    return minimum(maximum(x, min, propagate_nan), max, propagate_nan)


@method
def sigmoid(x: Value) -> tensor:
    return 1 / (1 + exp(-x))


@method
def softmax(
    x: tensor,
    dim: int | None = None,
    keep_dims: bool = False,
    ieee_rounding: bool = False,
) -> tensor:
    """The softmax along `dim`, by default the first axis."""
    axis = 0 if dim is None else dim
    powers = exp(x - reductions.max(x, axis, keep_dims=True))
    return fdiv(powers, reductions.sum(powers, axis, keep_dims=True), ieee_rounding)


def umulhi(x: Value, y: Value) -> tensor:
    """The upper half of the product of two 32- or 64-bit integers, as unsigned."""
    left, right = promote(to_tensor(x), to_tensor(y))
    dtype = left.dtype
    if not dtype.is_int() or dtype.int_bitwidth < 32:
        raise SourceError(f"tl.umulhi takes 32- or 64-bit integers, not {dtype}")
    unsigned = dtypes.UNSIGNED[dtype.int_bitwidth]
    a, b = (convert(reinterpret(v, unsigned), dtypes.uint64) for v in (left, right))
    if dtype.int_bitwidth == 32:
        return convert(a * b >> 32, dtype)
    # Long multiplication by 32-bit digits; no partial sum overflows.
    digit = 0xFFFFFFFF
    middle = (a >> 32) * (b & digit) + ((a & digit) * (b & digit) >> 32)
    carry = (a & digit) * (b >> 32) + (middle & digit)
    return convert((a >> 32) * (b >> 32) + (middle >> 32) + (carry >> 32), dtype)


@method
def logical_and(x: Value, y: Value) -> tensor:
    return to_boolean(x) & to_boolean(y)


@method
def logical_or(x: Value, y: Value) -> tensor:
    return to_boolean(x) | to_boolean(y)
