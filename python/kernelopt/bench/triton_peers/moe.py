"""The ops of a mixture of experts in Triton, for contiguous tensors and with no checks."""

import torch
import triton
import triton.language as tl


@triton.jit
def _count(choices, counts, n, EXPERTS: tl.constexpr, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    expert = tl.load(choices + i, i < n, -1).to(tl.int32)
    mine = tl.histogram(expert, EXPERTS, expert >= 0)
    tl.store(counts + tl.arange(0, EXPERTS) * tl.num_programs(0) + tl.program_id(0), mine)


@triton.jit
def _place(
    choices,
    sums,
    maps,
    positions,
    ranges,
    n,
    rows,
    alignment,
    SLOTS: tl.constexpr,
    EXPERTS: tl.constexpr,
    TILE: tl.constexpr,
):
    block, blocks, e = tl.program_id(0), tl.num_programs(0), tl.arange(0, EXPERTS)
    size = tl.cdiv(tl.load(sums + e * blocks + blocks - 1), alignment) * alignment
    end = tl.cumsum(size)
    if block == 0:
        tl.store(ranges + e, end - size)
        tl.store(ranges + EXPERTS + e, end)
        tl.store(ranges + 2 * EXPERTS + e, size)

    i = block * TILE + tl.arange(0, TILE)
    expert = tl.load(choices + i, i < n, -1).to(tl.int32)
    routed = expert >= 0
    rank = tl.sum(
        ((expert[:, None] == expert[None, :]) & (i[:, None] > i[None, :])).to(tl.int32), 1
    )
    before = tl.load(sums + expert * blocks + block - 1, routed & (block > 0), 0)
    row = tl.gather(end - size, tl.maximum(expert, 0), 0) + before + rank
    tl.store(positions + i, tl.where(routed, row, -1), i < n)
    tl.store(maps + row, expert, routed)
    tl.store(maps + rows + row, i // SLOTS, routed)
    tl.store(maps + 2 * rows + row, i, routed)


def get_fused_mapping(choices, experts, rows, alignment):
    n, tile = choices.numel(), 128
    blocks = triton.cdiv(n, tile)
    counts, positions, ranges = (
        choices.new_empty(shape, dtype=torch.int32)
        for shape in ((experts, blocks), choices.shape, (3, experts))
    )
    maps = counts.new_full((3, rows), -1)
    _count[(blocks,)](choices, counts, n, experts, tile)
    sums = counts.cumsum(1, dtype=torch.int32)
    _place[(blocks,)](
        choices, sums, maps, positions, ranges, n, rows, alignment, choices.shape[1], experts, tile
    )
    return *maps, positions, *ranges


@triton.jit
def _scatter(
    x,
    out,
    strides,
    positions,
    experts,
    column,
    rows,
    WIDTH: tl.constexpr,
    SLOTS: tl.constexpr,
    CACHE: tl.constexpr,
):
    token, inside = tl.program_id(1).to(tl.int64), column < WIDTH
    slot = token * SLOTS + tl.arange(0, SLOTS)[:, None]
    is_token = token < rows[0]
    values = tl.load(x + token * WIDTH + column, inside & is_token)
    row = tl.load(positions + slot, is_token, -1).to(tl.int64)
    is_padding = tl.load(experts + slot, slot < rows[1], 0) < 0
    out += column * strides[1]
    tl.store(out + row * strides[0], values, inside & (row >= 0), cache_modifier=CACHE)
    tl.store(
        out + slot * strides[0], tl.zeros_like(values), inside & is_padding, cache_modifier=CACHE
    )


@triton.jit
def _expand(
    x,
    sf,
    out,
    out_sf,
    sf_strides,
    positions,
    experts,
    rows,
    HIDDEN: tl.constexpr,
    WIDTH: tl.constexpr,
    SLOTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SCALES: tl.constexpr,
):
    column = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    _scatter(x, out, (HIDDEN, 1), positions, experts, column, rows, HIDDEN, SLOTS, ".cs")
    if sf is not None:
        scale = tl.program_id(0) * SCALES + tl.arange(0, SCALES)[None, :]
        _scatter(sf, out_sf, sf_strides, positions, experts, scale, rows, WIDTH, SLOTS, "")


def expand_to_fused_with_sf(x, channels, positions, experts, by_column):
    (data, sf), rows, slots = x, len(experts), positions.shape[1]
    tokens, hidden = data.shape
    out, out_sf, width, strides = data.new_empty(rows, hidden), None, 1, None
    if sf is not None:
        width = sf.shape[1]
        out_sf = (
            sf.new_empty(width, triton.cdiv(rows, 4) * 4).T[:rows]
            if by_column
            else sf.new_empty(rows, width)
        )
        strides = out_sf.stride()
    columns = min(2048 // data.element_size(), triton.next_power_of_2(hidden))
    chunks = triton.cdiv(hidden, columns)
    scales = triton.next_power_of_2(triton.cdiv(width, chunks))
    grid = chunks, max(tokens, triton.cdiv(rows, slots))
    _expand[grid](
        data,
        sf,
        out,
        out_sf,
        strides,
        positions,
        experts,
        (tokens, rows),
        hidden,
        width,
        slots,
        columns,
        scales,
    )
    return out, out_sf


def expand_to_fused(x, positions, experts):
    return expand_to_fused_with_sf((x, None), 0, positions, experts, False)[0]


@triton.jit
def _reduce(
    x, weights, positions, out, HIDDEN: tl.constexpr, SLOTS: tl.constexpr, COLUMNS: tl.constexpr
):
    token, column = (
        tl.program_id(1).to(tl.int64),
        tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS),
    )
    total = tl.zeros((COLUMNS,), tl.float32)
    for k in tl.static_range(SLOTS):
        row = tl.load(positions + token * SLOTS + k).to(tl.int64)
        values = tl.load(x + row * HIDDEN + column, (row >= 0) & (column < HIDDEN), 0)
        total += values.to(tl.float32) * tl.load(weights + token * SLOTS + k)
    tl.store(out + token * HIDDEN + column, total, column < HIDDEN)


def reduce_fused(x, weights, positions):
    (tokens, slots), hidden = positions.shape, x.shape[1]
    out = x.new_empty(tokens, hidden)
    _reduce[triton.cdiv(hidden, 1024), tokens](x, weights, positions, out, hidden, slots, 1024)
    return out
