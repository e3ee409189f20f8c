"""The matmul of a mixture of experts, which gathers its rows and scatters its results, all proved.

`ops.get_fused_mapping` sorts the tokens' choices by expert, and pads each expert's to whole tiles
with -1. So a tile of rows has one expert, and two asserts before the loop bound every index.
"""

import kernelopt.language as tl
from kernelopt import cdiv, jit


@jit(unproved="error", dynamic=dict.fromkeys(("x", "choices", "experts", "out"), 0))
def moe_matmul_kernel(
    x,
    weights,
    choices,
    experts,
    out,
    SLOTS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INNER: tl.constexpr,
):
    tokens, (count, n, k) = x.shape[0], weights.shape
    tl.require(x.shape[1] == k, "x is [tokens, k]")
    tl.require(out.shape == (tokens, SLOTS, n), "out is [tokens, SLOTS, n]")
    whole = min(choices.shape[0], experts.shape[0]) // ROWS
    tl.require(tl.num_programs(1) <= whole, "the mapping has each tile of rows")

    first = tl.program_id(1) * ROWS
    expert = tl.load(tl.global_ptr(experts, (first,)))
    if expert < 0:
        return
    tl.device_assert(expert < count, "the expert exists")
    choice = tl.load(tl.global_ptr(choices, (first + tl.arange(0, ROWS),)))[:, None]
    token, live = choice // SLOTS, choice >= 0
    tl.device_assert(token < tokens, "the tokens exist")
    column = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]

    acc = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, INNER):
        inner = start + tl.arange(0, INNER)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(tl.global_ptr(x, (token, across)), live & (across < k))
        right = tl.load(tl.global_ptr(weights, (expert, column, down)), (column < n) & (down < k))
        acc = tl.dot(left, right, acc)
    tl.store(tl.global_ptr(out, (token, choice % SLOTS, column)), acc, live & (column < n))


def moe_matmul(x, weights, choices, experts, out, tile=(64, 128, 64), num_warps=4, num_stages=3):
    """Writes `weights[e] @ x[t]` to `out[t, s]`, where `e` is the `s`-th choice of token `t`.

    `choices` and `experts` are the `pos_to_token_topk` and `pos_to_expert` of a mapping whose
    alignment is a multiple of `tile[0]`.
    """
    grid = (cdiv(out.shape[2], tile[1]), choices.shape[0] // tile[0])
    options = {"num_warps": num_warps, "num_stages": num_stages}
    return moe_matmul_kernel[grid](
        x, weights, choices, experts, out, out.shape[1], *tile, **options
    )
