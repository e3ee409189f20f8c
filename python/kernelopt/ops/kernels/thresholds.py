"""Guessing, from a sample of a row, a value that a few more than k of the row exceed.

The row is cut into equal parts, and each gives a run of neighbours. If a sixteenth of the row is
sampled and k is 2048, about 128 of the top k are in the sample, so the guess is the sample's 177th
largest value: four standard deviations further down.

That deviation holds for independent values. If neighbours are alike, a run is above the guess or
below it as a whole. This shows in how much the runs of adjacent parts differ, and the margin is
then widened. A trend, as in a sorted row, rightly does not count.
"""

import kernelopt
import kernelopt.language as tl
from kernelopt.ops.kernels.radix_select import cut_tiles, from_key, get_floor, to_key
from kernelopt.ops.kernels.rows import count_vectors, hide, read_values, read_vectors

#: The neighbours in a run, which is the least that memory delivers.
RUN = 8
#: Up to this length, a wrong guess now and then costs less than a better sample always would.
_CHEAP_TO_MISS = 32768


@kernelopt.jit
def _add_margin(hits, alike):
    """Four standard deviations more, if values come in groups of `alike`."""
    return hits + 4 * tl.sqrt(hits * alike) + 4 * alike


@kernelopt.jit
def _spread(part, parts, length):
    """A place in each of so many equal parts of `length`, which no period can favour."""
    part, step = part.to(tl.uint32), (2.0**32 / parts).to(tl.uint32)
    fraction = part * step + tl.umulhi(part * 0x9E3779B9, step)
    return hide(tl.umulhi(fraction, length.to(tl.uint32)).to(tl.int32))


@kernelopt.jit
def read_sample(row, k, PLAN: tl.constexpr):
    """Gives `PLAN.pieces` tiles, and how many of them hold a part of the sample."""
    count = tl.minimum(tl.cdiv(row.length, 16 * PLAN.piece), PLAN.pieces)
    size, four = count * PLAN.piece, tl.arange(0, PLAN.piece // 4)
    # Runs cost an eighth of what single values do, but may tell no more than one value each.
    share = size / row.length.to(tl.float32)
    deviations = (tl.sqrt(PLAN.capacity * share) - tl.sqrt(k * share)) / RUN**0.5
    if (deviations > 3) | (row.length <= _CHEAP_TO_MISS):
        runs, pieces = count_vectors(row) >> 1, []
        for n in tl.static_range(PLAN.pieces):
            run = _spread((n * four.numel + four) >> 1, size // RUN, runs)
            pieces += [read_vectors(row, run * 2 + (four & 1), n < count)]
    else:
        each = four[:, None] * 4 + tl.arange(0, 4)
        pieces = [
            read_values(row, _spread(n * PLAN.piece + each, size, row.length), n < count)
            for n in range(PLAN.pieces)
        ]
    return pieces, count


@kernelopt.jit
def _measure_variance(keys, floor):
    """Of how many are above `floor`: the squared differences between pairs of runs, summed."""
    squares = 0
    for each in keys:
        above = tl.sum((each > floor).to(tl.int32), 1).reshape(each.numel // (2 * RUN), 4)
        difference = tl.sum(above * (1 - (tl.arange(0, 4) & 2)), 1)
        squares += difference * difference
    return tl.sum(squares)


@kernelopt.jit
def guess_threshold(histogram, sample, length, k, PLAN: tl.constexpr):
    """A value that very likely has from k to `PLAN.capacity` of the row above it, or has ties."""
    pieces, count = sample
    keys = [to_key(each) for each in pieces]
    share = count * PLAN.piece / length.to(tl.float32)
    hits, room = k * share, PLAN.capacity * share
    # Here a list is as likely to come out too long as too short.
    middle = tl.minimum((hits + room + 2 * tl.sqrt(hits * room)) / 4, count * PLAN.piece)
    rank = tl.minimum(_add_margin(hits, 1), middle)
    slack = tl.maximum((tl.minimum(PLAN.head * share, room) - rank) / 4, (rank - hits) / 4)
    floor, is_settled, is_widened = 0, False, False
    while not is_settled:
        surplus = count * PLAN.piece - rank.to(tl.int32)
        cut = cut_tiles(histogram, keys, count, surplus, slack.to(tl.int32))
        # Ties are listed too if there is room, which spares a second look at the row.
        allowed = tl.maximum(slack, middle - rank).to(tl.int32)
        floor, is_settled = get_floor(cut, allowed), True
        if not is_widened:
            above = rank + tl.where(cut.surplus > allowed, 0, cut.surplus)
            variance = _measure_variance(keys, floor)
            rank = tl.minimum(_add_margin(hits, tl.minimum(1.5 * variance / above, RUN)), middle)
            is_settled, is_widened = variance < 1.5 * above + 16 or rank <= above, True
            slack = tl.maximum(rank - hits, 0) / 8
    return from_key(floor)
