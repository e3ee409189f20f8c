"""Moving tokens to their experts' rows, and summing the experts' results back.

Each token has SLOTS choices. A block takes one chunk of the columns of a few tokens, and goes
through their choices GROUP at a time. Rows are ragged against that tile, and positions come from
memory: without the masks for both, none of these kernels compiles.
"""

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def find_tokens(chunks, TOKENS: tl.constexpr):
    return tl.program_id(0) // chunks * TOKENS + tl.arange(0, TOKENS)[:, None]


@kernelopt.jit
def find_columns(chunks, COLUMNS: tl.constexpr):
    return tl.program_id(0) % chunks * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@kernelopt.jit
def load_slot(table, token, slot, SLOTS: tl.constexpr, other):
    return tl.load(
        tl.global_ptr(table, (token, slot)), (token < table.shape[0]) & (slot < SLOTS), other
    )


@kernelopt.jit
def load_entries(vector, row, other):
    return tl.load(tl.global_ptr(vector, (row,)), (row >= 0) & (row < vector.shape[0]), other)


@kernelopt.jit
def load_rows(x, row, column, CACHE: tl.constexpr):
    """Zeros for a row that `x` does not have, such as -1."""
    inside = (row >= 0) & (row < x.shape[0]) & (column < x.shape[1])
    return tl.load(tl.global_ptr(x, (row, column)), inside, cache_modifier=CACHE)


@kernelopt.jit
def store_rows(out, row, column, values, CACHE: tl.constexpr):
    """Skips a row that `out` does not have. None is named twice, so the order is free."""
    inside = (row >= 0) & (row < out.shape[0]) & (column < out.shape[1])
    tl.store(
        tl.global_ptr(out, (row, column)), values, inside, cache_modifier=CACHE, unordered=True
    )


@kernelopt.jit
def scatter(
    values,
    out,
    positions,
    experts,
    token,
    column,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
    CACHE: tl.constexpr,
):
    """Stores each token in its rows. Token t also clears any padding among the t-th SLOTS rows."""
    for first in range(0, SLOTS, GROUP):
        chosen = [load_slot(positions, token, first + k, SLOTS, -1) for k in range(GROUP)]
        own = [token * SLOTS + first + k for k in range(GROUP)]
        owners = [load_entries(experts, row, 0) for row in own]
        for row in chosen:
            store_rows(out, row, column, values, CACHE)
        for k in tl.static_range(GROUP):
            store_rows(out, tl.where(owners[k] < 0, own[k], -1), column, 0, CACHE)


@kernelopt.jit(unproved="error")
def expand(
    x,
    x_sf,
    positions,
    experts,
    out,
    out_sf,
    chunks,
    TOKENS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SCALES: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
    CACHE: tl.constexpr = ".cs",
):
    tl.require(chunks > 0 and positions.shape[1] == SLOTS, "the grid and the choices fit the tile")
    token, column = find_tokens(chunks, TOKENS), find_columns(chunks, COLUMNS)
    values = load_rows(x, token, column, "")
    if x_sf is not None:
        scale_column = find_columns(chunks, SCALES)
        scales = load_rows(x_sf, token, scale_column, "")

    # Rows are written whole and never read here, but scales fill their sectors piece by piece.
    scatter(values, out, positions, experts, token, column, SLOTS, GROUP, CACHE)
    if x_sf is not None:
        scatter(scales, out_sf, positions, experts, token, scale_column, SLOTS, GROUP, "")

    # The copies do not wait for this check, which one block makes for each token.
    if tl.program_id(0) % chunks == 0:
        for first in range(0, SLOTS, 16):
            row = load_slot(positions, token, first + tl.arange(0, 16)[None, :], SLOTS, -1)
            is_valid = (row < 0) | (load_entries(experts, row, -1) >= 0)
            tl.device_assert(is_valid, "each position is a row that has an expert")


@kernelopt.jit(unproved="error")
def reduce(
    x,
    x_sf,
    weights,
    positions,
    sf,
    out,
    chunks,
    TOKENS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
    CACHE: tl.constexpr = "",
):
    tl.require(chunks > 0 and positions.shape[1] == SLOTS, "the grid and the choices fit the tile")
    if weights is not None:
        tl.require(weights.shape[1] == SLOTS, "each choice has a weight")
    token, column = find_tokens(chunks, TOKENS), find_columns(chunks, COLUMNS)

    total = tl.zeros((TOKENS, COLUMNS), tl.float32)
    highest = tl.full((TOKENS, 1), -1, tl.int32)
    for first in range(0, SLOTS, GROUP):
        chosen = [load_slot(positions, token, first + k, SLOTS, -1) for k in range(GROUP)]
        scales = [
            1.0 if weights is None else load_slot(weights, token, first + k, SLOTS, 0.0)
            for k in range(GROUP)
        ]
        if x_sf is not None:
            scales = [scales[k] * load_entries(x_sf, chosen[k], 0.0) for k in range(GROUP)]
        values = [load_rows(x, row, column, CACHE) for row in chosen]
        for k in tl.static_range(GROUP):
            # Adding 0 * -0 leaves any total as it is, even the sign of a zero.
            scale = tl.where(chosen[k] >= 0, scales[k], -0.0)
            total = tl.fma(values[k].to(tl.float32), scale, total)
            highest = tl.maximum(highest, chosen[k])

    if sf is not None:
        tl.require(sf.shape[0] == 1, "sf is one number")
        total *= tl.load(tl.global_ptr(sf, (0,)))
    store_rows(out, token, column, total, "")
    tl.device_assert(highest < x.shape[0], "each position is a row of x")
