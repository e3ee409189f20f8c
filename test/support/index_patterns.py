"""Sixty ways in which public kernels index, each written in the proved spelling.

With `BAD` 0 a kernel is safe. With 1 it has a slip that lets some launch leave a tensor.
A parameter's name gives its type: see `make_argument`.
"""

import numpy as np

import kernelopt
import kernelopt.language as tl

PATTERNS = {}


def pattern(function):
    PATTERNS[function.__name__] = kernelopt.jit(function, unproved="error")


def make_argument(name):
    """`x2` is a matrix of floats, and `ids1` a vector of integers. With no rank it is a scalar."""
    if not name[-1].isdigit():
        return 37
    holds_floats = name[:-1] in ("x", "y", "w", "out")
    return np.zeros((3,) * int(name[-1]), np.float32 if holds_floats else np.int32)


@kernelopt.jit
def get(tensor, index, mask=None, other=None):
    return tl.load(tl.global_ptr(tensor, index), mask, other)


@kernelopt.jit
def put(tensor, index, value, mask=None):
    tl.store(tl.global_ptr(tensor, index), value, mask)


# Elementwise kernels and rows.


@pattern
def masked_tail(x1, out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] == x1.shape[0])
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    put(out1, (i,), get(x1, (i,), i < x1.shape[0]), i < x1.shape[0] + BAD)


@pattern
def whole_tiles_by_the_grid(out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] % 128 == 0 and tl.num_programs(0) == out1.shape[0] // 128 + BAD)
    put(out1, (tl.program_id(0) * 128 + tl.arange(0, 128),), 1.0)


@pattern
def grid_stride_loop(out1, BAD: tl.constexpr):
    n = out1.shape[0]
    for first in range(tl.program_id(0) * 128, n, tl.num_programs(0) * 128):
        i = first + tl.arange(0, 128)
        put(out1, (i,), 1.0, i < n + BAD)


@pattern
def row_in_pieces(x2, out2, BAD: tl.constexpr):
    rows, n = x2.shape
    tl.require(out2.shape[0] == rows and out2.shape[1] == n - BAD and tl.num_programs(0) == rows)
    for first in range(0, n, 512):
        j = first + tl.arange(0, 512)
        put(out2, (tl.program_id(0), j), get(x2, (tl.program_id(0), j), j < n), j < n)


@pattern
def rows_per_program(out2, share, BAD: tl.constexpr):
    tl.require(share > 0 and out2.shape[1] == 64)
    first = tl.program_id(0) * share
    for row in range(first, tl.minimum(first + share, out2.shape[0] + BAD)):
        put(out2, (row, tl.arange(0, 64)), 1.0)


@pattern
def whole_tiles_then_a_tail(out1, BAD: tl.constexpr):
    n, i = out1.shape[0], tl.arange(0, 128)
    whole = (n + BAD) // 128 * 128
    for first in range(0, whole, 128):
        put(out1, (first + i,), 1.0)
    put(out1, (whole + i,), 1.0, whole + i < n)


@pattern
def gated_halves(x2, out2, BAD: tl.constexpr):
    n, row = out2.shape[1], tl.program_id(0)
    tl.require(x2.shape[1] == 2 * n - BAD and x2.shape[0] == out2.shape[0])
    tl.require(tl.num_programs(0) == x2.shape[0])
    j = tl.program_id(1) * 128 + tl.arange(0, 128)
    put(out2, (row, j), get(x2, (row, j), j < n) * get(x2, (row, n + j), j < n), j < n)


