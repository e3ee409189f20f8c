"""The extensions that are not about shared memory."""

from __future__ import annotations

from typing import Any

from kernelopt.frontend import dtypes
from kernelopt.frontend.casts import widen_bfloat16
from kernelopt.frontend.values import Value, make_constant, tensor, to_tensor
from kernelopt.language import accesses
from kernelopt.language.reductions import reduce_by, scan_by, widen_for_sum


def cumsum(
    input: Value,
    axis: int = 0,
    reverse: bool = False,
    dtype: dtypes.dtype | None = None,
) -> tuple[tensor, tensor]:
    """The exclusive sums along an axis, and the total."""
    value = widen_for_sum(widen_bfloat16(to_tensor(input)), dtype)
    if not value.dims:
        return make_constant(0, value.dtype), value
    sums = scan_by("add", value, axis, reverse=reverse, exclusive=True)
    return sums, reduce_by("add", value, axis)


def load(*args: Any, is_async: bool = False, **kwargs: Any) -> tensor:
    """`tl.load`. Whether it is asynchronous is the compiler's choice."""
    return accesses.load(*args, **kwargs)
