"""Exact top-k of each row, in a fixed amount of shared memory.

A short row sits in registers, and is cut there. A long row is read once: a sample of it suggests
a threshold that a few more than k values exceed, those candidates are listed, and the list is cut
in registers. The list can turn out too short or too long, and then the row itself is cut, with
one pass for each digit. So the sample decides only how long the answer takes.

Where rows are few, the blocks of a cluster share the reading, and the first of them finishes.
"""

from typing import NamedTuple

import kernelopt
import kernelopt.language as tl
from kernelopt.ops.kernels.radix_select import (
    begin_cut,
    begin_cut_near,
    count_digits,
    cut_tiles,
    from_key,
    get_floor,
    is_open,
    make_histogram,
    make_zeros,
    narrow,
    to_key,
)

NOTHING = float("-inf")
#: A sample is made of runs of this many neighbours, which is the least that memory delivers.
RUN = 8


class Plan(NamedTuple):
    """The compile-time sizes, all powers of two."""

    #: At least k.
    padded_k: int
    #: The values that a block reads at once.
    tile: int
    digit_bits: int
    #: Whether one tile and the tail cover any row.
    is_short: bool
    #: For long rows, the values in the sample.
    sample: int = 0
    #: For long rows, the length of the list of candidates; 0 for none.
    capacity: int = 0
    #: For short rows, the values of a second tile; 0 for none.
    tail: int = 0


class Row(NamedTuple):
    """Columns `start` to `end` of one row of `x`."""

    x: tl.tensor
    number: tl.tensor
    start: tl.tensor
    end: tl.tensor


class Chosen(NamedTuple):
    columns: tl.tensor
    count: tl.tensor


class Candidates(NamedTuple):
    #: Each a value and its column.
    entries: tl.tensor
    #: How many were found, which may be more than the list holds.
    count: tl.tensor


@kernelopt.jit
def _read(row, columns):
    live = (columns >= row.start) & (columns < row.end)
    return tl.load(tl.global_ptr(row.x, (row.number, columns)), live, NOTHING)


@kernelopt.jit
def _read_tile(row, first, TILE: tl.constexpr):
    columns = first + tl.arange(0, TILE)
    if first >= row.start and first <= row.end - TILE:
        # The cache should rather keep the samples, which are read again.
        values = tl.load(tl.global_ptr(row.x, (row.number, columns)), eviction_policy="evict_first")
    else:
        values = _read(row, columns)
    return values


@kernelopt.jit
def _holds(row, columns):
    """Only a tie needs to know: nothing else can mistake a missing value for minus infinity."""
    return (columns - row.start).to(tl.uint32) < (row.end - row.start).to(tl.uint32)


@kernelopt.jit
def _align(column):
    """Tiles begin at whole vectors, wherever the row does."""
    return column & -4


@kernelopt.jit
def _claim(counter, wants, capacity):
    """A slot for each element that wants one, and whether that slot exists."""
    cell = tl.local_ptr(counter, (tl.zeros(wants.shape, tl.int32),))
    slot = tl.atomic_add(cell, 1, wants, sem="relaxed")
    return slot, wants & (slot.to(tl.uint32) < capacity)


@kernelopt.jit
def _choose(chosen, columns, wants):
    slot, fits = _claim(chosen.count, wants, chosen.columns.shape[0])
    tl.store(tl.local_ptr(chosen.columns, (slot,)), columns, fits, unordered=True)


