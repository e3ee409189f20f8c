"""Matmuls."""

from __future__ import annotations

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.casts import convert, get_bits, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import expect_element, make_constant, perform, tensor, to_tensor
from kernelopt.language.reductions import reduce_by

_PRECISIONS = ("tf32", "tf32x3", "ieee")
#: The bits of a float32 that a tf32 matmul reads.
_TF32_BITS = 0xFFFFE000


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


def _choose_precision(input_precision: str | None, allow_tf32: bool | None) -> str:
    if input_precision is None:
        return "tf32" if allow_tf32 is None or allow_tf32 else "ieee"
    if allow_tf32 is not None:
        raise SourceError("tl.dot takes input_precision or allow_tf32, not both")
    if str(input_precision).lower() not in _PRECISIONS:
        raise SourceError(f"input_precision is one of {_PRECISIONS}, not {input_precision!r}")
    return input_precision.lower()


def _write(a: tensor, b: tensor, acc: tensor, tf32: bool = False) -> tensor:
    return perform(kernel.dot(a, b, acc, acc.mlir, tf32=tf32), acc.dtype, acc.dims)


def _multiply(a: tensor, b: tensor, acc: tensor, precision: str) -> tensor:
    if a.dtype != dtypes.float32 or precision != "tf32x3":
        return _write(a, b, acc, a.dtype == dtypes.float32 and precision == "tf32")
    mask = make_constant(_TF32_BITS, dtypes.uint32)
    a_rest, b_rest = (x - reinterpret(get_bits(x) & mask, x.dtype) for x in (a, b))
    small = _write(a_rest, b, make_constant(0, acc.dtype, acc.dims), tf32=True)
    small = _write(a, b_rest, small, tf32=True)
    # An infinite operand leaves a NaN as its rest.
    return _write(a, b, where(small == small, small, 0.0), tf32=True) + acc


def _multiply_batch(a: tensor, b: tensor, acc: tensor, precision: str) -> tensor:
    """One matrix after another."""
    numbers = tiles.make_positions((a.dims[0], 1, 1), 0)
    result = acc
    for number in range(a.dims[0]):
        is_it = numbers == number
        left, right, old = (
            reinterpret(reduce_by("or", where(is_it, get_bits(x), False), 0), x.dtype)
            for x in (a, b, acc)
        )
        result = where(is_it, _multiply(left, right, old, precision), result)
    return result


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
    if (
        len(a.dims) not in (2, 3)
        or len(b.dims) != len(a.dims)
        or (*a.dims[:-2], a.dims[-1]) != b.dims[:-1]
    ):
        raise SourceError(
            f"tl.dot cannot multiply {a} by {b}",
            "it takes shapes [M, K] and [K, N], or [B, M, K] and [B, K, N]",
        )
    precision = _choose_precision(input_precision, allow_tf32)
    if expect_element(out_dtype) not in (dtypes.float32, dtypes.float16, acc_type):
        raise SourceError(f"tl.dot cannot give {out_dtype}", "convert its result with .to()")
    narrows = out_dtype == dtypes.float16 and (a.dtype == dtypes.float16 or a.dtype.is_fp8())
    result_type = dtypes.float16 if narrows else acc_type

    dims = (*a.dims[:-1], b.dims[-1])
    zeros = start = make_constant(0, acc_type, dims)
    if acc is not None:
        given = to_tensor(acc)
        if (given.dtype, given.dims) != (result_type, dims):
            wanted = dtypes.block_type(result_type, dims)
            raise SourceError(f"the accumulator of this tl.dot must be {wanted}, not {given}")
        start = convert(given, acc_type)

    multiply = _multiply if len(dims) == 2 else _multiply_batch
    if a.dtype.is_fp8() and max_num_imprecise_acc is not None and max_num_imprecise_acc < 1 << 30:
        if max_num_imprecise_acc >= a.dims[-1]:
            return convert(multiply(a, b, zeros, precision) + start, result_type)
        a, b = convert(a, dtypes.float16), convert(b, dtypes.float16)
    return convert(multiply(a, b, start, precision), result_type)
