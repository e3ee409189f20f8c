"""Causal attention over sequences of any lengths that are packed end to end, all proved.

One assert says that a sequence's two offsets lie in the batch. The masks, which the kernel needs
anyway, then keep each access inside that sequence.
"""

import math

import kernelopt.language as tl
from kernelopt import cdiv, jit


@jit
def point(x, positions, head, WIDTH: tl.constexpr):
    return tl.global_ptr(x, (positions[:, None], head, tl.arange(0, WIDTH)[None, :]))


@jit(unproved="error", dynamic=dict.fromkeys(("q", "k", "v", "offsets", "out"), 0))
def varlen_attention_kernel(
    q, k, v, offsets, out, scale, WIDTH: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr
):
    tokens, heads, _ = q.shape
    tl.require(tl.num_programs(1) < offsets.shape[0], "each sequence has two offsets")
    tl.require(tl.num_programs(2) == heads, "the grid has every head")
    for x in (q, k, v, out):
        tl.require(x.shape == (tokens, heads, WIDTH), "q, k, v and out are [tokens, heads, WIDTH]")

    sequence, head = tl.program_id(1), tl.program_id(2)
    begin = tl.load(tl.global_ptr(offsets, (sequence,)))
    end = tl.load(tl.global_ptr(offsets, (sequence + 1,)))
    tl.device_assert(0 <= begin <= end <= tokens, "the offsets ascend within the batch")
    tl.device_assert(tl.cdiv(end - begin, QUERIES) <= tl.num_programs(0), "the grid has each query")
    # The last queries see the most keys, so they start first.
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * QUERIES
    if first >= end - begin:
        return
    rows = begin + first + tl.arange(0, QUERIES)
    query = tl.load(point(q, rows, head, WIDTH), rows[:, None] < end)

    acc = tl.zeros((QUERIES, WIDTH), tl.float32)
    total, peak = tl.zeros((QUERIES,), tl.float32), tl.full((QUERIES,), -float("inf"), tl.float32)
    for start in range(begin, min(begin + first + QUERIES, end), KEYS):
        columns = start + tl.arange(0, KEYS)
        key = tl.load(point(k, columns, head, WIDTH), columns[:, None] < end)
        value = tl.load(point(v, columns, head, WIDTH), columns[:, None] < end)

        is_earlier = columns[None, :] <= rows[:, None]
        scores = tl.where(is_earlier, tl.dot(query, key.T) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        acc = tl.dot(weights.to(value.dtype), value, acc * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    tl.store(point(out, rows, head, WIDTH), acc / total[:, None], rows[:, None] < end)


def varlen_attention(q, k, v, offsets, longest, out, tile=(128, 64), num_warps=8, num_stages=3):
    """`q`, `k`, `v` and `out` are [tokens, heads, width].

    Sequence `s` is the tokens from `offsets[s]` up to `offsets[s + 1]`, at most `longest` of them.
    """
    _, heads, width = q.shape
    grid = (cdiv(longest, tile[0]), offsets.shape[0] - 1, heads)
    scale = math.log2(math.e) / math.sqrt(width)
    options = {"num_warps": num_warps, "num_stages": num_stages}
    return varlen_attention_kernel[grid](q, k, v, offsets, out, scale, width, *tile, **options)