@kernelopt.jit
def _choose_ties(chosen, tiles):
    """They come last, so that those without a slot are the surplus.

    Each of `tiles` is columns, and which of them tie. A thread's ties take slots that follow each
    other. A gap after every 32 spreads a warp's over the banks.
    """
    SLOTS: tl.constexpr = chosen.columns.shape[0]
    if SLOTS > 2048:
        # Not every GPU has room for a second list.
        tl.debug_barrier()
        for columns, wants in tiles:
            _choose(chosen, columns, wants)
        return
    ties, every = tl.local_alloc((SLOTS // 32 * 33,), tl.int32), tl.arange(0, SLOTS)
    spaced = tl.local_ptr(ties, (every + (every >> 5),))
    tl.store(spaced, tl.load(tl.local_ptr(chosen.columns, (every,))))
    tl.debug_barrier()
    for columns, wants in tiles:
        slot, fits = _claim(chosen.count, wants, SLOTS)
        tl.store(tl.local_ptr(ties, (slot + (slot >> 5),)), columns, fits, unordered=True)
    tl.store(tl.local_ptr(chosen.columns, (every,)), tl.load(spaced))


@kernelopt.jit
def _choose_in_tiles(chosen, histogram, cut, tiles, row):
    """Each of `tiles` is values and their columns."""
    keyed = [(to_key(values), columns) for values, columns in tiles]
    cut = cut_tiles(histogram, cut, [keys for keys, _ in keyed], 0)
    for keys, columns in keyed:
        _choose(chosen, columns, keys > get_floor(cut, 0))
    if cut.surplus > 0:
        _choose_ties(chosen, [(at, (keys == cut.low) & _holds(row, at)) for keys, at in keyed])


@kernelopt.jit
def _choose_in_row(chosen, filled, row, floor, ceiling, k, TILE: tl.constexpr):
    """Adds columns whose keys are above `floor` and at most `ceiling`, until k are chosen."""
    count = tl.local_ptr(chosen.count, (0,))
    tl.store(count, filled)
    first = _align(row.start)
    while first < row.end and filled < k:
        columns = first + tl.arange(0, TILE)
        keys = to_key(_read_tile(row, first, TILE))
        _choose_ties(chosen, [(columns, (keys > floor) & (keys <= ceiling) & _holds(row, columns))])
        filled = tl.load(count)
        first += TILE
    return filled


@kernelopt.jit
def _cut_row(chosen, histogram, row, k, TILE: tl.constexpr):
    """The way that needs no luck."""
    cut = begin_cut(tl.cdiv(row.end - _align(row.start), TILE) * TILE - k)
    while is_open(cut, 0):
        for first in range(_align(row.start), row.end, TILE):
            count_digits(histogram, cut, to_key(_read_tile(row, first, TILE)))
        cut = narrow(histogram, cut)
    filled = _choose_in_row(chosen, 0, row, get_floor(cut, 0), 2**31 - 1, k, TILE)
    _choose_in_row(chosen, filled, row, cut.low - 1, cut.low, k, TILE)


@kernelopt.jit
def _read_sample(row, is_needed, SAMPLE: tl.constexpr):
    """One run from each of so many equal parts, at a place that no period can favour."""
    PARTS: tl.constexpr = SAMPLE // RUN
    part = tl.arange(0, PARTS).to(tl.uint32)
    fraction = part * (2**32 // PARTS) + part * 0x9E3779B9 // PARTS
    first = tl.cdiv(row.start, RUN)
    runs = (row.end // RUN - first).to(tl.uint32)
    run = first + tl.minimum(tl.umulhi(fraction, runs), runs - 1).to(tl.int32)
    columns = run[:, None] * RUN + tl.arange(0, RUN)
    return tl.load(tl.global_ptr(row.x, (row.number, columns)), is_needed)


@kernelopt.jit
def _guess_threshold(histogram, sample, length, k, CAPACITY: tl.constexpr):
    """A value that very likely has from k to `CAPACITY` of the row above it, or has ties."""
    share = sample.numel / length.to(tl.float32)
    # The sample's part of the top k, and four standard deviations.
    rank = tl.minimum(k * share + 4 * tl.sqrt(k * share) + 4, sample.numel)
    slack = tl.maximum((CAPACITY * share - rank) / 4, 0).to(tl.int32)
    cut = begin_cut(sample.numel - rank.to(tl.int32))
    cut = cut_tiles(histogram, cut, [to_key(sample)], slack)
    return from_key(get_floor(cut, slack))


@kernelopt.jit
def _pack(values, columns):
    return columns.to(tl.int64) << 32 | values.to(tl.uint32, bitcast=True).to(tl.int64)


@kernelopt.jit
def _unpack(entries):
    return entries.to(tl.int32).to(tl.float32, bitcast=True), (entries >> 32).to(tl.int32)


@kernelopt.jit
def _make_candidates(CAPACITY: tl.constexpr):
    entries = tl.local_alloc((CAPACITY,), tl.int64)
    nothing = _pack(tl.to_tensor(NOTHING), tl.to_tensor(0))
    tl.store(tl.local_ptr(entries, (tl.arange(0, CAPACITY),)), nothing)
    return Candidates(entries, make_zeros(1))


@kernelopt.jit
def _hand_over(candidates):
    """Appends this block's list to that of the cluster's first block."""
    CAPACITY: tl.constexpr = candidates.entries.shape[0]
    CHUNK: tl.constexpr = min(CAPACITY, 1024)
    theirs = Candidates(tl.peer(candidates.entries, 0), tl.peer(candidates.count, 0))
    found = tl.load(tl.local_ptr(candidates.count, (0,)))
    base = tl.atomic_add(tl.local_ptr(theirs.count, (0,)), found, sem="relaxed")
    for first in range(0, tl.minimum(found, CAPACITY), CHUNK):
        own = first + tl.arange(0, CHUNK)
        entries = tl.load(tl.local_ptr(candidates.entries, (own,)))
        fits = (own < found) & ((base + own).to(tl.uint32) < CAPACITY)
        tl.store(tl.local_ptr(theirs.entries, (base + own,)), entries, fits, unordered=True)


@kernelopt.jit
def _list_candidates(candidates, histogram, row, k, PLAN: tl.constexpr):
    """Lists what lies above a guessed threshold, and gives that threshold."""
    length = row.end - row.start
    step: tl.constexpr = tl.cluster_size() * PLAN.tile
    begin = _align(row.start) + tl.cluster_rank() * PLAN.tile
    sample = _read_sample(row, length > PLAN.capacity, PLAN.sample)
    # The first tile is on its way while the sample is cut.
    values = _read_tile(row, begin, PLAN.tile)
    threshold = tl.to_tensor(NOTHING)
    if length > PLAN.capacity:
        threshold = _guess_threshold(histogram, sample, length, k, PLAN.capacity)

    for first in range(begin, row.end, step):
        slot, fits = _claim(candidates.count, ~(values <= threshold), PLAN.capacity)
        entries = _pack(values, first + tl.arange(0, PLAN.tile))
        tl.store(tl.local_ptr(candidates.entries, (slot,)), entries, fits, unordered=True)
        if first + step < row.end:
            values = _read_tile(row, first + step, PLAN.tile)
    if tl.cluster_size() > 1 and tl.cluster_rank() > 0:
        _hand_over(candidates)
    return threshold


@kernelopt.jit
def _get_listed(candidates, COUNT: tl.constexpr):
    return _unpack(tl.load(tl.local_ptr(candidates.entries, (tl.arange(0, COUNT),))))


@kernelopt.jit
def _choose_candidates(chosen, histogram, candidates, threshold, row, k, PLAN: tl.constexpr):
    """Gives whether that made k."""
    found = tl.load(tl.local_ptr(candidates.count, (0,)))
    is_complete = found <= PLAN.capacity
    if is_complete and found >= k:
        cut = begin_cut_near(histogram, to_key(threshold) + 1, found - k)
        _choose_in_tiles(chosen, histogram, cut, [_get_listed(candidates, PLAN.capacity)], row)
    elif is_complete:
        # All of them are in, and what equals the threshold may make up the rest.
        columns = _get_listed(candidates, PLAN.padded_k)[1]
        tl.store(tl.local_ptr(chosen.columns, (tl.arange(0, PLAN.padded_k),)), columns)
        tie = to_key(threshold)
        is_complete = _choose_in_row(chosen, found, row, tie - 1, tie, k, PLAN.tile) >= k
    return is_complete


@kernelopt.jit
def select_row(x, start, end, out, origin, pad, PLAN: tl.constexpr):
    """Writes the columns, less `origin`, of the largest values from `start` to `end`."""
    number, k = tl.cluster_id(), out.shape[1]
    tl.require(k <= PLAN.padded_k, "there is a slot for each of the k")
    length = end - start
    # A row of at most k is taken whole, and is not read.
    row = Row(x, number, start, tl.where(length > k, end, start))
    chosen = Chosen(make_zeros(PLAN.padded_k), make_zeros(1))
    histogram = make_histogram(PLAN.digit_bits)

    if PLAN.is_short:
        tl.require(x.shape[1] <= PLAN.tile + PLAN.tail, "the tiles cover a row")
        if length > k:
            tiles = [(_read_tile(row, 0, PLAN.tile), tl.arange(0, PLAN.tile))]
            if PLAN.tail:
                tail = PLAN.tile + tl.arange(0, PLAN.tail)
                tiles += [(_read(row, tail), tail)]
            _choose_in_tiles(chosen, histogram, begin_cut(PLAN.tile + PLAN.tail - k), tiles, row)
    elif PLAN.capacity:
        candidates = _make_candidates(PLAN.capacity)
        threshold = _list_candidates(candidates, histogram, row, k, PLAN)
        if length > k and tl.cluster_rank() == 0:
            done = _choose_candidates(chosen, histogram, candidates, threshold, row, k, PLAN)
            if not done:
                _cut_row(chosen, histogram, row, k, PLAN.tile)
    elif length > k:
        _cut_row(chosen, histogram, row, k, PLAN.tile)

    if tl.cluster_rank() == 0:
        slot = tl.arange(0, PLAN.padded_k)
        columns = tl.load(tl.local_ptr(chosen.columns, (slot,))) - origin
        if length <= k:
            columns = tl.where(slot < length, start - origin + slot, pad)
        tl.store(tl.global_ptr(out, (number, slot)), columns, slot < k)


@kernelopt.jit
def _find_row(x, out):
    rows = tl.num_programs(0) // tl.cluster_size()
    tl.require(rows <= x.shape[0] and rows <= out.shape[0], "each cluster has a row")
    return rows, tl.cluster_id()


@kernelopt.jit
def _read_range(starts, ends, rows, row):
    tl.require(rows <= starts.shape[0] and rows <= ends.shape[0], "each row has a range")
    return tl.load(tl.global_ptr(starts, (row,))), tl.load(tl.global_ptr(ends, (row,)))


@kernelopt.jit(
    unproved="error",
    dynamic={"x": 0, "starts": 0, "ends": 0, "out": 0},
    do_not_specialize=["pad"],
)
def topk_kernel(x, starts, ends, out, pad, PLAN: tl.constexpr):
    start, end = _read_range(starts, ends, *_find_row(x, out))
    end = tl.minimum(tl.maximum(end, 0), x.shape[1])
    select_row(x, tl.minimum(tl.maximum(start, 0), end), end, out, 0, pad, PLAN)


@kernelopt.jit(unproved="error", dynamic={"x": 0, "starts": 0, "ends": 0, "out": 0})
def prefill_kernel(x, starts, ends, out, PLAN: tl.constexpr):
    start, end = _read_range(starts, ends, *_find_row(x, out))
    start, end = tl.where(start < end, start, 0), tl.where(start < end, end, 0)
    tl.device_assert(start >= 0 and end <= x.shape[1], "row_starts and row_ends lie in the row")
    select_row(x, start, end, out, start, -1, PLAN)


@kernelopt.jit(unproved="error", dynamic={"x": 0, "seq_lens": 0, "out": 0})
def decode_kernel(x, next_n, seq_lens, out, PLAN: tl.constexpr):
    rows, row = _find_row(x, out)
    tl.require(next_n > 0 and (rows - 1) // next_n < seq_lens.shape[0], "each row has a sequence")
    if seq_lens.ndim == 2:
        tl.require(seq_lens.shape[1] == next_n, "each row has a length")
        end = tl.maximum(tl.load(tl.global_ptr(seq_lens, (row // next_n, row % next_n))), 0)
    else:
        later = next_n - 1 - row % next_n
        end = tl.maximum(tl.load(tl.global_ptr(seq_lens, (row // next_n,))), later) - later
    tl.device_assert(end <= x.shape[1], "seq_lens are at most the length of a row")
    select_row(x, 0, end, out, 0, -1, PLAN)
