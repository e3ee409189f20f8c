"""From a `range` over integers of any types to the signed, rising counter of an `scf.for`.

The loop runs over the values that its bounds have, whatever their types. Its variable has the
type that Triton gives it, which is that of the bounds' sum.
"""

from __future__ import annotations

from typing import NamedTuple

from kernelopt.frontend import dtypes, ranges
from kernelopt.frontend.arithmetic import minimum, where
from kernelopt.frontend.casts import convert, join_types
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import make_constant, tensor, to_tensor


class Counter(NamedTuple):
    """The counter runs from `low` up to `high`, and is at `low` when the variable is `first`."""

    low: tensor
    high: tensor
    step: tensor
    first: tensor
    descends: bool
    dtype: dtypes.dtype

    def compute_variable(self, counter: tensor) -> tensor:
        if self.descends:
            return convert(self.first - (counter - self.low), self.dtype)
        if self.first.ssa == self.low.ssa:
            return convert(counter, self.dtype)
        return convert(self.first + (counter - self.low), self.dtype)


def plan_counter(loop: ranges.range) -> Counter:
    start, end, step = bounds = [to_tensor(each) for each in (loop.start, loop.end, loop.step)]
    dtype = dtypes.int32
    for bound in bounds:
        if bound.dims or not bound.dtype.is_int():
            raise SourceError(f"a loop's bounds must be scalar integers, not {bound}")
        dtype = join_types(dtype, bound.dtype)
    if step.constant == 0:
        raise SourceError("a loop's step must not be zero")
    descends = (step.constant or 0) < 0
    if descends:
        step = to_tensor(-(step.constant or 0))
    is_narrow = dtype == join_types(dtype, step.dtype) == dtypes.int32
    signed = dtypes.int32 if is_narrow else dtypes.int64

    low, high = (end, start) if descends else (start, end)
    first = convert(start, signed)
    if dtypes.uint64 in (low.dtype, high.dtype):
        bottom, top = _shift_into_int64(low, high)
    else:
        bottom, top = convert(low, signed), convert(high, signed)
    if dtype.is_int_unsigned() and (low.constant or 0) < 0:
        if descends and low.constant == -1 and step.constant == 1 and high.dtype == dtype:
            # `range(n - 1, -1, -1)` is empty for an unsigned n of 0 too, as it is in Triton.
            top = where(high == make_constant(-1, dtype), bottom, top)
        elif not descends or low.constant != -1:
            dtype = dtypes.int64  # The variable is meant to be negative at times.
    return Counter(bottom, top, convert(step, signed), first, descends, dtype)


def _shift_into_int64(low: tensor, high: tensor) -> tuple[tensor, tensor]:
    """Two int64s as far apart as `low` and `high`, of which a uint64 may be 2^63 or more.

    They move only if `high` is that large: 2^63 - 2 and 2^63 + 3 become -2 and 3.
    """
    bottom, top = convert(low, dtypes.int64), convert(high, dtypes.int64)
    least, most = dtypes.int64.get_int_min_value(), dtypes.int64.get_int_max_value()
    is_low_large = bottom < 0 if low.dtype == dtypes.uint64 else False
    unmoved = where(is_low_large, most, bottom)
    if high.dtype != dtypes.uint64:
        return unmoved, top
    shift = least if low.dtype == dtypes.uint64 else minimum(bottom, 0) + least
    # Only a distance of 2^64 or more is still too large.
    moved = where(top - shift < 0, most, top - shift)
    return where(top < 0, bottom - shift, unmoved), where(top < 0, moved, top)
