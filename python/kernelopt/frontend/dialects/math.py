"""Emitters of the `math` dialect. `tools/dev format` generates this from MathOps.td."""

from __future__ import annotations

from typing import Literal, TypeAlias

from kernelopt.frontend.dialects.syntax import PureOp, Value

FastMathFlags: TypeAlias = Literal[
    "none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"
]


def absf(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point absolute-value operation."""
    return PureOp(
        ("math.absf", operand.ssa, fastmath),
        lambda: (
            f"math.absf {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def acos(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Arcus cosine of the specified value."""
    return PureOp(
        ("math.acos", operand.ssa, fastmath),
        lambda: (
            f"math.acos {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def acosh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic arcus cosine of the given value."""
    return PureOp(
        ("math.acosh", operand.ssa, fastmath),
        lambda: (
            f"math.acosh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def asin(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Arcus sine of the given value."""
    return PureOp(
        ("math.asin", operand.ssa, fastmath),
        lambda: (
            f"math.asin {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def asinh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic arcus sine of the given value."""
    return PureOp(
        ("math.asinh", operand.ssa, fastmath),
        lambda: (
            f"math.asinh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def atan(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Arcus tangent of the given value."""
    return PureOp(
        ("math.atan", operand.ssa, fastmath),
        lambda: (
            f"math.atan {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def atan2(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """2-argument arcus tangent of the given values."""
    return PureOp(
        ("math.atan2", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"math.atan2 {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def atanh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic arcus tangent of the given value."""
    return PureOp(
        ("math.atanh", operand.ssa, fastmath),
        lambda: (
            f"math.atanh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def cbrt(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Cube root of the specified value."""
    return PureOp(
        ("math.cbrt", operand.ssa, fastmath),
        lambda: (
            f"math.cbrt {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def ceil(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Ceiling of the specified value."""
    return PureOp(
        ("math.ceil", operand.ssa, fastmath),
        lambda: (
            f"math.ceil {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def copysign(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """A copysign operation."""
    return PureOp(
        ("math.copysign", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"math.copysign {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def cos(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Cosine of the specified value."""
    return PureOp(
        ("math.cos", operand.ssa, fastmath),
        lambda: (
            f"math.cos {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def cosh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic cosine of the specified value."""
    return PureOp(
        ("math.cosh", operand.ssa, fastmath),
        lambda: (
            f"math.cosh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def ctlz(operand: Value) -> PureOp:
    """Counts the leading zeros an integer value."""
    return PureOp(("math.ctlz", operand.ssa), lambda: f"math.ctlz {operand.use()} : {operand.mlir}")


def ctpop(operand: Value) -> PureOp:
    """Counts the number of set bits of an integer value."""
    return PureOp(
        ("math.ctpop", operand.ssa), lambda: f"math.ctpop {operand.use()} : {operand.mlir}"
    )


def cttz(operand: Value) -> PureOp:
    """Counts the trailing zeros an integer value."""
    return PureOp(("math.cttz", operand.ssa), lambda: f"math.cttz {operand.use()} : {operand.mlir}")


def erf(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Error function of the specified value."""
    return PureOp(
        ("math.erf", operand.ssa, fastmath),
        lambda: (
            f"math.erf {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def erfc(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Complementary error function of the specified value."""
    return PureOp(
        ("math.erfc", operand.ssa, fastmath),
        lambda: (
            f"math.erfc {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def exp(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-e exponential of the specified value."""
    return PureOp(
        ("math.exp", operand.ssa, fastmath),
        lambda: (
            f"math.exp {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def exp2(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-2 exponential of the specified value."""
    return PureOp(
        ("math.exp2", operand.ssa, fastmath),
        lambda: (
            f"math.exp2 {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def expm1(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-e exponential of the specified value minus 1."""
    return PureOp(
        ("math.expm1", operand.ssa, fastmath),
        lambda: (
            f"math.expm1 {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def floor(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floor of the specified value."""
    return PureOp(
        ("math.floor", operand.ssa, fastmath),
        lambda: (
            f"math.floor {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def fma(a: Value, b: Value, c: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point fused multipy-add operation."""
    return PureOp(
        ("math.fma", a.ssa, b.ssa, c.ssa, fastmath),
        lambda: (
            f"math.fma {a.use()}, {b.use()}, {c.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {a.mlir}"
        ),
    )


def log(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-e logarithm of the specified value."""
    return PureOp(
        ("math.log", operand.ssa, fastmath),
        lambda: (
            f"math.log {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def log10(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-10 logarithm of the specified value."""
    return PureOp(
        ("math.log10", operand.ssa, fastmath),
        lambda: (
            f"math.log10 {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def log1p(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Computes the natural logarithm of one plus the given value."""
    return PureOp(
        ("math.log1p", operand.ssa, fastmath),
        lambda: (
            f"math.log1p {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def log2(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Base-2 logarithm of the specified value."""
    return PureOp(
        ("math.log2", operand.ssa, fastmath),
        lambda: (
            f"math.log2 {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def powf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point raised to the power of operation."""
    return PureOp(
        ("math.powf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"math.powf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def round(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Round of the specified value."""
    return PureOp(
        ("math.round", operand.ssa, fastmath),
        lambda: (
            f"math.round {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def roundeven(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Round of the specified value with halfway cases to even."""
    return PureOp(
        ("math.roundeven", operand.ssa, fastmath),
        lambda: (
            f"math.roundeven {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def rsqrt(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Reciprocal of sqrt (1 / sqrt of the specified value)."""
    return PureOp(
        ("math.rsqrt", operand.ssa, fastmath),
        lambda: (
            f"math.rsqrt {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def sin(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Sine of the specified value."""
    return PureOp(
        ("math.sin", operand.ssa, fastmath),
        lambda: (
            f"math.sin {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def sinh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic sine of the specified value."""
    return PureOp(
        ("math.sinh", operand.ssa, fastmath),
        lambda: (
            f"math.sinh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def sqrt(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Sqrt of the specified value."""
    return PureOp(
        ("math.sqrt", operand.ssa, fastmath),
        lambda: (
            f"math.sqrt {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def tan(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Tangent of the specified value."""
    return PureOp(
        ("math.tan", operand.ssa, fastmath),
        lambda: (
            f"math.tan {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def tanh(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Hyperbolic tangent of the specified value."""
    return PureOp(
        ("math.tanh", operand.ssa, fastmath),
        lambda: (
            f"math.tanh {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def trunc(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Trunc of the specified value."""
    return PureOp(
        ("math.trunc", operand.ssa, fastmath),
        lambda: (
            f"math.trunc {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )
