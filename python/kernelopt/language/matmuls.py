"""Matmuls."""

from __future__ import annotations

from typing import get_args

from kernelopt.frontend import dtypes
from kernelopt.frontend.casts import reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import (
    Shape,
    expect_element,
    expect_int,
    make_constant,
    perform,
    tensor,
    to_tensor,
)

_PRECISIONS: dict[str, kernel.Precision] = {x: x for x in get_args(kernel.Precision)}
#: The type of an element in each format of `dot_scaled`. A byte holds two of e2m1.
_FORMATS = {
    "e2m1": dtypes.uint8,
    "e4m3": dtypes.float8e4nv,
    "e5m2": dtypes.float8e5,
    "bf16": dtypes.bfloat16,
    "fp16": dtypes.float16,
}
#: What Triton takes for no `max_num_imprecise_acc`.
_UNLIMITED = 1 << 30


def _get_accumulator_type(a: tensor, b: tensor) -> dtypes.dtype:
    if a.dtype.is_fp8() and b.dtype.is_fp8():
        return dtypes.float32
    if a.dtype == b.dtype == dtypes.int8:
        return dtypes.int32
    if a.dtype == b.dtype and a.dtype.is_floating():
        return a.dtype if a.dtype == dtypes.float64 else dtypes.float32
    raise SourceError(
        f"tl.dot cannot multiply {a} by {b}",
        "it takes two tiles of one float type, of any 8-bit floats, or of int8",
    )


def _choose_precision(input_precision: str | None, allow_tf32: bool | None) -> kernel.Precision:
    if input_precision is None:
        return "tf32" if allow_tf32 is None or allow_tf32 else "ieee"
    if allow_tf32 is not None:
        raise SourceError("tl.dot takes input_precision or allow_tf32, not both")
    if str(input_precision).lower() not in _PRECISIONS:
        raise SourceError(
            f"input_precision is one of {tuple(_PRECISIONS)}, not {input_precision!r}"
        )
    return _PRECISIONS[input_precision.lower()]


def _get_result_dims(function: str, a: tensor, b: tensor, left: Shape, right: Shape) -> Shape:
    if len(left) < 2 or len(right) != len(left) or (*left[:-2], left[-1]) != right[:-1]:
        raise SourceError(
            f"tl.{function} cannot multiply {a} by {b}",
            "it takes shapes [M, K] and [K, N], or [..., M, K] and [..., K, N]",
        )
    return (*left[:-1], right[-1])


def _get_accumulator(function: str, acc: tensor | None, dtype: dtypes.dtype, dims: Shape) -> tensor:
    given = make_constant(0, dtype, dims) if acc is None else to_tensor(acc)
    if (given.dtype, given.dims) != (dtype, dims):
        wanted = dtypes.block_type(dtype, dims)
        raise SourceError(f"the accumulator of this tl.{function} must be {wanted}, not {given}")
    return given


def dot(
    input: tensor,
    other: tensor,
    acc: tensor | None = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: dtypes.dtype = dtypes.float32,
) -> tensor:
    """The matmul of two tiles, or of each pair in two batches, plus `acc`."""
    a, b = to_tensor(input), to_tensor(other)
    acc_type = _get_accumulator_type(a, b)
    dims = _get_result_dims("dot", a, b, a.dims, b.dims)
    precision = _choose_precision(input_precision, allow_tf32)
    # As in Triton, integers give int32 whatever is asked.
    choices = (dtypes.float32, dtypes.float16, acc_type)
    if expect_element(out_dtype) not in choices and acc_type.is_floating():
        raise SourceError(f"tl.dot cannot give {out_dtype}", "convert its result with .to()")
    narrows = out_dtype == dtypes.float16 and (a.dtype == dtypes.float16 or a.dtype.is_fp8())
    c = _get_accumulator("dot", acc, dtypes.float16 if narrows else acc_type, dims)
    imprecise = _UNLIMITED
    if a.dtype.is_fp8() and max_num_imprecise_acc is not None:
        imprecise = max(expect_int(max_num_imprecise_acc, "max_num_imprecise_acc"), 0)
    op = kernel.matmul(
        a,
        b,
        c,
        c.mlir,
        precision=precision if a.dtype == dtypes.float32 else None,
        imprecise_k=imprecise if imprecise < _UNLIMITED else None,
    )
    return perform(op, c.dtype, dims)


def _take_as(operand: tensor, form: str, packed_axis: int) -> tuple[tensor, Shape]:
    """The operand in the type of its format, and its shape once pairs are taken apart."""
    value = to_tensor(operand)
    if form not in _FORMATS:
        raise SourceError(f"a format is one of {tuple(_FORMATS)}, not {form!r}")
    dtype = _FORMATS[form]
    holds_bits = value.dtype.is_int() and value.dtype.int_bitwidth == dtype.primitive_bitwidth
    if value.dtype != dtype and not holds_bits:
        raise SourceError(f"{value} does not hold {form}", f"pass {dtype}, or its bits")
    dims = list(value.dims)
    if form == "e2m1" and len(dims) >= 2:
        dims[packed_axis] *= 2
    return reinterpret(value, dtype), tuple(dims)


def dot_scaled(
    lhs: tensor,
    lhs_scale: tensor | None,
    lhs_format: str,
    rhs: tensor,
    rhs_scale: tensor | None,
    rhs_format: str,
    acc: tensor | None = None,
    fast_math: bool = False,
    lhs_k_pack: bool = True,
    rhs_k_pack: bool = True,
    out_dtype: dtypes.dtype = dtypes.float32,
) -> tensor:
    """`dot` of operands in microscaling formats. The scales are [M, K / 32] and [N, K / 32].

    A scale of NaN costs nothing, so `fast_math` changes nothing.
    """
    a, left = _take_as(lhs, lhs_format, -1 if lhs_k_pack else -2)
    b, right = _take_as(rhs, rhs_format, -2 if rhs_k_pack else -1)
    dims = _get_result_dims("dot_scaled", a, b, left, right)
    if expect_element(out_dtype) != dtypes.float32:
        raise SourceError(f"tl.dot_scaled cannot give {out_dtype}", "convert its result with .to()")
    c = _get_accumulator("dot_scaled", acc, dtypes.float32, dims)
    op = kernel.scaled_matmul(
        a,
        b,
        c,
        c.mlir,
        a_scale=None if lhs_scale is None else to_tensor(lhs_scale),
        b_scale=None if rhs_scale is None else to_tensor(rhs_scale),
        a_packs_m=not lhs_k_pack,
        b_packs_n=not rhs_k_pack,
    )
    return perform(op, c.dtype, dims)
