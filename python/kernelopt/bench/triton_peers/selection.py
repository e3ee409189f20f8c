"""An exact top-k in Triton, which has no shared memory to list candidates in."""

import torch
import triton
import triton.language as tl


@triton.jit
def _read_keys(row, first, end, TILE: tl.constexpr):
    columns = first + tl.arange(0, TILE)
    values = tl.load(row + columns, columns < end)
    magnitude = values.to(tl.int32, bitcast=True) & 0x7FFFFFFF
    return columns, tl.where(values < 0, -magnitude, magnitude), columns < end


@triton.jit
def _topk_kernel(x, pitch, starts, ends, out, k, TILE: tl.constexpr):
    number = tl.program_id(0).to(tl.int64)
    row, start, end = x + number * pitch, tl.load(starts + number), tl.load(ends + number)
    # The k-th largest key, a byte at a time, and how many of its ties are taken.
    low, wanted = tl.full((), -(2**31), tl.int32), k + 0 * start
    for byte in range(4):
        shift = 24 - 8 * byte
        counts = tl.zeros((256,), tl.int32)
        for first in range(start, end, TILE):
            _, keys, live = _read_keys(row, first, end, TILE)
            digits = (keys - low).to(tl.uint32) >> shift.to(tl.uint32)
            counts += tl.histogram(digits.to(tl.int32) & 255, 256, live & (digits < 256))
        reached = tl.cumsum(counts, 0, reverse=True)
        low += (tl.sum((reached >= wanted).to(tl.int32)) - 1) << shift
        wanted -= tl.max(tl.where(reached < wanted, reached, 0))

    above, ties = 0 * start, k - wanted
    for first in range(start, end, TILE):
        columns, keys, live = _read_keys(row, first, end, TILE)
        is_above, is_tie = live & (keys > low), live & (keys == low)
        both = is_above.to(tl.int32) + (is_tie.to(tl.int32) << 16)
        before = tl.cumsum(both, 0) - both
        slots = tl.where(is_above, above + (before & 0xFFFF), ties + (before >> 16))
        tl.store(out + number * k + slots, columns, (is_above | is_tie) & (slots < k))
        total = tl.sum(both)
        above, ties = above + (total & 0xFFFF), ties + (total >> 16)


def topk(x: torch.Tensor, starts: torch.Tensor, ends: torch.Tensor, k: int) -> torch.Tensor:
    """Each range holds at least k values."""
    out = torch.empty((len(x), k), dtype=torch.int32, device=x.device)
    warps = 32 if len(x) <= 256 else 8
    _topk_kernel[(len(x),)](x, x.stride(0), starts, ends, out, k, TILE=256 * warps, num_warps=warps)
    return out
