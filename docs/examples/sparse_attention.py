"""Attention of each token to only the keys that `ops.topk` chose for it, with every access proved.

All heads of a token share its keys and values, so they are the rows of both matmuls. `ops.topk`
pads a short row with -1, which the mask leaves out; an index past the keys fails the assert.
"""

import math

import kernelopt.language as tl
from kernelopt import jit, next_power_of_2, ops


@jit(unproved="error", dynamic=dict.fromkeys(("q", "k", "v", "chosen", "out"), 0))
def sparse_attention_kernel(
    q, k, v, chosen, out, scale, ROWS: tl.constexpr, WIDTH: tl.constexpr, KEYS: tl.constexpr
):
    (tokens, heads, _), length, count = q.shape, k.shape[0], chosen.shape[1]
    tl.require(tl.num_programs(0) == tokens and chosen.shape[0] == tokens, "a block for each token")
    tl.require(heads <= ROWS, "one tile covers the heads")
    tl.require(q.shape == out.shape == (tokens, heads, WIDTH), "q and out are alike")
    tl.require(k.shape == v.shape == (length, WIDTH), "k and v are [length, WIDTH]")

    token = tl.program_id(0)
    head, column = tl.arange(0, ROWS)[:, None], tl.arange(0, WIDTH)[None, :]
    query = tl.load(tl.global_ptr(q, (token, head, column)), head < heads)

    # The peak is finite, so that a tile which is all padding gives weights of zero and not NaN.
    acc = tl.zeros((ROWS, WIDTH), tl.float32)
    total, peak = tl.zeros((ROWS,), tl.float32), tl.full((ROWS,), -3e38, tl.float32)
    for start in range(0, count, KEYS):
        slot = start + tl.arange(0, KEYS)
        index = tl.load(tl.global_ptr(chosen, (token, slot)), slot < count, other=-1)
        tl.device_assert(index < length, "the chosen keys exist")
        live = index >= 0
        key = tl.load(tl.global_ptr(k, (index[:, None], column)), live[:, None])
        value = tl.load(tl.global_ptr(v, (index[:, None], column)), live[:, None])

        scores = tl.where(live[None, :], tl.dot(query, key.T) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        acc = tl.dot(weights.to(value.dtype), value, acc * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    result = acc / tl.where(total > 0, total, 1)[:, None]
    tl.store(tl.global_ptr(out, (token, head, column)), result, head < heads)


def sparse_attention(q, k, v, relevance, starts, ends, count, out, tile=64, **options):
    """`q` and `out` are [tokens, heads, width], and `k` and `v` are [length, width].

    Token `t` attends to the `count` keys from `starts[t]` up to `ends[t]` whose `relevance[t]` is
    highest. A token with no key gives zeros.
    """
    chosen = ops.topk(relevance, starts, ends, count)
    tokens, heads, width = q.shape
    rows, scale = max(16, next_power_of_2(heads)), math.log2(math.e) / math.sqrt(width)
    launch = sparse_attention_kernel[(tokens,)]
    return launch(q, k, v, chosen, out, scale, rows, width, tile, **options)
