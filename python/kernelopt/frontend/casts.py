"""Conversions between types of numbers, and Triton's rules of promotion."""

from __future__ import annotations

from collections.abc import Callable

from kernelopt.frontend import dtypes
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith
from kernelopt.frontend.dialects.syntax import PureOp, Type
from kernelopt.frontend.dtypes import dtype
from kernelopt.frontend.values import (
    Number,
    Value,
    compute,
    infer_dtype,
    make_constant,
    tensor,
    to_tensor,
)


def _write_cast(emit: Callable[[tensor, Type], PureOp], value: tensor, target: dtype) -> tensor:
    return compute(emit(value, dtypes.spell(target, value.dims)), target, value.dims)


def convert(number: Value, target: dtype) -> tensor:
    """The same numbers in another type."""
    if isinstance(number, Number) and target.is_floating():
        return make_constant(number, target)
    value = to_tensor(number)
    source = value.dtype
    if source == target:
        return value
    if source.is_ptr() or target.is_ptr():
        raise SourceError(
            f"there is no conversion from {source} to {target}",
            "a pointer keeps its buffer: pass the tensor itself, and add offsets",
            tag="unsupported",
        )
    if target.is_bool():
        return value != make_constant(0, source, value.dims)
    widens = target.primitive_bitwidth > source.primitive_bitwidth
    if source.is_int() and target.is_int():
        if value.constant is not None:
            return make_constant(value.constant, target, value.dims)
        if source.mlir == target.mlir:
            return tensor(value.use(), target, value.dims)
        extension = arith.extsi if source.is_int_signed() else arith.extui
        return _write_cast(extension if widens else arith.trunci, value, target)
    # Narrow floats convert to and from everything but f64 by way of f32.
    wide = (dtypes.float32, dtypes.float64)
    if source not in wide and target not in wide:
        is_direct = source.is_int() and not target.is_fp8()
        if not is_direct:
            return convert(convert(value, dtypes.float32), target)
    if source.is_int():
        emit = arith.sitofp if source.is_int_signed() else arith.uitofp
    elif target.is_int():
        emit = arith.fptosi if target.is_int_signed() else arith.fptoui
    else:
        emit = arith.extf if widens else arith.truncf
    return _write_cast(emit, value, target)


def reinterpret(value: tensor, target: dtype) -> tensor:
    """The same bits in another type."""
    source = value.dtype
    if source.is_ptr() or target.is_ptr():
        return convert(value, target)
    if source.primitive_bitwidth != target.primitive_bitwidth:
        raise SourceError(f"cannot bitcast {source} to {target}: their widths differ")
    if source.mlir == target.mlir:
        return tensor(value.use(), target, value.dims)
    return _write_cast(arith.bitcast, value, target)


def get_bits(value: tensor) -> tensor:
    """The value's bits as integers."""
    if value.dtype.is_int():
        return value
    return reinterpret(value, dtypes.SIGNED[value.dtype.primitive_bitwidth])


def convert_to_index(number: Value, what: str) -> tensor:
    """An integer as an int32 or int64 of the same value, if it is below 2^63."""
    value = to_tensor(number)
    if not value.dtype.is_int():
        raise SourceError(f"{what} must be an integer, not {value}")
    fits = value.dtype.get_int_max_value() <= dtypes.int32.get_int_max_value()
    return convert(value, dtypes.int32 if fits else dtypes.int64)


def _get_category(element: dtype) -> int:
    return 0 if element.is_bool() else 1 if element.is_int() else 2


def join_types(left: dtype, right: dtype) -> dtype:
    if left == right:
        return left
    if left.is_int() and right.is_int():
        # C's rule: the wider wins, and of two equally wide, the unsigned.
        return max(left, right, key=lambda t: (t.int_bitwidth, t.is_int_unsigned()))
    for winner in (dtypes.float64, dtypes.float32, dtypes.float16):
        if winner in (left, right):
            return winner
    if dtypes.bfloat16 in (left, right):
        return dtypes.float32
    if left.is_fp8() and right.is_fp8():
        return dtypes.float16
    raise SourceError(f"{left} and {right} have no common type", "cast one with .to()")


def promote(left: Value, right: Value, *, divides: bool = False) -> list[tensor]:
    """Both operands in the type in which they are combined.

    A Python number takes the other operand's type, unless it is of a higher
    category: bool, then integer, then float.
    """
    operands = [x if isinstance(x, Number) else to_tensor(x) for x in (left, right)]
    types = [x.dtype if isinstance(x, tensor) else infer_dtype(x) for x in operands]
    if types[0].is_ptr() or types[1].is_ptr():
        raise SourceError(
            f"this operation does not take {types[0]} and {types[1]}",
            "pointers can only have offsets added or subtracted",
            tag="unsupported",
        )
    strong = [t for x, t in zip(operands, types, strict=True) if isinstance(x, tensor)]
    if len(strong) == 1 and _get_category(strong[0]) == max(map(_get_category, types)):
        common = strong[0]
    else:
        common = join_types(*types)
        if divides and common.is_int() and types[0].kind != types[1].kind:
            raise SourceError(
                f"cannot divide {types[0]} by {types[1]}: only one is signed",
                "cast one with .to()",
            )
    if divides and common in (dtypes.float16, dtypes.bfloat16):
        common = dtypes.float32
    for operand in operands:
        if isinstance(operand, int) and common.is_int() and not common.holds(operand):
            raise SourceError(
                f"{operand} is out of the range of {common}",
                "cast the tensor to a type that holds it",
            )
    return [convert(operand, common) for operand in operands]


def widen_bfloat16(value: tensor) -> tensor:
    """Triton computes minima, maxima and scans of bf16 in f32."""
    return convert(value, dtypes.float32) if value.dtype == dtypes.bfloat16 else value
