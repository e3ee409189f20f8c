"""Emitters of the `arith` dialect. `tools/dev format` generates this from ArithOps.td."""

from __future__ import annotations

from typing import Literal, TypeAlias

from kernelopt.frontend.dialects import syntax
from kernelopt.frontend.dialects.syntax import Number, PureOp, Type, Value

FastMathFlags: TypeAlias = Literal[
    "none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"
]
CmpFPredicate: TypeAlias = Literal[
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "uno",
    "true",
]
CmpIPredicate: TypeAlias = Literal[
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"
]
RoundingMode: TypeAlias = Literal[
    "to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"
]


def addf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point addition operation."""
    return PureOp(
        ("arith.addf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.addf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def addi(lhs: Value, rhs: Value, *, wraps: bool = False) -> PureOp:
    """Integer addition operation."""
    return PureOp(
        ("arith.addi", lhs.ssa, rhs.ssa, wraps),
        lambda: (
            f"arith.addi {lhs.use()}, {rhs.use()}"
            + syntax.attributes({"kernel.wraps": wraps})
            + f" : {lhs.mlir}"
        ),
    )


def andi(lhs: Value, rhs: Value) -> PureOp:
    """Integer binary and."""
    return PureOp(
        ("arith.andi", lhs.ssa, rhs.ssa),
        lambda: f"arith.andi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def bitcast(in_: Value, out: Type) -> PureOp:
    """Bitcast between values of equal bit width."""
    return PureOp(
        ("arith.bitcast", in_.ssa, out), lambda: f"arith.bitcast {in_.use()} : {in_.mlir} to {out}"
    )


def cmpf(
    predicate: CmpFPredicate, lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None
) -> PureOp:
    """Floating-point comparison operation."""
    return PureOp(
        ("arith.cmpf", predicate, lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.cmpf {predicate}, {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def cmpi(predicate: CmpIPredicate, lhs: Value, rhs: Value) -> PureOp:
    """Integer comparison operation."""
    return PureOp(
        ("arith.cmpi", predicate, lhs.ssa, rhs.ssa),
        lambda: f"arith.cmpi {predicate}, {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def constant(value: Number) -> PureOp:
    """Integer or floating point constant."""
    return PureOp(("arith.constant", value), lambda: f"arith.constant {value}")


def divf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point division operation."""
    return PureOp(
        ("arith.divf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.divf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def divsi(lhs: Value, rhs: Value) -> PureOp:
    """Signed integer division operation."""
    return PureOp(
        ("arith.divsi", lhs.ssa, rhs.ssa),
        lambda: f"arith.divsi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def divui(lhs: Value, rhs: Value) -> PureOp:
    """Unsigned integer division operation."""
    return PureOp(
        ("arith.divui", lhs.ssa, rhs.ssa),
        lambda: f"arith.divui {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def extf(in_: Value, out: Type, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Cast from floating-point to wider floating-point."""
    return PureOp(
        ("arith.extf", in_.ssa, fastmath, out),
        lambda: (
            f"arith.extf {in_.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {in_.mlir} to {out}"
        ),
    )


def extsi(in_: Value, out: Type) -> PureOp:
    """Integer sign extension operation."""
    return PureOp(
        ("arith.extsi", in_.ssa, out), lambda: f"arith.extsi {in_.use()} : {in_.mlir} to {out}"
    )


def extui(in_: Value, out: Type) -> PureOp:
    """Integer zero extension operation."""
    return PureOp(
        ("arith.extui", in_.ssa, out), lambda: f"arith.extui {in_.use()} : {in_.mlir} to {out}"
    )


def fptosi(in_: Value, out: Type) -> PureOp:
    """Cast from floating-point type to integer type."""
    return PureOp(
        ("arith.fptosi", in_.ssa, out), lambda: f"arith.fptosi {in_.use()} : {in_.mlir} to {out}"
    )


def fptoui(in_: Value, out: Type) -> PureOp:
    """Cast from floating-point type to integer type."""
    return PureOp(
        ("arith.fptoui", in_.ssa, out), lambda: f"arith.fptoui {in_.use()} : {in_.mlir} to {out}"
    )


def maximumf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating-point maximum operation."""
    return PureOp(
        ("arith.maximumf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.maximumf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def maxnumf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating-point maximum operation."""
    return PureOp(
        ("arith.maxnumf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.maxnumf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def maxsi(lhs: Value, rhs: Value) -> PureOp:
    """Signed integer maximum operation."""
    return PureOp(
        ("arith.maxsi", lhs.ssa, rhs.ssa),
        lambda: f"arith.maxsi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def maxui(lhs: Value, rhs: Value) -> PureOp:
    """Unsigned integer maximum operation."""
    return PureOp(
        ("arith.maxui", lhs.ssa, rhs.ssa),
        lambda: f"arith.maxui {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def minimumf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating-point minimum operation."""
    return PureOp(
        ("arith.minimumf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.minimumf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def minnumf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating-point minimum operation."""
    return PureOp(
        ("arith.minnumf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.minnumf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def minsi(lhs: Value, rhs: Value) -> PureOp:
    """Signed integer minimum operation."""
    return PureOp(
        ("arith.minsi", lhs.ssa, rhs.ssa),
        lambda: f"arith.minsi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def minui(lhs: Value, rhs: Value) -> PureOp:
    """Unsigned integer minimum operation."""
    return PureOp(
        ("arith.minui", lhs.ssa, rhs.ssa),
        lambda: f"arith.minui {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def mulf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point multiplication operation."""
    return PureOp(
        ("arith.mulf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.mulf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def muli(lhs: Value, rhs: Value, *, wraps: bool = False) -> PureOp:
    """Integer multiplication operation.."""
    return PureOp(
        ("arith.muli", lhs.ssa, rhs.ssa, wraps),
        lambda: (
            f"arith.muli {lhs.use()}, {rhs.use()}"
            + syntax.attributes({"kernel.wraps": wraps})
            + f" : {lhs.mlir}"
        ),
    )


def negf(operand: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point negation."""
    return PureOp(
        ("arith.negf", operand.ssa, fastmath),
        lambda: (
            f"arith.negf {operand.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {operand.mlir}"
        ),
    )


def ori(lhs: Value, rhs: Value) -> PureOp:
    """Integer binary or."""
    return PureOp(
        ("arith.ori", lhs.ssa, rhs.ssa), lambda: f"arith.ori {lhs.use()}, {rhs.use()} : {lhs.mlir}"
    )


def remf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point division remainder operation."""
    return PureOp(
        ("arith.remf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.remf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def remsi(lhs: Value, rhs: Value) -> PureOp:
    """Signed integer division remainder operation."""
    return PureOp(
        ("arith.remsi", lhs.ssa, rhs.ssa),
        lambda: f"arith.remsi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def remui(lhs: Value, rhs: Value) -> PureOp:
    """Unsigned integer division remainder operation."""
    return PureOp(
        ("arith.remui", lhs.ssa, rhs.ssa),
        lambda: f"arith.remui {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def select(condition: Value, true_value: Value, false_value: Value) -> PureOp:
    """Select operation."""
    return PureOp(
        ("arith.select", condition.ssa, true_value.ssa, false_value.ssa),
        lambda: (
            f"arith.select {condition.use()}, {true_value.use()}, {false_value.use()} :"
            + f" {syntax.select_types(condition, true_value)}"
        ),
    )


def shli(lhs: Value, rhs: Value) -> PureOp:
    """Integer left-shift."""
    return PureOp(
        ("arith.shli", lhs.ssa, rhs.ssa),
        lambda: f"arith.shli {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def shrsi(lhs: Value, rhs: Value) -> PureOp:
    """Signed integer right-shift."""
    return PureOp(
        ("arith.shrsi", lhs.ssa, rhs.ssa),
        lambda: f"arith.shrsi {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def shrui(lhs: Value, rhs: Value) -> PureOp:
    """Unsigned integer right-shift."""
    return PureOp(
        ("arith.shrui", lhs.ssa, rhs.ssa),
        lambda: f"arith.shrui {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )


def sitofp(in_: Value, out: Type) -> PureOp:
    """Cast from integer type to floating-point."""
    return PureOp(
        ("arith.sitofp", in_.ssa, out), lambda: f"arith.sitofp {in_.use()} : {in_.mlir} to {out}"
    )


def subf(lhs: Value, rhs: Value, *, fastmath: FastMathFlags | None = None) -> PureOp:
    """Floating point subtraction operation."""
    return PureOp(
        ("arith.subf", lhs.ssa, rhs.ssa, fastmath),
        lambda: (
            f"arith.subf {lhs.use()}, {rhs.use()}"
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {lhs.mlir}"
        ),
    )


def subi(lhs: Value, rhs: Value, *, wraps: bool = False) -> PureOp:
    """Integer subtraction operation.."""
    return PureOp(
        ("arith.subi", lhs.ssa, rhs.ssa, wraps),
        lambda: (
            f"arith.subi {lhs.use()}, {rhs.use()}"
            + syntax.attributes({"kernel.wraps": wraps})
            + f" : {lhs.mlir}"
        ),
    )


def truncf(
    in_: Value,
    out: Type,
    *,
    roundingmode: RoundingMode | None = None,
    fastmath: FastMathFlags | None = None,
) -> PureOp:
    """Cast from floating-point to narrower floating-point."""
    return PureOp(
        ("arith.truncf", in_.ssa, roundingmode, fastmath, out),
        lambda: (
            f"arith.truncf {in_.use()}"
            + (f" {roundingmode}" if roundingmode is not None else "")
            + (f" fastmath<{fastmath}>" if fastmath is not None else "")
            + f" : {in_.mlir} to {out}"
        ),
    )


def trunci(in_: Value, out: Type) -> PureOp:
    """Integer truncation operation."""
    return PureOp(
        ("arith.trunci", in_.ssa, out), lambda: f"arith.trunci {in_.use()} : {in_.mlir} to {out}"
    )


def uitofp(in_: Value, out: Type) -> PureOp:
    """Cast from unsigned integer type to floating-point."""
    return PureOp(
        ("arith.uitofp", in_.ssa, out), lambda: f"arith.uitofp {in_.use()} : {in_.mlir} to {out}"
    )


def xori(lhs: Value, rhs: Value) -> PureOp:
    """Integer binary xor."""
    return PureOp(
        ("arith.xori", lhs.ssa, rhs.ssa),
        lambda: f"arith.xori {lhs.use()}, {rhs.use()} : {lhs.mlir}",
    )
