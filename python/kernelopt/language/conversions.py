"""Casts of numbers and of pointers."""

from __future__ import annotations

from kernelopt.frontend import dtypes
from kernelopt.frontend.casts import convert, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith, kernel
from kernelopt.frontend.values import Value, compute, expect_dtype, method, tensor, to_tensor


def _cast_pointer(pointer: tensor, element: dtypes.dtype) -> tensor:
    """The result stays in the pointer's memory space, and bounded by its buffer."""
    assert isinstance(pointer.dtype, dtypes.pointer_type)
    target = dtypes.pointer_type(element, pointer.dtype.address_space)
    op = kernel.cast_ptr(pointer, dtypes.spell(target, pointer.dims))
    return compute(op, target, pointer.dims).derive_from(pointer)


def _round_towards_zero(value: tensor, target: dtypes.dtype) -> tensor:
    op = arith.truncf(value, dtypes.spell(target, value.dims), roundingmode="toward_zero")
    return compute(op, target, value.dims)


@method
def cast(
    input: Value,
    dtype: dtypes.dtype,
    fp_downcast_rounding: str | None = None,
    bitcast: bool = False,
) -> tensor:
    """Converts to `dtype`, or with `bitcast` gives the same bits that type.

    Floats narrow to the nearest value ("rtne") or towards zero ("rtz").
    """
    value, target = to_tensor(input), expect_dtype(dtype)
    source = value.dtype
    if isinstance(source, dtypes.pointer_type) and isinstance(target, dtypes.pointer_type):
        if source.element_ty != target.element_ty:
            value = _cast_pointer(value, target.element_ty)
        elif target is source:
            return value
        # As in Triton, it is the type cast to that says whether the result may be written.
        return value.with_const((value.const or "a cast") if target.const else "")
    if bitcast:
        return reinterpret(value, target)
    if fp_downcast_rounding not in (None, "rtne", "rtz"):
        raise SourceError(
            f"fp_downcast_rounding must be 'rtne' or 'rtz', not {fp_downcast_rounding!r}"
        )
    narrows = source.is_floating() and target.is_floating()
    narrows &= target.primitive_bitwidth < source.primitive_bitwidth
    if fp_downcast_rounding == "rtz" and narrows:
        return _round_towards_zero(value, target)
    return convert(value, target)


@method
def to(
    input: tensor,
    dtype: dtypes.dtype,
    fp_downcast_rounding: str | None = None,
    bitcast: bool = False,
) -> tensor:
    return cast(input, dtype, fp_downcast_rounding, bitcast)
