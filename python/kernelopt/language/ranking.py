"""Ranking among equal keys, the step that makes a counting sort stable.

Elements are taken in groups of 32. A table in shared memory has a word for each group and key,
in which each element sets its own bit. For the keys 1, 0, 1, 1 of one group:

    table[group] = [0b0010, 0b1101]

An element's rank is the number of lower bits in its word, plus all the bits of its key in earlier
groups. Setting bits commutes, so the result does not depend on which thread comes first.
"""

from __future__ import annotations

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.arithmetic import to_boolean
from kernelopt.frontend.buffers import allocate_shared
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Value, tensor, to_tensor
from kernelopt.language.accesses import atomic_or, load, store
from kernelopt.language.extra.libdevice import popc
from kernelopt.sizes import cdiv

_GROUP = 32


def rank(input: tensor, num_bins: int, mask: Value | None = None) -> tuple[tensor, tensor]:
    """For each element, how many before it in row-major order are equal; and the histogram.

    As in `histogram`, only enabled elements from 0 to `num_bins - 1` count. The others get 0.
    """
    keys = convert_to_index(input, "the input of tl.rank")
    if not keys.dims:
        raise SourceError(f"tl.rank takes a tile, not {keys}")
    bins = tiles.make_iota(tiles.expect_shape((num_bins,)))
    counted = (keys >= 0) & (keys < num_bins)
    if mask is not None:
        counted &= tiles.broadcast_to(to_tensor(to_boolean(mask)), keys.dims)

    groups = cdiv(keys.numel, _GROUP)
    table = allocate_shared((groups, bins.numel), dtypes.int32, "ranks")
    rows = [table.point([group, bins]) for group in range(groups)]
    for row in rows:
        store(row, 0)
    number = tiles.make_iota(keys.dims)
    word, bit = table.point([number // _GROUP, keys]), 1 << (number % _GROUP)
    atomic_or(word, bit, counted, sem="relaxed", scope="cta")
    within = popc(load(word, counted) & (bit - 1))

    # Each word gives way to the count of its key in the groups before it.
    counts = bins * 0
    for row, members in zip(rows, [load(row) for row in rows], strict=True):
        store(row, counts)
        counts += popc(members)
    return within + load(word, counted), counts