@pattern
def interleaved_pairs(out1, BAD: tl.constexpr):
    pair = tl.program_id(0) * 64 + tl.arange(0, 64)
    put(out1, (2 * pair + 1,), 1.0, pair < (out1.shape[0] + BAD) // 2)


@pattern
def rotated_half(x1, out1, BAD: tl.constexpr):
    n, j = x1.shape[0], tl.arange(0, 128)
    tl.require(out1.shape[0] == n and n % 2 == 0)
    put(out1, (j,), get(x1, (tl.where(j < n // 2 + BAD, j + n // 2, j - n // 2),), j < n), j < n)


@pattern
def reversed_row(x1, out1, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.require(out1.shape[0] == n)
    put(out1, (i,), get(x1, (n - 1 + BAD - i,), i < n), i < n)


# Flat ids and flat indices.


@pattern
def batch_and_head(out3, BAD: tl.constexpr):
    batches, heads, width = out3.shape
    tl.require(tl.num_programs(0) == batches * heads + BAD and width == 64)
    put(out3, (tl.program_id(0) // heads, tl.program_id(0) % heads, tl.arange(0, 64)), 1.0)


@pattern
def remainder_by_subtraction(out3, BAD: tl.constexpr):
    batches, chunks, width = out3.shape
    tl.require(tl.num_programs(0) == batches * chunks and width == 64)
    chunk = tl.program_id(0) // batches
    put(out3, (tl.program_id(0) - chunk * (batches - BAD), chunk, tl.arange(0, 64)), 1.0)


@pattern
def three_digits_of_an_id(out3, BAD: tl.constexpr):
    a, b, c = out3.shape
    tl.require(tl.num_programs(0) == a * b * c)
    p = tl.program_id(0)
    put(out3, (p // (b * c), p // c % (b + BAD), p % c), 1.0)


@pattern
def digits_peeled_in_turn(out3, BAD: tl.constexpr):
    a, b, c = out3.shape
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    rest = i // c
    put(out3, (rest // b, rest % b, i % c), 1.0, i < a * b * c + BAD)


@pattern
def flat_index_of_a_matrix(x2, out1, BAD: tl.constexpr):
    rows, n = x2.shape
    tl.require(out1.shape[0] == rows * n + BAD)
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    put(out1, (i,), get(x2, (i // n, i % n), i < out1.shape[0]), i < out1.shape[0])


@pattern
def row_major_offset(out1, rows, n, BAD: tl.constexpr):
    tl.require(n > 0 and rows > 0 and out1.shape[0] == rows * n and tl.num_programs(0) == rows)
    j = tl.arange(0, 256)
    put(out1, (tl.program_id(0) * n + j,), 1.0, j < n + BAD)


@pattern
def offset_of_three_digits(out1, heads, length, BAD: tl.constexpr):
    tl.require(heads > 0 and length > 0 and tl.num_programs(1) == heads + BAD)
    tl.require(out1.shape[0] == tl.num_programs(0) * heads * length)
    t = tl.program_id(2) * 64 + tl.arange(0, 64)
    put(out1, ((tl.program_id(0) * heads + tl.program_id(1)) * length + t,), 1.0, t < length)


@pattern
def whole_tiles_from_a_flat_id(x2, out2, BAD: tl.constexpr):
    m, n = x2.shape
    tl.require(out2.shape[0] == m and out2.shape[1] == n and m % 32 == 0 and n % 64 == 0)
    tl.require(tl.num_programs(0) == (m // 32 + BAD) * (n // 64))
    row = tl.program_id(0) // (n // 64) * 32 + tl.arange(0, 32)[:, None]
    column = tl.program_id(0) % (n // 64) * 64 + tl.arange(0, 64)[None, :]
    put(out2, (row, column), get(x2, (row, column)))


@pattern
def a_counter_for_each_tile(out2, m, n, BAD: tl.constexpr):
    down, across = tl.cdiv(m, 64), tl.cdiv(n, 64)
    tl.require(m > 0 and n > 0 and out2.shape[0] == down and out2.shape[1] == across)
    for tile in range(tl.program_id(0), down * across + BAD, tl.num_programs(0)):
        put(out2, (tile // across, tile % across), 1.0)


@pattern
def grouped_order_with_masks(out2, BAD: tl.constexpr):
    m, n = out2.shape
    down, across = tl.cdiv(m, 32), tl.cdiv(n, 32)
    tl.require(tl.num_programs(0) == down * across)
    first = tl.program_id(0) // (8 * across) * 8
    height, place = tl.minimum(down - first, 8), tl.program_id(0) % (8 * across)
    row = (first + place % height) * 32 + tl.arange(0, 32)[:, None]
    column = place // height * 32 + tl.arange(0, 32)[None, :]
    put(out2, (row, column), 1.0, (row < m) & (column < n + BAD))


# Matmuls, splits and attention.


@pattern
def rows_wrapped_by_a_remainder(x2, out1, BAD: tl.constexpr):
    m, k = x2.shape
    tl.require(m > 0 and out1.shape[0] == 1)
    row = (tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]) % (m + BAD)
    total = 0.0
    for step in range(tl.cdiv(k, 32)):
        j = tl.arange(0, 32)[None, :]
        total += tl.sum(get(x2, (row, step * 32 + j), j < k - step * 32))
    put(out1, (0,), total)


@pattern
def carried_offsets(out1, BAD: tl.constexpr):
    n, j = out1.shape[0], tl.arange(0, 64)
    tl.require(n % 64 == 0)
    for _ in range(n // 64 + BAD):
        put(out1, (j,), 1.0)
        j += 64


@pattern
def equal_chunks(out1, BAD: tl.constexpr):
    n, parts = out1.shape[0], tl.num_programs(0)
    tl.require(n % (parts * (64 >> BAD)) == 0)
    share = n // parts
    for first in range(0, share, 64):
        put(out1, (tl.program_id(0) * share + first + tl.arange(0, 64),), 1.0)


@pattern
def chunks_rounded_up(out1, BAD: tl.constexpr):
    n = out1.shape[0]
    share = tl.cdiv(n, tl.num_programs(0))
    begin = tl.program_id(0) * share
    end = begin + share if BAD else tl.minimum(begin + share, n)
    for first in range(begin, end, 64):
        i = first + tl.arange(0, 64)
        put(out1, (i,), 1.0, i < end)


@pattern
def chunks_that_differ_by_one(out1, BAD: tl.constexpr):
    n, parts, p = out1.shape[0], tl.num_programs(0), tl.program_id(0)
    begin = p * (n // parts) + tl.minimum(p, n % parts)
    for i in range(begin, begin + n // parts + (p < n % parts + BAD).to(tl.int32)):
        put(out1, (i,), 1.0)


@pattern
def interleaved_split(out1, BAD: tl.constexpr):
    n, parts = out1.shape[0], tl.num_programs(0)
    for step in range(tl.cdiv(n, 32 * parts)):
        j = tl.program_id(0) * 32 + tl.arange(0, 32)
        put(out1, (step * 32 * parts + j,), 1.0, j < n - step * 32 * (parts - BAD))


@pattern
def causal_prefix(out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] % 128 == 0 and tl.num_programs(0) == out1.shape[0] // 128)
    for first in range(0, (tl.program_id(0) + 1) * 128 + BAD, 32):
        put(out1, (first + tl.arange(0, 32),), 1.0)


@pattern
def sliding_window(out1, window, BAD: tl.constexpr):
    n, end = out1.shape[0], (tl.program_id(0) + 1) * 64
    tl.require(window > 0)
    begin = tl.maximum(end - 64 - window, -64 * BAD) // 32 * 32
    for first in range(begin, tl.minimum(end, n), 32):
        i = first + tl.arange(0, 32)
        put(out1, (i,), 1.0, i < n)


@pattern
def grouped_query_heads(x2, out2, BAD: tl.constexpr):
    heads, shared = out2.shape[0], x2.shape[0]
    tl.require(shared > 0 and tl.num_programs(0) == heads and heads >= shared)
    tl.require(x2.shape[1] == 64 and out2.shape[1] == 64 and (BAD or heads % shared == 0))
    h, j = tl.program_id(0), tl.arange(0, 64)
    put(out2, (h, j), get(x2, (h // (heads // shared), j)))


@pattern
def chunks_backwards(out1, states1, BAD: tl.constexpr):
    n = out1.shape[0]
    chunks = tl.cdiv(n, 64)
    tl.require(states1.shape[0] == chunks)
    for chunk in range(chunks - 1 + BAD, -1, -1):
        i = chunk * 64 + tl.arange(0, 64)
        put(out1, (i,), get(states1, (chunk,)).to(tl.float32), i < n)


@pattern
def last_of_a_chunk(x1, out1, BAD: tl.constexpr):
    n, chunk = x1.shape[0], tl.program_id(0)
    tl.require(tl.num_programs(0) == tl.cdiv(n, 64) and out1.shape[0] == tl.num_programs(0))
    put(out1, (chunk,), get(x1, (tl.minimum(chunk * 64 + 64, n) - 1 + BAD,)))


@pattern
def relative_positions(w1, out2, BAD: tl.constexpr):
    n = out2.shape[0]
    tl.require(out2.shape[1] == n and w1.shape[0] == 2 * n - 1)
    i = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    j = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    inside = (i < n) & (j < n)
    put(out2, (i, j), get(w1, (i - j + n - 1 + BAD,), inside), inside)


# Quantisation and convolutions.


@pattern
def a_scale_for_each_group(x1, w1, out1, group, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.require(group > 0 and out1.shape[0] == n)
    tl.require(w1.shape[0] == (n // group if BAD else tl.cdiv(n, group)))
    put(out1, (i,), get(x1, (i,), i < n) * get(w1, (i // group,), i < n), i < n)


@pattern
def packed_nibbles(codes1, w1, out1, BAD: tl.constexpr):
    n, i = out1.shape[0], tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.require(codes1.shape[0] * 8 >= n and w1.shape[0] == 16 - BAD)
    code = get(codes1, (i >> 3,), i < n) >> (i & 7) * 4 & 15
    put(out1, (i,), get(w1, (code,)), i < n)


@pattern
def causal_convolution(x1, out1, BAD: tl.constexpr):
    n, t = x1.shape[0], tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(out1.shape[0] == n)
    total = tl.zeros((64,), tl.float32)
    for back in tl.static_range(4):
        total += get(x1, (t - back,), (t < n) & (t >= back - BAD))
    put(out1, (t,), total, t < n)


@pattern
def pooling_without_padding(x1, out1, size, step, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(step > 0 and 0 < size <= n and out1.shape[0] == (n - size + BAD) // step + 1)
    total = tl.zeros((64,), tl.float32)
    for k in range(size):
        total += get(x1, (i * step + k,), i < out1.shape[0])
    put(out1, (i,), total, i < out1.shape[0])


@pattern
def reflected_padding(x1, out1, pad, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(0 <= pad < n + BAD and out1.shape[0] == n + 2 * pad)
    source = tl.abs(i - pad)
    source = tl.where(source < n, source, 2 * (n - 1) - source)
    put(out1, (i,), get(x1, (source,), i < out1.shape[0]), i < out1.shape[0])


@pattern
def nearest_upsampling(x1, out1, BAD: tl.constexpr):
    n, m = x1.shape[0], out1.shape[0]
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(n > 0)
    put(out1, (i,), get(x1, ((i + BAD).to(tl.int64) * n // m,), i < m), i < m)


@pattern
def rolled(x1, out1, shift, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(out1.shape[0] == n and 0 <= shift <= n + BAD)
    put(out1, (i,), get(x1, ((i + n - shift) % n,), i < n), i < n)


@pattern
def concatenated(x1, y1, out1, BAD: tl.constexpr):
    a, i = x1.shape[0], tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.require(out1.shape[0] == a + y1.shape[0])
    second = (i >= a - BAD) & (i < out1.shape[0])
    put(out1, (i,), get(x1, (i,), i < a) + get(y1, (i - a,), second), i < out1.shape[0])


# Indices from memory.


@pattern
def embedding_with_an_assert(ids1, w2, out2, BAD: tl.constexpr):
    tl.require(tl.num_programs(0) == ids1.shape[0] and out2.shape[0] == ids1.shape[0])
    tl.require(w2.shape[1] == 128 and out2.shape[1] == 128)
    row, j = get(ids1, (tl.program_id(0),)), tl.arange(0, 128)
    tl.device_assert(0 <= row < w2.shape[0] + BAD, "the id is a row")
    put(out2, (tl.program_id(0), j), get(w2, (row, j)))


@pattern
def negative_indices_from_the_end(ids1, x1, out1, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.arange(0, 64)
    tl.require(ids1.shape[0] == 64 and out1.shape[0] == 64)
    index = get(ids1, (i,))
    tl.device_assert((index >= -n - BAD) & (index < n), "the index is in range")
    put(out1, (i,), get(x1, (tl.where(index < 0, index + n, index),)))


@pattern
def ignored_label(labels1, x2, out1, BAD: tl.constexpr):
    rows, row = x2.shape[0], tl.program_id(0)
    tl.require(tl.num_programs(0) == rows and labels1.shape[0] == rows and out1.shape[0] == rows)
    label = get(labels1, (row,))
    if (label == -100) if BAD else (label < 0):
        return
    tl.device_assert(label < x2.shape[1], "the label is a class")
    put(out1, (row,), get(x2, (row, label)))


@pattern
def slot_of_a_paged_cache(slots1, out3, BAD: tl.constexpr):
    pages, size, width = out3.shape
    tl.require(tl.num_programs(0) == slots1.shape[0] and width == 64)
    slot = get(slots1, (tl.program_id(0),))
    if slot >= 0 and slot < pages * size + BAD:
        put(out3, (slot // size, slot % size, tl.arange(0, 64)), 1.0)


@pattern
def table_of_pages(table2, lengths1, out2, BAD: tl.constexpr):
    s, size = tl.program_id(0), out2.shape[1]
    tl.require(tl.num_programs(0) == lengths1.shape[0] and table2.shape[0] == lengths1.shape[0])
    length = get(lengths1, (s,))
    tl.device_assert(length <= table2.shape[1] * size + BAD, "the table covers the sequence")
    for first in range(0, length, 32):
        t = first + tl.arange(0, 32)
        page = get(table2, (s, t // size), t < length)
        put(out2, (page, t % size), 1.0, (t < length) & (page >= 0) & (page < out2.shape[0]))


@pattern
def packed_sequences(starts1, out1, BAD: tl.constexpr):
    s = tl.program_id(0)
    tl.require(starts1.shape[0] == tl.num_programs(0) + 1)
    begin, end = get(starts1, (s,)), get(starts1, (s + 1,))
    tl.device_assert(0 <= begin <= end <= out1.shape[0], "the sequence is inside")
    t = tl.program_id(1) * 64 + tl.arange(0, 64)
    put(out1, (begin + t,), 1.0, t < end - begin + BAD)


@pattern
def sparse_rows(starts1, columns1, x1, out1, BAD: tl.constexpr):
    row = tl.program_id(0)
    tl.require(starts1.shape[0] == tl.num_programs(0) + 1 and out1.shape[0] == tl.num_programs(0))
    end = tl.minimum(get(starts1, (row + 1,)), columns1.shape[0])
    total = 0.0
    for first in range(tl.maximum(get(starts1, (row,)), -BAD), end, 32):
        i = first + tl.arange(0, 32)
        column = get(columns1, (i,), i < end, -1)
        total += tl.sum(get(x1, (column,), column.to(tl.uint32) < x1.shape[0]))
    put(out1, (row,), total)


@pattern
def tokens_sorted_by_expert(ids1, out1, choices, BAD: tl.constexpr):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.require(choices > 0)
    slot = get(ids1, (i,), i < ids1.shape[0], -1)
    put(out1, (slot // choices,), 1.0, (slot >= 0) & (slot < out1.shape[0] * choices + BAD))


@pattern
def ring_buffer(heads1, out1, BAD: tl.constexpr):
    n = out1.shape[0]
    tl.require(heads1.shape[0] == 1 and n >= 16 - BAD * 2)
    head = get(heads1, (0,))
    tl.device_assert(0 <= head < n, "the head is in the ring")
    i = head + tl.arange(0, 16)
    put(out1, (tl.where(i >= n, i - n, i),), 1.0)


@pattern
def slots_claimed_by_an_atomic(counts1, out1, BAD: tl.constexpr):
    tl.require(counts1.shape[0] == 1)
    base = tl.atomic_add(tl.global_ptr(counts1, (0,)), 32)
    if base >= 0 and base <= out1.shape[0] - 32 + BAD:
        put(out1, (base + tl.arange(0, 32),), 1.0)


# Searches, collectives and shared memory.


@pattern
def binary_search(x1, out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] == x1.shape[0] + 1 - BAD)
    low, high = 0, x1.shape[0]
    while low < high:
        middle = low + (high - low) // 2
        if get(x1, (middle,)) < 0.5:
            low = middle + 1
        else:
            high = middle
    put(out1, (low,), 1.0)


@pattern
def linear_search(ends1, out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] == ends1.shape[0] - BAD and ends1.shape[0] > 0)
    found = 0
    for i in range(ends1.shape[0]):
        found = tl.where(get(ends1, (i,)) <= tl.program_id(0), i, found)
    put(out1, (found,), 1.0)


@pattern
def argmax_as_an_index(x1, out1, BAD: tl.constexpr):
    tl.require(x1.shape[0] == 128 and out1.shape[0] == 128 - BAD)
    put(out1, (tl.argmax(get(x1, (tl.arange(0, 128),)), 0),), 1.0)


@pattern
def count_of_a_comparison(ends1, out1, BAD: tl.constexpr):
    tl.require(ends1.shape[0] == 64 and out1.shape[0] == 65 - BAD)
    passed = get(ends1, (tl.arange(0, 64),)) <= tl.program_id(0)
    put(out1, (tl.sum(passed.to(tl.int32)),), 1.0)


@pattern
def compaction_by_a_scan(x1, out1, BAD: tl.constexpr):
    tl.require(x1.shape[0] == 128 and out1.shape[0] == 128 - BAD)
    values = get(x1, (tl.arange(0, 128),))
    put(out1, (tl.cumsum((values > 0).to(tl.int32)) - 1,), values, values > 0)


@pattern
def bins_of_clamped_floats(x1, counts1, BAD: tl.constexpr):
    tl.require(x1.shape[0] == 128 and counts1.shape[0] == 256)
    share = tl.minimum(tl.maximum(get(x1, (tl.arange(0, 128),)), 0.0), 1.0)
    tl.atomic_add(tl.global_ptr(counts1, (tl.floor(share * (255 + BAD)).to(tl.int32),)), 1)


@pattern
def gathered_ids(ids1, x1, out1, BAD: tl.constexpr):
    n, i = x1.shape[0], tl.arange(0, 64)
    tl.require(ids1.shape[0] == 64 and out1.shape[0] == 64 and n > 0)
    ids = tl.minimum(tl.maximum(get(ids1, (i,)), 0), n - 1 + BAD)
    put(out1, (i,), get(x1, (tl.gather(ids, get(ids1, (63 - i,)) & 63, 0),)))


@pattern
def digits_staged_in_shared_memory(keys1, counts1, BAD: tl.constexpr):
    tl.require(keys1.shape[0] == 128 and counts1.shape[0] == 256)
    i, digits = tl.arange(0, 64), tl.local_alloc((128,), tl.int32)
    tl.store(tl.local_ptr(digits, (2 * i,)), get(keys1, (i,)) >> 8 & 255)
    tl.store(tl.local_ptr(digits, (2 * i + 1,)), get(keys1, (64 + i,)) & (255 + 256 * BAD))
    digit = tl.load(tl.local_ptr(digits, (tl.arange(0, 128),)))
    tl.atomic_add(tl.global_ptr(counts1, (digit,)), 1)


@pattern
def butterfly_partner(out1, BAD: tl.constexpr):
    tl.require(out1.shape[0] == 1024)
    i = tl.arange(0, 1024)
    for stage in range(10 + BAD):
        put(out1, (i ^ (1 << stage),), 1.0)


@pattern
def wait_for_a_producer(heads1, out1, BAD: tl.constexpr):
    tl.require(heads1.shape[0] == 1)
    seen = 0
    while tl.program_id(0) >= tl.minimum(seen, out1.shape[0] + BAD):
        seen = tl.atomic_add(tl.global_ptr(heads1, (0,)), 0, sem="acquire")
    put(out1, (tl.program_id(0),), 1.0)
