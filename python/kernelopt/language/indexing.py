"""Operations whose indices are data. They go through shared memory."""

from __future__ import annotations

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import to_boolean
from kernelopt.frontend.buffers import allocate_shared
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, expect_element, method, tensor, to_tensor
from kernelopt.language.accesses import atomic_add, load, store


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
    buffer = allocate_shared(source.dims, expect_element(source.dtype), "src")
    indices = [tiles.make_positions(source.dims, d) for d in range(len(source.dims))]
    store(buffer.point(indices), source)
    indices[axis] = picks
    pointers = buffer.point(indices)
    pointers.guarded = True
    return load(pointers)


@method
def histogram(input: tensor, num_bins: int, mask: Value | None = None) -> tensor:
    """Counts the elements equal to each of 0 to `num_bins - 1`; others are ignored."""
    bins = convert_to_index(input, "the input of tl.histogram")
    dims = tiles.expect_shape(num_bins)
    buffer = allocate_shared(dims, dtypes.int32, "histogram")
    counts = buffer.point([tiles.make_iota(dims)])
    store(counts, 0)
    counted = (bins >= 0) & (bins < num_bins)
    if mask is not None:
        counted &= to_boolean(mask)
    atomic_add(buffer.point([bins]), 1, counted, sem="relaxed", scope="cta")
    return load(counts)
