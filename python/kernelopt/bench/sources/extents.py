"""RMSNorm and attention at widths that are no powers of two: as they are, and split by hand.

`parts` are the start and the width of each piece of a row. A piece may reach past the row's end,
so one piece alone is the kernel that is padded by hand.
"""

import math

import kernelopt.language as tl
from kernelopt import TensorDescriptor, cdiv, jit


@jit
def rms_norm_kernel(x, weight, out, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    offsets = tl.program_id(0) * WIDTH + columns
    row = tl.load(x + offsets).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / WIDTH + 1e-6)
    tl.store(out + offsets, row * scale * tl.load(weight + columns))


@jit
def rms_norm_in_parts(x, weight, out, WIDTH: tl.constexpr, PARTS: tl.constexpr):
    first = tl.program_id(0) * WIDTH
    columns = [tl.arange(start, start + size) for start, size in PARTS]
    masks = [
        None if sum(part) <= WIDTH else i < WIDTH for part, i in zip(PARTS, columns, strict=True)
    ]
    row = [
        tl.load(x + (first + i), mask).to(tl.float32)
        for i, mask in zip(columns, masks, strict=True)
    ]
    scale = tl.rsqrt(sum([tl.sum(each * each) for each in row]) / WIDTH + 1e-6)
    weights = [tl.load(weight + i, mask) for i, mask in zip(columns, masks, strict=True)]
    for i, mask, each, factor in zip(columns, masks, row, weights, strict=True):
        tl.store(out + (first + i), each * scale * factor, mask)


def rms_norm(x, weight, parts=None, num_warps=8):
    out = x.new_empty(x.shape)
    if parts is None:
        rms_norm_kernel[(len(x),)](x, weight, out, len(weight), num_warps=num_warps)
    else:
        rms_norm_in_parts[(len(x),)](x, weight, out, len(weight), parts, num_warps=num_warps)
    return out


@jit
def load_rows(matrices, head, row, column):
    return matrices.load([head, row, column]).reshape(matrices.block_shape[1:])


@jit
def weigh(scores, total, peak, scale):
    """One step of a running softmax, and the factor by which it shrinks the earlier sums."""
    new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
    weights = tl.exp2(scores * scale - new_peak[:, None])
    decay = tl.exp2(peak - new_peak)
    return weights.to(tl.float16), decay[:, None], total * decay + tl.sum(weights, 1), new_peak


@jit
def attention_kernel(queries, keys, values, out, scale):
    QUERIES: tl.constexpr = queries.block_shape[1]
    first, head = tl.program_id(0) * QUERIES, tl.program_id(1)
    query = load_rows(queries, head, first, 0)
    acc = tl.zeros(out.block_shape[1:], tl.float32)
    total, peak = tl.zeros((QUERIES,), tl.float32), tl.full((QUERIES,), -math.inf, tl.float32)
    for start in range(0, keys.shape[1], keys.block_shape[1]):
        scores = tl.dot(query, load_rows(keys, head, start, 0).T)
        weights, decay, total, peak = weigh(scores, total, peak, scale)
        acc = tl.dot(weights, load_rows(values, head, start, 0), acc * decay)
    out.store([head, first, 0], (acc / total[:, None])[None])


@jit
def split(tensor, ROWS: tl.constexpr, PARTS: tl.constexpr):
    """A descriptor for each part, and the column at which that starts."""
    return [(tl.make_tensor_descriptor(tensor, block_shape=(1, ROWS, n)), at) for at, n in PARTS]


@jit
def attention_in_parts(
    q,
    k,
    v,
    out,
    scale,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    PARTS: tl.constexpr,
    VALUE_PARTS: tl.constexpr,
):
    first, head = tl.program_id(0) * QUERIES, tl.program_id(1)
    keys, values = split(k, KEYS, PARTS), split(v, KEYS, VALUE_PARTS)
    query = [load_rows(each, head, first, at) for each, at in split(q, QUERIES, PARTS)]
    acc = [tl.zeros((QUERIES, size), tl.float32) for _, size in VALUE_PARTS]
    total, peak = tl.zeros((QUERIES,), tl.float32), tl.full((QUERIES,), -math.inf, tl.float32)
    for start in range(0, k.shape[1], KEYS):
        scores = tl.zeros((QUERIES, KEYS), tl.float32)
        key = [load_rows(each, head, start, at) for each, at in keys]
        for left, right in zip(query, key, strict=True):
            scores = tl.dot(left, right.T, scores)
        weights, decay, total, peak = weigh(scores, total, peak, scale)
        value = [load_rows(each, head, start, at) for each, at in values]
        acc = [tl.dot(weights, right, sums * decay) for right, sums in zip(value, acc, strict=True)]
    for (each, at), sums in zip(split(out, QUERIES, VALUE_PARTS), acc, strict=True):
        each.store([head, first, at], (sums / total[:, None])[None])


def attention(q, k, v, parts=None, queries=128, keys=64, **options):
    """The tensors are [heads, length, width], and `keys` must divide the length."""
    heads, length, width = q.shape
    out = v.new_empty(v.shape)
    grid, scale = (cdiv(length, queries), heads), math.log2(math.e) / math.sqrt(width)
    if parts is None:
        described = [
            TensorDescriptor.from_tensor(tensor, [1, rows, tensor.shape[2]])
            for tensor, rows in ((q, queries), (k, keys), (v, keys), (out, queries))
        ]
        attention_kernel[grid](*described, scale, **options)
    else:
        of_values = tuple(part for part in parts if part[0] < v.shape[2])
        attention_in_parts[grid](q, k, v, out, scale, queries, keys, parts, of_values, **options)
    return out
