"""Operations whose indices are data. They go through shared memory."""

from __future__ import annotations

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import to_boolean
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, compute, expect_element, method, tensor, to_tensor


@method
def gather(src: tensor, index: tensor, axis: int) -> tensor:
    """Picks elements along an axis. An index that leaves it is a fault."""
    source, picks = to_tensor(src), to_tensor(index)
    axis = tiles.expect_axis(axis, len(source.dims))
    if len(picks.dims) != len(source.dims) or any(
        picks.dims[other] != extent for other, extent in enumerate(source.dims) if other != axis
    ):
        raise SourceError(
            f"the indices are {picks}, but must match {source} except along axis {axis}"
        )
    dtype = expect_element(source.dtype)
    op = kernel.gather(
        source,
        convert_to_index(picks, "an index"),
        axis,
        dtypes.spell(dtype, picks.dims),
        guarded=get_builder().unproved != "error",
    )
    return compute(op, dtype, picks.dims)


@method
def histogram(input: tensor, num_bins: int, mask: Value | None = None) -> tensor:
    """Counts the elements equal to each of 0 to `num_bins - 1`; others are ignored."""
    bins = convert_to_index(input, "the input of tl.histogram")
    dims = tiles.expect_shape(num_bins)
    counted = None
    if mask is not None:
        bins, counted = tiles.broadcast(bins, to_boolean(mask))
    op = kernel.histogram(bins, dtypes.spell(dtypes.int32, dims), mask=counted)
    return compute(op, dtypes.int32, dims)
