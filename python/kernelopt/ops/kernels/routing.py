"""Routing tokens to experts: a stable counting sort, with each expert's rows padded.

The choices, token after token, are cut into one slice of `span` for each block. Blocks count the
experts in their slices. From all the counts, each block then knows where its own share of every
expert begins, and places its choices there in order.

Choices that fit in one tile take one launch: each block sorts them all, and writes a span of rows.
"""

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def load_choices(topk_idx, first, TILE: tl.constexpr):
    """A tile of choices: their tokens and slots, which of them exist, and their experts or -1."""
    tokens, slots = topk_idx.shape
    i = first + tl.arange(0, TILE)
    token, slot = i // slots, i % slots
    exists = (i >= 0) & (token < tokens) & (slot < slots)
    return token, slot, exists, tl.load(tl.global_ptr(topk_idx, (token, slot)), exists, -1)


@kernelopt.jit(unproved="error")
def count(topk_idx, maps, counts, experts, span, BINS: tl.constexpr, TILE: tl.constexpr):
    """Counts the experts in this block's slice. The grid also marks every row as padding."""
    tl.require(counts.shape[0] == tl.num_programs(0) and counts.shape[1] == BINS)
    block, e = tl.program_id(0), tl.arange(0, BINS)
    for each in maps:
        for first in range(block * TILE, each.shape[0], tl.num_programs(0) * TILE):
            row = first + tl.arange(0, TILE)
            tl.store(tl.global_ptr(each, (row,)), -1, row < each.shape[0], unordered=True)

    mine = tl.zeros((BINS,), tl.int32)
    is_valid = tl.full((TILE,), True, tl.int1)
    for first in range(block * span, (block + 1) * span, TILE):
        expert = load_choices(topk_idx, first, TILE)[-1]
        is_valid &= (expert >= -1) & (expert < experts)
        mine += tl.histogram(expert, BINS)
    tl.store(tl.global_ptr(counts, (block, e)), mine)
    tl.device_assert(is_valid, "topk_idx holds only experts and -1")


@kernelopt.jit
def sum_counts(counts, BINS: tl.constexpr, ROWS: tl.constexpr):
    """Each expert's choices in the slices before this block's, and in all."""
    e = tl.arange(0, BINS)[None, :]
    before, total = tl.zeros((BINS,), tl.int32), tl.zeros((BINS,), tl.int32)
    for first in range(0, tl.num_programs(0), ROWS):
        block = first + tl.arange(0, ROWS)[:, None]
        theirs = tl.load(tl.global_ptr(counts, (block, e)), block < tl.num_programs(0))
        before += tl.sum(tl.where(block < tl.program_id(0), theirs, 0), 0)
        total += tl.sum(theirs, 0)
    return before, total


@kernelopt.jit(unproved="error")
def place(
    topk_idx,
    maps,
    positions,
    ranges,
    counts,
    span,
    alignment,
    BINS: tl.constexpr,
    TILE: tl.constexpr,
    ROWS: tl.constexpr,
):
    """`maps` get each row's expert, token and choice; `ranges` an expert's start, end and size."""
    rows, experts = check_results(topk_idx, maps, positions, ranges)
    tl.require(counts.shape[0] == tl.num_programs(0) and counts.shape[1] == BINS)
    slots = topk_idx.shape[1]
    block, e = tl.program_id(0), tl.arange(0, BINS)

    before, total = sum_counts(counts, BINS, ROWS)
    size = tl.cdiv(total, alignment) * alignment
    end = tl.cumsum(size)
    store_each(ranges, e, (end - size, end, size), (block == 0) & (e < experts))

    next_row = end - size + before
    first_rows = tl.local_alloc((BINS,), tl.int32)
    for first in range(block * span, (block + 1) * span, TILE):
        token, slot, exists, expert = load_choices(topk_idx, first, TILE)
        tl.store(tl.local_ptr(first_rows, (e,)), next_row)
        rank, placed = tl.rank(expert, BINS)
        is_routed = (expert >= 0) & (expert < BINS)
        row = tl.load(tl.local_ptr(first_rows, (expert,)), is_routed, -1) + rank
        next_row += placed

        tl.store(tl.global_ptr(positions, (token, slot)), row, exists, unordered=True)
        store_each(maps, row, (expert, token, token * slots + slot), (row >= 0) & (row < rows))
    tl.device_assert(end <= rows, "num_expanded_tokens has room for every expert's padded rows")


@kernelopt.jit(unproved="error")
def route_tile(
    topk_idx,
    maps,
    positions,
    ranges,
    alignment,
    BINS: tl.constexpr,
    TILE: tl.constexpr,
    SPAN: tl.constexpr,
):
    """As `count` and then `place`. Each block writes `SPAN` rows of the maps."""
    rows, experts = check_results(topk_idx, maps, positions, ranges)
    tl.require(topk_idx.shape[0] * topk_idx.shape[1] <= TILE, "the tile holds every choice")
    block, e = tl.program_id(0), tl.arange(0, BINS)
    token, slot, exists, expert = load_choices(topk_idx, 0, TILE)
    own = block * SPAN + tl.arange(0, SPAN)
    store_each(maps, own, (-1, -1, -1), (own >= 0) & (own < rows))

    rank, total = tl.rank(expert, BINS)
    size = tl.cdiv(total, alignment) * alignment
    end = tl.cumsum(size)
    store_each(ranges, e, (end - size, end, size), (block == 0) & (e < experts))
    first_rows = tl.local_alloc((BINS,), tl.int32)
    tl.store(tl.local_ptr(first_rows, (e,)), end - size)
    row = tl.load(tl.local_ptr(first_rows, (expert,)), (expert >= 0) & (expert < BINS), -1) + rank

    tl.store(tl.global_ptr(positions, (token, slot)), row, exists & (block == 0), unordered=True)
    # The padding has been written, and some of it is now replaced.
    tl.debug_barrier()
    is_own = (row >= 0) & (row < rows) & (row // SPAN == block)
    store_each(maps, row, (expert, token, tl.arange(0, TILE)), is_own)
    tl.device_assert((expert >= -1) & (expert < experts), "topk_idx holds only experts and -1")
    tl.device_assert(end <= rows, "num_expanded_tokens has room for every expert's padded rows")


@kernelopt.jit
def check_results(topk_idx, maps, positions, ranges):
    """Gives the numbers of rows and of experts."""
    rows, experts = maps[0].shape[0], ranges[0].shape[0]
    tl.require(positions.shape == topk_idx.shape)
    for n in tl.static_range(1, 3):
        tl.require(maps[n].shape[0] == rows and ranges[n].shape[0] == experts)
    return rows, experts


@kernelopt.jit
def store_each(vectors, index, values, mask):
    for n in tl.static_range(len(vectors)):
        tl.store(tl.global_ptr(vectors[n], (index,)), values[n], mask, unordered=True)
