"""Paged decode, variable-length attention and an MoE matmul, as they are written for Triton.

Each does the work of its namesake in docs/examples, in the same order and with the same arguments,
but through flat pointers that trust their tables.
"""

import math

import kernelopt.language as tl
from kernelopt import cdiv, jit, next_power_of_2


@jit
def paged_decode_kernel(
    q,
    keys,
    values,
    table,
    lengths,
    out,
    scale,
    q_sequence,
    q_head,
    cache_page,
    cache_slot,
    cache_head,
    table_sequence,
    GROUP: tl.constexpr,
    ROWS: tl.constexpr,
    PAGE: tl.constexpr,
    WIDTH: tl.constexpr,
    KEYS: tl.constexpr,
):
    sequence, head = tl.program_id(0), tl.program_id(1)
    length = tl.load(lengths + sequence)
    member, column = tl.arange(0, ROWS)[:, None], tl.arange(0, WIDTH)[None, :]
    own = sequence * q_sequence + (head * GROUP + member) * q_head + column
    query = tl.load(q + own, member < GROUP, other=0.0)

    acc = tl.zeros((ROWS, WIDTH), tl.float32)
    total, peak = tl.zeros((ROWS,), tl.float32), tl.full((ROWS,), -float("inf"), tl.float32)
    for start in range(0, length, KEYS):
        position = start + tl.arange(0, KEYS)
        live = position < length
        page = tl.load(table + sequence * table_sequence + position // PAGE, live, other=0)
        slot = page.to(tl.int64) * cache_page + position % PAGE * cache_slot
        cached = slot[:, None] + head * cache_head + column
        key = tl.load(keys + cached, live[:, None], other=0.0)
        value = tl.load(values + cached, live[:, None], other=0.0)

        scores = tl.where(live[None, :], tl.dot(query, key.T) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        acc = tl.dot(weights.to(value.dtype), value, acc * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    tl.store(out + own, acc / tl.where(total > 0, total, 1)[:, None], member < GROUP)


def paged_decode(q, keys, values, table, lengths, out, tile, **options):
    _, page, heads, width = keys.shape
    group, scale = q.shape[1] // heads, math.log2(math.e) / math.sqrt(width)
    strides = (*q.stride()[:2], *keys.stride()[:3], table.stride(0))
    sizes = (group, max(16, next_power_of_2(group)), page, width, tile)
    launch = paged_decode_kernel[len(q), heads]
    return launch(q, keys, values, table, lengths, out, scale, *strides, *sizes, **options)


@jit
def varlen_attention_kernel(
    q,
    k,
    v,
    offsets,
    out,
    scale,
    token_stride,
    head_stride,
    WIDTH: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
):
    sequence, head = tl.program_id(1), tl.program_id(2)
    begin = tl.load(offsets + sequence)
    length = tl.load(offsets + sequence + 1) - begin
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * QUERIES
    if first >= length:
        return
    rows, inner = first + tl.arange(0, QUERIES), head * head_stride + tl.arange(0, WIDTH)[None, :]
    own = (begin + rows[:, None]) * token_stride + inner
    query = tl.load(q + own, rows[:, None] < length, other=0.0)

    acc = tl.zeros((QUERIES, WIDTH), tl.float32)
    total, peak = tl.zeros((QUERIES,), tl.float32), tl.full((QUERIES,), -float("inf"), tl.float32)
    for start in range(0, tl.minimum(first + QUERIES, length), KEYS):
        columns = start + tl.arange(0, KEYS)
        theirs = (begin + columns[:, None]) * token_stride + inner
        key = tl.load(k + theirs, columns[:, None] < length, other=0.0)
        value = tl.load(v + theirs, columns[:, None] < length, other=0.0)

        is_earlier = columns[None, :] <= rows[:, None]
        scores = tl.where(is_earlier, tl.dot(query, key.T) * scale, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        acc = tl.dot(weights.to(value.dtype), value, acc * decay[:, None])
        total, peak = total * decay + tl.sum(weights, 1), new_peak
    tl.store(out + own, acc / total[:, None], rows[:, None] < length)


def varlen_attention(q, k, v, offsets, longest, out, tile, **options):
    _, heads, width = q.shape
    launch = varlen_attention_kernel[cdiv(longest, tile[0]), len(offsets) - 1, heads]
    scale = math.log2(math.e) / math.sqrt(width)
    return launch(q, k, v, offsets, out, scale, *q.stride()[:2], width, *tile, **options)


@jit
def moe_matmul_kernel(
    x,
    weights,
    choices,
    experts,
    out,
    n,
    k,
    x_token,
    weights_expert,
    weights_column,
    out_choice,
    SLOTS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INNER: tl.constexpr,
):
    first = tl.program_id(1) * ROWS
    expert = tl.load(experts + first).to(tl.int64)
    if expert < 0:
        return
    choice = tl.load(choices + first + tl.arange(0, ROWS)).to(tl.int64)[:, None]
    live = choice >= 0
    column = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    across, down = tl.arange(0, INNER)[None, :], tl.arange(0, INNER)[:, None]
    lefts = x + choice // SLOTS * x_token + across
    rights = weights + expert * weights_expert + column % n * weights_column + down

    acc = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, INNER):
        left = tl.load(lefts, live & (across < k - start), other=0.0)
        right = tl.load(rights, down < k - start, other=0.0)
        acc = tl.dot(left, right, acc)
        lefts += INNER
        rights += INNER
    tl.store(out + choice * out_choice + column, acc, live & (column < n))


def moe_matmul(x, weights, choices, experts, out, tile, **options):
    _, n, k = weights.shape
    launch = moe_matmul_kernel[cdiv(n, tile[1]), len(choices) // tile[0]]
    strides = (x.stride(0), *weights.stride()[:2], out.stride(1))
    return launch(x, weights, choices, experts, out, n, k, *strides, out.shape[1], *tile, **options)
