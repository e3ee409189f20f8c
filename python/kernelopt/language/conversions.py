"""Casts of numbers and of pointers."""

from __future__ import annotations

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.casts import convert, get_bits, reinterpret
from kernelopt.frontend.checks import device_assert
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, expect_dtype, method, tensor, to_tensor
from kernelopt.language import math
from kernelopt.language.buffers import expect_origin


def _cast_pointer(pointer: tensor, element: dtypes.dtype) -> tensor:
    """Points into a view of the whole buffer, so the bounds stay the buffer's."""
    buffer, compute_offset = expect_origin(pointer)
    old, new = buffer.dtype.itemsize, element.itemsize
    offset, count = compute_offset(), buffer.count_elements()
    if new > old:
        ratio = new // old
        device_assert(offset % ratio == 0, f"the pointer is aligned for {element}")
        offset, count = offset // ratio, count // ratio
    elif new < old:
        wide = convert(offset, dtypes.int64) if isinstance(offset, tensor) else offset
        offset, count = wide * (old // new), count * (old // new)
    result = buffer.view(0, element, (count,)).point_flat(offset)
    return tiles.broadcast_to(result, pointer.dims)


def _round_towards_zero(value: tensor, target: dtypes.dtype) -> tensor:
    nearest = convert(value, target)
    overshot = math.abs(convert(nearest, value.dtype)) > math.abs(value)
    bits = get_bits(nearest)
    return reinterpret(where(overshot, bits - 1, bits), target)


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
