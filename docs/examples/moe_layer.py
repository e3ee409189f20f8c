"""A whole mixture-of-experts layer, in which every kernel is proved.

Nothing waits for the device, so `capture` can make one CUDA graph of it. The router's logits come
from `ops.matmul`; two small kernels of this file choose the experts and apply SwiGLU.
"""

import kernelopt
import kernelopt.language as tl
from kernelopt import ops
from kernelopt.ops.tensors import empty

ALIGNMENT = 64


@kernelopt.jit(unproved="error", races="error")
def choose_experts(logits, choices, weights, EXPERTS: tl.constexpr, TOP: tl.constexpr):
    """A token's best experts, and the softmax of their logits."""
    tokens = tl.num_programs(0)
    tl.require(logits.shape == (tokens, EXPERTS), "a block for each token")
    tl.require(choices.shape == weights.shape == (tokens, TOP), "a weight for each choice")
    token, expert, slot = tl.program_id(0), tl.arange(0, EXPERTS), tl.arange(0, TOP)
    left = tl.load(tl.global_ptr(logits, (token, expert)))
    chosen, scores = tl.zeros((TOP,), tl.int32), tl.zeros((TOP,), tl.float32)
    for turn in range(TOP):
        score, best = tl.max(left, 0, return_indices=True)
        chosen, scores = tl.where(slot == turn, best, chosen), tl.where(slot == turn, score, scores)
        left = tl.where(expert == best, -float("inf"), left)
    tl.store(tl.global_ptr(choices, (token, slot)), chosen)
    tl.store(tl.global_ptr(weights, (token, slot)), tl.softmax(scores))


@kernelopt.jit(unproved="error", races="error")
def swiglu(x, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """`x` is [rows, 2, width]: each row's gates, and then its values."""
    tl.require(x.shape == (out.shape[0], 2, out.shape[1]), "a gate and a value for each result")
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    inside = (row < out.shape[0]) & (column < out.shape[1])
    gate = tl.load(tl.global_ptr(x, (row, 0, column)), inside).to(tl.float32)
    value = tl.load(tl.global_ptr(x, (row, 1, column)), inside)
    tl.store(tl.global_ptr(out, (row, column)), gate * tl.sigmoid(gate) * value, inside)


def moe_layer(x, router, up, down, top):
    """`x` is [T, H], `router` [H, E], `up` [E, H, 2 * W] and `down` [E, W, H]."""
    tokens, (experts, width, _) = len(x), down.shape
    choices, weights = empty(x, (tokens, top), "int32"), empty(x, (tokens, top), "float32")
    logits = ops.matmul(x, router, out_dtype="float32")
    choose_experts[tokens](logits, choices, weights, experts, top, num_warps=1)

    # Enough rows for any routing. Those that stay empty cost the matmuls no arithmetic.
    rows = tokens * top + (ALIGNMENT - 1) * experts
    mapping = ops.get_fused_mapping(choices, experts, rows, ALIGNMENT)
    owners, positions = mapping.pos_to_expert, mapping.token_topk_to_pos
    inputs = ops.expand_to_fused(x, positions, owners)

    gated = ops.grouped_matmul(inputs, up, owners, alignment=ALIGNMENT)
    hidden = empty(x, (rows, width))
    grid = kernelopt.cdiv(rows, 8), kernelopt.cdiv(width, 128)
    swiglu[grid](gated.reshape(rows, 2, width), hidden, 8, 128)
    outputs = ops.grouped_matmul(hidden, down, owners, alignment=ALIGNMENT)
    return ops.reduce_fused(outputs, weights, positions)


def capture(x, router, up, down, top):
    """A graph, and its result. Each replay routes whatever `x` then holds."""
    import torch

    moe_layer(x, router, up, down, top)  # This compiles the kernels.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = moe_layer(x, router, up, down, top)
    return graph, result
