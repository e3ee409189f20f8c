"""One step of decoding against a paged cache of keys and values, with every access proved.

A table gives each sequence its pages. Its entries come from memory, so one assert bounds them
where they are loaded, and the proofs of the accesses rest on that. The batch and the table's width
are declared dynamic, so one kernel serves all of their sizes.
"""

import math

import kernelopt.language as tl
from kernelopt import jit, next_power_of_2


@jit(unproved="error", dynamic={"q": 0, "table": (0, 1), "lengths": 0, "out": 0})
def paged_decode_kernel(
    q,
    keys,
    values,
    table,
    lengths,
    out,
    scale,
    GROUP: tl.constexpr,
    ROWS: tl.constexpr,
    PAGE: tl.constexpr,
    WIDTH: tl.constexpr,
    KEYS: tl.constexpr,
):
    batch, heads, pages = q.shape[0], keys.shape[2], keys.shape[0]
    tl.require(tl.num_programs(0) == batch and tl.num_programs(1) == heads, "the grid fits")
    tl.require(table.shape[0] == batch and lengths.shape[0] == batch, "a row for each sequence")
    tl.require(q.shape == out.shape == (batch, heads * GROUP, WIDTH), "q and out fit the cache")
    tl.require(keys.shape == values.shape == (pages, PAGE, heads, WIDTH), "the caches are alike")

    sequence, head = tl.program_id(0), tl.program_id(1)
    length = tl.load(tl.global_ptr(lengths, (sequence,)))
    fits = length >= 0 and length <= table.shape[1].to(tl.int64) * PAGE
    tl.device_assert(fits, "a sequence fits its row of the table")

    # The queries that share this head of keys are the rows of both matmuls.
    member, column = tl.arange(0, ROWS)[:, None], tl.arange(0, WIDTH)[None, :]
    own = (sequence, head * GROUP + member, column)
    query = tl.load(tl.global_ptr(q, own), member < GROUP)

    acc = tl.zeros((ROWS, WIDTH), tl.float32)
    total, peak = tl.zeros((ROWS,), tl.float32), tl.full((ROWS,), -float("inf"), tl.float32)
    for start in range(0, length, KEYS):
        position = start + tl.arange(0, KEYS)
        live = position < length
        page = tl.load(tl.global_ptr(table, (sequence, position // PAGE)), live)
        tl.device_assert((page >= 0) & (page < pages), "the table names pages of the cache")
        cached = (page[:, None], position[:, None] % PAGE, head, column)
        key = tl.load(tl.global_ptr(keys, cached), live[:, None])
        value = tl.load(tl.global_ptr(values, cached), live[:, None])

        scores = tl.where(live[None, :], tl.dot(query, key.T) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        acc = tl.dot(weights.to(value.dtype), value, acc * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    result = acc / tl.where(total > 0, total, 1)[:, None]
    tl.store(tl.global_ptr(out, own), result, member < GROUP)


def paged_decode(q, keys, values, table, lengths, out, tile=64, num_warps=4, num_stages=3):
    """`q` and `out` are [batch, heads, width], and the caches [pages, page, key heads, width].

    Position `t` of sequence `s`, if it is below `lengths[s]`, lies in page `table[s, t // page]`.
    A sequence of no length gives zeros.
    """
    _, page, heads, width = keys.shape
    group, scale = q.shape[1] // heads, math.log2(math.e) / math.sqrt(width)
    sizes = (group, max(16, next_power_of_2(group)), page, width, tile)
    options = {"num_warps": num_warps, "num_stages": num_stages}
    launch = paged_decode_kernel[q.shape[0], heads]
    return launch(q, keys, values, table, lengths, out, scale, *sizes, **options)
