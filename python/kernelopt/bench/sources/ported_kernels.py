"""Ordinary kernels, written as they would be for Triton.

The benchmarks run this one source under both compilers, changing only its imports.
"""

import kernelopt.language as tl
from kernelopt import jit


@jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, tl.load(x + i, live) + tl.load(y + i, live), live)


@jit
def swiglu(x, out, columns, BLOCK: tl.constexpr):
    row = tl.program_id(1).to(tl.int64)
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < columns
    source = x + row * 2 * columns + i
    gate = tl.load(source, live).to(tl.float32)
    value = tl.load(source + columns, live).to(tl.float32)
    tl.store(out + row * columns + i, gate * tl.sigmoid(gate) * value, live)


@jit
def dropout(x, out, n, rate, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    kept = tl.rand(seed, i) > rate
    tl.store(out + i, tl.where(kept, tl.load(x + i, live) / (1 - rate), 0.0), live)


@jit
def rms_norm(x, weight, out, pitch, columns, epsilon, BLOCK: tl.constexpr):
    start = tl.program_id(0) * pitch
    i = tl.arange(0, BLOCK)
    live = i < columns
    values = tl.load(x + start + i, live, 0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values) / columns + epsilon)
    tl.store(out + start + i, values * scale * tl.load(weight + i, live), live)


@jit
def rms_norm_backward(x, weight, dy, dx, dw, pitch, rows, columns, share, BLOCK: tl.constexpr):
    first = tl.program_id(0) * share
    i = tl.arange(0, BLOCK)
    live = i < columns
    weights = tl.load(weight + i, live, 0.0).to(tl.float32)
    sums = tl.zeros((BLOCK,), tl.float32)
    for row in range(first, min(first + share, rows)):
        values = tl.load(x + row * pitch + i, live, 0.0).to(tl.float32)
        slopes = tl.load(dy + row * pitch + i, live, 0.0).to(tl.float32)
        scale = tl.rsqrt(tl.sum(values * values) / columns + 1e-5)
        normal = values * scale
        along = tl.sum(slopes * weights * normal) / columns
        tl.store(dx + row * pitch + i, (slopes * weights - along * normal) * scale, live)
        sums += slopes * normal
    tl.store(dw + tl.program_id(0) * columns + i, sums, live)


@jit
def layer_norm(x, weight, bias, out, pitch, columns, epsilon, BLOCK: tl.constexpr):
    x += tl.program_id(0) * pitch
    out += tl.program_id(0) * pitch
    sums = tl.zeros((BLOCK,), tl.float32)
    squares = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, columns, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(x + i, i < columns, 0.0).to(tl.float32)
        sums += values
        squares += values * values
    mean = tl.sum(sums) / columns
    scale = 1 / tl.sqrt(tl.sum(squares) / columns - mean * mean + epsilon)
    for start in range(0, columns, BLOCK):
        i = start + tl.arange(0, BLOCK)
        live = i < columns
        normal = (tl.load(x + i, live).to(tl.float32) - mean) * scale
        tl.store(out + i, normal * tl.load(weight + i, live) + tl.load(bias + i, live), live)


@jit
def softmax(x, out, pitch, columns, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * pitch + i
    values = tl.load(x + offsets, i < columns, float("-inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + offsets, powers / tl.sum(powers, 0), i < columns)


@jit
def cross_entropy(logits, labels, losses, pitch, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    logits += row.to(tl.int64) * pitch
    label = tl.load(labels + row)
    if label < 0:
        tl.store(losses + row, 0.0)
        return
    peak = float("-inf")
    total = 0.0
    for start in range(0, classes, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(logits + i, i < classes, float("-inf")).to(tl.float32)
        higher = tl.maximum(peak, tl.max(values))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(values - higher))
        peak = higher
    tl.store(losses + row, peak + tl.log(total) - tl.load(logits + label))


@jit
def rope(x, cosines, sines, positions, out, heads, half, HEADS: tl.constexpr, HALF: tl.constexpr):
    token = tl.program_id(0)
    head = tl.arange(0, HEADS)[:, None]
    i = tl.arange(0, HALF)[None, :]
    angle = tl.load(positions + token) * half + i
    cosine = tl.load(cosines + angle, i < half)
    sine = tl.load(sines + angle, i < half)
    live = (head < heads) & (i < half)
    offsets = (token * heads + head) * 2 * half + i
    first = tl.load(x + offsets, live)
    second = tl.load(x + offsets + half, live)
    tl.store(out + offsets, first * cosine - second * sine, live)
    tl.store(out + offsets + half, second * cosine + first * sine, live)


@jit
def gather_rows(table, ids, out, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    source = table + tl.load(ids + row).to(tl.int64) * columns
    i = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + row * columns + i, tl.load(source + i, i < columns), i < columns)


@jit
def scatter_add(x, ids, out, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + row * columns + i, i < columns)
    target = out + tl.load(ids + row) * columns + i
    tl.atomic_add(target, values, i < columns, sem="relaxed")


@jit
def transpose(x, out, rows, columns, BLOCK: tl.constexpr):
    r = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    c = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = (r[:, None] < rows) & (c[None, :] < columns)
    tile = tl.load(x + r[:, None] * columns + c[None, :], inside)
    inside = (c[:, None] < columns) & (r[None, :] < rows)
    tl.store(out + c[:, None] * rows + r[None, :], tl.trans(tile), inside)


@jit
def quantize(x, codes, scales, n, GROUP: tl.constexpr, GROUPS: tl.constexpr):
    group = tl.program_id(0) * GROUPS + tl.arange(0, GROUPS)
    i = group[:, None] * GROUP + tl.arange(0, GROUP)[None, :]
    values = tl.load(x + i, i < n, 0.0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values), 1), 1e-6) / 448
    small = (values / scale[:, None]).to(tl.float8e4nv)
    tl.store(codes + i, small.to(tl.uint8, bitcast=True), i < n)
    tl.store(scales + group, scale, group * GROUP < n)


@jit
def cumulative_sum(x, out, columns, BLOCK: tl.constexpr):
    start = tl.program_id(0) * columns
    carry = 0.0
    for chunk in range(tl.cdiv(columns, BLOCK)):
        i = chunk * BLOCK + tl.arange(0, BLOCK)
        values = tl.load(x + start + i, i < columns, 0.0)
        tl.store(out + start + i, carry + tl.cumsum(values, 0), i < columns)
        carry += tl.sum(values)


@jit
def argmax(x, out, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.arange(0, BLOCK)
    values = tl.load(x + row * columns + i, i < columns, float("-inf"))
    tl.store(out + row, tl.argmax(values, 0))


@jit
def column_sums(x, out, rows, columns, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    left = tl.program_id(0) * BLOCK
    top = tl.program_id(1) * STEPS * 16
    window = tl.make_block_ptr(x, (rows, columns), (columns, 1), (top, left), (16, BLOCK), (1, 0))
    sums = tl.zeros((16, BLOCK), tl.float32)
    for _ in range(STEPS):
        sums += tl.load(window, boundary_check=(0, 1), padding_option="zero")
        window = tl.advance(window, (16, 0))
    i = left + tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(1) * columns + i, tl.sum(sums, 0), i < columns)
